"""Final marks as the grades of a sheet, whose maximum or named levels must fit the marks' scale."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy, Use
from equimark.core.wording import listing
from equimark.files.platforms.grade_sheet import number_in
from equimark.files.sheet_to_fill import SheetToFill
from equimark.files.table import shown
from equimark.scoring.final_marks import FinalMark, points
from equimark.scoring.sheet_scales import NAME_THE_SCALE

_CONVERT = Hint("convert", switch=True)
_NEARLY = 0.75
"""Marks of an unknown scale are taken to be out of the sheet's maximum if they reach this share of it."""


@dataclass(frozen=True)
class SheetGrades:
    """By essay, the text of its grade's cell."""

    cells: dict[str, str]
    converted: dict[str, str] = field(default_factory=dict)
    """In words, those grades that are on another scale than their marks."""
    warnings: tuple[str, ...] = ()


def sheet_grades(matched: Sequence[FinalMark], sheet: SheetToFill, *, convert: bool) -> SheetGrades:
    """The grades for those marks that are final. With `convert`, a mark keeps its share of the maximum."""
    marks = [own for own in matched if own.is_final]
    maximum, decimal_mark = sheet.assignment.maximum, sheet.decimal_mark
    if sheet.assignment.levels:
        return _as_levels(marks, sheet, convert)
    if maximum is None:
        unstated = f"{shown(sheet.column)} states no maximum"
        if convert:
            raise DataError(Message(unstated, ", so leave out ", _CONVERT), sheet.source)
        cells = {own.writer.id: _as_text(own.label) or points(own.score).replace(".", decimal_mark) for own in marks}
        return SheetGrades(cells, {}, (f"{unstated}, so the marks went in unchecked.",) if sheet.platform else ())
    cells, warnings = {}, []
    for mark in matched:
        factor, warning = _factor(mark, maximum, sheet, convert)
        warnings.append(warning)
        if mark.is_final:
            cells[mark.writer.id] = points(mark.score * factor).replace(".", decimal_mark)
    others = [own.writer.id for own in marks if convert and own.top != maximum]
    converted = {essay: f"{cells[essay].replace(decimal_mark, '.')} out of {maximum:g}" for essay in others}
    return SheetGrades(cells, converted, tuple(filter(None, dict.fromkeys(warnings))))


def _as_text(label: str) -> str:
    """With the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return f"'{label}" if label.startswith(("=", "+", "-", "@")) else label


def _factor(mark: FinalMark, maximum: float, sheet: SheetToFill, convert: bool) -> tuple[float, str]:
    """What to multiply a mark by, and any warning."""
    theirs = f"{shown(sheet.column)} is out of {maximum:g}"
    if mark.is_sure and mark.score > mark.top + 0.005:
        cause = f"the mark {mark.score:g} of {shown(mark.writer.id)} is above the top of its scale, {mark.top:g}"
        raise DataError(cause, sheet.source)
    if not mark.is_sure:
        if _NEARLY * maximum <= mark.top <= maximum and not convert:
            taken = (
                f"The scores don't say what they are out of, and are taken to be out of {maximum:g}, as the sheet is."
            )
            return 1.0, Message(taken, Remedy(" To be sure, ", NAME_THE_SCALE, "."))
        advice = Remedy(". To say so, ", NAME_THE_SCALE, "; and if that is another maximum, ", _CONVERT, " too")
        raise DataError(
            f"{theirs}; the scores reach {mark.top:g}, and don't say what they are out of" + advice, sheet.source
        )
    is_downward = mark.scale is not None and mark.scale.downward
    if mark.top == maximum:
        return 1.0, "The lowest mark is the best, but a platform takes it for the worst." if is_downward else ""
    if is_downward or maximum <= 0 or mark.top <= 0:
        raise DataError(f"{theirs}, and marks on the scale {mark.scale} can't be converted to that", sheet.source)
    if not convert:
        advice = Remedy(". To give each its share of that maximum, ", Use("convert", switch=True))
        raise DataError(f"{theirs}, but the marks are out of {mark.top:g}" + advice, sheet.source)
    return maximum / mark.top, f"The marks were converted from out of {mark.top:g} to out of {maximum:g}."


def _as_levels(marks: Sequence[FinalMark], sheet: SheetToFill, convert: bool) -> SheetGrades:
    """Moodle takes only the labels of a named scale: the marks' own labels, their grades, or levels counted off."""
    levels = sheet.assignment.levels
    spelt = {level.casefold(): level for level in levels}
    spelt |= {f"below {levels[1].casefold()}": levels[0]}
    is_same_top = all(own.is_sure and own.top == number_in(levels[-1]) for own in marks)
    numbers = [points(own.score) if is_same_top else "" for own in marks]
    for names in ([own.label for own in marks], [own.grade for own in marks], numbers):
        if all(name.casefold() in spelt for name in names):
            return SheetGrades({own.writer.id: spelt[name.casefold()] for own, name in zip(marks, names, strict=True)})
    scales = {own.writer.id: own.scale for own in marks if own.is_sure and own.scale}
    counts_off = len(scales) == len(marks) and all(own.n_levels == len(levels) for own in scales.values())
    if convert and counts_off:
        cells = {}
        for own in marks:
            scale = scales[own.writer.id]
            cells[own.writer.id] = levels[:: scale.sign][int(scale.index(own.score + 1e-6 * scale.step * scale.sign))]
        return SheetGrades(cells, cells, (f"The levels were converted, from the worst up, to {listing(levels, 20)}.",))
    example = ",".join(f"{level}=MIN" for level in levels[1:])
    advice = Remedy(". To give each its lowest mark, ", Use("grades", example))
    by_order = Remedy("; or, to convert level by level, ", _CONVERT) if counts_off else ""
    raise DataError(
        f"its grades are the levels {listing(levels, 20)}, and the marks are not" + advice + by_order, sheet.source
    )
