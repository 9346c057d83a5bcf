"""Given the marks so far, the further ratings that help most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.messages import Detail, Message
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.wording import about_prompt, count, listing
from equimark.moderation.matching import with_essay_ids
from equimark.moderation.mixed_model import PRIOR_ERROR_SD
from equimark.moderation.parts import moderate_in_parts
from equimark.moderation.plan import Conflicts, FurtherRating, MarksSoFar, Plan, dealer_for, plan_table
from equimark.moderation.plan_discrepancy import third_ratings
from equimark.moderation.plan_sample import sample_ratings
from equimark.moderation.precision import classify
from equimark.moderation.totals import facet_names, total_scale

_LEAST_DOUBT = 0.1
_MOST_STEPS = 100
"""Without grades, a finer scale is cut into this many."""


@dataclass(frozen=True)
class Wanted:
    """How many further ratings of each kind."""

    links: int = 5
    """For each panel to be joined."""
    near_boundary: int | None = None
    """Essays whose grade is most in doubt; by default a tenth of the marked ones."""
    sample: int = 0
    """Scripts of each teacher, for a moderator."""
    discrepancy: float | None = None
    """Two totals that differ by more than this get a third."""


_DEFAULTS = Wanted()


def extra_ratings(
    essays: Essays,
    raters: Sequence[str],
    ratings: Ratings,
    wanted: Wanted = _DEFAULTS,
    grades: Grades | None = None,
    conflicts: Conflicts = (),
    seed: int = 0,
) -> Plan:
    """Third markings, samples and links, and then the essays whose grade is most in doubt. No essay stands twice.

    `doubt` is the chance that an essay belongs in another grade than its moderated mark earns. Without `grades`, the
    boundaries lie halfway between the levels.
    """
    dealer, warnings = dealer_for(essays, raters, conflicts, seed)
    ratings, matching = with_essay_ids(essays, ratings)
    warnings += [*matching, *_misspelt(raters, ratings)]
    ids, doubts = pd.Index(essays.ids), wanted.links > 0 or wanted.near_boundary != 0
    rows, parts = [], {}
    for prompt, part in ratings.by_prompt().items():
        marked, said = MarksSoFar(part, ids, raters, dealer), list[str]()
        if marked.markings.empty:
            cause = about_prompt(prompt, "no essay has a mark on every criterion of the rubric")
            raise DataError(cause, ratings.reading.source)
        found = [] if wanted.discrepancy is None else list(third_ratings(marked, wanted.discrepancy, said))
        found += sample_ratings(marked, wanted.sample, said) if wanted.sample else []
        found += _links(marked, wanted.links, said) if wanted.links else []
        doubt = _doubt(marked, grades, said) if doubts else np.zeros(len(ids))
        rows += [(*row, doubt[row.essay], prompt) for row in found]
        warnings += [about_prompt(prompt, warning) for warning in said]
        parts[prompt] = marked, doubt

    n_marked = int(ids.isin(ratings.table["id"]).sum())
    n_doubtful = -(-n_marked // 10) if wanted.near_boundary is None else wanted.near_boundary
    rows += _most_doubtful(parts, n_doubtful)
    if n_marked < len(ids):
        warnings.append(f"This plan leaves out {count(len(ids) - n_marked, 'essay')} with no mark yet.")
    table = pd.DataFrame(rows, columns=["essay", "rater", "reason", "doubt", "prompt"]).round({"doubt": 3})
    names_prompt = len(parts) > 1 and "prompt" not in essays.table
    columns = ["essay", *(["prompt"] if names_prompt else []), "rater", "reason", *(["doubt"] if doubts else [])]
    return Plan(plan_table(essays, table[columns]), tuple(warnings))


def _misspelt(raters: Sequence[str], ratings: Ratings) -> Iterator[str]:
    """Warnings for names that differ from a rater's only in letter case, since those could get their own scripts."""
    names = ratings.table["rater"].unique().tolist()
    exact, folded = set(names), {name.casefold(): name for name in names}
    for rater in raters:
        if rater not in exact and rater.casefold() in folded:
            yield f"{rater} is taken for a new rater. If that is {folded[rater.casefold()]}, spell the name alike."


def _doubt(marked: MarksSoFar, grades: Grades | None, warnings: list[str]) -> Floats:
    """By essay's position; 0 for an essay without a total."""
    scale = total_scale(marked.ratings)
    essays = moderate_in_parts(marked.markings, scale.minimum, scale.maximum, facets=facet_names(marked.ratings)).essays
    marks, se = essays["moderated"], essays["se"]
    if se.isna().all():
        se = PRIOR_ERROR_SD * marks.std(ddof=0) / essays["raters"] ** 0.5
        detail = Detail(f" A rater's error is taken to be {PRIOR_ERROR_SD} of the marks' SD.")
        warnings.append(Message("Too few scripts were marked twice to measure the doubt about each grade.", detail))
    if grades:
        warnings += grades.cautions([scale])
    boundaries = grades.boundaries if grades else _between_levels(scale)
    chance = classify(marks, se, boundaries, scale.downward).grade_chance
    return np.asarray(1 - chance.reindex(marked.ids, fill_value=1.0))


def _between_levels(scale: Scale) -> list[float]:
    levels = np.linspace(scale.minimum, scale.maximum, min(scale.n_levels, _MOST_STEPS + 1))
    return list((levels[1:] + levels[:-1]) / 2)


def _most_doubtful(
    parts: dict[str | None, tuple[MarksSoFar, Floats]], n: int
) -> Iterator[tuple[int, str, str, float, str | None]]:
    """Up to `n` rows over all prompts, each with its doubt and its prompt."""
    candidates = [
        (doubt[essay], essay, prompt)
        for prompt, (marked, doubt) in parts.items()
        for essay in np.flatnonzero(doubt >= _LEAST_DOUBT).tolist()
        if essay not in marked.planned
    ]
    for doubt, essay, prompt in sorted(candidates, key=lambda candidate: -candidate[0]):
        marked = parts[prompt][0]
        if n and (rater := marked.dealer.pick(marked.free(essay))) is not None:
            yield *marked.give(essay, rater, "near a grade boundary"), doubt, prompt
            n -= 1


def _links(marked: MarksSoFar, links: int, warnings: list[str]) -> Iterator[FurtherRating]:
    """Join each panel to the first, or to those already joined, by sending essays both ways.

    Essays of middling quality come first, since a mark at the end of the scale says little about severity.
    """
    rater_panel, joined = marked.rater_panel.reindex(pd.Index(marked.raters), fill_value=0).to_numpy(), {1}
    essay_panel = _middling_first(marked)
    waiting = list(range(2, marked.rater_panel.max() + 1))
    # A panel with none of the raters named may have to wait for one that has some.
    for panel in waiting * 2:
        if panel in joined:
            continue
        queues = [
            (iter(essay_panel.index[essay_panel == panel].tolist()), np.isin(rater_panel, list(joined))),
            (iter(essay_panel.index[essay_panel.isin(joined)].tolist()), rater_panel == panel),
        ]
        made = 0
        while made < links and queues:
            queue, takers = queues[made % len(queues)]
            essay = next((at for at in queue if at not in marked.planned and (takers & marked.free(at)).any()), None)
            if essay is None:
                del queues[made % len(queues)]
            elif (rater := marked.dealer.pick(takers & marked.free(essay))) is not None:
                made += 1
                joined.add(panel)
                yield marked.give(essay, rater, f"links panels {essay_panel[essay]} and {rater_panel[rater]}")
    if apart := [panel for panel in waiting if panel not in joined]:
        warnings.append(f"None of the raters named can link panel {listing(apart)} to panel 1.")


def _middling_first(marked: MarksSoFar) -> "pd.Series[int]":
    """Each essay's panel, by the essay's position, roughly in order of distance from the panel's mean mark."""
    totals = marked.totals[marked.totals["essay"] >= 0]
    essays = totals.assign(panel=totals["rater"].map(marked.rater_panel)).groupby("essay")
    marks, panel = essays["total"].mean(), essays["panel"].first()
    distance = (marks - marks.groupby(panel).transform("mean")).abs() / (marks.std(ddof=0) or 1)
    return panel.iloc[np.argsort(distance.to_numpy() + marked.dealer.rng.random(len(marks)), kind="stable")]
