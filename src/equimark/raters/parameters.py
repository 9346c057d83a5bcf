"""The generalized many-facet Rasch model (Uto & Ueno), and the adjusted score that follows from it.

Rater r gives level k (from 0) to essay j on item i with probability

    P(k) ∝ exp Σ_{m=1..k} α_r α_i (θ_j − β_i − β_r − d_rm)

Inside the package a rater, an item or a cell (the sum of the two) is a row of *coordinates*: log α, β, the steps in
an orthonormal basis that makes them sum to 0, and the mean ability of the essays that the rater's group marks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from equimark.core.arrays import Floats, Ints, slices
from equimark.core.monotone_curve import MonotoneCurve
from equimark.core.threads import in_threads

SLOPE, LOCATION, STEPS, GROUP_MEAN = 0, 1, slice(2, -1), -1
"""The columns of a table of coordinates."""

_CACHED_NUMBERS = 50_000
_CURVE_NODES = np.linspace(-8, 8, 201)


@cache
def contrasts(n: int) -> Floats:
    """n × (n − 1) orthonormal cosines that each sum to 0, smoothest first. The first one rises."""
    cosines: Floats = -np.sqrt(2 / n) * np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(1, n)) / n)
    return cosines


@cache
def level_design(n_levels: int) -> Floats:
    """Levels × (β and step coordinates): what each adds to Σ_m (β + d_m)."""
    per_step = np.column_stack([np.ones(n_levels - 1), contrasts(n_levels - 1)])
    return np.vstack([np.zeros(n_levels - 1), per_step.cumsum(axis=0)])


def slopes_and_intercepts(cells: Floats) -> tuple[Floats, Floats]:
    """a (cells) and c (levels × cells), where level k has the logit a·k·θ + c_k."""
    slope = np.exp(cells[:, SLOPE])
    return slope, -slope * (level_design(cells.shape[1] - 1) @ cells[:, LOCATION:GROUP_MEAN].T)


def probabilities(cells: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """Each level's probability (levels × cells × θ), and the log of the normalising sum (cells × θ)."""
    slope, intercept = slopes_and_intercepts(cells)
    table, log_z = np.empty((len(intercept), len(cells), len(theta))), np.empty((len(cells), len(theta)))

    def fill(rows: slice) -> None:
        logits = np.arange(len(intercept))[:, None, None] * (slope[rows, None] * theta)
        logits += intercept[:, rows, None]
        top = logits.max(axis=0)
        logits -= top
        np.exp(logits, out=logits)
        total = logits.sum(axis=0)
        np.multiply(logits, 1 / total, out=table[:, rows])
        log_z[rows] = top + np.log(total)

    list(in_threads(fill, slices(len(cells), 1 + _CACHED_NUMBERS // (len(intercept) * len(theta)))))
    return table, log_z


def level_moments(table: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of the level, from probabilities with the levels first."""
    levels = np.arange(len(table), dtype=float)
    mean = np.tensordot(levels, table, 1)
    return mean, np.maximum(np.tensordot(levels**2, table, 1) - mean**2, 1e-12)


def mean_probabilities(raters: Floats, items: Floats, theta: Floats, weights: Floats | None = None) -> Floats:
    """Levels × θ, averaged over every rater with every item. The items' `weights` average 1."""
    total = np.zeros((raters.shape[1] - 1, len(theta)))
    for rater, item in pairs(len(raters), len(items), total.size):
        table = probabilities(raters[rater] + items[item], theta)[0]
        total += table.sum(axis=1) if weights is None else weights[item] @ table
    return total / (len(raters) * len(items))


def pairs(n_raters: int, n_items: int, numbers_each: int) -> Iterator[tuple[Ints, Ints]]:
    """Every rater with every item, as many at a time as take little memory."""
    for rows in slices(n_raters * n_items, 1 + 1_000_000 // numbers_each):
        rater, item = np.divmod(np.arange(rows.start, min(rows.stop, n_raters * n_items)), n_items)
        yield rater, item


@dataclass(frozen=True, eq=False)
class Facet:
    """The raters or the items: names, and a row of coordinates for each."""

    names: tuple[str, ...]
    coordinates: Floats

    @property
    def slope(self) -> Floats:
        """α: a rater's consistency, or an item's discrimination."""
        return np.exp(self.coordinates[:, SLOPE])

    @property
    def location(self) -> Floats:
        """β: a rater's severity, or an item's difficulty."""
        return self.coordinates[:, LOCATION]

    @property
    def steps(self) -> Floats:
        """d: one column for each level but the lowest."""
        return self.coordinates[:, STEPS] @ contrasts(self.coordinates.shape[1] - 2).T

    @property
    def typical(self) -> Floats:
        """The mean coordinates, with no group's mean ability."""
        typical: Floats = self.coordinates.mean(axis=0)
        typical[GROUP_MEAN] = 0
        return typical

    def find(self, names: Sequence[str]) -> Ints:
        """Each name's row; −1 for an unknown one."""
        return pd.Index(self.names).get_indexer(pd.Index(names))

    def take(self, names: Sequence[str]) -> Floats:
        """The coordinates of some names. An unknown one gets the typical values."""
        return np.vstack([self.coordinates, self.typical])[self.find(names)]

    def join(self, other: Self) -> Self:
        """These, then those of `other` that are new."""
        new = np.flatnonzero(self.find(other.names) < 0)
        names = (*self.names, *(other.names[i] for i in new))
        return type(self)(names, np.vstack([self.coordinates, other.coordinates[new]]))


@dataclass(frozen=True, eq=False)
class Parameters:
    raters: Facet
    items: Facet
    weights: Floats | None = None
    """What a level of each item is worth in marks, against the average item's, where their scales differ."""

    @cached_property
    def _curve(self) -> MonotoneCurve:
        # The log odds of the expected level's share of the scale are nearly straight, and stay apart at both ends.
        table = mean_probabilities(self.raters.coordinates, self.items.coordinates, _CURVE_NODES, self.weights)
        levels = np.arange(len(table))
        odds = np.log(levels @ table + 1e-300) - np.log(levels[::-1] @ table + 1e-300)
        return MonotoneCurve.through(_CURVE_NODES, odds)

    def expected_level(self, theta: Floats) -> Floats:
        """The level expected at each θ, averaged over all raters and items: (1/RI) Σ_r Σ_i Σ_k k·P(k | θ, r, i)."""
        level: Floats = expit(self._curve(theta)) * (self.raters.coordinates.shape[1] - 2)
        return level
