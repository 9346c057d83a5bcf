"""A cell of marks as a number: `4`, `3,5`, `４`, `4/5`, `B+`, `absent`."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.scale import Scale
from equimark.core.wording import count
from equimark.files.options import use_setting
from equimark.files.table import Cells, shown
from equimark.files.values import vocabulary
from equimark.files.values.names import clean_name
from equimark.files.values.times import day_and_month

_NUMBER = r"[+-]?(?:[0-9]{1,9}(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[+-]?0?[0-9])?"
_MARK = re.compile(
    rf"(?:(?:level|band|grade|niveau|nivel|stufe) ?)?(?P<value>{_NUMBER})"
    rf"(?: ?(?:/|out of|of|sur|von|de) ?(?P<out_of>{_NUMBER}))?"
    r"(?: ?(?:%|points?|pts?\.?|marks?|p\.?|pkt\.?|punkte?|puntos?|pontos?|点|점|分)| ?[-:=(] ?[^\W\d_]{2}\D*)?"
)
_SIGNED = re.compile(r"([0-9]{1,2}) ?([+-])")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,' ][0-9]{3}")
_RAISED = re.compile("[²³¹⁰-⁹]")
_FRACTIONS = {"½": ".5", "¼": ".25", "¾": ".75"}
_DASHES = dict.fromkeys(map(ord, "‐‑‒–—―−ー"), "-")
_LETTER = re.compile(r"[a-g][+-]?|a\*|[su]|(?:pre-?)?[abc][12]\+?")
_CEFR = ("PRE-A1", "A1", "A2", "B1", "B2", "C1", "C2")
_MISSING = frozenset(vocabulary.MISSING)
_LONGEST = 80


class Kind(Enum):
    """What a cell of marks holds."""

    MISSING = 0
    NUMBER = 1
    LETTER = 2
    OTHER = 3


@dataclass(frozen=True)
class Mark:
    """One cell, parsed."""

    kind: Kind
    value: float = math.nan
    out_of: float = math.nan
    text: str = ""


@dataclass(frozen=True)
class ParsedMarks:
    """A column of marks. `values` is NaN where a mark is missing."""

    values: Floats
    out_of: Floats
    """The 5 of `4/5`; NaN where none is written."""
    scale: Scale | None
    """Set where the marks are letters."""
    signed: tuple[Mark, ...] = ()
    """Those such as `2+` and `3-`, which lie a third of a point from their digit."""


def _tidy(text: str) -> str:
    text = re.sub(r" ?([½¼¾])", lambda found: _FRACTIONS[found[1]], clean_name(text))
    return unicodedata.normalize("NFKC", text).translate(_DASHES).casefold().lstrip("'")


class MarkReader:
    """Reads marks, given the user's scale and the user's own spellings of "no mark"."""

    def __init__(self, scale: Scale | None, missing: tuple[str, ...]) -> None:
        self.scale = scale
        self._missing = {_tidy(text) for text in missing}
        labels = scale.labels if scale and scale.labels else ()
        levels = list(zip(labels, scale.levels.tolist(), strict=True)) if scale and labels else []
        self._exact = dict(levels)
        self._labels = {_tidy(label): level for label, level in levels}

    def parse(self, cell: str) -> Mark:
        if len(cell) > _LONGEST and len(cell.strip()) > _LONGEST:
            return Mark(Kind.OTHER)
        if _RAISED.search(cell):  # a footnote, which would otherwise turn 4² into 42
            return Mark(Kind.OTHER)
        text = _tidy(cell)
        if text in self._labels:
            return Mark(Kind.NUMBER, self._exact.get(cell.strip(), self._labels[text]))
        if text in self._missing or text in _MISSING or not text.strip("-_"):
            return Mark(Kind.MISSING)
        if self._labels or day_and_month(text):
            return Mark(Kind.OTHER)
        if found := _MARK.fullmatch(re.sub(r"(?<=^\d)[' ](?=\d{3}$)", "", text)):
            value, out_of = (float((found[part] or "nan").replace(",", ".")) for part in ("value", "out_of"))
            # `text` is what `_thousands` looks at.
            return Mark(Kind.NUMBER, value + 0.0, out_of, cell.strip())
        if found := _SIGNED.fullmatch(text):
            third = float(found[2] + "1") / 3 * (self.scale.sign if self.scale else 1)
            return Mark(Kind.NUMBER, int(found[1]) + third, text=text)
        letter = text.replace(" ", "")
        return Mark(Kind.LETTER, text=letter.upper()) if _LETTER.fullmatch(letter) else Mark(Kind.OTHER)

    def shares(self, cells: Cells) -> dict[Kind, float]:
        """Roughly, how the filled cells of a column divide among the kinds. Empty if none is filled."""
        counts = np.bincount(cells.codes, minlength=len(cells.values))
        totals = dict.fromkeys(Kind, 0.0)
        for value, n in zip(cells.values[:300], counts[:300].tolist(), strict=True):
            totals[self.parse(value).kind] += n
        del totals[Kind.MISSING]
        filled = sum(totals.values())
        return {kind: n / filled for kind, n in totals.items()} if filled else {}

    def numbers(self, cells: Cells) -> Floats:
        """The cells that are plain numbers, and NaN elsewhere; for comparing columns."""
        return np.array([self.parse(value).value for value in cells.values], float)[cells.codes]

    def read(self, cells: Cells, error_at: Callable[[int, str], DataError]) -> ParsedMarks:
        """A column's marks as numbers. `error_at(position, cause)` makes the error for a cell that is no mark."""
        marks = [self.parse(value) for value in cells.values]
        kinds = np.array([mark.kind.value for mark in marks], np.int8)[cells.codes]
        letters = self.scale is None and np.sum(kinds == Kind.LETTER.value) > np.sum(kinds == Kind.NUMBER.value)
        bad = (kinds != Kind.MISSING.value) & (kinds != (Kind.LETTER if letters else Kind.NUMBER).value)
        ladder = _ladder({mark.text for mark in marks if mark.kind is Kind.LETTER}, marks, cells) if letters else []
        signed = np.array([bool(_SIGNED.fullmatch(mark.text)) for mark in marks], bool)[cells.codes]
        bad |= signed & (signed.sum() == 1)  # a lone one is more likely a slip than a grade
        if letters:
            bad |= np.array([m.kind is Kind.LETTER and m.text not in ladder for m in marks], bool)[cells.codes]
        if bad.any():
            at = int(bad.argmax())
            raise error_at(at, self._complaint(cells[at], int(bad.sum()), letters))
        scale = None
        if letters:
            values = [ladder.index(mark.text) + 1.0 if mark.text else math.nan for mark in marks]
            scale = Scale(1, len(ladder), labels=tuple(ladder))
        else:
            values = _thousands(marks)
        out_of = np.array([mark.out_of for mark in marks], np.float32)
        thirds = tuple(mark for mark in marks if _SIGNED.fullmatch(mark.text))
        return ParsedMarks(np.array(values, float)[cells.codes], out_of[cells.codes], scale, thirds)

    def _complaint(self, cell: str, n: int, letters: bool) -> str:
        others = f" ({count(n, 'such cell')} in all)" if n > 1 else ""
        text = cell.strip()
        if self.scale and self.scale.labels:
            return f"the mark {shown(text)} is not one of the levels {', '.join(self.scale.labels)}{others}"
        if day_and_month(text):
            return f"the mark {shown(text)} is a date{others}; spreadsheets turn 4/5 or 3.5 into one. Type it again"
        what = "doesn't fit the letter grades around it" if letters else "is not a number"
        levels = Remedy("; or name the levels, lowest first, as in ", Hint("scale", "poor,fair,good"))
        return Message(f"the mark {shown(text)} {what}{others}. Correct it", if_no_mark(text), levels)


def if_no_mark(text: str) -> Remedy:
    """The advice, after "Correct it", for a cell that may be a code for no mark."""
    quotable = text if len(text) <= 40 and text.isprintable() else ""
    return Remedy("; or, if it means no mark, ", use_setting("missing", quotable, form="TEXT"))


def _thousands(marks: list[Mark]) -> list[float]:
    """`1,000` is a thousand among marks in the hundreds, and one among small marks."""
    unsure = [mark.kind is Kind.NUMBER and bool(_THOUSANDS.fullmatch(mark.text)) for mark in marks]
    plain = [mark for mark, flag in zip(marks, unsure, strict=True) if mark.kind is Kind.NUMBER and not flag]
    large = sum(mark.value >= 100 for mark in plain) > len(plain) / 3
    return [
        float(re.sub(r"\D", "", mark.text)) if flag and large else mark.value
        for mark, flag in zip(marks, unsure, strict=True)
    ]


def _ladder(seen: set[str], marks: list[Mark], cells: Cells) -> list[str]:
    """The usual order of the grades, from the lowest that was given to the highest."""
    is_cefr = np.array([mark.kind is Kind.LETTER and mark.text.rstrip("+")[-1] in "12" for mark in marks], bool)
    is_letter = np.array([mark.kind is Kind.LETTER for mark in marks], bool) & ~is_cefr
    if is_cefr[cells.codes].sum() > is_letter[cells.codes].sum():
        plus = {grade for grade in seen if grade.endswith("+")}
        usual = {"A2+", "B1+", "B2+"} if plus else set()
        ladder = [g for level in _CEFR for g in (level, level + "+") if g == level or g in plus | usual]
    else:
        signs = [sign for sign in ("-", "", "+") if not sign or any(grade.endswith(sign) for grade in seen)]
        ladder = []
        for letter in "UGFEDCBA":
            # American scales skip E, and few scales divide a failing grade.
            if letter in "DCBA":
                ladder += [letter + sign for sign in signs]
            elif any(grade[0] == letter for grade in seen) or (letter in "FE" and "G" in seen):
                ladder += [letter + sign for sign in signs if not sign or letter + sign in seen]
        ladder += [grade for grade in ("A*", "S") if grade in seen]
    given = [at for at, grade in enumerate(ladder) if grade in seen] or [0]
    low, high = given[0], given[-1]
    if low == high:
        low, high = (low - 1, high) if low else (low, high + 1)
    return ladder[low : high + 1]
