"""A rubric's scale: evenly spaced levels, which may have labels."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import DataError, UsageError
from equimark.core.messages import Remedy, Use

_TOLERANCE = 1e-4
"""How far from a level, in steps, a mark may lie: enough for a third written as 0.33333."""


@dataclass(frozen=True)
class Scale:
    """The levels `minimum, minimum + step, ..., maximum`. `labels` names them, lowest first."""

    minimum: float
    maximum: float
    step: float = 1.0
    labels: tuple[str, ...] | None = None
    downward: bool = False
    """Whether the minimum is the best mark, as in German grades."""

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.minimum, self.maximum, self.step))) or self.step <= 0:
            raise UsageError("a scale needs finite ends and a step above 0")
        if self.maximum <= self.minimum:
            raise UsageError(f"a scale's maximum ({self.maximum:g}) must be above its minimum ({self.minimum:g})")
        steps = (self.maximum - self.minimum) / self.step
        if not math.isfinite(steps) or abs(steps - round(steps)) > _TOLERANCE or round(steps) < 1:
            raise UsageError(f"steps of {self.step:g} don't lead from {self.minimum:g} to {self.maximum:g}")
        if self.labels is not None and not len(self.labels) == len(set(self.labels)) == self.n_levels:
            raise UsageError(f"a scale of {self.n_levels} levels needs as many different labels")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `WORST:BEST[:STEP]`, or labels from worst to best such as `F,D,C,B,A`, which count from 1.

        `6:1` and `6,5,4,3,2,1` run downward.
        """
        listed = "," in text and ":" not in text
        parts = tuple(part.strip() for part in text.split("," if listed else ":"))
        try:
            numbers = [float(part) for part in parts]
        except ValueError:
            numbers = []
        if listed:
            steps = np.diff(numbers)
            if numbers and steps[0] < 0 and np.allclose(steps, steps[0]):
                return cls(numbers[-1], numbers[0], round(-float(steps[0]), 10), downward=True)
            return cls(1, len(parts), labels=parts)
        if len(numbers) not in (2, 3):
            raise UsageError(f"can't read the scale {text!r}; write MIN:MAX[:STEP], such as 1:6 or 0:10:0.5")
        worst, best, step = (*numbers, 1.0)[:3]
        return cls(best, worst, abs(step), downward=True) if best < worst else cls(worst, best, step)

    @classmethod
    def infer(cls, marks: ArrayLike) -> Self:
        """The narrowest scale that holds the marks, gaps (NaN) aside.

        A step above 1 is believed only on good evidence, so that a few marks of 2 and 4 don't rule out a 3.
        """
        values = np.asarray(marks, dtype=float)
        seen = np.unique(values[~np.isnan(values)])
        if len(seen) < 2:
            found = f"every mark is {seen[0]:g}" if len(seen) else "there are no marks"
            raise DataError(f"{found}, so the scale can't be told" + Remedy("; ", Use("scale", form="MIN:MAX")))
        for denominator in (*range(1, 101), 1000):
            units = np.round(seen * denominator)
            if np.abs(seen * denominator - units).max() <= _TOLERANCE:
                break
        else:
            raise DataError("the marks don't lie on evenly spaced levels; round them to the rubric's levels")
        stride = math.gcd(*(int(unit - units[0]) for unit in units))
        if len(seen) < 4 and units[-1] - units[0] <= 20:
            stride = 1
        return cls(float(units[0] / denominator), float(units[-1] / denominator), stride / denominator)

    @property
    def sign(self) -> int:
        """1 where a higher mark is better, -1 where a lower one is."""
        return -1 if self.downward else 1

    @property
    def n_levels(self) -> int:
        return round((self.maximum - self.minimum) / self.step) + 1

    @property
    def levels(self) -> Floats:
        return self.value(np.arange(self.n_levels))

    def value(self, index: ArrayLike) -> Floats:
        """Level numbers, counted from 0 and possibly fractional, in the rubric's units."""
        value: Floats = np.round(self.minimum + self.step * np.asarray(index, dtype=float), 10)
        return value

    def index(self, marks: ArrayLike) -> Ints:
        """The number, from 0, of the level nearest to each mark. A tie goes to the even level."""
        first = math.floor(self.minimum / self.step + _TOLERANCE)
        position = (np.asarray(marks, dtype=float) - self.minimum) / self.step
        index: Ints = np.clip(np.round(position + first) - first, 0, self.n_levels - 1).astype(np.int64)
        return index

    def nearest(self, marks: ArrayLike) -> Floats:
        """The level nearest to each mark. A gap (NaN) stays a gap."""
        values = np.asarray(marks, dtype=float)
        return np.where(np.isnan(values), np.nan, self.value(self.index(np.nan_to_num(values))))

    def holds(self, marks: ArrayLike) -> Bools:
        """Whether each mark is a level."""
        on_level: Bools = np.abs(self.nearest(marks) - np.asarray(marks, dtype=float)) <= _TOLERANCE * self.step
        return on_level

    def label(self, mark: float) -> str:
        """How to write the level nearest to `mark`."""
        index = int(self.index(mark))
        return self.labels[index] if self.labels else f"{float(self.value(index)):g}"

    def to_json(self) -> dict[str, Any]:
        labels = list(self.labels) if self.labels else None
        data = {"minimum": self.minimum, "maximum": self.maximum, "step": self.step, "labels": labels}
        return {**data, "downward": True} if self.downward else data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        labels = tuple(data["labels"]) if data["labels"] else None
        return cls(data["minimum"], data["maximum"], data["step"], labels, data.get("downward", False))

    def __str__(self) -> str:
        ends = f"{self.label(self.minimum)} to {self.label(self.maximum)}"
        steps = "" if self.step == 1 else f" in steps of {self.step:g}"
        return ends + steps + (f" ({self.minimum:g} is best)" if self.downward else "")
