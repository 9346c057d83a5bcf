"""The layout of a sheet whose columns of marks a rubric names."""

from equimark.core.messages import Remedy
from equimark.core.rubric import Rubric
from equimark.core.wording import listing
from equimark.files.layout.layouts import ONE_RATER, MarkColumn, MarksLayout, find_layout
from equimark.files.layout.mark_columns import mark_columns, names_criterion
from equimark.files.layout.roles import LayoutError, Picker
from equimark.files.options import use_column
from equimark.files.table import shown
from equimark.files.values.criteria import criterion_named
from equimark.files.values.headers import meaning


def layout_by_rubric(picker: Picker, rubric: Rubric) -> MarksLayout:
    """Where the marks are. A column with a criterion's name holds that criterion, whatever else the word may mean."""
    headers = picker.sheet.headers
    named = {c: own for c in picker.free() if (own := criterion_named(rubric, headers[c].name))}
    if "score" in picker.roles or not named or len(set(named.values())) < len(named):
        return _without_overall(picker, find_layout(picker), rubric)
    if absent := [shown(own.name) for own in rubric.criteria if own not in named.values()]:
        columns = picker.labels(range(len(headers)), 20)
        cause = f"it has no column for the rubric's criterion {listing(absent)}. The columns are {columns}"
        raise LayoutError(cause, picker.sheet.source, picker.sheet.header_row or None)
    picker.give("score", *named)
    picker.roles.setdefault("item", ())
    layout = find_layout(picker)
    if not picker.roles.get("rater") and "rater" not in picker.asked.columns:
        alone = Remedy("; or, if one person gave them all, ", use_column("rater", "none"))
        raise picker.lacks("who gave the marks", use_column("rater"), alone)
    others = mark_columns(picker)
    if criteria := [c for c in others if names_criterion(picker.meanings[c])]:
        advice = Remedy("; or, to leave it out, ", use_column("score", picker.expression(named)))
        cause = f"the rubric has no criterion for the column {picker.labels(criteria)}. Add it there" + advice
        raise LayoutError(cause, picker.sheet.source, picker.sheet.header_row or None)
    if others:
        picker.sheet.notes.warn(f"the column {picker.labels(others)} is not in the rubric, so it is not read")
    rater = picker.roles.get("rater") or ONE_RATER
    return MarksLayout("wide by criterion", [MarkColumn(c, rater, own.name) for c, own in named.items()], layout.sure)


def _without_overall(picker: Picker, layout: MarksLayout, rubric: Rubric) -> MarksLayout:
    """Each rater's overall mark may stand beside their criteria."""
    overall = [
        mark
        for mark in layout.marks
        if meaning(mark.item).kind in ("overall", "score", "summary") and not criterion_named(rubric, mark.item)
    ]
    if not overall or len(overall) == len(layout.marks):
        return layout
    labels = picker.labels(mark.column for mark in overall)
    picker.sheet.notes.warn(f"the column {labels} is not in the rubric, so it is not read")
    return MarksLayout(layout.name, [mark for mark in layout.marks if mark not in overall], layout.sure)
