"""How marks become the model's levels, which count from 0 for the worst mark.

Where all criteria share a scale, its levels are the model's. Otherwise a mark stands at its share of the way up its own
criterion's scale: with Content /18 and Vocabulary /6 the model has 19 levels, and Vocabulary can take every third one.
A scale that is too fine is rounded to fewer levels.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import DataError
from equimark.core.messages import Remedy, Use
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.raters.parameters import STEPS, Facet, contrasts

MOST_LEVELS = 201
COARSE_LEVELS, COARSER_LEVELS, COARSEST_LEVELS = 51, 21, 11
MOST_WORK = 6_000_000
"""Of cells (raters with items) × levels², which the curvature takes in memory: about 0.8 GB."""
LARGEST_MODEL = 30_000_000
"""Of cells × levels × (levels + items + 10), which is in proportion to all the memory that the cells take."""
_MOST_SHARED_STEPS = 60
"""Criteria whose levels need more steps than this to line up exactly stand on the nearest of these."""
_BARRIER = 100.0
"""Times the number of levels: what a level that a criterion lacks adds to Σ d, which leaves it no chance."""


def mark_at(scale: Scale, level: ArrayLike) -> Floats:
    """The marks at levels, possibly fractional, that count from the worst one."""
    return scale.value(scale.n_levels - 1 - np.asarray(level, dtype=float) if scale.downward else level)


def direction(scale: Scale, points: float) -> str:
    """How marks that are better by `points` stand to others. On a downward scale, "above" would mislead."""
    worse, better = ("harsher than", "more lenient than") if scale.downward else ("below", "above")
    return worse if points < 0 else better


def change(scale: Scale, points: float) -> str:
    """How someone marks whose marks have become better by `points`."""
    worse, better = ("more harshly", "more leniently") if scale.downward else ("lower", "higher")
    return worse if points < 0 else better


@dataclass(frozen=True)
class Coding:
    """The marks' scales, and the number of levels that the model gives them."""

    scale: Scale
    """It holds every mark."""
    n_levels: int
    criteria: Mapping[str, Scale] = field(default_factory=dict, hash=False)
    """Each item's scale; empty where they share one."""

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        """The coding for a fresh fit: exact, unless the marks are too fine or the raters too many for that."""
        criteria = _criteria(ratings)
        scales = set(criteria.values()) or {ratings.scale}
        steps = [scale.n_levels - 1 for scale in scales]
        n_levels = max(min(math.lcm(*steps), _MOST_SHARED_STEPS), *steps) + 1
        if n_levels > MOST_LEVELS:
            n_levels = COARSE_LEVELS
        n_cells, n_items = _cells_and_items(ratings)
        for fewer in (COARSE_LEVELS, COARSER_LEVELS):
            if n_levels > fewer and n_cells * n_levels**2 > MOST_WORK:
                n_levels = fewer
        if _size(n_cells, n_items, n_levels) > LARGEST_MODEL:
            n_levels = min(n_levels, COARSEST_LEVELS)
        _check_size(ratings, n_cells, n_items, n_levels)
        coding = cls(scales.pop(), n_levels) if len(scales) == 1 else cls(ratings.scale, n_levels, criteria)
        if coding.is_rounded:
            _check_spread(ratings, coding)
        return coding

    def continued(self, ratings: Ratings) -> Self:
        """This coding, which is an anchor's, with any new criteria of later ratings."""
        stated, source = _criteria(ratings), ratings.reading.source
        coding = replace(self, criteria={**stated, **self.criteria}) if self.criteria else self
        if self.criteria:
            if "item" not in ratings.table or not set(ratings.table["item"].unique()) <= set(coding.criteria):
                raise DataError(f"the anchor has the criteria {self}, and these ratings have others", source)
            for name, scale in stated.items():
                if _differ(scale, coding.criteria[name]) or scale.downward != self.scale.downward:
                    raise DataError(f"{name} has the scale {scale}, but the anchor has {self}", source)
        elif declared := next(iter(stated.values()), ratings.declared_scale):
            # An anchor may have taken criteria with different scales for marks on one, which they need only lie on.
            one_scale = len(set(stated.values())) < 2
            if declared.downward != self.scale.downward or (one_scale and _differ(declared, self.scale)):
                raise DataError(f"these ratings have the scale {declared}, but the anchor has {self}", source)
        _check_anchor_holds(ratings, coding)
        return coding

    @cached_property
    def is_rounded(self) -> bool:
        """Whether some marks are finer than the model's levels."""
        return any(scale.n_levels > self.n_levels for scale in self.criteria.values() or [self.scale])

    def scale_of(self, item: str) -> Scale:
        return self.criteria.get(item, self.scale)

    def span(self, items: Sequence[str]) -> Scale:
        """The model's levels in the units of the mean mark on these items."""
        if not self.criteria and not self.is_rounded:
            return self.scale
        low, high = np.mean([(scale.minimum, scale.maximum) for scale in map(self.scale_of, items)], axis=0).tolist()
        return Scale(low, high, (high - low) / (self.n_levels - 1), downward=self.scale.downward)

    def weights(self, items: Sequence[str]) -> Floats | None:
        """What a level of each item is worth, against the average item's; None where that is the same for all."""
        if not self.criteria:
            return None
        widths = np.array([scale.maximum - scale.minimum for scale in map(self.scale_of, items)], dtype=float)
        weights: Floats = widths / widths.mean()
        return weights

    def level(self, marks: ArrayLike, item: str) -> Ints:
        """The model's level for each mark on an item. A mark beyond the scale counts as its end."""
        scale = self.scale_of(item)
        index = scale.n_levels - 1 - scale.index(marks) if scale.downward else scale.index(marks)
        if scale.n_levels == self.n_levels:
            return index
        return np.round(index * (self.n_levels - 1) / (scale.n_levels - 1)).astype(np.int64)

    def levels_of(self, item: str) -> Ints:
        """The model's levels that an item can take."""
        scale = self.scale_of(item)
        return np.arange(self.n_levels) if scale.n_levels >= self.n_levels else np.sort(self.level(scale.levels, item))

    def barriers(self, items: Sequence[str]) -> Floats:
        """Items × step coordinates that bar the levels which an item lacks, and leave the odds of the others alone."""
        barred = np.full((len(items), self.n_levels), _BARRIER * self.n_levels)
        for row, item in zip(barred, items, strict=True):
            row[self.levels_of(item)] = 0
        return np.diff(barred) @ contrasts(self.n_levels - 1)

    def item_coordinates(self, known: Facet, items: Sequence[str]) -> Floats:
        """The coordinates of some items. An unknown one is a typical item on its own scale."""
        coordinates, new = known.take(items), known.find(items) < 0
        coordinates[new, STEPS] = self.barriers(items)[new]
        return coordinates

    def __str__(self) -> str:
        return listing((f"{name} {scale}" for name, scale in self.criteria.items()), 12) or str(self.scale)


def _criteria(ratings: Ratings) -> dict[str, Scale]:
    """The scale that the rubric gives to each item that was marked."""
    if ratings.rubric is None or "item" not in ratings.table:
        return {}
    found = {str(name): ratings.rubric.find(name) for name in ratings.table["item"].unique()}
    return {name: criterion.scale if criterion else ratings.scale for name, criterion in found.items()}


def _cells_and_items(ratings: Ratings) -> tuple[int, int]:
    table = ratings.table
    if "item" not in table:
        return table["rater"].nunique(), 1
    return table.groupby(["rater", "item"], sort=False).ngroups, table["item"].nunique()


def _size(n_cells: int, n_items: int, n_levels: int) -> int:
    return n_cells * n_levels * (n_levels + n_items + 10)


def _check_size(ratings: Ratings, n_cells: int, n_items: int, n_levels: int) -> None:
    if _size(n_cells, n_items, n_levels) <= LARGEST_MODEL:
        return
    what = "raters" if n_items == 1 else f"pairs of a rater and one of {n_items:,} items"
    most = LARGEST_MODEL // _size(1, n_items, n_levels)
    advice = Remedy(
        ". To fit the marks in parts, ",
        Use("columns", key="prompt", form="NAME"),
        *(("; to leave out the items, ", Use("columns", "none", key="item")) if n_items > 1 else ()),
        "; if the wrong column names the raters, ",
        Use("columns", key="rater", form="NAME"),
    )
    cause = f"{n_cells:,} {what} are too many for the rater model, which takes {most:,} on {n_levels} levels"
    raise DataError(cause + advice, ratings.reading.source)


def _differ(stated: Scale, saved: Scale) -> bool:
    ends = [(scale.n_levels, *scale.value([0, scale.n_levels - 1])) for scale in (stated, saved)]
    return ends[0] != ends[1] or stated.labels not in (None, saved.labels)


def _by_scale(ratings: Ratings, coding: Coding) -> Iterator[tuple[str, Scale, pd.DataFrame]]:
    """Each scale with its ratings, and the words that name its criterion if it is one's own."""
    if not coding.criteria:
        yield "", coding.scale, ratings.table
    for name, scale in coding.criteria.items():
        yield f" for {name}", scale, ratings.table[ratings.table["item"] == name]


def _check_anchor_holds(ratings: Ratings, coding: Coding) -> None:
    for criterion, scale, table in _by_scale(ratings, coding):
        if len(off := table[~scale.holds(table["score"])]):
            first = off.iloc[0]
            row = None if pd.isna(first.get("row")) else int(first["row"])
            cause = f"the mark {first['score']:g} is not on the anchor's scale{criterion}, {scale}"
            raise DataError(cause, ratings.reading.source, row)
    n_cells, n_items = _cells_and_items(ratings)
    if coding.n_levels > COARSER_LEVELS and n_cells * coding.n_levels**2 > 2 * MOST_WORK:
        cause = (
            f"{ratings.table['rater'].nunique():,} raters are too many for the anchor's {coding.n_levels} levels "
            f"(raters × items × levels² may reach {2 * MOST_WORK:,}); adjust them in parts, or without the anchor"
        )
        raise DataError(cause, ratings.reading.source)
    _check_size(ratings, n_cells, n_items, coding.n_levels)


def _check_spread(ratings: Ratings, coding: Coding) -> None:
    """Refuse a scale that is wide only because of a slip, on which rounding would make most marks one."""
    for criterion, scale, table in _by_scale(ratings, coding):
        low, high = np.quantile(table["score"].unique(), [0.2, 0.7], method="lower")
        if scale.n_levels > MOST_LEVELS and low < high < low + (scale.maximum - scale.minimum) / 25:
            cause = (
                f"the scale {scale}{criterion} has {scale.n_levels:,} levels, which the rater model would round to "
                f"{coding.n_levels}, but most marks lie near {table['score'].median():g}. Look for a mistyped mark"
            )
            raise DataError(cause + Remedy(", or ", Use("scale", form="MIN:MAX")), ratings.reading.source)
