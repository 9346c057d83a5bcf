"""The part of `gradebook` that goes back to the pupils: the filled grade sheet, and their feedback."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from equimark import files
from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Use
from equimark.core.options import PathLike
from equimark.files.formats.sources import Named
from equimark.files.inputs import at_home
from equimark.files.sheet_to_fill import SheetToFill, read_sheet_to_fill
from equimark.jobs.moderated_marks import how_moderated
from equimark.jobs.pupil_feedback import Book, PupilPage, feedback_for, pages_of
from equimark.jobs.reader import pairs
from equimark.jobs.requests import GradebookRequest
from equimark.report.pupil_feedback import feedback_line
from equimark.scoring.fill import FilledSheet, about_essays, fill, match
from equimark.scoring.final_marks import final_marks
from equimark.scoring.gradebook import Basis
from equimark.scoring.sheet_grades import sheet_grades

_PREFIX = "fill."


@dataclass(frozen=True)
class Wishes:
    """The columns and the settings that are not for the table of marks."""

    columns: Mapping[str, str]
    """The sheet's."""
    options: files.ReadOptions
    comment: str | None


@dataclass(frozen=True, eq=False)
class HandedBack:
    """What goes back to the platform and to the pupils."""

    sheet: FilledSheet | None = None
    pages: tuple[PupilPage, ...] | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def split_wishes(request: GradebookRequest) -> tuple[GradebookRequest, Wishes]:
    """The request with only what is for the marks, and the rest. A setting without `fill.` is for both."""
    has_marks = request.marks is not None or request.ratings is not None
    for_sheet = ("grade", "feedback", "fill.id", "fill.grade", "fill.feedback")
    for_sheet_too = () if has_marks or request.fill is None else ("id",)
    columns, others, comment = {}, [], None
    for given in pairs(request.columns):
        role, _, name = given.partition("=")
        if role in (*for_sheet, *for_sheet_too):
            columns[role.removeprefix(_PREFIX)] = name
        elif role == "comment":
            comment = name
        else:
            others.append(given)
    _check(request, columns, comment)
    if isinstance(request.options, files.ReadOptions):
        return replace(request, columns=others), Wishes(columns, request.options, comment)
    settings = pairs(request.options)
    shared = [own for own in settings if not own.startswith(_PREFIX)]
    own = [own.removeprefix(_PREFIX) for own in settings if own.startswith(_PREFIX)]
    options = files.ReadOptions.parse([*(one for one in shared if "." not in one.partition("=")[0]), *own])
    return replace(request, columns=others, options=shared), Wishes(columns, options, comment)


def _check(request: GradebookRequest, columns: Mapping[str, str], comment: str | None) -> None:
    for_sheet = [Hint(name, switch=True) for name in ("convert", "overwrite") if getattr(request, name)]
    if request.fill is None and (
        idle := [*for_sheet, *(Hint("columns", name, role) for role, name in columns.items())]
    ):
        raise UsageError(idle[0], " is for a sheet to fill; ", Use("fill", form="SHEET"))
    if not request.feedback and (comment is not None or request.ratings is not None or "feedback" in columns):
        which = Hint("columns", key="feedback" if comment is None else "comment", form="NAME")
        raise UsageError(
            which if request.ratings is None else Hint("ratings"), " is for feedback; ", Use("feedback", switch=True)
        )


def hand_back(request: GradebookRequest, wishes: Wishes, table: pd.DataFrame, basis: Basis) -> HandedBack:
    """The filled sheet and the pages, as far as the request asks for them. `table` is the gradebook."""
    how = how_moderated(request.scores, basis)
    book = Book(table, basis, how, final_marks(table, basis, how.scales))
    if request.fill is None:
        alone = feedback_for(request, wishes.comment, book, None, {})
        return HandedBack(None, pages_of(alone.feedback, book), alone.notes, alone.warnings)

    sheet = read_sheet_to_fill(*_file_and_name(request.fill), wishes.columns, wishes.options)
    matches = match(sheet, book.marks)
    matched = [book.marks[essay] for essay in dict.fromkeys(matches.essay_of.values())]
    grades = sheet_grades(matched, sheet, convert=request.convert)
    told = feedback_for(request, wishes.comment, book, matches, grades.converted) if request.feedback else None
    lines = {essay: feedback_line(own) for essay, own in told.feedback.items()} if told else {}
    filled = fill(sheet, matches, grades.cells, lines, overwrite=request.overwrite)
    warnings = (*sheet.warnings, *grades.warnings, *filled.warnings, *about_essays(sheet, matches, book.marks))
    if told is None:
        return HandedBack(filled, None, (filled.summary,), warnings)
    notes = (filled.summary, *told.notes, *_without_feedback_column(sheet))
    return HandedBack(
        filled, pages_of(told.feedback, book, matches, filled.standing), notes, (*warnings, *told.warnings)
    )


def _file_and_name(given: PathLike | Named) -> tuple[Path, str]:
    file = given.source if isinstance(given, Named) else given
    if not isinstance(file, str | os.PathLike):
        raise UsageError(Hint("fill"), f" takes the path of a grade sheet, not a {type(file).__name__}")
    return at_home(file), given.name if isinstance(given, Named) else os.fspath(file)


def _without_feedback_column(sheet: SheetToFill) -> list[str]:
    if sheet.assignment.feedback is not None:
        return []
    return [f"No column of {sheet.platform.title if sheet.platform else 'the sheet'} takes the feedback."]
