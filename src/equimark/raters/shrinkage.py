"""How hard to pull raters toward the panel, learnt from the panel (empirical Bayes)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equimark.core.arrays import Floats
from equimark.raters.information import rater_information
from equimark.raters.layout import Layout, spread_of
from equimark.raters.likelihood import Posterior
from equimark.raters.marks import Sparse, tally
from equimark.raters.parameters import SLOPE

_DOUBT = 0.6
"""The prior SD of each log spread around its usual value. It keeps a small panel's spreads from collapsing."""


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """The prior SD of each of a rater's own coordinates.

    Were the SDs of severity and steps fixed, the mode would squeeze the ability scale to make the raters look alike,
    and overstate α, several-fold where there are as many raters as essays. So they vary as α^−`coupling` with the
    raters' mean α, which stands in for integrating the raters out. `coupling` is the share of the information on
    severity that survives not knowing θ, since only that share grows with α².
    """

    sd: Floats
    coupling: float = 0.0
    centre: float = 0.0
    """The mean log α, as the vector holds it, at which the SDs are `sd`."""

    @classmethod
    def coupled(cls, sd: Floats, layout: Layout, vector: Floats, posterior: Posterior) -> Self:
        if SLOPE not in layout.common_columns:
            return cls(sd)
        lost = (1 - posterior.sd**2 * posterior.precision).sum() / layout.marks.readers.nnz
        return cls(sd, float(np.clip(1 - lost, 0, 1)), float(layout.mean_slope @ vector))

    def at(self, layout: Layout, vector: Floats) -> Floats:
        shift = self.coupling * (layout.mean_slope @ vector - self.centre)
        sd: Floats = self.sd * np.exp(-shift * (layout.own_columns != SLOPE))
        return sd

    def penalty(self, layout: Layout, vector: Floats) -> tuple[float, Floats]:
        """Minus the log prior of the whole vector, and its gradient."""
        own = vector[: layout.n_own].reshape(-1, len(self.sd))
        pull = own / (layout.own_scale[:, None] * self.at(layout, vector)) ** 2
        gradient = np.concatenate([pull.ravel(), layout.shared_precision @ vector[layout.n_own :]])
        value = float(vector @ gradient) / 2
        gradient += self.coupling * (own * pull)[:, layout.own_columns != SLOPE].sum() * layout.mean_slope
        return value, gradient

    def curvature(self, layout: Layout, vector: Floats) -> Sparse:
        """The Hessian of `penalty`, with the common log α standing in for the mean so that it stays sparse."""
        sd, n_own = self.at(layout, vector), layout.n_own
        precision = layout.precision(sd)
        if not self.coupling:
            return precision
        pull = (vector[:n_own].reshape(-1, len(sd)) * (layout.own_columns != SLOPE) / sd**2).ravel()
        column = np.append(2 * self.coupling * pull, self.coupling**2 * pull @ vector[:n_own])
        cross = tally(np.arange(n_own + 1), np.full(n_own + 1, n_own), precision.shape, column)
        return precision + cross + cross.T


def estimate_spreads(layout: Layout, vector: Floats, posterior: Posterior, sd: Floats) -> Floats:
    """The SD of each of a rater's coordinates across the panel, from a fit under the prior SDs `sd`.

    Undoing the shrinkage leaves a noisy observation of each deviation. Each variance is its posterior mean given those.
    """
    share = _determined_share(layout, posterior, sd)
    observed = vector[: layout.n_own].reshape(share.shape) / share
    noise = sd**2 * (1 - share) / share
    logs = np.linspace(-3, 2.5, 45)
    kinds, spreads = spread_of(layout.own_columns), sd.copy()
    for kind in np.unique(kinds):
        columns = kinds == kind
        candidates = layout.own_sd[columns][0] * np.exp(logs)
        variance = noise[:, columns].ravel() + candidates[:, None] ** 2
        # The common value has used up one rater's worth of the evidence.
        log_density = -(np.log(variance) * (1 - 1 / len(share)) + observed[:, columns].ravel() ** 2 / variance) / 2
        log_posterior = log_density.sum(axis=1) - (logs / _DOUBT) ** 2 / 2
        spreads[columns] = np.average(candidates**2, weights=np.exp(log_posterior - log_posterior.max())) ** 0.5
    return spreads


def _determined_share(layout: Layout, posterior: Posterior, sd: Floats) -> Floats:
    """Raters × coordinates: the share of the prior variance that the ratings remove, the other raters being known."""
    values, vectors = np.linalg.eigh(rater_information(posterior, layout))
    information = (vectors * np.maximum(values, 0)[:, None, :]) @ vectors.transpose(0, 2, 1)
    covariance = np.linalg.inv(information + np.diag(sd**-2.0))
    share: Floats = np.clip(1 - np.diagonal(covariance, axis1=1, axis2=2) / sd**2, 1e-6, 1 - 1e-9)
    return share
