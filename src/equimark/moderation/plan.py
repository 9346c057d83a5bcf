"""Plan the marking: who should mark what, from the start or given the marks so far."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools
from equimark.core.errors import DataError, UsageError
from equimark.core.essays import Essays
from equimark.core.kept import with_kept
from equimark.core.messages import Detail, Hint
from equimark.core.ratings import Ratings
from equimark.core.wording import count, listing
from equimark.moderation.markings import Markings, linked_groups, means
from equimark.moderation.totals import markings_of
from equimark.raters.allocation import Dealer

Conflicts = Iterable[tuple[str, str]]
"""Pairs of an essay's ID and a rater who may not mark it."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Who should mark what."""

    table: pd.DataFrame
    """One row per rating to be made: `id`, `rater` and `reason`, with any prompt and kept columns."""
    warnings: tuple[str, ...] = ()


class FurtherRating(NamedTuple):
    """A row of a plan. The essay is a position among the essays, and the rater is empty if nobody is free."""

    essay: int
    rater: str
    reason: str


@dataclass(frozen=True, eq=False)
class MarksSoFar:
    """One prompt's marks so far, and the dealer who hands out further ones."""

    ratings: Ratings
    ids: pd.Index
    """Of the essays, by position."""
    raters: Sequence[str]
    """Those who can be given a script."""
    dealer: Dealer
    planned: set[int] = field(default_factory=set)
    """The essays that have a further rating in this plan."""

    @cached_property
    def _readers(self) -> dict[int, list[int]]:
        """By essay: those of `raters` who have marked it, if only in part."""
        pairs = self.ratings.table[["id", "rater"]].drop_duplicates()
        essays = self.ids.get_indexer(pd.Index(pairs["id"]))
        raters = pd.Index(self.raters).get_indexer(pd.Index(pairs["rater"]))
        readers = defaultdict(list)
        for essay, rater in zip(essays[raters >= 0].tolist(), raters[raters >= 0].tolist(), strict=True):
            readers[essay].append(rater)
        return readers

    @cached_property
    def markings(self) -> pd.DataFrame:
        """As `markings_of` gives them."""
        return markings_of(self.ratings)

    @cached_property
    def totals(self) -> pd.DataFrame:
        """One row for each `id` and `rater`: `total`, `weight`, and the position of the `essay`, or -1."""
        coded = Markings.of(self.markings)
        cell, essay, rater = coded.cells
        table = pd.DataFrame({"id": coded.ids[essay], "rater": coded.raters[rater]})
        return table.assign(
            total=means(cell, coded.total, coded.weight),
            weight=np.bincount(cell, coded.weight),
            essay=self.ids.get_indexer(coded.ids)[essay],
        )

    @cached_property
    def rater_panel(self) -> "pd.Series[int]":
        """By rater: the linked panel, numbered from 1 in order of appearance."""
        (essay, _), (rater, names) = (pd.factorize(self.ratings.table[name]) for name in ("id", "rater"))
        return pd.Series(pd.factorize(linked_groups(essay, rater, len(names)))[0] + 1, pd.Index(names))

    def free(self, essay: int) -> Bools:
        """By rater: whether they have neither marked the essay nor a conflict with it."""
        free = self.dealer.allowed(essay)
        free[self._readers[essay]] = False
        return free

    def give(self, essay: int, rater: int | None, reason: str) -> FurtherRating:
        """The row for a rating, which now counts toward the rater's load."""
        self.planned.add(essay)
        if rater is None:
            return FurtherRating(essay, "", reason)
        self.dealer.load[rater] += 1
        return FurtherRating(essay, self.raters[rater], reason)


def deal(
    essays: Essays,
    raters: Sequence[str],
    *,
    per_essay: int = 2,
    links: int = 1,
    conflicts: Conflicts = (),
    seed: int = 0,
) -> Plan:
    """Deal every essay to `per_essay` raters at random, with even loads and all raters linked within each prompt.

    With one rating each, linking takes `links` × (raters − 1) second markings, which is the fewest possible.
    """
    dealer, warnings = dealer_for(essays, raters, conflicts, seed)
    if not 1 <= per_essay <= len(raters):
        raise UsageError(
            f"{count(len(raters), 'rater')} can't give each essay {per_essay} ratings; change ", Hint("per_essay")
        )
    for essay, barred in dealer.barred.items():
        if len(raters) - len(barred) < per_essay:
            left = count(len(raters) - len(barred), "rater")
            raise DataError(
                f"conflicts leave {left} for the essay {essays.ids[essay]}, which needs {per_essay}",
                essays.reading.source,
            )
    prompt = essays.table["prompt"] if "prompt" in essays.table else np.zeros(len(essays))
    prompts = [np.asarray(rows) for rows in essays.table.groupby(prompt, sort=False).indices.values()]
    dealer.deal(prompts, per_essay, links)
    if any(np.ptp(dealer.components(rows)) for rows in prompts):
        warnings.append("The conflicts leave no way to link all the raters, so some of them can't be compared.")
    if np.ptp(dealer.load) > 1:
        warnings.append(f"The loads could not be made even: they run from {dealer.load.min()} to {dealer.load.max()}.")
    if per_essay == 1 and links < 5 and len(raters) > 1:
        warnings.append(
            "These links are thin, so the raters' severities will rest mostly on the random deal."
            + Detail(" With ", Hint("links", "5"), " or more, their consistency can be measured too.")
        )
    rows = [
        (essay, raters[rater], "dealt" if turn < per_essay else "link")
        for essay in range(len(essays))
        for turn, rater in enumerate(dealer.readers[essay])
    ]
    return Plan(plan_table(essays, pd.DataFrame(rows, columns=["essay", "rater", "reason"])), tuple(warnings))


def dealer_for(essays: Essays, raters: Sequence[str], conflicts: Conflicts, seed: int) -> tuple[Dealer, list[str]]:
    """A dealer who knows the conflicts, and warnings about those that name nobody here."""
    if not len(essays):
        raise DataError("there are no essays", essays.reading.source)
    if not raters or not all(raters):
        raise UsageError("name the raters, as in ", Hint("raters", "Ann,Ben,Cho"))
    names = pd.Index(raters)
    if names.has_duplicates:
        raise UsageError(f"the raters repeat {listing(names[names.duplicated()].unique())}")
    essay_at, rater_at = ({name: at for at, name in enumerate(found)} for found in (essays.ids, raters))
    barred: dict[int, set[int]] = defaultdict(set)
    strays: dict[str, dict[str, None]] = {"essays": {}, "raters": {}}
    for essay, rater in conflicts:
        if essay not in essay_at:
            strays["essays"][essay] = None
        elif rater not in rater_at:
            strays["raters"][rater] = None
        else:
            barred[essay_at[essay]].add(rater_at[rater])
    warnings = [
        f"The conflicts name {listing(found)}, not among the {kind}. If that is a misspelling, a conflict was missed."
        for kind, found in strays.items()
        if found
    ]
    return Dealer(len(raters), {essay: sorted(found) for essay, found in barred.items()}, seed), warnings


def plan_table(essays: Essays, rows: pd.DataFrame) -> pd.DataFrame:
    """Replace the column `essay`, a position, by the essay's ID, prompt and kept columns."""
    at = rows["essay"].to_numpy(int)
    table = essays.table[[name for name in ("id", "prompt") if name in essays.table]].iloc[at].reset_index(drop=True)
    table = table.join(rows.drop(columns="essay"))
    return with_kept(table, None if essays.kept is None else essays.kept.iloc[at])
