"""Each essay's rater-adjusted score, with its 90% interval."""

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, slices
from equimark.raters.fit import RaterFit
from equimark.raters.halo import Halo
from equimark.raters.parameters import (
    GROUP_MEAN,
    LOCATION,
    SLOPE,
    level_design,
    level_moments,
    pairs,
    probabilities,
    slopes_and_intercepts,
)
from equimark.raters.scores import mean_shifts

Z90 = 1.6448536269514722
_NUDGE = 0.01


def score_table(fit: RaterFit, halo: Halo) -> pd.DataFrame:
    """One row per essay. The interval covers the doubt about the essay, halo included, and that about its raters."""
    marks, scale, posterior = fit.marks, fit.span, fit.estimate.posterior
    theta, se = (fit.sample.theta, fit.sample.theta_sd) if fit.sample else (posterior.mean, posterior.sd)
    variances = _variance_from_raters(fit)
    variances *= marks.readers @ halo.inflation / np.diff(marks.readers.indptr)
    of_theta, of_score = variances
    adjusted, low, high = np.empty((3, len(theta)))
    for rows in slices(len(theta)):
        adjusted[rows] = middle = fit.expected_score(theta[rows])
        for side, ends in ((-1, low), (1, high)):
            away = posterior.quantile(side * Z90 * scale.sign, rows) - posterior.mean[rows]
            reach = fit.expected_score(theta[rows] + halo.stretch[rows] * away) - middle
            ends[rows] = middle + side * np.sqrt(reach**2 + Z90**2 * of_score[rows])
    # NUTS has the doubt about the raters in its SDs already. Maximum likelihood leaves out that and halo, as TAM does.
    if fit.settings.method != "ml":
        se = halo.stretch * se
    if fit.settings.method == "map":  # where raters agree perfectly, the curvature can vanish
        np.hypot(se, np.sqrt(np.minimum(of_theta, 1)), out=se)
    return pd.DataFrame(
        {
            "id": marks.essays,
            "n_ratings": marks.per_essay,
            "raw_mean": marks.raw_means(marks.essay),
            "adjusted": adjusted,
            "low": np.maximum(low, scale.minimum, out=low),
            "high": np.minimum(high, scale.maximum, out=high),
            "theta": theta,
            "se": se,
            "panel": fit.design.essay_panel.to_numpy(),
        },
        copy=False,
    )


def _variance_from_raters(fit: RaterFit) -> Floats:
    """How much each θ, and each score, varies with the raters' errors: the delta method, by random directions.

    An error moves θ and the curve from θ to the score together, and an error in the origin or unit of θ cancels.
    """
    layout, posterior = fit.estimate.layout, fit.estimate.posterior
    theta, variance = posterior.mean, np.zeros((2, len(posterior.mean)))
    if not layout.size:
        return variance
    nodes = np.linspace(theta.min() - 0.1, theta.max() + 0.1, 21)
    # Where there are many ratings this variance is a small part of the whole, and a rough figure does.
    work = len(layout.marks) + len(layout.marks.raters) * len(layout.marks.items) * layout.marks.n_levels
    n_draws = int(np.clip(2_000_000 // work, 10, 100))
    rng = np.random.default_rng(fit.settings.seed)
    errors = layout.to_facets @ np.column_stack([fit.uncertainty.draw(rng) for _ in range(n_draws)])
    raters, items = np.split(errors.reshape(*layout.base.shape, n_draws), [len(layout.marks.raters)])
    moves = raters[layout.marks.cell_rater] + items[layout.marks.cell_item]
    bends = np.zeros((len(nodes), n_draws)) if fit.anchor else _bends(fit, nodes, raters, items)
    for essays, moved in mean_shifts(posterior, moves):
        below, beyond = np.divmod((theta[essays] - nodes[0]) / (nodes[1] - nodes[0]), 1)
        bend = bends.take(below.astype(int), axis=0) + beyond[:, None] * np.diff(bends, axis=0).take(
            below.astype(int), axis=0
        )
        rise = fit.expected_score(theta[essays] + _NUDGE) - fit.expected_score(theta[essays] - _NUDGE)
        score_moved = rise[:, None] / (2 * _NUDGE) * moved + bend
        variance[:, essays] = [np.einsum("jd,jd->j", own, own) / n_draws for own in (moved, score_moved)]
    return variance


def _bends(fit: RaterFit, nodes: Floats, rater_moves: Floats, item_moves: Floats) -> Floats:
    """Nodes × draws: how the curve from θ to the score follows moves of the raters' and the items' coordinates.

    An expected level's derivative is the covariance of the level with the logit's derivative.
    """
    (raters, items), levels = fit.estimate.layout.facets(fit.estimate.vector), np.arange(fit.marks.n_levels)
    weights = np.ones(len(items)) if fit.reference.weights is None else fit.reference.weights
    bends = np.zeros((len(nodes), rater_moves.shape[2]))
    for rater, item in pairs(len(raters), len(items), len(levels) * max(bends.shape)):
        cells, moves = raters[rater] + items[item], rater_moves[rater] + item_moves[item]
        (slope, intercept), chances = slopes_and_intercepts(cells), probabilities(cells, nodes)[0]
        mean, variance = level_moments(chances)
        by_level = -slope[:, None] * np.tensordot(level_design(len(levels)), moves[:, LOCATION:GROUP_MEAN], (1, 1))
        by_level += intercept[:, :, None] * moves[:, SLOPE]
        bends += np.tensordot(
            chances * (levels[:, None, None] - mean), by_level * weights[item, None], ([0, 1], [0, 1])
        )
        bends += (variance * nodes).T @ ((slope * weights[item])[:, None] * moves[:, SLOPE])
    return bends * fit.span.sign * fit.span.step / (len(raters) * len(items))
