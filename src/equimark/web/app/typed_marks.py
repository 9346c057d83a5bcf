"""The scale that typed marks are held to, and which of them still stand once a pile is scored again."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from equimark.core.scale import Scale
from equimark.files.values.marks import Kind, MarkReader

_MOST_LEVELS = 1_001


@dataclass(frozen=True)
class Markable:
    """An essay as its marker meets it."""

    text: str
    scale: Scale | None
    """None where the model doesn't know its prompt."""
    is_fixed: bool
    """Whether a rubric states the scale. Otherwise it may have been guessed from the training marks, too narrowly."""

    def scale_with(self, mark: str) -> Scale | None:
        """The scale, widened to reach this mark if need be. None if it can't be."""
        if self.scale is None:
            return None
        read = MarkReader(self.scale, ()).parse(mark)
        if read.kind is not Kind.NUMBER or not math.isnan(read.out_of) or "%" in mark:
            return None
        if self.scale.labels:
            return self.scale if mark in self.scale.labels else None
        if self.scale.holds(read.value):
            return self.scale
        steps = (read.value - self.scale.minimum) / self.scale.step
        if self.is_fixed or not abs(steps) < _MOST_LEVELS or abs(steps - round(steps)) > 1e-4:
            return None
        return spanning(self.scale, [float(self.scale.value(round(steps)))])


def spanning(scale: Scale, marks: Iterable[float]) -> Scale:
    """The scale, widened to the marks, which lie a whole number of steps from its levels."""
    ends = [scale.minimum, scale.maximum, *marks]
    return replace(scale, minimum=min(ends), maximum=max(ends))


def to_confirm(
    typed: Mapping[str, str], before: Mapping[str, Markable], after: Mapping[str, Markable]
) -> dict[str, str]:
    """For each essay whose mark may no longer mean what it did, the reason."""
    reasons = {}
    for essay in typed.keys() & after.keys():
        old, new = before.get(essay), after[essay]
        if old is None or old.text != new.text:
            reasons[essay] = "its text has changed since"
        elif (
            new.scale and old.scale != new.scale and not (new.scale_with(typed[essay]) and _alike(old.scale, new.scale))
        ):
            reasons[essay] = f"the scale was {old.scale or 'unknown'} then"
    return reasons


def _alike(old: Scale | None, new: Scale) -> bool:
    """Whether both could be guesses at one rubric. A top twice as high, or another in other steps, is not."""
    if old is None or old.downward != new.downward or bool(old.labels) != bool(new.labels):
        return False
    lower, higher = sorted(map(abs, (old.maximum, new.maximum)))
    return bool(new.labels) or lower == higher or (higher < 2 * lower and old.step == new.step)
