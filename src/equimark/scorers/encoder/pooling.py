"""From the values of an essay's tokens to one vector, a window at a time."""

import numpy as np

from equimark.core.arrays import Floats

_ENDING = 32
"""Tokens: the last sentence or two."""


class Pool:
    """Of one of the encoder's outputs. Each kind gives a number for each column:

    `mean` and `max`; `total`, the root of the sum of the positive values, which grows with the essay as a count does;
    and `ending`, the maximum over the last tokens.
    """

    def __init__(self, kind: str, tokens: int) -> None:
        self._kind, self._tokens, self._left = kind, tokens, tokens
        self._so_far: Floats = np.array(0 if kind in ("mean", "total") else -np.inf, dtype=np.float32)

    def add(self, window: Floats) -> None:
        """The next tokens × columns."""
        if self._kind == "mean":
            self._so_far = self._so_far + window.sum(axis=0) / self._tokens
        elif self._kind == "total":
            self._so_far = self._so_far + np.maximum(window, 0).sum(axis=0)
        else:
            first = max(self._left - _ENDING, 0) if self._kind == "ending" else 0
            self._so_far = np.maximum(self._so_far, window[first:].max(axis=0, initial=-np.inf))
        self._left -= len(window)

    def vector(self) -> Floats:
        return np.sqrt(self._so_far) if self._kind == "total" else self._so_far
