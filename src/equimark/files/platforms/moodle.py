"""Moodle: "Download all submissions", and the grading worksheet. Both are in the teacher's language."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from equimark.core.pupils import Pupil
from equimark.files.platforms.download import Download, Files, Submission
from equimark.files.platforms.grade_sheet import Assignment, GradeSheet, number_in
from equimark.files.table import Cells, TextTable
from equimark.files.values.headers import key, meaning
from equimark.files.values.names import clean_name

MARKER = "_assignsubmission_"

_NUMBERED = re.compile(rf"(?:^|/)(?P<name>[^/]{{1,200}}?)_(?P<number>\d+){MARKER}")
_DEFAULT_GROUP = re.compile(rf"(?:^|/)(?P<name>[^/]{{1,200}}?)(?P<number>)_?{MARKER}")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".bmp")
_PARTICIPANT = re.compile(r"(\D{1,40}?) ?(\d+)")
_LAST_MODIFIED = re.compile(r"(.{1,60}?) ?\((.{1,60})\)")
_GROUP = ("group", "gruppe", "groupe", "grupo", "gruppo", "groep", "grupa", "grupp", "グループ", "그룹", "모둠", "小组")
_STATUS = ("status", "estado", "statut", "etat", "stato", "ステータス", "状態", "상태", "状态")
_NO = ("no", "nein", "non", "nao", "nee", "nej", "nei", "nie", "ne", "ei", "нет", "いいえ", "아니오", "아니요", "否")
_TAG = re.compile(r"</(?:p|div|span|li|h[1-6]|b|i|strong|em)>|<(?:p|br ?/?)>|<img ", re.IGNORECASE)


def download(files: Files) -> Download | None:
    """`Ann Lee_101_assignsubmission_file/essay.docx`. The number is a participant's, or else a group's."""
    submissions = {}
    for file in files:
        if MARKER in file and (found := _NUMBERED.search(file) or _DEFAULT_GROUP.search(file)):
            name, number = clean_name(found["name"]), found["number"]
            pasted = file[found.end() :].startswith("onlinetext") and PurePosixPath(file).suffix.lower() in _PICTURES
            left_out = "pictures in online text" if pasted else ""
            submissions[file] = Submission(name, name, number, number and f"{name}_{number}", left_out)
    return Download("Moodle's names", submissions) if submissions else None


def grade_sheet(header: Sequence[str], table: TextTable) -> GradeSheet | None:
    """Known by `Participant 101` in one column, and by `Last modified (grade)` over another."""
    stamps = [(c, found[1], found[2]) for c, name in enumerate(header) if (found := _LAST_MODIFIED.fullmatch(name))]
    for modified, words, what in reversed(stamps):
        submitted = next((c for c, same, _ in stamps if same == words and c < modified), None)
        grade = next((c for c, name in enumerate(header) if key(name) == key(what)), None)
        if grade is None and submitted is not None:
            grade = _before_the_maximum(table, submitted)
        is_stamp = submitted is not None or key(words) == "lastmodified"
        if grade is not None and is_stamp and (identifier := _identifier(header, table)) is not None:
            text = submitted + 1 if submitted is not None and submitted + 1 < modified else None
            sheet = _worksheet(header, table, identifier, _assignment(header, table, grade, modified), text)
            return replace(sheet, locked=_locked(header, table, modified if submitted is None else submitted))
    return None


def is_html(online_text: str) -> bool:
    """Whether a cell of online text has its tags still. If not, three spaces stand for the end of a paragraph."""
    return bool(_TAG.search(online_text))


def _identifier(header: Sequence[str], table: TextTable) -> int | None:
    column = header.index("Identifier") if "Identifier" in header else 0
    found = [_PARTICIPANT.fullmatch(clean_name(cell)) for cell in table.columns[column].values if cell.strip()]
    words = [match[1] for match in found if match]
    return column if len(set(words)) == 1 and len(words) >= len(found) / 2 else None


def _before_the_maximum(table: TextTable, submitted: int) -> int | None:
    """After the maximum come the state of marking, perhaps, and `Grade can be changed`."""
    columns = [column for column in (submitted - 2, submitted - 3) if column > 1]
    return next((column - 1 for column in columns if number_in(_only_value(table.columns[column]))), None)


def _locked(header: Sequence[str], table: TextTable, first_date: int) -> frozenset[int]:
    """`Grade can be changed` stands before the dates."""
    column = next((c for c, name in enumerate(header) if key(name) == "gradecanbechanged"), first_date - 1)
    return frozenset(row for row, cell in enumerate(table.columns[column].texts()) if key(cell) in map(key, _NO))


def _only_value(cells: Cells) -> str:
    values = {value.strip() for value in cells.values} - {""}
    return values.pop() if len(values) == 1 else ""


def _assignment(header: Sequence[str], table: TextTable, grade: int, modified: int) -> Assignment:
    keys = [key(name) for name in header]
    feedback: int | None = modified + 1 if modified + 1 < len(header) else None
    top: int | None = grade + 1 if grade + 1 < modified else None
    if "identifier" in keys:  # in English the columns are known by name, wherever they stand
        feedback = keys.index("feedbackcomments") if "feedbackcomments" in keys else None
        top = next((column for column, name in enumerate(keys) if name in ("maximumgrade", "scale")), None)
    stated = "" if top is None else _only_value(table.columns[top])
    levels = tuple(filter(None, map(str.strip, re.split(r"\n| {3}", stated))))
    return Assignment(header[grade], grade, number_in(stated), feedback, levels=levels if len(levels) > 1 else ())


def _worksheet(
    header: Sequence[str], table: TextTable, identifier: int, assignment: Assignment, text: int | None
) -> GradeSheet:
    group = next((column for column, name in enumerate(header) if key(name) in map(key, _GROUP)), None)
    name = next((column for column, words in enumerate(header) if meaning(words).kind == "name"), None)
    if name is None and assignment.grade > 2 and key(header[1]) not in map(key, _STATUS):
        name = 1 if len(table.columns[1].values) > 0.7 * len(table) else None
    pupils = {}
    for row in range(len(table)):
        if found := _PARTICIPANT.fullmatch(cell := clean_name(table.columns[identifier][row])):
            own_name, team = ("" if c is None else clean_name(table.columns[c][row]) for c in (name, group))
            pupils[row] = Pupil(cell, found[2], own_name, team)
    names = () if name is None else (name,)
    return GradeSheet("Moodle's grading worksheet", identifier, names, (assignment,), pupils, ("-",), text=text)
