"""Each essay's rater-adjusted score, with its 90% interval."""

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.raters.coding import mark_at
from equimark.raters.fit import RaterFit
from equimark.raters.halo import Halo
from equimark.raters.information import mean_shifts
from equimark.raters.parameters import mean_probabilities

Z90 = 1.6448536269514722
_NUDGE = 0.01


def score_table(fit: RaterFit, halo: Halo) -> pd.DataFrame:
    """One row per essay. The interval covers the doubt about the essay, halo included, and that about its raters."""
    marks, scale, posterior = fit.marks, fit.span, fit.estimate.posterior
    theta, se = fit.abilities.to_numpy().T
    inflation = marks.readers @ halo.inflation / np.diff(marks.readers.indptr)
    of_theta, of_score = _variance_from_raters(fit) * inflation
    of_theta = np.minimum(of_theta, 1)  # where raters agree perfectly, the curvature can vanish
    adjusted, added = fit.expected_score(theta), Z90**2 * of_score
    # NUTS has the doubt about the raters in its SDs already. Maximum likelihood leaves out that and halo, as TAM does.
    se = {"map": np.sqrt((halo.stretch * se) ** 2 + of_theta), "nuts": halo.stretch * se, "ml": se}[fit.settings.method]
    ends = (theta + halo.stretch * (posterior.quantile(z * scale.sign) - posterior.mean) for z in (-Z90, Z90))
    reach = [fit.expected_score(end) - adjusted for end in ends]
    return pd.DataFrame(
        {
            "id": marks.essays,
            "n_ratings": marks.per_essay,
            "raw_mean": marks.raw_means(marks.essay),
            "adjusted": adjusted,
            "low": np.maximum(adjusted - np.sqrt(reach[0] ** 2 + added), scale.minimum),
            "high": np.minimum(adjusted + np.sqrt(reach[1] ** 2 + added), scale.maximum),
            "theta": theta,
            "se": se,
            "panel": fit.design.essay_panel.to_numpy(),
        }
    )


def _variance_from_raters(fit: RaterFit) -> Floats:
    """How much each θ, and each score, varies with the raters' errors: the delta method, by random directions.

    An error moves θ and the curve from θ to the score together, and an error in the origin or unit of θ cancels.
    """
    layout, vector, posterior = fit.estimate.layout, fit.estimate.vector, fit.estimate.posterior
    theta, variance = posterior.mean, np.zeros((2, len(posterior.mean)))
    if not layout.size:
        return variance
    nodes = np.linspace(theta.min() - 0.1, theta.max() + 0.1, 21)
    levels, weights = mark_at(fit.span, np.arange(fit.marks.n_levels)), fit.reference.weights

    def curve(point: Floats) -> Floats:
        return (
            np.zeros(len(nodes)) if fit.anchor else levels @ mean_probabilities(*layout.facets(point), nodes, weights)
        )

    steepness = (fit.expected_score(theta + _NUDGE) - fit.expected_score(theta - _NUDGE)) / (2 * _NUDGE)
    # Where there are many ratings this variance is a small part of the whole, and a rough figure does.
    work = len(layout.marks) + len(layout.marks.raters) * len(layout.marks.items) * len(levels)
    n_draws = int(np.clip(2_000_000 // work, 10, 100))
    rng, centre = np.random.default_rng(fit.settings.seed), curve(vector)
    points = [vector + _NUDGE * fit.uncertainty.draw(rng) for _ in range(n_draws)]
    moves = np.stack([layout.cells(point) - layout.cells(vector) for point in points], axis=2) / _NUDGE
    bends = np.column_stack([curve(point) - centre for point in points]) / _NUDGE
    for essays, moved in mean_shifts(posterior, moves):
        below, beyond = np.divmod((theta[essays] - nodes[0]) / (nodes[1] - nodes[0]), 1)
        bend = bends.take(below.astype(int), axis=0) + beyond[:, None] * np.diff(bends, axis=0).take(
            below.astype(int), axis=0
        )
        score_moved = steepness[essays, None] * moved + bend
        variance[:, essays] = [np.einsum("jd,jd->j", own, own) / n_draws for own in (moved, score_moved)]
    return variance
