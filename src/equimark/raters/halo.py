"""Halo: what one rater's marks on the criteria of one essay share, and what that does to the fit's precision.

The model takes each mark for a separate judgement. Here a marking, which is all that one rater gave to one essay, sees
θ + h, with h ~ N(0, τ²) (Wang & Wilson's rater testlet). The estimates stay as they are, and get the errors of a linear
estimate under that term. With v an essay's posterior variance, I each marking's information on θ, and J the rise of the
marking's weighted sum with θ + h,

    estimate = v·ΣJ·θ + noise        variance of the noise = v²·(ΣI + τ²·ΣJ²)

In the model J is I. But under halo the fit follows some raters' impressions and finds the other raters flat, so the
stronger the halo, the more J is taken from the panel's slope in place of the rater's own.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.core.messages import Detail, Message
from equimark.raters.fit import RaterFit
from equimark.raters.parameters import LOCATION
from equimark.raters.residuals import Residuals

USUAL_HALO = 0.3
"""The prior mean of τ². benchmarks/raters.md has that of real raters."""
_CANDIDATES = np.geomspace(1e-5, 30, 500)
_NODES = np.linspace(-10, 10, 201)
_FEWEST_SECONDS = 10
"""With fewer second markings than this, τ² rests largely on its prior."""
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Halo:
    """τ², in units of θ², and what follows from it."""

    variance: float
    stretch: Floats
    """By essay: the factor on the error of θ."""
    inflation: Floats
    """By rater: the factor on the error variance of their mean mark."""
    spurious: float = 0.0
    """The variance in the estimates of θ that the model takes for signal, but that is halo."""
    measured: bool = False
    """Whether ratings, these or the anchor's, gave τ²."""
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, fit: RaterFit, residuals: Residuals) -> Self:
        marks = fit.marks
        halo = cls(0.0, np.broadcast_to(1.0, len(marks.essays)), np.ones(len(marks.raters)))
        if marks.readers.nnz == marks.counts.nnz:
            return halo
        markings, saved = _Markings.of(fit, residuals), fit.anchor.halo if fit.anchor else None
        enough = markings.seconds >= _FEWEST_SECONDS
        for _ in range(_ROUNDS):
            # Where no two raters compare, the fitted slopes can't have taken sides.
            rise = markings.rise(halo.inflation.mean() ** -2 if markings.seconds else 1)
            variance = markings.halo_variance(rise, halo.variance) if enough or saved is None else saved
            halo = cls(variance, *markings.errors(rise, variance))
        if enough or saved is not None:
            return replace(halo, measured=True)
        return replace(halo, warnings=(_assumed(markings.seconds),))


@dataclass(frozen=True, eq=False)
class _Markings:
    """Each array has an entry for each marking."""

    fit: RaterFit
    essay: Ints
    rater: Ints
    information: Floats
    score: Floats
    """The slope of the marking's log likelihood in θ."""
    steepness: Floats
    """The levels by which its marks are expected to rise with θ."""

    @classmethod
    def of(cls, fit: RaterFit, residuals: Residuals) -> Self:
        marks, marking = fit.marks, fit.marks.marking
        slope, member = fit.estimate.posterior.slope[marks.cell], np.empty(marks.readers.nnz, dtype=int)
        member[marking] = np.arange(len(marks))
        information = np.bincount(marking, slope**2 * residuals.variance) + 1e-9
        score = np.bincount(marking, slope * (marks.level - residuals.expected)).astype(float)
        steepness = np.bincount(marking, slope * residuals.variance) / np.bincount(marking)
        return cls(fit, marks.essay[member], marks.rater[member], information, score, steepness)

    @property
    def seconds(self) -> int:
        """How many markings are not their essay's first."""
        return len(self.essay) - len(self.fit.marks.essays)

    def rise(self, trust: float) -> Floats:
        """J, where the raters' fitted slopes are believed from 0 (not at all) to 1."""
        panel, own = (np.bincount(self.rater, values) for values in (self._panel_slope(0), self.steepness))
        ratio = np.clip(panel / panel.sum() / (own / own.sum()), 1 / 3, 3)
        rise: Floats = self.information * (ratio ** (1 - trust))[self.rater]
        return rise

    def halo_variance(self, rise: Floats, earlier: float) -> float:
        """The posterior mean of τ², from how far each essay's markings disagree. `earlier` is the last estimate."""
        essay, rater, information = self.essay, self.rater, self.information
        log_density = (np.log(_CANDIDATES) - _CANDIDATES / USUAL_HALO) / 2  # a scaled χ² on one degree of freedom
        if self.seconds:
            theta, share = self.fit.estimate.posterior.mean[essay], rise / np.bincount(essay, rise)[essay]
            score = self.score + (information - rise) * (
                theta - (np.bincount(rater, theta) / np.bincount(rater))[rater]
            )
            gaps = score - share * np.bincount(essay, score)[essay]
            # The ends of the scale cut a large halo short, so the marks differ by less than the local slope implies.
            flatter = self._panel_slope(earlier) / self._panel_slope(0)
            reach = 1 - 2 * share + np.bincount(essay, share**2)[essay]
            left = max(1 - self._severities_fitted(information * (1 - share)) / self.seconds, 0.05)
            expected = left * (reach @ (information * flatter) + _CANDIDATES * (reach @ (rise * flatter) ** 2))
            log_density -= left * self.seconds / 2 * (np.log(expected) + gaps @ gaps / expected)
        return float(np.average(_CANDIDATES, weights=np.exp(log_density - log_density.max())))

    def errors(self, rise: Floats, variance: float) -> tuple[Floats, Floats, float]:
        """`Halo.stretch`, `Halo.inflation` and `Halo.spurious`, where τ² is `variance`."""
        posterior, essay, information = self.fit.estimate.posterior, self.essay, self.information
        v, prior = posterior.sd**2, 1 / posterior.precision
        fitted_gain, gain = (v * np.bincount(essay, values) for values in (information, rise))
        fitted_noise = v * fitted_gain
        noise = fitted_noise + variance * v**2 * np.bincount(essay, rise**2)
        # The fit has matched the spread of the estimates, so what is more noise than it thought is less ability.
        spread = (fitted_gain**2 * prior + fitted_noise).mean()
        real = prior * np.clip((spread - noise.mean()) / (gain**2 * prior).mean(), 0, 1)
        fitted_error, error = fitted_noise + (1 - fitted_gain) ** 2 * prior, noise + (1 - gain) ** 2 * real
        fitted_reliability, reliability = (
            own_gain.mean() ** 2 * ability.mean() / (own_gain**2 * ability + own_noise).mean()
            for own_gain, ability, own_noise in ((fitted_gain, prior, fitted_noise), (gain, real, noise))
        )
        spurious = np.var(posterior.mean - posterior.prior_mean) * max(1 - reliability / fitted_reliability, 0)
        # A marking's residual is I·(h − the error of θ) plus noise, and the error of θ holds v·I·h.
        outside = np.maximum(1 - v[essay] * information, 0.02)
        extra = information**2 * (variance * (2 * outside - 1) + (error - fitted_error)[essay])
        inflation = 1 + np.maximum(np.bincount(self.rater, extra), 0) / np.bincount(self.rater, information * outside)
        return np.sqrt(np.maximum(error / fitted_error, 1)), inflation, float(spurious)

    def _panel_slope(self, variance: float) -> Floats:
        """The panel's levels per θ, over the doubt about each marking's essay and over a halo of this variance."""
        posterior, curve = self.fit.estimate.posterior, self.fit.reference.expected_level(_NODES)
        half = np.sqrt(posterior.sd**2 + 3 * variance)
        high, low = (np.interp(posterior.mean + side * half, _NODES, curve) for side in (1, -1))
        slope: Floats = ((high - low) / (2 * half) + 1e-9)[self.essay]
        return slope

    def _severities_fitted(self, information: Floats) -> float:
        """The degrees of freedom that the raters' severities took, given each marking's `information` on them."""
        estimate = self.fit.estimate
        prior_variance = estimate.own_sd[estimate.layout.own_columns == LOCATION] ** 2
        evidence = np.bincount(self.rater, information)[estimate.layout.free_raters] * prior_variance
        return float((evidence / (1 + evidence)).sum() * (1 if self.fit.anchor else 1 - 1 / len(evidence)))


def _assumed(seconds: int) -> Message:
    few = "Few essays were" if seconds else "No essay was"
    return Message(
        f"{few} marked by two people, so it can't be measured how far one rater's impression colours all the "
        "criteria (halo).",
        Detail(" A usual amount is assumed, and the intervals and the reliability rest on it."),
    )
