"""The rubric that headers such as `Content /18` state, where the overall score can only be the criteria's sum."""

from dataclasses import replace

import numpy as np
import pandas as pd

from equimark.core.essays import OVERALL, Essays
from equimark.core.ratings import Ratings
from equimark.core.rubric import Criterion, Rubric
from equimark.core.scale import Scale
from equimark.core.traits import Traits
from equimark.files.layout.mark_columns import names_criterion
from equimark.files.values.criteria import criterion_named
from equimark.files.values.headers import meaning, without_scale
from equimark.moderation.matching import scales_differ
from equimark.training.traits import overall_among


def unread_criteria(essays: Essays) -> list[str]:
    """The names of the unused columns that state a maximum, unless they might be several raters' marks."""
    stated = {header: about for header in essays.reading.unused if (about := meaning(header)).high is not None}
    stated = {header: about for header, about in stated.items() if not overall_among([header])}
    are_criteria = len({about.high for about in stated.values()}) > 1 or all(map(names_criterion, stated.values()))
    if len(stated) < 2 or not are_criteria or any(about.names_rater for about in stated.values()):
        return []
    return [without_scale(header)[0] for header in stated]


def of_essays(essays: Essays, traits: Traits, *, has_scale: bool) -> Rubric | None:
    """The rubric of the traits' columns, if each states its maximum and the essays have no overall score.

    `has_scale` says that the user stated the scale on which they were read.
    """
    names = list(traits.names)
    if len(names) < 2 or traits.scales or set(essays.scores) != set(names) or overall_among(names):
        return None
    if any(own.scores.dropna().empty for own in essays.by_prompt().values()):
        return None
    criteria = []
    for name in names:
        _, low, high = without_scale(essays.reading.columns.get(name, name))
        read_as = essays.declared_scales.get(name)
        if high is None or read_as is None or read_as.labels or read_as.maximum != high or read_as.minimum < (low or 0):
            return None
        step = Scale.infer([*read_as.levels, low or 0, 0, 1]).step
        criteria.append(Criterion(name, read_as if has_scale or read_as.downward else Scale(low or 0.0, high, step)))
    return Rubric(tuple(criteria), from_headers=True)


def of_ratings(ratings: Ratings, traits: Traits) -> tuple[Ratings, Rubric | None]:
    """The ratings' own rubric under the traits' names, if the traits are its criteria and their scales differ.

    Otherwise its criteria are items on one scale, whose mean is learned.
    """
    rubric, table = ratings.rubric, ratings.table
    if rubric is None or traits.scales or overall_among(rubric.names) or OVERALL in rubric.names:
        return ratings, None
    asked = {own.name: name for name in traits.names if (own := criterion_named(rubric, name))}
    by_prompt = table.groupby(table.get("prompt", np.zeros(len(table))))["item"].nunique()
    if len(asked) < len(rubric.names) or by_prompt.min() < len(asked):
        return ratings, None
    if not scales_differ(table["score"], table["item"]):
        return ratings, None
    criteria = tuple(replace(own, name=asked[own.name]) for own in rubric.criteria)
    items: pd.Series[str] = table["item"].map(asked)
    return replace(ratings, table=table.assign(item=items)), replace(rubric, criteria=criteria)
