"""The chance that one human, whose mark is normal around `centre` with the SD `spread`, would disagree."""

import numpy as np
from scipy.special import ndtr

from equimark.core.arrays import Floats
from equimark.core.grades import Grades
from equimark.core.scale import Scale

DOUBTFUL_SHARE = 0.1
"""Without a budget, an essay goes to review if its doubt is above that of all but this share of the training essays."""

_CLEAR_DIFFERENCE = 0.1
"""As a share of the scale. On a fine scale a human nearly always gives another level, so that would tell nothing."""


def score_doubt(scale: Scale, score: Floats, centre: Floats, spread: Floats) -> Floats:
    """The chance of a mark at least one level, and about a tenth of the scale, away from `score`."""
    reach = scale.step * (max(1, round(_CLEAR_DIFFERENCE * (scale.n_levels - 1))) - 0.5)
    return _outside(scale, score - reach, score + reach, centre, spread)


def grade_doubt(scale: Scale, grades: Grades, estimate: Floats, centre: Floats, spread: Floats) -> Floats:
    """The chance of a mark whose grade is not that of `estimate`."""
    boundaries = np.array(grades.boundaries)
    rank = np.searchsorted(boundaries, estimate + 1e-9, side="right")
    # A human gives levels, so a grade starts half a step under the first level that earns it.
    first_levels = np.ceil((boundaries - scale.minimum) / scale.step - 1e-6)
    edges = np.concatenate([[-np.inf], scale.value(first_levels - 0.5), [np.inf]])
    return _outside(scale, edges[rank], edges[rank + 1], centre, spread)


def _outside(scale: Scale, low: Floats, high: Floats, centre: Floats, spread: Floats) -> Floats:
    """A mark past an end of the scale counts as that end."""

    def below(edge: Floats) -> Floats:
        chance = ndtr((edge - centre) / np.maximum(spread, 1e-9 * scale.step))
        return np.where(edge < scale.minimum, 0.0, np.where(edge > scale.maximum, 1.0, chance))

    return np.round(below(low) + 1 - below(high), 4)
