"""The chance that one human would disagree with the machine. A mark is taken as a normal variable, rounded to a level.

Its mean is the estimate. The interval's centre, which is shrunk toward the average, would give better chances at the
ends of the scale, but review by those agrees no better with a second rater than random review does.
"""

import math

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.grades import Grades
from equimark.core.scale import Scale
from equimark.model.calibration import Calibration

_CLEAR_DIFFERENCE = 0.1
"""As a share of the scale. On a fine scale a human nearly always gives another level, so that would tell nothing."""


def clear_difference(scale: Scale) -> float:
    """One level, or on a fine scale the levels that make about a tenth of it."""
    return scale.step * max(1, round(_CLEAR_DIFFERENCE * (scale.n_levels - 1)))


def doubt(calibration: Calibration, estimates: Floats, scores: Floats, grades: Grades | None = None) -> Floats:
    """The chance of a mark that is clearly different from the score or, with `grades`, earns another grade than it."""
    scale = calibration.scale
    if grades is None:
        reach = clear_difference(scale) - scale.step / 2
        low, high = scores - reach, scores + reach
    else:
        # A human gives levels, so a grade reaches half a step past the levels that earn it.
        ranks = scale.sign * grades.on(scale).ranks(scale.levels)
        own = ranks[scale.index(scores)]
        low, high = (scale.value(np.searchsorted(ranks, own, side) - 0.5) for side in ("left", "right"))
    # Rounding to levels is part of the marks' SD already (Sheppard's correction).
    sd = np.sqrt(np.maximum(calibration.interval.spread(estimates) ** 2 - scale.step**2 / 12, (scale.step / 10) ** 2))

    def below(edge: Floats) -> Floats:
        """A mark past an end of the scale counts as that end."""
        chance = [math.erfc(z) / 2 for z in ((estimates - edge) / sd / math.sqrt(2)).tolist()]
        return np.where(edge < scale.minimum, 0.0, np.where(edge > scale.maximum, 1.0, chance))

    return np.round(below(low) + 1 - below(high), 4)


def doubt_limit(calibration: Calibration, grades: Grades | None = None) -> float:
    """The doubt that the `review_share` of the training essays exceed. Infinite if they aren't recorded."""
    if calibration.review_share >= 1:
        return -math.inf
    typical = np.array(calibration.percentiles)
    if not len(typical):
        return math.inf
    doubts = doubt(calibration, typical, calibration.scale.nearest(typical), grades)
    return float(np.quantile(doubts, 1 - calibration.review_share))
