"""Where one human's score will fall, given the machine's estimate. Fitted on out-of-sample estimates."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from equimark.core.arrays import Floats, Ints

COVERAGE = 0.9
_FLOOR = 0.87
"""With few essays the interval is widened until its coverage is unlikely to be below this."""
_RISK, _RISK_AFTER_SELECTION = 0.1, 0.01
"""How unlikely. Essays that also chose a network's epoch flatter it, and are trusted less."""
_LEAST_FOR_SHAPE = 200
_KNOTS = 9


@dataclass(frozen=True)
class Interval:
    """centre_intercept + centre_slope · estimate ± half_width · width(estimate).

    Split conformal prediction around the regression of single human scores on the estimate, with the errors
    divided by their fitted size.
    """

    centre_intercept: float
    centre_slope: float
    half_width: float
    sd: float | None = None
    """Of human scores around the centre, where the width is 1. Format 1 lacks it."""
    knots: tuple[float, ...] = ()
    widths: tuple[float, ...] = ()
    """The relative width at the estimates `knots`; none where it is constant."""

    @classmethod
    def fit(cls, estimates: Floats, marks: Floats, whole_scale: float, selected: bool = False) -> Self:
        """`marks` is essays × raters. `selected` says that these essays also picked the scorer from several."""
        essay, slot = np.nonzero(~np.isnan(marks))
        x, humans = estimates[essay], marks[essay, slot]
        centred = x - x.mean()
        spread = max(float(centred @ centred), 1e-12)
        slope = max(float(centred @ humans) / spread, 0.0)
        # The line has seen these marks. Dividing by 1 − leverage gives about the errors of one that hasn't.
        leverage = np.bincount(essay)[essay] * (1 / len(x) + centred**2 / spread)
        errors = (humans - humans.mean() - slope * centred) / np.maximum(1 - leverage, 0.25)
        line = cls(float(humans.mean() - slope * x.mean()), slope, 0.0, None, *_shape(x, errors, essay))
        errors = np.abs(errors) / line.width(x)
        reach = _reach(errors, len(estimates), _RISK_AFTER_SELECTION if selected else _RISK)
        return replace(line, half_width=min(reach, whole_scale), sd=float(np.sqrt(np.mean(errors**2))))

    def centre(self, estimates: Floats) -> Floats:
        return self.centre_intercept + self.centre_slope * estimates

    def width(self, estimates: Floats) -> Floats:
        return np.interp(estimates, self.knots, self.widths) if self.knots else np.ones(np.shape(estimates))

    def spread(self, estimates: Floats) -> Floats:
        """The SD of one human's score."""
        sd = self.half_width / NormalDist().inv_cdf((1 + COVERAGE) / 2) if self.sd is None else self.sd
        return sd * self.width(estimates)


def _reach(errors: Floats, n_essays: int, risk: float) -> float:
    """The half width. Marks of one essay aren't independent, so the small-sample corrections count essays.

    Whatever the errors' distribution, the k-th smallest of n covers a share that is Beta(k, n + 1 − k).
    """
    from scipy import special  # scoring doesn't wait for it

    ranks = np.arange(math.ceil((n_essays + 1) * COVERAGE), n_essays + 1)
    if not len(ranks):
        return math.inf
    safe = ranks[special.betainc(ranks, n_essays + 1 - ranks, _FLOOR) <= risk]
    if len(safe):
        return float(np.quantile(errors, safe[0] / n_essays, method="inverted_cdf"))
    # Too few for that promise, even at the largest error: keep it for normal errors at least.
    most_variance = np.mean(errors**2) * n_essays / special.chdtri(n_essays, 1 - risk)
    return max(float(errors.max()), float(special.ndtri((1 + _FLOOR) / 2) * np.sqrt(most_variance)))


def _shape(x: Floats, errors: Floats, essay: Ints) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Knots and widths: a parabola through the errors' sizes, shrunk toward a constant as far as chance explains it."""
    rows = np.unique(essay, return_index=True)[1]
    sizes = np.bincount(essay, np.abs(errors))[essay[rows]] / np.bincount(essay)[essay[rows]]
    knots = np.unique(np.quantile(x[rows], np.linspace(0.02, 0.98, _KNOTS)))
    if len(rows) < _LEAST_FOR_SHAPE or len(knots) < _KNOTS // 2 or not np.ptp(sizes):
        return (), ()
    held = np.clip(x[rows], knots[0], knots[-1])
    parabola = np.polynomial.Polynomial.fit(held, sizes / sizes.mean(), 2)
    explained = np.var(parabola(held)) / np.var(sizes / sizes.mean())
    chi_square = len(rows) * explained
    if math.exp(-chi_square / 2) > 0.01:
        return (), ()
    widths = np.clip(1 + (parabola(knots) - 1) * (1 - 2 / chi_square), 0.5, 2)
    return tuple(knots.tolist()), tuple(widths.tolist())
