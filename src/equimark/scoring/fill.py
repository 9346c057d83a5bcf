"""Filling a grade sheet: whose essay each row is for, which cells change, and who is left as they were."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from equimark.core.errors import DataError
from equimark.core.messages import Message, Remedy, Use
from equimark.core.pupils import Pupil
from equimark.core.wording import count, listing
from equimark.files.options import use_column
from equimark.files.platforms.grade_sheet import number_in
from equimark.files.platforms.pairing import pair
from equimark.files.sheet_to_fill import Roll, SheetToFill
from equimark.files.table import shown
from equimark.scoring.final_marks import FinalMark
from equimark.scoring.gradebook import HUMAN

_SMART_TEXT = "SMART_TEXT"
"""The format in which Blackboard shows feedback."""


class Outcome(StrEnum):
    """What became of a pupil's row."""

    FILLED = "filled"
    SAME = "same"
    REPLACED = "replaced"
    KEPT = "kept"
    LOCKED = "locked"
    EXCUSED = "excused"
    NEGATIVE = "negative"
    AWAITING = "awaiting_review"
    AMBIGUOUS = "ambiguous"
    NO_ESSAY = "no_essay"


_GRADED = (Outcome.FILLED, Outcome.SAME, Outcome.REPLACED)
_OVERWRITE = Remedy(" To replace what is there, ", Use("overwrite", switch=True), ".")
_CHOOSE = " Of a pupil's several files, give one alone a human mark, or remove the others. Namesakes need an ID."
_LISTS = {
    Outcome.REPLACED: ("Replaced another grade in {}", ""),
    Outcome.KEPT: ("Left {} with another grade already there", _OVERWRITE),
    Outcome.LOCKED: ("Left {} whose grade can't be changed", ""),
    Outcome.EXCUSED: ("Left {} excused or not assigned", ""),
    Outcome.NEGATIVE: ("Left {} whose mark is below 0, which a platform may skip", ""),
    Outcome.AWAITING: ("Left {} awaiting review", ""),
    Outcome.AMBIGUOUS: ("Left {} with more than one possible match", _CHOOSE),
    Outcome.NO_ESSAY: ("Left {} without an essay", ""),
}


@dataclass(frozen=True)
class Matches:
    """The sheet's rows, and the essays that are theirs."""

    roll: Roll
    essay_of: Mapping[int, str]
    unsure: Mapping[int, tuple[str, ...]]
    passed_over: tuple[str, ...]
    """The other files of pupils who have one that a person marked."""
    by_name: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class FilledSheet:
    """A sheet with its grades."""

    content: bytes
    rows: pd.DataFrame
    """For each pupil: the `row` in the file, the `pupil`, the essay's `id`, the `grade` there now and the `outcome`."""
    standing: frozenset[int]
    """The rows of the table in which something other than the essay's mark stands, and stays."""
    summary: str
    warnings: tuple[str, ...]


def match(sheet: SheetToFill, marks: Mapping[str, FinalMark]) -> Matches:
    """By the platform's key if that fits any essay; otherwise by the column that fits most."""
    passed_over = _passed_over(marks)
    writers = [own.writer for essay, own in marks.items() if essay not in passed_over]
    found = []
    for roll in sheet.rolls:
        found.append(matches := _matches(roll, writers, passed_over))
        if sheet.platform and roll is sheet.rolls[0] and (matches.essay_of or matches.unsure):
            return matches
    best = max(found, key=lambda own: (len(own.essay_of), len(own.unsure)))
    if not best.essay_of and not best.unsure:
        rows, essays = (listing(map(shown, ids), 3) for ids in ([p.id for p in best.roll.pupils.values()], marks))
        advice = Remedy("; if another column holds those IDs, ", use_column("fill.id"))
        raise DataError(f"none of its pupils ({rows}) wrote any of the essays ({essays})" + advice, sheet.source)
    return best


def _passed_over(marks: Mapping[str, FinalMark]) -> tuple[str, ...]:
    """Among one writer's several files, a person chooses by marking just one."""
    files = defaultdict(list)
    for own in marks.values():
        if own.writer.key or own.writer.name:
            files[own.writer.key, own.writer.name].append(own)
    chosen = [own for own in files.values() if sum(mark.source == HUMAN for mark in own) == 1]
    return tuple(mark.writer.id for own in chosen for mark in own if mark.source != HUMAN)


def _matches(roll: Roll, writers: list[Pupil], passed_over: tuple[str, ...]) -> Matches:
    pairing, times = pair(list(roll.pupils.values()), writers), Counter(own.id for own in roll.pupils.values())
    essay_of, unsure, spelt_otherwise = {}, {}, set(pairing.by_name)
    for row, pupil in roll.pupils.items():
        if pupil.id in pairing.unsure:
            unsure[row] = pairing.unsure[pupil.id]
        elif pupil.id in pairing.essay_of and times[pupil.id] > 1:
            unsure[row] = (pairing.essay_of[pupil.id],)
        elif pupil.id in pairing.essay_of:
            essay_of[row] = pairing.essay_of[pupil.id]
    by_name = tuple(row for row in essay_of if roll.pupils[row].id in spelt_otherwise)
    return Matches(roll, essay_of, unsure, passed_over, by_name)


def fill(
    sheet: SheetToFill, matches: Matches, grades: Mapping[str, str], feedback: Mapping[str, str], *, overwrite: bool
) -> FilledSheet:
    """The sheet with the `grades` and the `feedback`, which are by essay. A row gets feedback only with its grade."""
    assignment, cells, rows = sheet.assignment, {}, []
    lists: dict[Outcome, list[str]] = defaultdict(list)
    had_feedback, standing = [], set()
    for row, pupil in matches.roll.pupils.items():
        essay, old, who = matches.essay_of.get(row, ""), sheet.cell(row, assignment.grade), _called(pupil)
        outcome = _outcome(sheet, matches, row, grades.get(essay), overwrite)
        if outcome in (Outcome.FILLED, Outcome.REPLACED):
            cells[row, assignment.grade] = grades[essay]
        if outcome in _GRADED and essay in feedback and assignment.feedback is not None:
            text, there = sheet.as_feedback(feedback[essay]), sheet.cell(row, assignment.feedback)
            if there and there not in (text, feedback[essay]):
                had_feedback.append(who)
            if overwrite or not there:
                cells[row, assignment.feedback] = text
                if assignment.feedback_format is not None and not sheet.cell(row, assignment.feedback_format):
                    cells[row, assignment.feedback_format] = _SMART_TEXT
        if outcome in (Outcome.KEPT, Outcome.REPLACED):
            who += f" ({shown(old)} against {shown(grades[essay])})"
        elif outcome is Outcome.AMBIGUOUS:
            who += f" ({' or '.join(map(shown, matches.unsure[row]))})"
        if outcome in (Outcome.KEPT, Outcome.LOCKED, Outcome.EXCUSED):
            standing.add(row)
        lists[outcome].append(who)
        now = cells.get((row, assignment.grade), old)
        rows.append((int(sheet.file.table.rows[row]), pupil.name or pupil.id, essay, now, outcome.value))
    warnings = [_listed(words, lists[own], advice) for own, (words, advice) in _LISTS.items() if lists[own]]
    if had_feedback:
        words = "Replaced other feedback in {}" if overwrite else "Kept the feedback already in {}"
        warnings.append(_listed(words, had_feedback, "" if overwrite else _OVERWRITE))
    n_graded, n_same = sum(len(lists[own]) for own in _GRADED), len(lists[Outcome.SAME])
    summary = f"Filled {shown(sheet.column)} for {n_graded:,} of {count(len(rows), 'pupil')}"
    summary += f", matched by {matches.roll.column}" + (f"; {n_same:,} had that grade already." if n_same else ".")
    table = pd.DataFrame(rows, columns=["row", "pupil", "id", "grade", "outcome"])
    return FilledSheet(sheet.file.with_cells(cells), table, frozenset(standing), summary, tuple(warnings))


def _outcome(sheet: SheetToFill, matches: Matches, row: int, grade: str | None, overwrite: bool) -> Outcome:
    old, platform = sheet.cell(row, sheet.assignment.grade), sheet.platform
    if platform and old.casefold() in map(str.casefold, platform.exempt):
        return Outcome.EXCUSED
    if row not in matches.essay_of:
        return Outcome.AMBIGUOUS if row in matches.unsure else Outcome.NO_ESSAY
    if grade is None:
        return Outcome.AWAITING
    if platform and row in platform.locked:
        return Outcome.LOCKED
    if platform and grade.startswith("-") and not sheet.assignment.levels:
        return Outcome.NEGATIVE
    if old.casefold() in map(str.casefold, ("", *sheet.ungraded)):
        return Outcome.FILLED
    if old == grade or (number_in(old) is not None and number_in(old) == number_in(grade)):
        return Outcome.SAME
    return Outcome.REPLACED if overwrite else Outcome.KEPT


def about_essays(sheet: SheetToFill, matches: Matches, marks: Mapping[str, FinalMark]) -> Iterator[str]:
    """Warnings for the essays that were matched by a name alone, were passed over, or have no row."""
    if sheet.platform and matches.roll is not sheet.rolls[0] and any(own.writer.key for own in marks.values()):
        yield f"No essay fits {sheet.rolls[0].column} in {sheet.source}. Is that the sheet of their assignment?"
    if pairs := [f"{_called(matches.roll.pupils[row])} with {shown(matches.essay_of[row])}" for row in matches.by_name]:
        yield f"Matched {count(len(pairs), 'row')} by name: {listing(pairs, 3)}."
    if others := [shown(essay, 100) for essay in matches.passed_over]:
        yield f"Not used, since a person marked another of the pupil's files: {listing(others, len(others))}."
    placed = {*matches.essay_of.values(), *matches.passed_over, *(e for own in matches.unsure.values() for e in own)}
    if lost := [_called(own.writer) for essay, own in marks.items() if essay not in placed]:
        yield f"The sheet has no row for {count(len(lost), 'essay')}: {listing(lost, len(lost))}."


def _called(pupil: Pupil) -> str:
    return shown(pupil.id if pupil.name in pupil.id else f"{pupil.name} [{pupil.id}]", 100)


def _listed(words: str, pupils: list[str], advice: str) -> str:
    return Message(f"{words.format(count(len(pupils), 'row'))}: {listing(pupils, len(pupils))}.", advice)
