"""Grade boundaries: the worst score that earns each grade."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from equimark.core.arrays import Ints
from equimark.core.errors import UsageError
from equimark.core.scale import Scale
from equimark.core.wording import listing


@dataclass(frozen=True)
class Grades:
    """`boundaries` run from worst to best; `names` has one more entry, first, for the grade that reaches none."""

    boundaries: tuple[float, ...]
    names: tuple[str, ...]
    downward: bool = False
    """Whether a lower score is better, so that a boundary is the highest score of its grade."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `C=2.5,B=3.5,A=4.5`, or bare boundaries such as `2.5,3.5`, in any order."""
        named = []
        for part in text.split(","):
            name, _, number = part.rpartition("=")
            try:
                boundary = float(number)
            except ValueError:
                boundary = math.nan
            if not math.isfinite(boundary):
                raise UsageError(f"can't read the grade {part!r}; write the lowest score of each, as in B=3.5,A=4.5")
            named.append((boundary, name.strip() or f"from {boundary:g}"))
        boundaries, names = zip(*sorted(named), strict=True)
        if len(set(boundaries)) < len(named) or len(set(names)) < len(named):
            raise UsageError(f"the grades {text!r} repeat a name or a boundary")
        return cls(boundaries, (f"below {names[0].removeprefix('from ')}", *names))

    def on(self, scale: Scale) -> Self:
        """The same boundaries, running the way of this scale."""
        if scale.downward == self.downward:
            return self
        names = self.names[:0:-1]
        return type(self)(self.boundaries[::-1], (f"below {names[0].removeprefix('from ')}", *names), scale.downward)

    @property
    def text(self) -> str:
        """The boundaries as `parse` reads them."""
        return ",".join(f"{name}={mark:.10g}" for name, mark in zip(self.names[1:], self.boundaries, strict=True))

    def ranks(self, scores: ArrayLike) -> Ints:
        """The position in `names` of each score's grade."""
        sign = -1 if self.downward else 1
        marks = sign * np.asarray(scores, dtype=float) + 1e-9
        return np.asarray(np.searchsorted(np.multiply(sign, self.boundaries), marks, "right"))

    def of(self, scores: ArrayLike) -> list[str]:
        """Each score's grade; empty for a gap (NaN)."""
        values = np.asarray(scores, dtype=float)
        return ["" if gap else self.names[at] for at, gap in zip(self.ranks(values), np.isnan(values), strict=True)]

    def cautions(self, scales: Iterable[Scale]) -> list[str]:
        """A warning for each scale that a boundary lies off, as percentages would."""
        return [
            f"Grade boundaries lie off the scale {scale}: {listing(off)}. They are in the rubric's points."
            for scale in dict.fromkeys(scales)
            if (off := [f"{b:g}" for b in self.boundaries if not scale.minimum - scale.step <= b <= scale.maximum])
        ]
