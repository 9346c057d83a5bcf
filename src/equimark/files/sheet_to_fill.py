"""A grade sheet that is to be filled, a platform's or a teacher's own: whose each row is, and where grades go."""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from equimark.core.errors import DataError
from equimark.core.messages import Message, Remedy
from equimark.core.pupils import Pupil
from equimark.files.formats.delimited_edit import DelimitedFile, open_to_edit
from equimark.files.layout import namesakes
from equimark.files.layout.roles import Columns, Instructions, Picker, joined
from equimark.files.options import ReadOptions, use_column
from equimark.files.platforms.grade_sheet import Assignment, GradeSheet
from equimark.files.platforms.recognise import grade_sheet_of
from equimark.files.values.headers import key

ROLES = ("id", "grade", "feedback")

_DECIMAL = re.compile(r"-?\d+([.,])\d{1,2}")
_NOT_POINTS = re.compile(r"\[Total Pts: [^\]]* (Percentage|Letter|Complete/Incomplete)\]")


@dataclass(frozen=True)
class Roll:
    """One way to tell whose the rows are."""

    column: str
    pupils: Mapping[int, Pupil]
    """By row of the table."""


@dataclass(frozen=True, eq=False)
class SheetToFill:
    """The file, and what is known of its columns."""

    file: DelimitedFile
    platform: GradeSheet | None
    assignment: Assignment
    rolls: tuple[Roll, ...]
    """The likeliest first."""
    ungraded: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def source(self) -> str:
        return self.file.sheet.source

    @property
    def column(self) -> str:
        """The header over the grades."""
        return self.file.sheet.label(self.assignment.grade)

    def cell(self, row: int, column: int) -> str:
        return self.file.table.columns[column][row].strip()

    @property
    def decimal_mark(self) -> str:
        """That of the grades, their maximum or any other number; with no number, semicolons suggest a comma."""
        columns, grade = self.file.table.columns, self.assignment.grade
        cells = (cell for column in (*columns[grade:], *columns[:grade]) for cell in column.values)
        marks = (found[1] for cell in cells if (found := _DECIMAL.fullmatch(cell.strip())))
        return next(marks, "," if self.file.delimiter == ";" else ".")

    def as_feedback(self, text: str) -> str:
        """A line of text as the feedback column must hold it. The platforms take that column for HTML."""
        if self.platform is None:
            return text
        codec = self.file.codec
        return html.escape(text, quote=False).encode(codec, "xmlcharrefreplace").decode(codec)


def read_sheet_to_fill(where: Path, path: str, columns: Mapping[str, str], options: ReadOptions) -> SheetToFill:
    """The sheet in a file that messages call `path`. `columns` may name those for `ROLES`."""
    asked = Instructions(columns, None, (), options)
    file = open_to_edit(where, path, options, asked.wanted)
    warnings = file.sheet.notes.take_warnings(path)
    platform = grade_sheet_of([header.name for header in file.sheet.headers], file.table)
    titled = [
        own for own in (platform.assignments if platform else ()) if key(own.title) == key(columns.get("grade", ""))
    ]
    if "grade" in columns and len(titled) == 1:
        asked = replace(asked, columns={**columns, "grade": f"#{titled[0].grade + 1}"})
    picker = Picker(file.sheet, file.table, asked, ROLES)
    assignment = _platforms_assignment(picker, platform) if platform else _own_assignment(picker)
    if "feedback" in picker.roles:
        feedback = next(iter(picker.roles["feedback"]), None)
        if platform and feedback not in (None, assignment.feedback):
            raise DataError(f"{platform.title} takes no feedback in {picker.labels(picker.roles['feedback'])}", path)
        assignment = replace(assignment, feedback=feedback)
    if assignment.feedback == assignment.grade or {assignment.grade, assignment.feedback} & {
        *picker.roles.get("id", ())
    }:
        raise DataError("the ID, the grade and the feedback each need a column of their own", path)
    picker.taken.update(column for column in (assignment.grade, assignment.feedback) if column is not None)
    ungraded = (*(platform.ungraded if platform else ("-",)), *options.missing)
    return SheetToFill(file, platform, assignment, _rolls(picker, platform), ungraded, warnings)


def _platforms_assignment(picker: Picker, platform: GradeSheet) -> Assignment:
    grades, source = [own.grade for own in platform.assignments], picker.sheet.source
    chosen = [own for own in platform.assignments if picker.roles.get("grade", (own.grade,)) == (own.grade,)]
    if not grades:
        raise DataError(f"{platform.title} has no assignment to fill; download it with one", source)
    if len(chosen) != 1:
        what = "can't tell which assignment to fill" if chosen else "that column takes no grades"
        advice = Remedy("; ", use_column("grade"), " (#N is the Nth column)")
        raise DataError(Message(what, advice, f". The assignments are {picker.labels(grades, 30)}"), source)
    if shown_as := _NOT_POINTS.search(picker.sheet.label(chosen[0].grade)):
        cause = f"the grades are shown as {shown_as[1]}, not as points; set that to Score, and download it again"
        raise DataError(cause, source)
    return chosen[0]


def _own_assignment(picker: Picker) -> Assignment:
    """Unless it is named, the column for the grades is the only blank one that is called a mark or a grade."""
    blank = [column for column in picker.free("score", "overall", "grade") if not picker.is_filled(column)]
    grades = picker.roles.get("grade", blank)
    if len(grades) != 1:
        raise picker.lacks("which column to fill", use_column("grade"))
    feedback = [column for column in picker.free() if key(picker.sheet.label(column)) == "feedback"]
    maximum = picker.meanings[grades[0]].high
    return Assignment(picker.sheet.label(grades[0]), grades[0], maximum, feedback[0] if len(feedback) == 1 else None)


def _rolls(picker: Picker, platform: GradeSheet | None) -> tuple[Roll, ...]:
    if picker.roles.get("id"):
        return (_roll(picker, picker.roles["id"], platform),)
    # Essays that are numbered from 1 would fit a column that only counts the rows, and go to the wrong pupils.
    counters = [(c,) for c in picker.free("counter", "number") if picker.counts_rows(c)]
    rolls = [_roll(picker, own, platform) for own in picker.id_candidates() if own not in counters]
    if platform:
        return (Roll(picker.labels([platform.key]), platform.pupils), *rolls)
    if not rolls:
        raise picker.lacks("which column names the pupils", use_column("fill.id"))
    return tuple(rolls)


def _roll(picker: Picker, columns: Columns, platform: GradeSheet | None) -> Roll:
    if platform:
        ids = joined(picker.table, columns, picker.id_separator)
        known = {row: Pupil(ids[row] or own.id, own.key, own.name) for row, own in platform.pupils.items()}
        return Roll(picker.labels(columns), known)
    picker.roles["id"] = columns
    ids = joined(namesakes.told_apart(picker, picker.table), columns, picker.id_separator)
    named = [own for own in picker.id_candidates() if picker.meanings[own[0]].kind.endswith("name")]
    names = joined(picker.table, named[0] if named else columns, " ")
    pupils = {
        row: Pupil(ids[row] or names[row], name=names[row] if named else "")
        for row in range(len(ids))
        if ids[row] or names[row]
    }
    return Roll(picker.labels(columns), pupils)
