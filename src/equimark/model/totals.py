"""Criteria that add up to their total.

The total is predicted in its own right, since a sum of criteria that are each stretched and rounded strays further from
the human's. The criteria's estimates are then moved to meet it, and rounded so that their scores do too.
"""

from collections.abc import Mapping

import numpy as np

from equimark.core.arrays import Bools, Floats
from equimark.core.essays import OVERALL
from equimark.core.rubric import Rubric
from equimark.model.calibration import Calibration, within_scale

Judged = Mapping[str, Mapping[str, Floats]]
"""By trait, the `calibration.COLUMNS` of some essays."""


def adding_up(rubric: Rubric, calibrations: Mapping[str, Calibration], judged: Judged) -> Judged:
    """The same columns, in which the criteria's estimates and scores add up to the overall score's."""
    if OVERALL in rubric.names:  # the only criterion, and so the total itself
        return judged
    spreads = np.array([calibrations[name].interval.sd for name in rubric.names], dtype=float)
    own = np.column_stack([judged[name]["estimate"] for name in rubric.names])
    estimates = dict(zip(rubric.names, _reconciled(rubric, own, judged[OVERALL]["estimate"], spreads).T, strict=True))
    scores = apportion(rubric, estimates)
    estimates[OVERALL], scores[OVERALL] = rubric.total(estimates), rubric.total(scores)
    changed = {
        name: {
            "score": scores[name],
            "estimate": estimate,
            "low": np.minimum.reduce([judged[name]["low"], estimate, scores[name]]),
            "high": np.maximum.reduce([judged[name]["high"], estimate, scores[name]]),
        }
        for name, estimate in estimates.items()
    }
    return {**judged, **changed}


def _reconciled(rubric: Rubric, estimates: Floats, totals: Floats, spreads: Floats) -> Floats:
    """Essays × criteria. Each criterion takes a part of the gap to the total, as large as its error's SD allows."""
    weights = np.array([own.weight for own in rubric.criteria])
    low, high = np.array([(own.scale.minimum, own.scale.maximum) for own in rubric.criteria]).T
    for _ in rubric.criteria:  # one that reaches an end of its scale leaves the rest of the gap to the others
        gap = (totals - (estimates * weights).sum(axis=1))[:, None]
        shares = spreads * np.where(gap > 0, estimates < high, estimates > low)
        whole = np.maximum((shares * weights).sum(axis=1, keepdims=True), 1e-12)
        estimates = np.clip(estimates + gap * shares / whole, low, high)
    return np.column_stack([within_scale(x, own.scale) for x, own in zip(estimates.T, rubric.criteria, strict=True)])


def apportion(rubric: Rubric, marks: Mapping[str, Floats]) -> dict[str, Floats]:
    """Each criterion's mark rounded up or down to a level, so that the total stays as near as it can.

    With equal steps and weights this is the method of largest remainders. A total within half of the smallest weighted
    step is near enough, and of those the one that moves the marks least is taken. A tie goes to the better total.
    """
    units = np.array([own.weight * own.scale.step for own in rubric.criteria])
    places = np.array([(marks[own.name] - own.scale.minimum) / own.scale.step for own in rubric.criteria]).round(9)
    floors = np.floor(places)
    gains, costs, ups = _ways_to_round(units, places - floors)
    gap = (units[:, None] * (places - floors)).sum(axis=0) + 1e-7 * units.min() * rubric.scale.sign
    excess = np.maximum(np.abs(gains[:, None] - gap) - units.min() / 2, 0)
    best = np.lexsort((costs, np.where(np.isinf(costs), np.inf, excess)), axis=0)[0]
    levels = floors + ups[best, :, np.arange(len(best))].T
    return {own.name: own.scale.value(level) for own, level in zip(rubric.criteria, levels, strict=True)}


def _ways_to_round(units: Floats, remainders: Floats) -> tuple[Floats, Floats, Bools]:
    """Each gain that rounding up can bring the total; and for each gain and essay, the cheapest way and its cost.

    `remainders` is criteria × essays, and the ways are gains × criteria × essays. The cost is the added squared error.
    """
    ways = {0.0: (np.zeros(remainders.shape[1]), np.zeros(remainders.shape, dtype=bool))}
    for number, (unit, remainder) in enumerate(zip(units.tolist(), remainders, strict=True)):
        price = np.where(remainder > 0, 1 - 2 * remainder, np.inf)
        this = (np.arange(len(units)) == number)[:, None]
        raised = {round(gain + unit, 9): (cost + price, ups | this) for gain, (cost, ups) in ways.items()}
        for gain, (cost, ups) in raised.items():
            rival_cost, rival_ups = ways.get(gain, (cost, ups))
            ways[gain] = np.minimum(cost, rival_cost), np.where(cost < rival_cost, ups, rival_ups)
    costs, choices = zip(*ways.values(), strict=True)
    return np.array(list(ways)), np.array(costs), np.array(choices)
