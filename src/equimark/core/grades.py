"""Grade boundaries: the worst score that earns each grade."""

import itertools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from equimark.core.arrays import Ints
from equimark.core.errors import UsageError
from equimark.core.scale import Scale
from equimark.core.wording import listing

_AT_COMMAS = ". Each comma starts a new boundary; for a decimal write 2.5, or 2,5; 3,5"
_ONE_GRADE = re.compile(r"(?:[^=]*=)?\s*[-+]?\d+(?:[.,]\d+)?\s*")
_AFTER_A_NAME = re.compile(r"(=\s*[-+]?\d+),(\d{1,2})(?=\s*$|\s*,[^,]*=)")
_RUN_TOGETHER = re.compile(r"=\s*[-+]?\d")


@dataclass(frozen=True)
class Grades:
    """`boundaries` run from worst to best; `names` has one more entry, first, for the grade that reaches none."""

    boundaries: tuple[float, ...]
    names: tuple[str, ...]
    downward: bool = False
    """Whether a lower score is better, so that a boundary is the highest score of its grade."""
    doubt: str = field(default="", compare=False, repr=False)
    """A warning, if the text that they were read from could have meant others."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `C=2.5,B=3.5,A=4.5`, or bare boundaries such as `2.5,3.5`, in any order.

        A decimal comma is read where it is plainly one: in `C=2,5,B=3,5`, `2,5; 3,5` and `2,5, 3,5`.
        """
        named, parts = [], _parts(text)
        for part in parts:
            name, _, number = part.rpartition("=")
            try:
                boundary = float(number)
            except ValueError:
                boundary = math.nan
            if not math.isfinite(boundary):
                raise UsageError(f"can't read the grade {part!r}; write the lowest score of each, as in B=3.5,A=4.5")
            if _RUN_TOGETHER.search(name):
                raise UsageError(f"can't read the grades {part!r}; put a semicolon between them, as in B=3.5; A=4.5")
            named.append((boundary, name.strip() or f"from {boundary:g}"))
        boundaries, names = zip(*sorted(named), strict=True)
        if len(set(boundaries)) < len(named) or len(set(names)) < len(named):
            raise UsageError(
                f"the grades {text!r} repeat a name or a boundary{_AT_COMMAS if _doubt(text, parts) else ''}"
            )
        return cls(boundaries, (f"below {names[0].removeprefix('from ')}", *names), doubt=_doubt(text, parts))

    def on(self, scale: Scale) -> Self:
        """The same boundaries, running the way of this scale."""
        if scale.downward == self.downward:
            return self
        names = self.names[:0:-1]
        names = (f"below {names[0].removeprefix('from ')}", *names)
        return replace(self, boundaries=self.boundaries[::-1], names=names, downward=scale.downward)

    @property
    def text(self) -> str:
        """The boundaries as `parse` reads them."""
        comma = ", " if any(re.match(r"\d+\s", name) for name in self.names) else ","
        return comma.join(f"{name}={mark:.10g}" for name, mark in zip(self.names[1:], self.boundaries, strict=True))

    def ranks(self, scores: ArrayLike) -> Ints:
        """The position in `names` of each score's grade."""
        sign = -1 if self.downward else 1
        marks = sign * np.asarray(scores, dtype=float) + 1e-9
        return np.asarray(np.searchsorted(np.multiply(sign, self.boundaries), marks, "right"))

    def of(self, scores: ArrayLike) -> list[str]:
        """Each score's grade; empty for a gap (NaN)."""
        values = np.asarray(scores, dtype=float)
        return list(np.array([*self.names, ""], object)[np.where(np.isnan(values), -1, self.ranks(values))])

    def cautions(self, scales: Iterable[Scale]) -> list[str]:
        """A warning for each scale that a boundary lies off, as percentages would; and any `doubt`."""
        return [*filter(None, [self.doubt])] + [
            f"Grade boundaries lie off the scale {scale}: {listing(off)}. They are in the rubric's points."
            for scale in dict.fromkeys(scales)
            if (off := [f"{b:g}" for b in self.boundaries if not scale.minimum - scale.step <= b <= scale.maximum])
        ]


def _parts(text: str) -> list[str]:
    """One text for each grade, with a decimal point in place of any decimal comma."""
    apart = text.strip("; \t").split(";")
    if ";" not in text:
        apart = re.split(r",\s+", text)
        is_plain = len(apart) > 1 and all("," not in part or part.rstrip().endswith(",5") for part in apart)
    else:
        is_plain = True
    if is_plain and all(map(_ONE_GRADE.fullmatch, apart)) and not any("," in p.rpartition("=")[0] for p in apart):
        return [re.sub(r",(?=\d+\s*$)", ".", part) for part in apart]
    if (unsure := re.search(r"=\s*\d+,\d+\s+[^=,\s][^=,]*=", text)) and not re.match(r"\s*\d+\s", text):
        raise UsageError(
            f"can't tell whether the comma in the grades {text!r} is a decimal one, at {unsure[0]!r}; "
            "put a semicolon between the grades, as in C=2,5; B=3,5"
        )
    return _AFTER_A_NAME.sub(r"\1.\2", text).split(",")


def _doubt(text: str, parts: list[str]) -> str:
    """A warning where a comma between digits, as in `2,5`, was taken to part two boundaries and need not have."""
    numbers = [float(part.rpartition("=")[2]) for part in parts]
    is_a_run = len(numbers) > 2 and len({b - a for a, b in itertools.pairwise(numbers)}) == 1
    pairs = itertools.pairwise(parts)
    if is_a_run or not any(b.rstrip() in ("5", "25", "75") and f"{a},{b}" in text and "." not in a for a, b in pairs):
        return ""
    return f"The grades {text!r} are read as {len(parts)} boundaries{_AT_COMMAS}."
