"""Marks by criterion: held to a rubric, or giving one through headers such as `Content /18`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import DataError, EquimarkError
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.rubric import Criterion, Rubric
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.files.options import ReadOptions
from equimark.files.table import Cells, Notes, shown
from equimark.files.values.headers import key, plain_name, without_scale
from equimark.files.values.marks import Kind, MarkReader, ParsedMarks, if_no_mark
from equimark.files.values.scales import fine_enough, in_thirds


def criterion_named(rubric: Rubric, header: str) -> Criterion | None:
    """The criterion that a header or an item means: `content`, `Content /18` and `Content score` all name `Content`."""
    names = {key(without_scale(header)[0]), key(plain_name(header))} - {""}
    alike = [own for own in rubric.criteria if key(without_scale(own.name)[0]) in names]
    return rubric.find(header) or (alike[0] if len(alike) == 1 else None)


def spanning(rubric: Rubric) -> Scale:
    """The criteria's common scale, or else the narrowest one that holds them all."""
    scales = list(dict.fromkeys(own.scale for own in rubric.criteria))
    if len(scales) == 1:
        return scales[0]
    return replace(Scale.infer(np.concatenate([scale.levels for scale in scales])), downward=scales[0].downward)


@dataclass(frozen=True)
class RubricCheck:
    """Marks with their items, and what is needed to say where a wrong one stands."""

    cells: Cells
    items: Cells | None
    high: Floats
    """For each mark, the maximum that its header states, or NaN."""
    source: str
    error_at: Callable[[int, str], DataError]
    notes: Notes
    options: ReadOptions

    def read(self, rubric: Rubric) -> tuple[Floats, Cells, Rubric]:
        """The marks, the name of each one's criterion, and the rubric with steps as fine as the marks."""
        numbers, values, criteria = self._numbers(rubric), np.empty(len(self.cells)), []
        for number, criterion in enumerate(rubric.criteria):
            rows = np.flatnonzero(numbers == number)
            values[rows], scale = self._marks(criterion, rows)
            criteria.append(replace(criterion, scale=scale))
        return values, Cells(numbers, list(rubric.names)), replace(rubric, criteria=tuple(criteria))

    def with_gaps(self, criterion: Criterion) -> tuple[Floats, Scale]:
        """The cells as marks of one criterion, with NaN for no mark; and its scale, as fine as they are."""
        reader, values = MarkReader(criterion.scale, self.options.missing), np.full(len(self.cells), np.nan)
        rows = np.flatnonzero(self.cells.where(lambda cell: reader.parse(cell).kind is not Kind.MISSING))
        values[rows], scale = self._marks(criterion, rows)
        return values, scale

    def _numbers(self, rubric: Rubric) -> Ints:
        """The position in the rubric of each mark's criterion. The sheet must have them all, and no others."""
        wanted = f"the rubric's criteria are {listing(map(shown, rubric.names), 12)}"
        if self.items is None and len(rubric.criteria) == 1:
            return np.zeros(len(self.cells), dtype=np.int64)
        if self.items is None:
            advice = Remedy(". If a column names the criterion in each row, name it: ", Hint("columns", "NAME", "item"))
            raise DataError(f"it has one mark for each essay and rater, but {wanted}" + advice, self.source)
        found = [criterion_named(rubric, name) for name in self.items.values]
        numbers: Ints = np.array([rubric.criteria.index(own) if own else -1 for own in found])[self.items.codes]
        if (numbers < 0).any():
            at = int(numbers.argmin())
            raise self.error_at(at, f"{shown(self.items[at])} is not in the rubric; {wanted}")
        if absent := [shown(name) for number, name in enumerate(rubric.names) if number not in numbers]:
            raise DataError(f"it has no marks for the rubric's criterion {listing(absent)}", self.source)
        return numbers

    def _marks(self, criterion: Criterion, rows: Ints) -> tuple[Floats, Scale]:
        def error_at(at: int, cause: str) -> DataError:
            return self.error_at(int(rows[at]), cause)

        name, scale = shown(criterion.name), criterion.scale
        marks = MarkReader(scale, self.options.missing).read(self.cells.take(rows), error_at)
        high = np.where(np.isnan(marks.out_of), self.high[rows], marks.out_of)
        if (other := np.abs(high - scale.maximum) > 1e-4).any():
            at = int(other.argmax())
            raise error_at(at, f"{name} is out of {high[at]:g} here, but out of {scale.maximum:g} in the rubric")
        scale = fine_enough(in_thirds(scale, marks, self.notes) or scale, marks.values, self.notes)
        if (off := ~scale.holds(marks.values)).any():
            mark = marks.values[off.argmax()]
            cause = f"the mark {mark:g} is not on the rubric's scale for {name}, {scale}. Correct it"
            if scale.minimum < mark < scale.maximum:
                cause += ", or give that scale a finer step, as in 0:10:0.5"
            raise error_at(int(off.argmax()), Message(cause, if_no_mark(f"{mark:g}")))
        return marks.values, scale


def stated_rubric(
    marks: ParsedMarks, ids: Cells, items: Cells, low: Floats, high: Floats, scale: Scale | None, *, by_header: bool
) -> Rubric | None:
    """The rubric that a sheet states, if every item has a maximum of its own and most essays are marked on all.

    `scale` is the user's own, if any. `by_header` says whether the items are the columns' headers.
    """
    high = np.where(np.isnan(marks.out_of), high, marks.out_of)
    table = pd.DataFrame({"item": items.codes, "low": low, "high": high, "mark": marks.values}).groupby(
        "item", sort=False
    )
    ends, names = table[["low", "high"]].max(), []
    for code in ends.index:
        names.append(items.values[code])
        _, *own = without_scale(names[-1])
        if own[1] is not None:
            ends.loc[code], by_header = np.array(own, dtype=float), True
    if len(ends) < 2 or marks.scale or ends["high"].isna().any() or not (by_header or ends["high"].nunique() > 1):
        return None
    ends["low"] = ends["low"].fillna(0)
    off = (table["mark"].min() < ends["low"]) | (table["mark"].max() > ends["high"])
    complete = pd.Series(items.codes).groupby(ids.codes).nunique() == len(ends)
    if off.any() or complete.mean() <= 0.5 or (scale and (ends["high"] != scale.maximum).any()):
        return None
    try:
        step = Scale.infer(np.concatenate([np.unique(marks.values), ends["low"], ends["high"], [0, 1]])).step
        scales = [scale or Scale(float(least), float(most), step) for least, most in ends.to_numpy()]
        return Rubric(tuple(map(Criterion, names, scales)), from_headers=True)
    except EquimarkError:
        return None
