"""Blackboard Learn's Original view: "Assignment File Download", and the grade centre. Both may be translated."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import PurePosixPath

from equimark.core.errors import DataError
from equimark.core.pupils import Pupil
from equimark.files.platforms.download import Download, Files, Submission
from equimark.files.platforms.grade_sheet import Assignment, GradeSheet, number_in
from equimark.files.table import TextTable
from equimark.files.values.headers import key, meaning
from equimark.files.values.names import clean_name

_ATTEMPT = re.compile(r"(?P<stem>.+?)_(?P<word>[^\W\d_]+)_(?P<time>\d{4}(?:-\d\d){5})(?:(?P<receipt>\.txt)|[_.].+)")
_WRITER = re.compile(r"[^:\n]{1,40}: ?(?P<name>.*?) ?\((?P<username>[^()\n]+)\) *\n")
_LABEL = r"[^\n<>]{1,40}: *\n"
_FIELDS = (
    re.compile(r"\nSubmission Field: *\n(.*?)(?:\n(?:Comments|Files): *\n|\Z)", re.DOTALL),
    re.compile(rf"\n\n{_LABEL}(.*?)(?:\n\n{_LABEL}|\Z)", re.DOTALL),
)
_ITEM = re.compile(r"(?P<title>.+?) ?(?:\[[^\[\]:]*: ?(?P<points>[^\[\]]*)\])? ?\|\d+")
_UNGRADED = ("Needs Grading", "Needs Marking", "In Progress", "Needs Reconciliation")


def download(files: Files) -> Download | None:
    """`Title_username_attempt_2026-03-16-09-10-05.txt` is a receipt, and the attempt's files add `_their name`."""
    attempts: dict[tuple[str, str], dict[str, re.Match[str]]] = defaultdict(dict)
    for file in files:
        if found := _ATTEMPT.fullmatch(PurePosixPath(file).name):
            attempts[found["stem"], found["time"]][file] = found
    title = _shared_start([stem for stem, _ in attempts])
    submissions: dict[str, Submission] = {}
    for (stem, _), own in attempts.items():
        receipt, text = next((file for file, found in own.items() if found["receipt"]), ""), ""
        if receipt:
            with suppress(DataError):
                text = _decoded(files[receipt]())
        if writer := _WRITER.match(text):
            name, username = clean_name(writer["name"]), clean_name(writer["username"])
        elif "_" in stem and any(found["word"] == "attempt" and not found["receipt"] for found in own.values()):
            name, username = "", stem.removeprefix(f"{title}_")
        else:
            continue
        submissions |= {file: Submission(username, name, username) for file in own}
        if receipt:
            is_essay = len(own) == 1 or _has_words(_typed(text))
            left_out = "" if is_essay else "Blackboard's receipts"
            submissions[receipt] = Submission(username, name, username, left_out=left_out, own_html=_typed_in)
    return Download("Blackboard's usernames", submissions) if submissions else None


def _shared_start(stems: list[str]) -> str:
    """The assignment's title, for attempts whose receipts have been thrown away."""
    pieces = zip(*(stem.split("_")[:-1] for stem in stems), strict=False)
    return "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, pieces))


def _decoded(receipt: bytes) -> str:
    return receipt.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _typed(receipt: str) -> str:
    """The HTML under `Submission Field:`. Blackboard's own words for an empty field have no tags."""
    english, translated = (pattern.search(receipt) for pattern in _FIELDS)
    found = english or translated
    if found and re.search(r"</\w+>|<br", found[1]):
        return found[1]
    if english and not re.fullmatch(r"There (is|are) no .*(submission|assignment).*", english[1].strip()):
        return html.escape(html.unescape(english[1])).replace("\n", "<br>")
    return ""


def _typed_in(receipt: bytes) -> bytes:
    return _typed(_decoded(receipt)).encode()


def _has_words(typed: str) -> bool:
    """Besides the links to the attached files."""
    return any(map(str.isalpha, html.unescape(re.sub(r"<a\b[^<>]*>[^<>]*</a>|<[^<>]*>", "", typed))))


def grade_sheet(header: Sequence[str], table: TextTable) -> GradeSheet | None:
    """Known by headers such as `Title [Total Pts: 5 Score] |48213`. The username follows the two names."""
    items = {column: found for column, text in enumerate(header) if "|" in text and (found := _ITEM.fullmatch(text))}
    keys = [key(text) for text in header]
    if not items or not ("username" in keys or (min(items) > 2 and any(found["points"] for found in items.values()))):
        return None
    user = keys.index("username") if "username" in keys else 2
    name = tuple(keys.index(part) for part in ("lastname", "firstname") if part in keys) or (0, 1)[: 2 * (user == 2)]
    assignments = []
    for column, found in items.items():
        points = found["points"] or ""
        # A column that Blackboard works out is worth "up to" some points.
        if points[:1].isdigit() or (not points and meaning(found["title"]).kind != "summary"):
            maximum = number_in(points.partition(" ")[0]) or None
            assignments.append(Assignment(found["title"], column, maximum, *_feedback(keys, column, max(items))))
    pupils = {}
    for row in range(len(table)):
        if username := clean_name(table.columns[user][row]):
            pupils[row] = Pupil(username, username, ", ".join(clean_name(table.columns[c][row]) for c in name))
    return GradeSheet("Blackboard's grade centre", user, name, tuple(assignments), pupils, _UNGRADED, ("Exempt",))


def _feedback(keys: list[str], grade: int, last_item: int) -> tuple[int | None, int | None]:
    """A download of one item with its comments ends in the notes, the feedback, and the format of each."""
    if grade == last_item and "feedbacktolearner" in keys:
        return keys.index("feedbacktolearner"), keys.index("feedbackformat") if "feedbackformat" in keys else None
    is_translated = grade == last_item and "username" not in keys and len(keys) == grade + 5
    return (grade + 3, grade + 4) if is_translated else (None, None)
