"""SciPy's PCHIP for evenly spaced nodes. It needs no search, and spares every run the import of scipy.interpolate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equimark.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class MonotoneCurve:
    """Cubic pieces that rise wherever their values do (Fritsch & Butland), and go on straight beyond the ends."""

    start: float
    spacing: float
    pieces: Floats
    """Powers × pieces, the highest power first. The first and the last piece are the straight ones."""

    @classmethod
    def through(cls, nodes: Floats, values: Floats) -> Self:
        rise = np.diff(values)
        product, ends = rise[:-1] * rise[1:], rise[[0, -1]]
        inner = 2 * np.maximum(product, 0) / np.where(product > 0, rise[:-1] + rise[1:], 1)
        first, last = np.clip((3 * ends - rise[[1, -2]]) / 2, np.minimum(3 * ends, 0), np.maximum(3 * ends, 0))
        left, right = np.r_[first, inner], np.r_[inner, last]
        cubics = np.array([left + right - 2 * rise, 3 * rise - 2 * left - right, left, values[:-1]])
        pieces = np.column_stack([(0, 0, first, values[0] - first), cubics, (0, 0, last, values[-1])])
        spacing = float(nodes[-1] - nodes[0]) / len(rise)
        return cls(float(nodes[0]) - spacing, spacing, pieces)

    def __call__(self, x: Floats) -> Floats:
        place = (x - self.start) / self.spacing
        piece = np.fmin(np.fmax(place, 0), self.pieces.shape[1] - 1).astype(np.intp)
        place -= piece
        y: Floats = self.pieces[0][piece]
        for coefficients in self.pieces[1:]:
            y *= place
            y += coefficients[piece]
        return y
