"""The columns of a rubric's criteria, and of their total, among the marks that come back for a gradebook."""

import re
from dataclasses import dataclass

from equimark.core.rubric import Rubric
from equimark.core.wording import listing
from equimark.files.layout.mark_columns import names_criterion
from equimark.files.layout.roles import LayoutError, Picker
from equimark.files.table import shown
from equimark.files.values.criteria import criterion_named
from equimark.files.values.headers import meaning

_TYPED = re.compile(r"human[ _]?marks?[ _:.-]*", re.IGNORECASE)
_NO_TOTAL = re.compile("av|mean|%|percent|平均|평균", re.IGNORECASE)


@dataclass(frozen=True)
class CriterionColumn:
    criterion: str
    rater: str
    """Empty unless the header names one, as in `Rater 2 Content`."""


def criterion_columns(picker: Picker, rubric: Rubric, *, only_typed: bool, alone: bool) -> dict[int, CriterionColumn]:
    """The columns that are named for criteria: one for each criterion at least, or none at all.

    Those such as `human_mark_Content` outweigh the others. `alone` says that the table holds nothing but marks.
    """
    typed, plain = {}, {}
    for column in picker.roles.get("score") or picker.free():
        header = picker.sheet.headers[column].name
        if prefix := _TYPED.match(header):
            typed[column] = _named(header[prefix.end() :], rubric)
        elif not only_typed:
            plain[column] = _named(header, rubric)
    found = {column: own for column, own in typed.items() if own} or {c: own for c, own in plain.items() if own}
    if not found:
        return {}
    place = picker.sheet.source, picker.sheet.header_row or None
    if absent := [shown(name) for name in rubric.names if name not in {own.criterion for own in found.values()}]:
        raise LayoutError(f"it has no column for the rubric's criterion {listing(absent)}", *place)
    others = [c for c in picker.free() if c not in found and names_criterion(picker.meanings[c])]
    if alone and "score" not in picker.roles and (strangers := list(filter(picker.holds_marks, others))):
        raise LayoutError(f"the rubric has no criterion for the column {picker.labels(strangers)}", *place)
    for column, own in found.items():
        top, criterion = picker.meanings[column].high, rubric.criteria[rubric.names.index(own.criterion)]
        if top not in (None, criterion.scale.maximum):
            cause = (
                f"the column {picker.labels([column])} is out of {top:g}, but the rubric's scale is {criterion.scale}"
            )
            raise LayoutError(cause, *place)
    return found


def _named(header: str, rubric: Rubric) -> CriterionColumn | None:
    if own := criterion_named(rubric, header):
        return CriterionColumn(own.name, "")
    about = meaning(header)
    own = criterion_named(rubric, about.rest) if about.slot else None
    return CriterionColumn(own.name, f"rater {about.slot}") if own else None


def total_columns(picker: Picker) -> list[int]:
    """The unused column that is called a total or a score, if there is just one."""
    found = [c for c in picker.free("score", "summary") if not _NO_TOTAL.search(picker.sheet.label(c))]
    found = [column for column in found if picker.is_filled(column) and picker.holds_marks(column)]
    return found if len(found) == 1 else []
