"""L-BFGS with a preconditioner, which SciPy's doesn't take. Its first step is a Newton step of EM."""

from collections import deque
from collections.abc import Callable

import numpy as np

from equimark.core.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
History = deque[tuple[Floats, Floats, float]]
"""Recent steps, each with the change in the gradient and the product of the two."""


def minimise(
    objective: Objective,
    start: Floats,
    solve: Callable[[Floats], Floats],
    longest_step: Floats,
    history: History,
    *,
    tolerance: float,
    iterations: int,
) -> tuple[Floats, bool]:
    """The point reached, and whether the gain still to be had is below `tolerance`.

    `solve` applies the inverse of an approximate Hessian. No coordinate moves by more than its `longest_step` at once.
    `history` is extended, so that a later call on much the same objective can go on from it.
    """
    point = start
    value, gradient = objective(point)
    for _ in range(iterations):
        direction = -_apply_inverse(gradient, history, solve)
        gain = -float(gradient @ direction)
        if abs(gain) < tolerance + 1e-11 * abs(value):
            return point, True
        length = 1 / max(1.0, float(np.abs(direction / longest_step).max()))
        for _ in range(25):
            new_value, new_gradient = objective(point + length * direction)
            if new_value <= value - 1e-4 * length * abs(gain):
                break
            length /= 3
        else:
            return point, False
        step, change = length * direction, new_gradient - gradient
        if (curvature := float(step @ change)) > 0:
            history.append((step, change, curvature))
        point, value, gradient = point + step, new_value, new_gradient
    return point, False


def _apply_inverse(gradient: Floats, history: History, solve: Callable[[Floats], Floats]) -> Floats:
    vector, factors = gradient, []
    for step, change, curvature in reversed(history):
        factors.append(step @ vector / curvature)
        vector = vector - factors[-1] * change
    vector = solve(vector)
    for (step, change, curvature), factor in zip(history, reversed(factors), strict=True):
        vector = vector + (factor - change @ vector / curvature) * step
    return vector
