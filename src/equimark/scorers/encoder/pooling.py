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
        self._parts: list[Floats] = []

    def add(self, window: Floats) -> None:
        """The next tokens × columns."""
        if self._kind == "mean":
            self._parts = [sum(self._parts) + window.sum(axis=0) / self._tokens]
        elif self._kind == "total":
            self._parts = [sum(self._parts) + np.maximum(window, 0).sum(axis=0)]
        elif len(part := window[max(self._left - _ENDING, 0) :] if self._kind == "ending" else window):
            self._parts = [np.max([*self._parts, part.max(axis=0)], axis=0)]
        self._left -= len(window)

    def vector(self) -> Floats:
        return np.sqrt(self._parts[0]) if self._kind == "total" else self._parts[0]
