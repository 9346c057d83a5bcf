"""Uploaded files: putting them in the store, reading them with the user's corrections, and their preview."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any, Literal, TypeVar

from equimark import files
from equimark.core.errors import DataError, EquimarkError
from equimark.core.essays import Essays
from equimark.core.ratings import Ratings
from equimark.core.wording import count
from equimark.files.formats.documents import SUFFIXES
from equimark.files.layout.essay_columns import ESSAY_ROLES
from equimark.files.layout.layouts import RATING_ROLES
from equimark.jobs.preview import essays_overview, first_rows, ratings_overview
from equimark.web.app.records import KEY, Upload
from equimark.web.wording import fields_named, for_people

Kind = Literal["marks", "marked essays", "essays"]
_ROLES = {"marks": RATING_ROLES, "marked essays": (*ESSAY_ROLES, "score"), "essays": ESSAY_ROLES}
_MOST_NOTES = 20
_Read = TypeVar("_Read", Essays, Ratings)


def keep_files(uploaded: Sequence[tuple[str, IO[bytes]]], part: Path) -> Upload:
    """One file stays a file. Several become a folder: the outer one that they may share, or else a new one."""
    if not uploaded:
        raise DataError("No file was chosen.")
    paths = [_safe_names(name) for name, _ in uploaded]
    outer = None
    if len({path[0] for path in paths}) == 1 and min(map(len, paths)) > 1 and "_assignsubmission_" not in paths[0][0]:
        outer, paths = paths[0][0], [path[1:] for path in paths]
    single = len(paths) == 1 and (len(paths[0]) == 1 or not paths[0][-1].lower().endswith(tuple(SUFFIXES)))
    name = paths[0][-1] if single else outer or count(len(paths), "file")
    for path, (_, file) in zip(paths, uploaded, strict=True):
        target = part / name if single else part.joinpath(name, *path)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as copy:
                shutil.copyfileobj(file, copy)
                copy.flush()
                os.fsync(copy.fileno())
        except (FileExistsError, NotADirectoryError):
            raise DataError(f"Two files are called {'/'.join(path)}. Rename one of them.") from None
    return Upload(part=part.name, name=name)


def _safe_names(name: str) -> list[str]:
    """The steps of a path, none of which can lead out of a folder."""
    forbidden = r'[\x00-\x1f:*?"<>|]' if os.name == "nt" else r"[\x00-\x1f]"
    name = re.sub(forbidden, "_", name.encode("utf-8", "replace").decode())
    steps = [step for step in re.split(r"[/\\]", name) if step.strip(". ")]
    if not steps or len(steps) > 12 or max(len(step.encode()) for step in steps) > 255:
        raise DataError(f"The name {name[:60]!r} can't be used. Rename the file.")
    return steps


def without_store(text: str, project: Path) -> str:
    """Files are called by the names that the user gave them."""
    return re.sub(re.escape(f"{project}{os.sep}") + KEY + re.escape(os.sep), "", text)


def read_marks(project: Path, upload: Upload) -> Ratings:
    return _renamed(files.read_ratings(project / upload.part / upload.name, **_arguments(upload)), project)


def read_essays(project: Path, upload: Upload, *, scored: bool) -> Essays:
    path = project / upload.part / upload.name
    return _renamed(files.read_essays(path, scored=scored, **_arguments(upload)), project)


def _arguments(upload: Upload) -> dict[str, Any]:
    choices = upload.choices
    options = files.ReadOptions.parse(f"{name}={value}" for name, value in choices.read.items())
    return {"columns": choices.columns, "scale": choices.scale, "keep": choices.keep, "options": options}


def _renamed(read: _Read, project: Path) -> _Read:
    warnings = tuple(without_store(text, project) for text in read.reading.warnings)
    reading = replace(read.reading, source=without_store(read.reading.source, project), warnings=warnings)
    return replace(read, reading=reading)


def problem_of(error: EquimarkError, project: Path) -> dict[str, Any]:
    return {"message": for_people(without_store(str(error), project)), "fields": fields_named(str(error))}


def preview(project: Path, upload: Upload, kind: Kind, read: Essays | Ratings | EquimarkError) -> dict[str, Any]:
    """What a file's card shows. One that can't be read still shows its first rows, where it has any."""
    view: dict[str, Any] = {"name": upload.name, "choices": upload.choices.model_dump(), "roles": _ROLES[kind]}
    reading = None if isinstance(read, EquimarkError) else read.reading
    try:
        path, options = project / upload.part / upload.name, _arguments(upload)["options"]
        stored = reading and replace(reading, source=f"{path.parent}{os.sep}{reading.source}")
        view["table"] = asdict(first_rows(path, upload.choices.columns, options, stored, essays=kind != "marks"))
    except EquimarkError:
        view["table"] = None
    if isinstance(read, EquimarkError):
        return view | {"problem": problem_of(read, project)}
    view |= {"guess": dict(read.reading.columns), "unused": read.reading.unused, "form": read.reading.form}
    try:
        overview = ratings_overview(read) if isinstance(read, Ratings) else essays_overview(read)
    except EquimarkError as error:
        return view | {"problem": problem_of(error, project)}
    warnings = [for_people(text.removeprefix(f"{read.reading.source}: ")) for text in overview.warnings]
    return view | asdict(overview) | {"warnings": _some(warnings), "left_out": _some(read.reading.left_out_lines())}


def _some(notes: list[str]) -> list[str]:
    return notes if len(notes) <= _MOST_NOTES else [*notes[:_MOST_NOTES], f"{len(notes) - _MOST_NOTES:,} more"]
