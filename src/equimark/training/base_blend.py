"""How a base's ranking, a task's own scorer and its few marks are weighed together.

    mark = μ + σ (ρ u + √(1 − ρ²) e),    u = w · base + (1 − w) · own, standardised on the pile

μ is integrated out, and σ, ρ and w are summed over a grid. The estimate is μ + σ u: stretched, like every scorer's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equimark.core.arrays import Floats

USUAL_PEARSON = 0.75
_CORRELATIONS = np.tanh(np.linspace(-1, 2.6, 25))
_FISHER_SD = 0.25
_UNSUITED = 0.02
"""The prior chance that ρ may be anything."""
_EVEN_AT, _LOGIT_SD = 60, 1.0
"""Before the marks have their say, the base and the own scorer count the same at so many marks."""
_SHARES = np.linspace(-6, 5, 23)
"""Logits of w."""


@dataclass(frozen=True)
class Level:
    """What is expected of a task's marks before any is seen."""

    mean: float
    sd: float
    mean_error: float
    log_sd_error: float


@dataclass(frozen=True, eq=False)
class Blend:
    """The estimate is `line` times (1, base, own), with the base's and the own scorer's predictions standardised."""

    line: Floats
    pearson: float
    """ρ."""
    mean_error: float
    """The posterior SD of μ."""
    sd: float
    held_out: Floats
    """Each marked essay's estimate from the other marks."""

    @property
    def base_share(self) -> float:
        return float(self.line[1] / self.line[1:].sum())

    @classmethod
    def fit(cls, marks: Floats, predictors: Floats, level: Level, *, stretch: bool = True) -> Self:
        """`marks` has NaN for the pile. `predictors` is essays × (1, base, own); own is out of sample, or all 0."""
        known = ~np.isnan(marks)
        grid = _Grid.of(marks[known], predictors, level)
        rows = np.column_stack([predictors, marks - level.mean])[known]
        products = rows.T @ rows

        def line(chances: Floats, means: Floats) -> Floats:
            slopes = grid.slopes if stretch else grid.slopes * grid.pearson[:, None]
            return np.array([level.mean + chances @ means, *(chances @ slopes)])

        held_out = [line(*grid.posterior(products - np.outer(row, row), level)[:2]) @ row[:3] for row in rows]
        chances, means, variances = grid.posterior(products, level)
        mean_error = np.sqrt(chances @ (variances + (means - chances @ means) ** 2))
        sd = np.sqrt(chances @ grid.sd**2)
        return cls(
            line(chances, means), float(chances @ grid.pearson), float(mean_error), float(sd), np.array(held_out)
        )


@dataclass(frozen=True, eq=False)
class _Grid:
    """By point: σ, ρ, the slopes of σ u on base and own, and the log prior."""

    sd: Floats
    pearson: Floats
    slopes: Floats
    log_prior: Floats

    @classmethod
    def of(cls, marks: Floats, predictors: Floats, level: Level) -> Self:
        n, has_own = len(marks), predictors[:, 2].any()
        likely = np.sqrt((4 * level.sd**2 + (n * marks.var() if n else 0)) / (4 + n))
        axes = likely * np.exp(np.linspace(-1, 1, 27)), _CORRELATIONS, _SHARES if has_own else [np.inf]
        sd, pearson, logits = (own.ravel() for own in np.meshgrid(*axes))
        shares = 1 / (1 + np.exp(-np.column_stack([logits, -logits])))
        spread = np.sqrt(np.einsum("gi,ij,gj->g", shares, np.cov(predictors[:, 1:].T, ddof=0), shares))
        usual = np.exp(-(((np.arctanh(pearson) - np.arctanh(USUAL_PEARSON)) / _FISHER_SD) ** 2) / 2)
        log_prior = np.log((1 - _UNSUITED) * usual / usual.mean() + _UNSUITED)
        log_prior -= 2 * np.log1p((np.log(sd / level.sd) / level.log_sd_error) ** 2 / 3)  # Student's t
        if has_own:
            log_prior -= ((logits - np.log(_EVEN_AT / n)) / _LOGIT_SD) ** 2 / 2
        return cls(sd, pearson, shares * (sd / np.maximum(spread, 1e-6))[:, None], log_prior)

    def posterior(self, products: Floats, level: Level) -> tuple[Floats, Floats, Floats]:
        """Each point's chance, and μ's mean (from the level's) and variance there.

        `products` sums the outer products of (1, base, own, mark − the level's mean) over the marked essays.
        """
        n, noise = products[0, 0], self.sd**2 * (1 - self.pearson**2)
        errors = np.column_stack([-self.slopes * self.pearson[:, None], np.ones(len(noise))])
        total, squares = errors @ products[0, 1:], ((errors @ products[1:, 1:]) * errors).sum(axis=1)
        variances = 1 / (n / noise + 1 / level.mean_error**2)
        means = variances * total / noise
        log_chances = self.log_prior + (np.log(variances) - n * np.log(noise) - (squares - means * total) / noise) / 2
        chances = np.exp(log_chances - log_chances.max())
        return chances / chances.sum(), means, variances
