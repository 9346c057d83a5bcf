"""Which scale the file states, and whether its marks can be believed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import DataError, EquimarkError
from equimark.core.messages import Hint, Remedy, Use
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.files.options import ReadOptions
from equimark.files.table import Cells, Notes
from equimark.files.values.marks import ParsedMarks, if_no_mark

_MISSING_CODES = (9, 77, 88, 98, 99, 999, 9999)
_INSIST = Remedy("; or, if it is right, state the scale with ", Hint("scale", form="MIN:MAX[:STEP]"))


@dataclass(frozen=True)
class ScaleCheck:
    """One set of marks, and what is needed to say where a wrong one stands."""

    marks: ParsedMarks
    low: Floats
    high: Floats
    """For each mark, the ends of the scale that its header states, or NaN."""
    prompts: Cells | None
    items: Cells | None
    error_at: Callable[[int, str], DataError]
    notes: Notes
    options: ReadOptions

    def settle(self, given: Scale | None) -> Scale | None:
        """The scale that the user or the file states, if any. Raises for a mark that can't be right."""
        values = self.marks.values
        rows = np.flatnonzero(~np.isnan(values))
        if not len(rows):
            return given
        high = np.where(np.isnan(self.marks.out_of), self.high, self.marks.out_of)
        for group in self._groups(rows, self.prompts, self.items):
            self._check_one_maximum(group, high)
        scale = given or self.marks.scale or self._stated(rows, high)
        scale = in_thirds(scale, self.marks, self.notes)
        if scale is None:
            for group in self._groups(rows, self.prompts):
                self._check_plausible(group)
            return None
        scale = fine_enough(scale, values[rows], self.notes)
        off = ~scale.holds(values[rows])
        if off.any():
            at = int(rows[off.argmax()])
            cause = f"the mark {values[at]:g} is not on the scale {scale}{_in_all(off)}. Correct it"
            raise self.error_at(at, cause + Remedy(", or change ", Hint("scale")) + if_no_mark(f"{values[at]:g}"))
        return scale

    @staticmethod
    def _groups(rows: Ints, *keys: Cells | None) -> Iterator[Ints]:
        codes = np.zeros(len(rows), np.int64)
        for cells in keys:
            if cells is not None:
                codes = codes * len(cells.values) + cells.codes[rows]
        order = np.argsort(codes, kind="stable")
        yield from np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)

    def _check_one_maximum(self, rows: Ints, high: Floats) -> None:
        rows = rows[~np.isnan(high[rows])]
        other = high[rows] != high[rows[:1]]
        if other.any():
            at = int(rows[other.argmax()])
            cause = f"this mark is out of {high[at]:g}, and others are out of {high[rows[0]]:g}; put all on one scale"
            raise self.error_at(at, cause)

    def _stated(self, rows: Ints, high: Floats) -> Scale | None:
        values = self.marks.values
        sides = (values > high, high, "above the maximum"), (values < self.low, self.low, "below the minimum")
        for beyond, end, words in sides:
            if beyond.any():
                at = int(beyond.argmax())
                cause = f"the mark {values[at]:g} is {words} of {end[at]:g} that the file states"
                raise self.error_at(at, cause + ". Correct it" + if_no_mark(f"{values[at]:g}") + _INSIST)
        tops = np.unique(high[rows][~np.isnan(high[rows])])
        groups = self._groups(rows, self.prompts, self.items)
        if len(tops) != 1 or any(np.isnan(high[group]).all() for group in groups):
            return None
        self._check_steps(rows)
        if values[rows].min() < 0 and np.isnan(self.low[rows]).all():
            self._check_strays(rows)
        ends = np.concatenate([tops, np.unique(self.low[rows])])
        try:
            scale = Scale.infer(np.concatenate([np.unique(values[rows]), ends]))
        except EquimarkError:
            return None
        self._check_levels(scale, rows)
        return scale

    def _check_plausible(self, rows: Ints) -> None:
        values = self.marks.values[rows]
        if values.min() == values.max():
            return
        self._check_steps(rows)
        if not self._items_differ(rows):
            self._check_strays(rows)
        else:
            for group in self._groups(rows, self.items):
                self._check_strays(group)
        try:
            scale = Scale.infer(values)
        except EquimarkError:
            at = int(rows[np.argmax(~_on_grid(values, 0.01))])
            cause = f"marks such as {self.marks.values[at]:g} don't lie on a rubric's evenly spaced levels; round them"
            raise self.error_at(at, cause) from None
        self._check_levels(scale, rows)

    def _check_levels(self, scale: Scale, rows: Ints) -> None:
        if self.options.has_too_many_levels(scale):
            refusal = self.options.refusal("max_levels", f"the marks imply {scale.n_levels:,} levels ({scale})")
            raise self.error_at(int(rows[self.marks.values[rows].argmax()]), refusal.cause)

    def _items_differ(self, rows: Ints) -> bool:
        """Warn if one item's usual mark is far above every mark of another."""
        if self.items is None:
            return False
        by_item = pd.Series(self.marks.values[rows]).groupby(self.items.codes[rows])
        tops, usual = by_item.max(), by_item.median()
        enough = by_item.size() >= 3
        if not enough.any() or usual[enough].max() < max(1.5 * tops[enough].min(), tops[enough].min() + 3):
            return False
        names = [self.items.values[code] for code in np.array([usual[enough].idxmax(), tops[enough].idxmin()])]
        self.notes.warn(
            f"the items {listing(names)} seem to have different scales, but are read as marks on one",
            Remedy(". Choose the columns with ", Hint("columns", key="score", form="A+B")),
            Remedy(", or, in a long table, fit each apart with ", Hint("columns", key="prompt", form="NAME")),
            Remedy(". In training, an item that ", Hint("traits"), " names has its own scale"),
        )
        return True

    def _check_steps(self, rows: Ints) -> None:
        """A 3.7 among whole marks would turn five levels into forty-one."""
        values = self.marks.values[rows]
        whole, halves = _on_grid(values, 1), _on_grid(values, 0.5)
        if whole.all() or self.marks.signed:
            return
        odd = ~halves
        if 0 < odd.sum() <= max(1, 0.02 * len(rows)) and len(rows) >= 4:
            quarters = _on_grid(values, 0.25).all() and np.mean(~whole) > 0.2
            if not quarters:
                at = int(rows[odd.argmax()])
                usual = "whole numbers" if whole[halves].all() else "whole or half points"
                cause = f"the mark {self.marks.values[at]:g} stands among marks that are {usual}. Correct it"
                raise self.error_at(at, cause + _INSIST)
        if not odd.any() and np.mean(~whole) <= 0.01:
            cause = f"only {count(int(np.sum(~whole)), 'mark')} with half points, which doubles the scale's levels"
            self.notes.warn(self.error_at(int(rows[np.argmax(~whole)]), cause).message, placed=True)

    def _check_strays(self, rows: Ints) -> None:
        """A few marks that lie far beyond the rest are slips of the finger, or codes for "no mark"."""
        values = self.marks.values[rows]
        levels, counts = np.unique(values, return_counts=True)
        below = np.cumsum(counts) / len(values)
        gaps = np.diff(levels)
        if not len(gaps):
            return
        step = max(min(gaps.min(), np.abs(levels[levels != 0]).min()), 1.0)
        for cut in np.flatnonzero(gaps >= 3 * step).tolist():
            under, over, gap = levels[cut], levels[cut + 1], gaps[cut]
            if under < 0 <= over and below[cut] <= 0.5 and (gap > levels[-1] - over or under in (-9, -99, -999)):
                self._stray(rows, values <= under, sure=True)
            elif below[cut] >= 0.6 and gap > (under - levels[0]) / 2:
                n = below[cut] * len(values)
                far = gap >= 4 * step and over >= 2 * under and (n >= 8 or over > 5 * under)
                code = over in _MISSING_CODES and cut + 2 == len(levels) and gap >= 4 * step
                if far or (code and n >= (8 if gap >= under - levels[0] and over >= 1.5 * under else 30)):
                    self._stray(rows, values >= over, sure=True)
                elif n >= 30 and below[cut] >= 0.97:
                    self._stray(rows, values >= over, sure=False)

    def _stray(self, rows: Ints, strays: Bools, *, sure: bool) -> None:
        values = self.marks.values[rows]
        value, rest = values[strays.argmax()], values[~strays]
        cause = f"the mark {value:g} lies far from the others, which run from {rest.min():g} to {rest.max():g}"
        advice = f"{_in_all(strays)}. Correct it" + if_no_mark(f"{value:g}") + _INSIST
        error = self.error_at(int(rows[strays.argmax()]), cause + advice)
        if sure:
            raise error
        self.notes.warn(error.message, placed=True)


def in_thirds(scale: Scale | None, marks: ParsedMarks, notes: Notes) -> Scale | None:
    """The scale with room for any marks such as `2+`, whose reading is noted."""
    if not marks.signed:
        return scale
    examples = {mark.text[-1]: f"{mark.text} as {mark.value:.2f}" for mark in marks.signed}
    advice = "" if scale else Remedy("; if the lowest number is the best grade, ", Use("scale", "6:1"))
    notes.warn(f"+ and - are read as a third of a point: {listing(examples.values())}", advice)
    if scale is None or scale.step not in (0.5, 1):
        return scale
    ends = [mark.value for mark in marks.signed if scale.minimum <= round(mark.value) <= scale.maximum]
    return replace(scale, minimum=min([scale.minimum, *ends]), maximum=max([scale.maximum, *ends]), step=scale.step / 3)


def fine_enough(scale: Scale, marks: Floats, notes: Notes) -> Scale:
    """The scale, with a finer step if most marks lie between its levels, as 64.87 does on 0:100."""
    inside = marks[(marks >= scale.minimum) & (marks <= scale.maximum)]
    if scale.labels or scale.step != 1 or np.sum(~_on_grid(inside, 0.5)) <= len(marks) / 2:
        return scale
    step = next((step for step in (0.25, 0.1, 0.05, 0.01) if _on_grid(inside, step).all()), 0.001)
    notes.warn(f"most marks lie between the levels of the scale {scale}, so it is read in steps of {step:g}")
    return replace(scale, step=step)


def _in_all(wrong: Bools) -> str:
    return f" ({count(int(wrong.sum()), 'such mark')} in all)" if wrong.sum() > 1 else ""


def _on_grid(values: Floats, step: float) -> Bools:
    on_grid: Bools = np.abs(values / step - np.round(values / step)) < 1e-6
    return on_grid
