"""A marking round's log of marks, which only grows. Its first so many bytes are the marks as they once stood."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import pandas as pd
from pydantic import TypeAdapter

from equimark.core.errors import DataError
from equimark.core.ratings import Ratings
from equimark.core.reading import Reading
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.files.values.criteria import spanning
from equimark.web.app.records import Record, Upload

NAME, COMMENT = "marks of the round", "comment"
FILE = "marks.jsonl"
COLUMNS = ("id", "rater", "item", "score", COMMENT)
"""Those of `marks_table`, beside the kept ones."""
ROLES = {role: role if role in COLUMNS else "none" for role in (*COLUMNS[:4], "time", "prompt", "facet")}
"""Its column for each role, as a result records it."""

_Entry = TypeVar("_Entry", bound=Record)


class LoggedMarking(Record):
    """What one marker gave one script at one time. It replaces their earlier marking of it."""

    at: str
    rater: str
    script: str
    marks: dict[str, str]
    """By criterion, as its scale writes them."""
    comment: str
    is_complete: bool
    turn: int
    """0 for the script's first marker, 1 for its second, and so on."""


class Kept(Record):
    """The scripts' kept columns, by ID. They replace all earlier ones."""

    kept: dict[str, dict[str, str]]


LINE = TypeAdapter[LoggedMarking | Kept](LoggedMarking | Kept)


def entries(path: Path, kind: TypeAdapter[_Entry], length: int | None = None) -> Iterator[_Entry]:
    """The lines of a log. A last one without its line break was cut short by a kill, and never confirmed."""
    with path.open("rb") as file:
        *lines, _ = file.read(length).split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            yield kind.validate_json(line)
        except ValueError:
            raise DataError("this log is damaged; restore it from a backup", str(path), number) from None


def marks_table(markings: Iterable[LoggedMarking], kept: Mapping[str, dict[str, str]]) -> pd.DataFrame:
    """One row for each mark of the latest complete markings, with a script's later markers further down."""
    latest = {(own.script, own.rater): own for own in markings}
    rows = [
        kept.get(own.script, {})
        | {"id": own.script, "rater": own.rater, "item": item, "score": mark, COMMENT: own.comment}
        for own in sorted(latest.values(), key=lambda own: (own.turn, own.script))
        if own.is_complete
        for item, mark in own.marks.items()
    ]
    if not rows:
        raise DataError("no script of the round has been marked yet")
    return pd.DataFrame(rows, dtype=object).fillna("")


def table_of(project: Path, marks: Upload) -> pd.DataFrame:
    """The marks as they stood when the log had the upload's length."""
    lines = list(entries(project / marks.part / FILE, LINE, marks.length))
    kept = next((own.kept for own in reversed(lines) if isinstance(own, Kept)), {})
    return marks_table((own for own in lines if isinstance(own, LoggedMarking)), kept)


def value_of(scale: Scale, mark: str) -> float:
    return round(scale.minimum + scale.step * scale.labels.index(mark), 10) if scale.labels else float(mark)


def as_ratings(table: pd.DataFrame, rubric: Rubric, keep: Sequence[str] = ()) -> Ratings:
    """Nothing is guessed, as it is in a file: a criterion may be called `Total`, and a level `X`."""
    scales = {own.name: own.scale for own in rubric.criteria}
    scores = [value_of(scales[item], mark) for item, mark in zip(table["item"], table["score"], strict=True)]
    marks = table[["id", "rater", "item"]].astype(str).assign(score=scores)
    kept = table.reindex(columns=list(keep), fill_value="").astype(str) if keep else None
    return Ratings(marks, spanning(rubric), kept, Reading(NAME), rubric)
