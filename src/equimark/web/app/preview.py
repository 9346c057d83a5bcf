"""A first look at an upload, so that a person can confirm how it is read."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from equimark.core.errors import EquimarkError
from equimark.core.essays import OVERALL, Essays
from equimark.core.ratings import Ratings
from equimark.core.reading import Reading
from equimark.core.wording import count
from equimark.files.formats.sources import open_source
from equimark.files.layout.essay_columns import ESSAY_ROLES
from equimark.files.layout.layouts import RATING_ROLES
from equimark.files.layout.roles import Instructions
from equimark.jobs import check
from equimark.jobs.requests import CheckRequest
from equimark.raters import describe_design
from equimark.web.app.inputs import reader_arguments, source_of
from equimark.web.app.records import Upload
from equimark.web.wording import fields_named, for_people

UploadKind = Literal["marks", "marked essays", "essays"]
_ROLES = {"marks": RATING_ROLES, "marked essays": (*ESSAY_ROLES, "score"), "essays": ESSAY_ROLES}
_MOST_RATERS = 200
_ROWS, _COLUMNS, _CHARACTERS, _CRITERIA, _MOST_NOTES = 6, 300, 120, 20, 20


def problem_of(error: EquimarkError) -> dict[str, Any]:
    return {"message": for_people(error.message), "fields": fields_named(error.message)}


def preview(project: Path, upload: Upload, kind: UploadKind, read: Essays | Ratings | EquimarkError) -> dict[str, Any]:
    """What a file's card shows. One that can't be read still shows its first rows, where it has any."""
    view: dict[str, Any] = {"name": upload.name, "choices": upload.choices.model_dump(), "roles": _ROLES[kind]}
    try:
        view["table"] = _first_rows(project, upload, None if isinstance(read, EquimarkError) else read.reading, kind)
    except EquimarkError:
        view["table"] = None
    labels = view["table"]["columns"] if view["table"] else []
    view["named"] = {role: _columns_in(text, labels) for role, text in upload.choices.columns.items()}
    if isinstance(read, EquimarkError):
        return view | {"problem": problem_of(read)}
    view["taken"] = _taken(read.reading, labels, upload.choices.keep)
    view |= {"guess": dict(read.reading.columns), "unused": read.reading.unused, "form": read.reading.form}
    try:
        view |= _of_marks(read) if isinstance(read, Ratings) else _of_essays(read)
    except EquimarkError as error:
        return view | {"problem": problem_of(error)}
    found = check.run(CheckRequest(read) if isinstance(read, Ratings) else CheckRequest(essays=read))
    _, *parts = found.parts
    facts = parts[0].facts if len(parts) == 1 else [(part.title, dict(part.facts)["Scale"]) for part in parts]
    notes = {"warnings": _some([*map(for_people, found.warnings)]), "left_out": _some(read.reading.left_out_lines())}
    return view | notes | {"facts": dict(facts[:_MOST_NOTES])}


def _columns_in(text: str, labels: Sequence[str]) -> list[str]:
    """The columns that a list such as `A+B` or `A, B and C` names. A header may itself hold a plus or a comma."""
    if not labels:
        return []
    longest_first = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    return re.findall(rf"(?:^|(?<=\+)|(?<=, )|(?<= and ))({longest_first})(?=$|\+|, | and )", text)


def _taken(reading: Reading, labels: Sequence[str], keep: Sequence[str]) -> dict[str, list[str]]:
    """The columns that took each role. Where the reading cuts a long list short, it is that of the marks."""
    taken = {role: _columns_in(text, labels) for role, text in reading.columns.items()}
    placed = {*reading.unused, *keep, *(name for names in taken.values() for name in names)}
    if len(taken.get("score", ())) > 1 and not reading.columns["score"].endswith(taken["score"][-1]):
        taken["score"] += [name for name in labels if name not in placed and not name.startswith("#")]
    return taken


def criteria(ratings: Ratings) -> list[str]:
    """The items that could each be scored as a trait."""
    names = ratings.table["item"].unique().tolist() if "item" in ratings.table else []
    return names if 1 < len(names) <= _CRITERIA else []


def _of_marks(ratings: Ratings) -> dict[str, Any]:
    table, parts = ratings.table, ratings.by_prompt().values()
    essays, raters = len(table.filter(["id", "prompt"]).drop_duplicates()), table["rater"].nunique()
    scale, *others = {part.scale for part in parts}
    return {
        "headline": f"{count(len(table), 'mark')} for {count(essays, 'essay')} by {count(raters, 'rater')}",
        "scale": None if others else asdict(scale),
        "panels": max(describe_design(part).n_panels for part in parts),
        "raters": table["rater"].value_counts().index[:_MOST_RATERS].sort_values().tolist(),
        "total": ratings.rubric and str(ratings.rubric.scale),
        "grades": ratings.rubric and ratings.rubric.grades and ratings.rubric.grades.text,
    }


def _of_essays(essays: Essays) -> dict[str, Any]:
    marked = [
        part for part in essays.by_prompt().values() if OVERALL in part.scores and part.scores[OVERALL].nunique() > 1
    ]
    scales = [asdict(scale) for scale in {part.scale() for part in marked}]
    return {"headline": count(len(essays), "essay"), "scale": scales[0] if len(scales) == 1 else None}


def _first_rows(project: Path, upload: Upload, reading: Reading | None, kind: UploadKind) -> dict[str, Any]:
    """The top of a table as it stands, which can be shown even where its layout isn't understood."""
    options = reader_arguments(upload)["options"]
    wanted = Instructions.of(upload.choices.columns, None, (), options).wanted
    with open_source(source_of(project, upload), options, wanted, essays=kind != "marks") as opened:
        read = [s for s in opened if reading and (s.source == reading.source or repr(s.name) in reading.form)]
        sheet = read[0] if read else max(opened, key=lambda sheet: len(sheet.headers))
        labels = [sheet.label(column) for column in range(min(len(sheet.headers), _COLUMNS))]
        table = next(sheet.chunks, None)
    columns = table.columns[:_COLUMNS] if table else []
    return {
        "columns": [name if labels.count(name) == 1 else f"#{n}" for n, name in enumerate(labels, 1)],
        "rows": [[_cut(cells[row]) for cells in columns] for row in range(min(len(table or ()), _ROWS))],
        "sheets": [s.name for s in opened if s.name],
        "documents": sheet.kind == "files",
    }


def _cut(text: str) -> str:
    return text if len(text) <= _CHARACTERS else text[:_CHARACTERS] + "…"


def _some(notes: list[str]) -> list[str]:
    return notes if len(notes) <= _MOST_NOTES else [*notes[:_MOST_NOTES], f"{len(notes) - _MOST_NOTES:,} more"]
