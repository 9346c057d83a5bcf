"""Simulated classes of unequal ability, each marked once by its own teacher."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from equimark.simulate.ratings import SimulatedRater, Simulation, simulate_ratings

_CLASS_SHARE = 0.3
"""Of the variance in ability that lies between classes, where there are many."""


def simulate_classes(
    abilities: ArrayLike, teachers: Sequence[SimulatedRater], *, ids: Sequence[str] | None = None, seed: int = 0
) -> Simulation:
    """The first teacher gets the weakest class and the last the strongest. Abilities should have an SD of about 1.

    `raters` gains `offset`: how far each teacher's mean mark would lie from the others', had all marked every essay.
    """
    theta, rng = np.asarray(abilities, dtype=float), np.random.default_rng([seed, 4])
    streaming = _CLASS_SHARE**0.5 * theta + (1 - _CLASS_SHARE) ** 0.5 * rng.normal(size=len(theta))
    classes = streaming.argsort().argsort() * len(teachers) // len(theta)
    crossed = simulate_ratings(theta, teachers, per_essay=len(teachers), ids=ids, seed=seed)
    means = crossed.ratings.table.groupby("rater")["score"].mean()
    own = crossed.ratings.select(np.arange(len(theta)) * len(teachers) + classes)
    return replace(crossed, ratings=own, raters=crossed.raters.assign(offset=means - means.mean()))
