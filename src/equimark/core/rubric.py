"""A rubric: criteria with their own scales, weights and descriptors, whose weighted sum is the total."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from equimark.core.arrays import Floats
from equimark.core.errors import UsageError
from equimark.core.grades import Grades
from equimark.core.scale import Scale
from equimark.core.wording import listing


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").split()).casefold()


@dataclass(frozen=True)
class Criterion:
    """One line of a rubric."""

    name: str
    scale: Scale
    weight: float = 1.0
    levels: Mapping[float, str] = field(default_factory=dict, hash=False)
    """Descriptors, each under the worst mark that earns it."""

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise UsageError("a criterion needs a name")
        if not 0 < self.weight < math.inf:
            raise UsageError(f"the weight of {self.name!r} must be above 0; it is {self.weight:g}")
        if off := [f"{mark:g}" for mark in self.levels if not self.scale.minimum <= mark <= self.scale.maximum]:
            raise UsageError(f"{self.name!r} describes the level {listing(off)}, which is off its scale, {self.scale}")

    def descriptors(self, mark: float) -> tuple[str | None, str | None]:
        """The descriptor of the level that a mark has reached, and that of the next better one."""
        sign = self.scale.sign
        levels = sorted(self.levels, key=lambda level: sign * level)
        texts = [None, *(self.levels[level] for level in levels), None]
        reached = sum(sign * level <= sign * mark + 1e-9 for level in levels)
        return texts[reached], texts[reached + 1]


@dataclass(frozen=True)
class Rubric:
    """The total is the sum of weight × mark, and `grades` are read from it."""

    criteria: tuple[Criterion, ...]
    grades: Grades | None = None
    from_headers: bool = field(default=False, compare=False)
    """Whether a sheet's headers stated it, so that nobody has asked for it."""

    def __post_init__(self) -> None:
        keys = [_key(name) for name in self.names]
        if not keys:
            raise UsageError("a rubric needs at least one criterion")
        if twice := [name for at, name in enumerate(self.names) if keys[at] in keys[:at]]:
            raise UsageError(f"the rubric has two criteria called {twice[0]!r}")
        if len({criterion.scale.downward for criterion in self.criteria}) > 1:
            raise UsageError("some criteria run upward and some downward, so their total would mean nothing")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(criterion.name for criterion in self.criteria)

    def find(self, name: str) -> Criterion | None:
        """The criterion with this name, whatever its letter case and spacing."""
        return next((criterion for criterion in self.criteria if _key(criterion.name) == _key(name)), None)

    @property
    def scale(self) -> Scale:
        """The scale of the total. Its step is the finest that the weights allow."""
        if len(self.criteria) == 1 and self.criteria[0].weight == 1:
            return self.criteria[0].scale
        low = round(sum(own.weight * own.scale.minimum for own in self.criteria), 9)
        high = round(sum(own.weight * own.scale.maximum for own in self.criteria), 9)
        steps = [Fraction(own.weight * own.scale.step).limit_denominator(10_000) for own in self.criteria]
        step = math.gcd(*(step.numerator for step in steps)) / math.lcm(*(step.denominator for step in steps))
        n_steps = round((high - low) / step) if step else 10_000
        return Scale(low, high, (high - low) / n_steps, downward=self.criteria[0].scale.downward)

    def total(self, marks: Mapping[str, ArrayLike]) -> Floats:
        """The totals of marks that are given by criterion."""
        total: Floats = np.round(sum(own.weight * np.asarray(marks[own.name], float) for own in self.criteria), 10)
        return total

    def to_json(self) -> dict[str, Any]:
        criteria = [
            {"name": own.name, "scale": own.scale.to_json(), "weight": own.weight, "levels": list(own.levels.items())}
            for own in self.criteria
        ]
        return {"criteria": criteria, "grades": self.grades and self.grades.text}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        criteria = tuple(
            Criterion(own["name"], Scale.from_json(own["scale"]), own["weight"], dict(own["levels"]))
            for own in data["criteria"]
        )
        return cls(criteria, data["grades"] and Grades.parse(data["grades"]).on(criteria[0].scale))
