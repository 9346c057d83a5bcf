"""How far a moderated mark, and the grade read from it, can be trusted.

A candidate's real mark is the mean that very many raters, marking on the same standard, would give the script. It is
not a whole number even where every total is. The real grade is read from it as from any mark: at two decimals. The
error is measured between different raters' totals, so one rater's halo over the criteria counts as error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from equimark.core.arrays import Floats
from equimark.moderation.markings import Markings, means

DECIMALS = 2
"""Marks are shown, and graded, with this many."""
_LEAST_FREEDOM = 3


@dataclass(frozen=True)
class MarkingError:
    """The SD of one rater's total about the real mark (NaN if unknown), and its degrees of freedom."""

    sd: float
    freedom: float


def marking_error(markings: Markings, corrected: Floats, freedom_used: float) -> MarkingError:
    """The error that the corrected totals of shared scripts show. One rater's markings of an essay count as one."""
    cell, essay, _ = markings.cells
    total, weight = means(cell, corrected, markings.weight), _cell_weights(markings)
    freedom = max(len(essay) - len(markings.ids) - freedom_used, 0)
    if freedom < _LEAST_FREEDOM:
        return MarkingError(np.nan, freedom)
    squares = weight @ (total - means(essay, total, weight)[essay]) ** 2
    return MarkingError(float(np.sqrt(squares / freedom)), freedom)


def error_share(markings: Markings) -> Floats:
    """By essay: the error variance of its mean total over that of one total. 1/n for n raters of equal weight."""
    cell, essay, _ = markings.cells
    return np.asarray(np.bincount(essay, np.bincount(cell, markings.share) ** 2 / _cell_weights(markings)))


def _cell_weights(markings: Markings) -> Floats:
    return np.minimum(np.bincount(markings.cells[0], markings.weight), 1)


def reliability(marks: Floats, se: Floats) -> float:
    """The share of the marks' variance that is not error. NaN if the error is unknown, or the marks are all alike."""
    if np.ptp(marks) < 1e-9:
        return np.nan
    return float(np.maximum(1 - np.mean(se**2) / marks.var(ddof=1), 0))


@dataclass(frozen=True, eq=False)
class Classification:
    """How sure the grades are. Every figure is NaN where the error of marking is unknown."""

    grade_chance: pd.Series
    """By essay: the chance that the real grade is the one issued."""
    accuracy: float
    """The mean of `grade_chance`."""
    consistency: float
    """The chance that a second, independent, marking of the same kind gives the same grade."""
    boundaries: pd.DataFrame
    """By boundary: the `accuracy` and `consistency` of the side on which a candidate falls."""


def classify(marks: pd.Series, se: pd.Series, boundaries: Sequence[float], downward: bool = False) -> Classification:
    """Accuracy and consistency, from each candidate's normal posterior under the cohort's distribution (Lee 2010).

    A boundary is the lowest mark of its grade, or the highest on a scale that runs `downward`.
    """
    sign, given = -1 if downward else 1, marks.notna().to_numpy()
    mark, error = sign * marks.to_numpy(float)[given], np.maximum(se.to_numpy(float)[given] ** 2, 1e-18)
    cuts = np.sort(sign * np.asarray(boundaries, dtype=float))
    grade = np.searchsorted(cuts, np.round(mark, DECIMALS) + 1e-9, side="right")
    edges = (np.ceil(cuts * 10**DECIMALS - 1e-6) - 0.5) / 10**DECIMALS

    # A few candidates say little about the cohort, so its variance is not taken as less than its sampling error.
    n = len(mark)
    real = max(mark.var() - error.mean(), error.mean() * np.sqrt(2 / n))
    kept = 1 - (1 - 1 / n) * error / (real + error)
    centre = mark.mean() + kept * (mark - mark.mean())

    def agreement(variance: Floats) -> tuple[Floats, Floats]:
        below = ndtr((edges - centre[:, None]) / np.sqrt(variance)[:, None])
        inside = np.diff(below, prepend=0, append=1)[np.arange(n), grade]
        return inside, np.where(np.arange(len(cuts)) < grade[:, None], 1 - below, below).mean(axis=0)

    (chance, accuracy), (again, consistency) = agreement(kept * error), agreement((kept + 1) * error)
    by_essay = np.full(len(marks), np.nan)
    by_essay[given] = chance
    table = pd.DataFrame({"accuracy": accuracy, "consistency": consistency}, pd.Index(sign * cuts, name="boundary"))
    chances = pd.Series(by_essay, marks.index, name="grade_chance")
    return Classification(chances, float(chance.mean()), float(again.mean()), table)
