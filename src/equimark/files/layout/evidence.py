"""What the numbers say, whatever their header: that a column is computed from others, or that it looks like marks."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats

_EXACT = 1e-6
_ONLY_IF_NAMED = 1e-3
_NO_RATER_WOULD = 0.003
"""The chance that a rater gives the formula's very value, where that lies off the scale that the others use."""


@dataclass(frozen=True)
class Formula:
    """How a column follows from others."""

    name: str
    inputs: tuple[int, ...]
    chance: float
    """Roughly, that a rater's marks would follow it, or another that was tried, as closely."""
    is_foreign: bool
    """Whether it gives values that the others' scale doesn't have."""
    is_exact: bool
    """Whether the column holds it to a tenth of a point."""

    @property
    def is_spread(self) -> bool:
        return self.name.endswith(("range", "deviation"))


def formulas(numbers: Mapping[int, Floats], suspects: Collection[int] = ()) -> Iterator[tuple[int, Formula]]:
    """Each column that follows from some others, with its formula. `suspects` are tried against all of the rest."""
    columns = list(numbers)
    tried = _inputs(columns, suspects)
    for inputs in tried:
        marks, others = np.column_stack([numbers[c] for c in inputs]), [c for c in columns if c not in inputs]
        statistics = _statistics(marks)
        ranks = [*_ranks(statistics["sum"]), *_ranks(statistics["mean"])]
        names = [*statistics, *["rank"] * len(ranks), "weighted sum"]
        for column in others:
            own, is_plain = numbers[column], len(others) == 1 or set(others) <= set(suspects)
            tries = 1 if is_plain and column in suspects else len(columns) * (1 if is_plain else len(tried))
            values = np.array([*statistics.values(), *(np.clip(own, *ends) for ends in ranks), _weighted(own, marks)])
            errors = np.abs(values - own)
            for at in np.flatnonzero(np.sum(errors <= 0.76, axis=1) >= 9 * np.sum(errors > 0.76, axis=1)):
                if found := _evidence(own, values[at], marks, fitted=at == len(names) - 1):
                    yield column, Formula(names[at], inputs, tries * found[0], *found[1:])


def _inputs(columns: list[int], suspects: Collection[int]) -> list[tuple[int, ...]]:
    """The sets of columns that a formula may take: neighbours, or all but one. In a wide table, nearly all."""
    n = len(columns)
    runs = [columns[a:b] for a in range(n if n <= 12 else 4) for b in range(a if n <= 12 else n - 7, n + 1)]
    but_one = [[c for c in columns if c != one] for one in columns if n <= 30]
    found = dict.fromkeys(map(tuple, [[c for c in columns if c not in suspects], *but_one, *runs]))
    return [inputs for inputs in found if 1 < len(inputs) < n]


def _statistics(marks: Floats) -> dict[str, Floats]:
    ordered, rows, n = np.sort(marks), np.arange(len(marks)), np.sum(~np.isnan(marks), axis=1)
    low, high, some = ordered[:, 0], ordered[rows, n - 1], np.where(n > 0, n, np.nan)
    mean = np.nansum(marks, axis=1) / some
    squares = np.nansum((marks - mean[:, None]) ** 2, axis=1)
    variance = squares / np.where(n > 1, n - 1, np.nan)
    return {
        "sum": mean * n,
        "mean": mean,
        "median": (ordered[rows, (n - 1) // 2] + ordered[rows, n // 2]) / 2,
        "maximum": high,
        "minimum": low,
        "standard deviation": np.sqrt(variance),
        "population standard deviation": np.sqrt(squares / some),
        "variance": variance,
        "range": high - low,
    }


def _ranks(totals: Floats) -> list[tuple[Floats, Floats]]:
    """The first and last rank that each row could have, from either end, and with or without gaps after ties."""
    ranks: list[tuple[Floats, Floats]] = []
    known: Floats = np.where(np.isnan(totals), np.nan, 1.0)
    for signed in (-totals.round(6), totals.round(6)):
        _, dense, counts = np.unique(signed, return_inverse=True, return_counts=True)
        last = np.cumsum(counts)[dense] * known
        ranks += [(last - counts[dense] + 1, last), (dense + known, dense + known)]
    return ranks


def _weighted(own: Floats, marks: Floats) -> Floats:
    """The weighted sum that comes nearest; NaN, if the rows are too few or a weight isn't positive."""
    rows = ~np.isnan(own) & ~np.isnan(marks).any(axis=1)
    weights = np.linalg.lstsq(marks[rows], own[rows], rcond=None)[0] if rows.sum() > marks.shape[1] + 2 else np.zeros(1)
    return marks @ weights if weights.min() > 0.01 else np.full(len(own), np.nan)


def _evidence(own: Floats, values: Floats, marks: Floats, *, fitted: bool) -> tuple[float, bool, bool] | None:
    """The last three fields of a `Formula`; None if the column doesn't hold the values, as far as it is rounded."""
    rows = ~np.isnan(own) & ~np.isnan(values)
    errors = np.abs(own - values)[rows]
    if not len(errors):
        return None
    step, own, marks = _step(own), own[rows], marks[rows]
    rounded = fitted and errors.max() > _EXACT  # and so are the weights, which widens the errors
    fits = errors <= step * (0.75 if rounded else 0.5) + _EXACT
    low, high = np.nanmin(marks), np.nanmax(marks)
    is_off = (np.abs(own - (low + high) / 2) > 0.8 * (high - low) + _step(marks)) | ~_on_grid(own, _step(marks))
    foreign = is_off & (errors <= 0.051)
    if fits.mean() < (0.9 if foreign.mean() > 0.2 else 1):
        return None
    gaps, is_exact = own[:, None] - marks, bool(np.all(errors[fits] <= 0.051))
    if not is_off.any() and any(_is_mostly_one_value(gap) for gap in gaps.T):
        return 1.0, False, is_exact  # a rater who follows another
    ways = 2 if rounded else 1 + (errors > step / 2 - _EXACT)
    reach = np.nanmax(np.abs(gaps), axis=1)
    if not is_exact or rounded:  # a short scale leaves a mark little room to differ from any rough prediction
        reach = np.minimum(reach, own.std())
    chances = np.minimum(1, ways * step / (step + reach))
    chances = np.sort(np.where(foreign & (not rounded or step <= 0.1 < _step(marks)), _NO_RATER_WOULD, chances)[fits])
    chance = float(np.prod(chances[marks.shape[1] if fitted else 0 :]))
    if rounded and any(_scatter(own, one) < step for one in marks.T):  # it follows one column about as closely
        chance = max(chance, _ONLY_IF_NAMED)
    return chance, bool(is_off.any()), is_exact


def _scatter(own: Floats, other: Floats) -> float:
    """The standard deviation of a column around its straight line on another."""
    line = np.column_stack([np.ones(len(other)), other])
    return float(np.std(own - line @ np.linalg.lstsq(line, own, rcond=None)[0]))


def _is_mostly_one_value(values: Floats) -> bool:
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return bool(counts.sum() >= 8 and counts.max() >= 0.8 * counts.sum())


def _on_grid(values: Floats, step: float) -> Bools:
    on_grid: Bools = ~(np.abs(values / step - np.round(values / step)) > _EXACT)
    return on_grid


def _step(values: Floats) -> float:
    return next((step for step in (1, 0.5, 0.1, 0.01) if _on_grid(values, step).all()), 0.001)


def counts_up(own: Floats) -> bool:
    """Whether the numbers mostly run 1, 2, 3 or 1, 1, 2, 2, 3, as IDs do, though they may start again."""
    steps = np.diff(own[~np.isnan(own)])
    return bool(len(steps) > 1 and np.any(steps == 1) and np.mean((steps == 0) | (steps == 1)) >= 0.85)


def repeats_evenly(own: Floats) -> bool:
    """Whether each number fills one run of rows, all of one length, as IDs with a row for each rater do."""
    counts = np.unique(own, return_counts=True)[1]
    return bool(len(counts) == np.count_nonzero(np.diff(own)) + 1 > 2 and counts.min() == counts.max() > 1)


def on_one_scale(own: Floats, marks: Floats) -> bool:
    """Whether a column varies, and has about the level and the spread of some columns of marks."""
    own, marks = own[~np.isnan(own)], marks[~np.isnan(marks)]
    if len(own) < 2 or len(marks) < 2 or own.min() == own.max():
        return False
    spread = max(marks.std(), _step(marks))
    return bool(abs(own.mean() - marks.mean()) <= 2 * spread and marks.std() / 3 <= own.std() <= 2.5 * spread)


def is_near(own: Floats, marks: Floats) -> bool:
    """Whether a column is mostly within a quarter of the lowest mark in its rows."""
    lowest = np.fmin.reduce(marks, axis=1)
    rows = ~np.isnan(own) & ~np.isnan(lowest)
    return bool(rows.any() and np.mean(own[rows] <= 1.25 * lowest[rows]) > 0.5)


def agrees(own: Floats, marks: Floats) -> bool:
    """Whether a column orders the rows as some columns of marks do, more than chance would."""
    pairs = pd.DataFrame({"own": own, "others": pd.DataFrame(marks).mean(axis=1)}).dropna()
    if (pairs.nunique() < 2).any():
        return False
    return bool(pairs["own"].corr(pairs["others"]) >= max(0.35, 1.8 / np.sqrt(len(pairs))))
