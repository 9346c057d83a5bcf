"""Canvas: "Download Submissions", and the gradebook's export."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from equimark.core.pupils import Pupil
from equimark.files.platforms.download import LINK, Download, Files, Submission
from equimark.files.platforms.grade_sheet import Assignment, GradeSheet, number_in
from equimark.files.table import TextTable
from equimark.files.values.names import clean_name

_WHAT = r"(?:(?P<attachment>\d+)_.*|(?P<page>text|link))"
_NAMED = re.compile(rf"(?P<name>[^\W_][^\sA-Z]*?)_(?P<late>(?i:late_))?(?P<user>\d+)_{_WHAT}")
_ANONYMOUS = re.compile(rf"(?:LATE_)?anon_(?P<code>[A-Za-z0-9]{{5}})_{_WHAT}")
_HEADING = re.compile(rb"(<body[^<>]*>\s*)<h1[^<>]*>[^<>]*</h1>")
_ASSIGNMENT = re.compile(r"(.+) \(\d+\)")
_TEST_STUDENT = ("Student, Test", "Test Student")
_NO_CODES = "the submissions are anonymous, and Canvas's gradebook has no column for their codes"


def download(files: Files) -> Download | None:
    """`leeann_LATE_5501_99011_essay.docx` is by user 5501; `anon_k3Fq9_99011_essay.docx` is anonymous."""
    stems = {file: clean_name(PurePosixPath(file).stem) for file in files}
    anonymous = {file: found for file, stem in stems.items() if (found := _ANONYMOUS.fullmatch(stem))}
    named = {f: found for f, stem in stems.items() if f not in anonymous and (found := _NAMED.fullmatch(stem))}
    if len(anonymous) > len(files) / 2:
        submissions = {file: _submission(file, found, found["code"]) for file, found in anonymous.items()}
        return Download("Canvas's anonymous codes", submissions, (_NO_CODES,))
    if len(named) > len(files) / 2 and _are_users(named):
        return Download(
            "Canvas's names", {f: _submission(f, found, found["user"], found["name"]) for f, found in named.items()}
        )
    return None


def _are_users(named: dict[str, re.Match[str]]) -> bool:
    """In `essay_101_2024_a` or `ann_2024_001_a` one part repeats; a name and a user's number go together."""
    people = {(found["name"], found["user"]) for found in named.values()}
    if len({user for _, user in people}) < len(people):
        return False
    if any(found["late"] or (found["page"] and file.endswith(".html")) for file, found in named.items()):
        return True
    if len(people) == 1 < len(named):
        return False
    long = [f for f in named.values() if len(f["user"]) > 2 and (f["page"] or len(f["attachment"]) > 2)]
    names, all_differ = len({name for name, _ in people}), len({found["attachment"] for found in long}) == len(long)
    return len(long) > len(named) / 2 and (names > 0.7 * len(people) or (all_differ and names >= len(people) / 2))


def _submission(file: str, found: re.Match[str], writer: str, name: str = "") -> Submission:
    page = found["page"] if file.lower().endswith(".html") else None
    return Submission(
        writer,
        name,
        writer if name else "",
        problem=LINK if page == "link" else "",
        own_html=_without_heading if page == "text" else None,
    )


def _without_heading(page: bytes) -> bytes:
    """Canvas puts the assignment's title and the pupil's name above what was typed."""
    return _HEADING.sub(rb"\1", page, count=1)


def grade_sheet(header: Sequence[str], table: TextTable) -> GradeSheet | None:
    """Known by its first columns, `Student` and `ID`, then `Section` and a `Title (number)` for each assignment."""
    name = (0, 1) if list(header[:2]) == ["LastName", "FirstName"] else (0,)
    user, titles = len(name), {c: found[1] for c, text in enumerate(header) if (found := _ASSIGNMENT.fullmatch(text))}
    if not titles or header[0] not in ("Student", "LastName") or "ID" not in header[user : user + 1]:
        return None
    possible = next((row for row in range(min(len(table), 3)) if "Points Possible" in table.columns[0][row]), None)
    if possible is None and not {"Section", "SIS Login ID"} <= set(header):
        return None
    maxima = {column: "" if possible is None else table.columns[column][possible] for column in titles}
    assignments = [Assignment(titles[c], c, number_in(top)) for c, top in maxima.items() if "(read only)" not in top]
    pupils = {}
    for row in range(len(table)):
        own_name = ", ".join(filter(None, (clean_name(table.columns[column][row]) for column in name)))
        if (number := clean_name(table.columns[user][row])) and row != possible and own_name not in _TEST_STUDENT:
            pupils[row] = Pupil(number, number, own_name)
    return GradeSheet("Canvas's gradebook", user, name, tuple(assignments), pupils, exempt=("EX", "N/A"))
