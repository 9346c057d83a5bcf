"""A platform's grade sheet as a table of marks: its module says which columns and rows those are."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from equimark.core.messages import Remedy
from equimark.core.reading import LeftOut
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.files.layout.roles import Instructions, LayoutError, Picker, joined
from equimark.files.options import use_column
from equimark.files.platforms.grade_sheet import Assignment, GradeSheet, number_in
from equimark.files.platforms.recognise import grade_sheet_of
from equimark.files.table import Sheet, TextTable, shown
from equimark.files.values.headers import key


def as_marks(
    sheet: Sheet, table: TextTable, asked: Instructions, *, with_scale: bool = True
) -> tuple[TextTable, Instructions]:
    """The pupils' rows, and instructions for what the user has left open. Any other table comes back as it is."""
    platform = grade_sheet_of([header.name for header in sheet.headers], table)
    if platform is None:
        return table, asked
    wish = key(asked.columns.get("score", ""))
    if len(titled := [own for own in platform.assignments if wish and key(own.title) == wish]) == 1:
        asked = replace(asked, columns={**asked.columns, "score": f"#{titled[0].grade + 1}"})
    picker, columns = Picker(sheet, table, asked, ("id", "score")), {"id": f"#{platform.key + 1}"}
    _note_pupils(picker, platform)
    if assignment := _assignment(picker, platform):
        columns["score"] = f"#{assignment.grade + 1}"
        if not any(map(picker.is_filled, picker.free("rater", "rater_name"))):
            columns["rater"] = "none"
        if with_scale and assignment.levels and asked.scale is None:
            asked = replace(asked, scale=Scale(1, len(assignment.levels), labels=assignment.levels))
    cells = list(table.columns)
    for own in platform.assignments:
        top = own.maximum if with_scale and own == assignment and asked.scale is None else None
        cells[own.grade] = cells[own.grade].map(partial(_mark, platform=platform, maximum=top))
    is_pupil = np.isin(np.arange(len(table)), list(platform.pupils))
    for row in table.rows[~is_pupil & table.filled()].tolist():
        sheet.notes.left_out.append(LeftOut(row, f"no pupil's row in {platform.title}"))
    return TextTable(cells, table.rows).take(is_pupil), replace(asked, columns={**columns, **asked.columns})


def _note_pupils(picker: Picker, platform: GradeSheet) -> None:
    """Keep each pupil's key, name and group for joining, under the ID that the row will have."""
    ids = joined(picker.table, picker.roles.get("id") or (platform.key,))
    keys = Counter(own for own, _ in {(ids[row], pupil.key) for row, pupil in platform.pupils.items()})
    for row, pupil in platform.pupils.items():
        if keys[ids[row]] == 1:
            picker.sheet.notes.pupils[ids[row]] = replace(pupil, id=ids[row])
    if shared := [shown(own) for own, n in keys.items() if n > 1 and own]:
        apart = picker.labels([platform.key])
        picker.sheet.notes.warn(f"several pupils have the ID {listing(shared)}, and are read as one; {apart} differs")


def _assignment(picker: Picker, platform: GradeSheet) -> Assignment | None:
    """The one that holds the marks; None if they stand in columns that a teacher has added."""
    if "score" in picker.roles:
        return next((own for own in platform.assignments if (own.grade,) == picker.roles["score"]), None)
    grades = [own.grade for own in platform.assignments]
    added = [c for c in picker.free() if c not in grades and picker.holds_marks(c)]
    has_criteria = picker.asked.rubric is not None and len(picker.asked.rubric.criteria) > 1
    if not grades or has_criteria or any(picker.meanings[column].names_rater for column in added):
        return None
    if len(grades) > 1:
        cause = f"can't tell which assignment holds the marks: {picker.labels(grades, 30)}"
        raise LayoutError(cause + Remedy(". ", use_column("score"), " (#N is the Nth column)"), picker.sheet.source)
    is_blank = not any(_mark(cell, platform, None).strip() for cell in picker.table.columns[grades[0]].values)
    return None if is_blank and any(c > grades[0] + 1 for c in added) else platform.assignments[0]


def _mark(cell: str, platform: GradeSheet, maximum: float | None) -> str:
    """A grade as `4/5`, which states the top of the scale; a word for no grade as a blank."""
    if cell.strip().casefold() in map(str.casefold, (*platform.ungraded, *platform.exempt)):
        return ""
    return f"{cell.strip()}/{maximum:g}" if maximum and number_in(cell) is not None else cell
