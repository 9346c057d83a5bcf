"""How hard to pull raters toward the panel, learnt from the panel (empirical Bayes)."""

import numpy as np

from equimark.core.arrays import Floats
from equimark.raters.information import observed_information
from equimark.raters.layout import Layout, spread_of
from equimark.raters.likelihood import Posterior

_DOUBT = 0.6
"""The prior SD of each log spread around its usual value. It keeps a small panel's spreads from collapsing."""


def rater_information(posterior: Posterior, layout: Layout) -> Floats:
    """Free raters × coordinates × coordinates: what the ratings say about each rater, the others being known."""
    n_own, width = layout.n_own, len(layout.own_columns)
    entries = observed_information(posterior, layout, np.arange(len(layout.marks.raters)), 2)[:n_own, :n_own].tocoo()
    blocks = np.zeros((n_own, width))
    blocks[entries.row, entries.col % width] = entries.data
    values, vectors = np.linalg.eigh(blocks.reshape(-1, width, width))
    information: Floats = (vectors * np.maximum(values, 0)[:, None, :]) @ vectors.transpose(0, 2, 1)
    return information


def determined_share(information: Floats, sd: Floats) -> Floats:
    """Free raters × coordinates: the share of the prior variance that the ratings remove."""
    covariance = np.linalg.inv(information + np.diag(sd**-2.0))
    share: Floats = np.clip(1 - np.diagonal(covariance, axis1=1, axis2=2) / sd**2, 1e-6, 1 - 1e-9)
    return share


def estimate_spreads(information: Floats, layout: Layout, vector: Floats) -> Floats:
    """The prior SD of each of a rater's coordinates, from a fit under the usual SDs.

    Undoing the shrinkage leaves a noisy observation of each deviation. Each spread is its posterior mean given those.
    """
    usual = layout.own_sd
    share = determined_share(information, usual)
    observed = vector[: layout.n_own].reshape(share.shape) / share
    noise = usual**2 * (1 - share) / share
    logs = np.linspace(-3, 2.5, 56)
    kinds, sds = spread_of(layout.own_columns), usual.copy()
    for kind in np.unique(kinds):
        columns = kinds == kind
        candidates = usual[columns][0] * np.exp(logs)
        variance = noise[:, columns].ravel() + candidates[:, None] ** 2
        # The common value has used up one rater's worth of the evidence.
        log_density = -(np.log(variance) * (1 - 1 / len(share)) + observed[:, columns].ravel() ** 2 / variance) / 2
        log_posterior = log_density.sum(axis=1) - (logs / _DOUBT) ** 2 / 2
        sds[columns] = np.average(candidates, weights=np.exp(log_posterior - log_posterior.max()))
    return sds
