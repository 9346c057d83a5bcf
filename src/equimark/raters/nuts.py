"""Sample the posterior with NumPyro's No-U-Turn sampler. Needs the [bayes] extra."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.errors import needs_extra
from equimark.core.progress import Progress
from equimark.raters.estimate import Estimate
from equimark.raters.marks import Sparse
from equimark.raters.parameters import GROUP_MEAN, LOCATION, SLOPE, level_design
from equimark.raters.settings import RaterSettings
from equimark.raters.uncertainty import Uncertainty

_LABEL = "Sampling with NUTS"


@dataclass(frozen=True, eq=False)
class Sample:
    draws: Floats
    """Draws × the parameter vector."""
    theta: Floats
    theta_sd: Floats
    max_rhat: float
    """Over the raters' and items' parameters, as is `min_ess` (bulk)."""
    min_ess: float
    divergences: int

    @property
    def converged(self) -> bool:
        return self.max_rhat < 1.05 and self.divergences <= 0.01 * len(self.draws)


def sample(mode: Estimate, settings: RaterSettings, progress: Progress) -> Sample:
    """Draw parameters and abilities jointly, in coordinates whitened by the curvature at the mode.

    Under the default priors, the spreads stay at the mode's empirical Bayes values.
    """
    with needs_extra("bayes", "the method nuts"):
        import jax
        from arviz_stats.base import array_stats
        from numpyro.infer import MCMC, NUTS

    progress(_LABEL, 0, None)
    factor, density = Uncertainty.from_curvature(mode).factor, log_density(mode)
    spread, centre, width = _multiplier(factor), mode.posterior.mean, mode.posterior.sd

    def potential(state: dict[str, Any]) -> Any:
        return -density(mode.vector + spread(state["vector"]), centre + width * state["theta"])

    rng = np.random.default_rng(settings.seed)
    start = {
        name: rng.normal(size=(settings.chains, n))
        for name, n in (("vector", len(mode.vector)), ("theta", len(centre)))
    }
    sampler = MCMC(
        NUTS(potential_fn=jax.jit(potential), target_accept_prob=0.85),
        num_warmup=settings.draws // 2,
        num_samples=settings.draws,
        num_chains=settings.chains,
        chain_method="vectorized",
        progress_bar=False,
    )
    sampler.run(jax.random.PRNGKey(settings.seed), init_params=start, extra_fields=("diverging", "~z.theta"))
    draws = mode.vector + (factor @ np.asarray(sampler.get_samples()["vector"], dtype=float).T).T
    weights = mode.layout.to_facets
    chains = (weights[np.flatnonzero(np.diff(weights.indptr))] @ draws.T).reshape(-1, settings.chains, settings.draws)
    theta, theta_sd = _abilities(mode, draws)
    progress(_LABEL, 1, 1)
    return Sample(
        draws,
        theta,
        theta_sd,
        max_rhat=float(np.max(array_stats.rhat(chains))),
        min_ess=float(np.min(array_stats.ess(chains))),
        divergences=int(np.sum(sampler.get_extra_fields()["diverging"])),
    )


def log_density(mode: Estimate) -> Callable[[Any, Any], Any]:
    """The joint log density of the ratings, the parameter vector and θ, in JAX, up to a constant."""
    import jax
    import jax.numpy as jnp

    layout, marks, prior = mode.layout, mode.layout.marks, mode.posterior.prior
    base = layout.cells(np.zeros(layout.size))
    to_cells, precision = _multiplier(layout.to_cells), _multiplier(layout.precision(mode.own_sd))
    shares = _multiplier(marks.counts / marks.per_essay[:, None])
    levels = np.arange(marks.n_levels)[:, None]
    given = levels == marks.level

    def density(vector: Any, theta: Any) -> Any:
        cells = base + to_cells(vector).reshape(base.shape)
        slope = jnp.exp(cells[:, SLOPE])
        intercept = -slope * (level_design(marks.n_levels) @ cells[:, LOCATION:GROUP_MEAN].T)
        logits = levels * (slope[marks.cell] * theta[marks.essay]) + intercept[:, marks.cell]
        ratings = jnp.where(given, jax.nn.log_softmax(logits, axis=0), 0).sum()
        mean = prior.mean + shares(cells[:, GROUP_MEAN]) if mode.means else prior.mean
        return ratings - (((theta - mean) / prior.sd) ** 2).sum() / 2 - vector @ precision(vector) / 2

    return density


def _multiplier(matrix: Sparse) -> Callable[[Any], Any]:
    import jax

    if matrix.nnz > 0.1 * matrix.shape[0] * matrix.shape[1]:
        dense = jax.numpy.asarray(matrix.toarray())
        return lambda vector: dense @ vector
    entries = matrix.tocoo()
    return lambda vector: jax.ops.segment_sum(entries.data * vector[entries.col], entries.row, matrix.shape[0])


def _abilities(mode: Estimate, draws: Floats) -> tuple[Floats, Floats]:
    """Each θ's exact posterior, averaged over draws of the parameters, so that equal marks get equal scores."""
    chosen = draws[:: max(1, len(draws) // 400)]
    first, second = np.zeros((2, len(mode.posterior.mean)))
    for draw in chosen:
        posterior = mode.posterior.at(mode.layout.cells(draw))
        first += posterior.mean / len(chosen)
        second += (posterior.mean**2 + posterior.sd**2) / len(chosen)
    return first, np.sqrt(second - first**2)
