"""The essays and ratings that training can use, and an account of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools
from equimark.core.errors import DataError
from equimark.core.essays import OVERALL, Essays
from equimark.core.messages import Detail, Message, Remedy, Use
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.traits import Traits
from equimark.core.wording import count, listing, on_prompt
from equimark.guards.blank import blank_flags
from equimark.moderation.matching import essay_groups, has_ratings, match, only_prompts
from equimark.training.criteria import by_criterion
from equimark.training.traits import by_trait

LEAST_ESSAYS = 10
_GLANCE = 200
_MOST_OF_PILE = 1000
"""Unmarked essays per prompt. More tell no more about the range of the writing."""
_FROM_A_BASE = Remedy(". With few marks or none, start from an earlier task's model: ", Use("base", form="MODEL"))


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What a scorer can learn from."""

    essays: Essays
    """Each has words, and a mark unless it is of a pile."""
    ratings: Ratings | None
    """Matched to them. Where traits were asked for, see `ByTrait`."""
    traits: Traits
    warnings: tuple[str, ...]
    left_out: tuple[str, ...]
    """More warnings, kept apart because they name essays."""


def training_data(
    essays: Essays,
    ratings: Ratings | None,
    prompts: Sequence[str] = (),
    traits: Sequence[str] = (),
    rubric: Rubric | None = None,
    *,
    with_pile: bool = False,
) -> TrainingData:
    """The essays with words and marks. `prompts`, if any, are the only ones wanted.

    `with_pile`, a sample of the unmarked essays stays too, and any number of marks will do.
    """
    warnings: list[str] = []
    wanted = Traits.parse(traits)
    # As Python's own strings, the texts are shared by every selection. Arrow would copy them for each.
    essays = replace(essays, table=essays.table.astype({"text": object}))
    if with_pile and ratings is None and essays.scores.columns.empty:
        names = dict.fromkeys([*(rubric.names if rubric else [OVERALL]), *wanted.names])
        essays = replace(essays, scores=pd.DataFrame(np.nan, essays.table.index, list(names)))
    if ratings is not None:
        ratings = ratings if rubric else _without_rubric(ratings)
        essays, ratings, warnings = match(replace(essays, scores=essays.scores.filter(wanted.names)), ratings)
    elif OVERALL not in essays.scores and not wanted.names and not rubric:
        remedies = (Use("columns", key="score", form="NAME"), ", or ", Use("ratings"), _FROM_A_BASE)
        raise DataError(Message("no score column was found; ", *remedies), essays.reading.source)
    if traits or rubric:
        data = by_criterion(essays, ratings, wanted, rubric) if rubric else by_trait(essays, ratings, wanted)
        essays, ratings, wanted, warnings = data.essays, data.ratings, data.traits, [*warnings, *data.warnings]
    essays, ratings = only_prompts(essays, ratings, prompts)
    marked = np.zeros(len(essays), dtype=bool) if ratings is None else has_ratings(essays, ratings)
    for _, scores in essays.scores.filter([OVERALL, *wanted.names]).items():
        marked = marked | scores.notna().to_numpy()
    blank = np.array(blank_flags(essays)) != ""
    kept = (marked | (with_pile and _sample_of(essays, ~marked & ~blank))) & ~blank
    if not kept.any():
        cause = "no essay has words" if with_pile else "no essay has both words and a mark" + _FROM_A_BASE
        raise DataError(cause, essays.reading.source)
    left_out = [
        f"Left out of training: {count(int(rows.sum()), 'essay')} {reason} ({listing(essays.table['id'][rows], 3)})."
        for rows, reason in ((~marked & (not with_pile), "without a mark"), (marked & blank, "without text"))
        if rows.any()
    ]
    essays = essays.select(kept)
    for prompt, own in essays.by_prompt().items():
        check_enough(prompt, own, of_pile=with_pile)
        inferred = ratings is None and not wanted.scale(OVERALL, prompt) and own.scores[OVERALL].nunique() > 1
        if inferred and own.scale().step < 0.1:
            warnings.append(
                f"The scores{on_prompt(prompt)} look like means, so the scale is taken as {own.scale()}."
                + Detail(" To get the rubric's own levels, ", Use("ratings"), " with the single marks.")
            )
    return TrainingData(essays, ratings, wanted, tuple(warnings), tuple(left_out))


def _sample_of(essays: Essays, unmarked: Bools) -> Bools:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(unmarked))
    prompts = essays.table.get("prompt", pd.Series("", essays.table.index)).iloc[rows]
    first = prompts.groupby(prompts.to_numpy()).cumcount().to_numpy() < _MOST_OF_PILE
    return np.isin(np.arange(len(essays)), rows[first])


def _without_rubric(ratings: Ratings) -> Ratings:
    """Criteria that nobody asked to add up are plain items, and have a declared scale only if they share it."""
    if ratings.rubric is None:
        return ratings
    shared = len({own.scale for own in ratings.rubric.criteria}) == 1
    return replace(ratings, rubric=None, declared_scale=ratings.declared_scale if shared else None)


def check_enough(prompt: str | None, essays: Essays, *, of_pile: bool = False) -> None:
    def n_different(some: Essays) -> int:
        return len(np.unique(essay_groups(some))) if len(some) else 0

    if len(essays) > _GLANCE and n_different(essays.select(np.arange(_GLANCE))) >= _GLANCE // 2:
        return
    different = n_different(essays)
    if different < LEAST_ESSAYS:
        found = count(different, "different essay, marked or not", "different essays, marked or not")
        found = found if of_pile else count(different, "different marked essay") + _FROM_A_BASE
        cause = f"training needs at least {LEAST_ESSAYS} essays{on_prompt(prompt)}, and has " + found
        if prompt is None:
            raise DataError(cause, essays.reading.source)
        advice = Remedy(". Correct the prompt or, to ignore that column, ", Use("columns", "none", key="prompt"))
        raise DataError(cause + advice, essays.reading.source, next(iter(essays.table.get("row", ())), None))
