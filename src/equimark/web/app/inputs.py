"""Uploaded files: putting them in the store, and reading them with the user's corrections."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from equimark import files
from equimark.core.errors import DataError
from equimark.core.wording import count
from equimark.files import windows_names
from equimark.files.formats.documents import SUFFIXES
from equimark.files.formats.sources import Named
from equimark.files.platforms import moodle
from equimark.web.app import mark_log
from equimark.web.app.records import Upload
from equimark.web.app.staleness import stamp


def keep_files(uploaded: Sequence[tuple[str, IO[bytes]]], part: Path) -> Upload:
    """One file stays a file. Several become a folder: the outer one that they may share, or else a new one."""
    if not uploaded:
        raise DataError("No file was chosen.")
    paths = [_safe_names(name) for name, _ in uploaded]
    outer = None
    if len({path[0] for path in paths}) == 1 and min(map(len, paths)) > 1 and moodle.MARKER not in paths[0][0]:
        outer, paths = paths[0][0], [path[1:] for path in paths]
    single = len(paths) == 1 and (len(paths[0]) == 1 or not paths[0][-1].lower().endswith(tuple(SUFFIXES)))
    name = paths[0][-1] if single else outer or count(len(paths), "file")
    digests = []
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
        with target.open("rb") as kept:
            is_named = not single or Path(name).suffix.lower() in SUFFIXES  # a document's name is its essay's ID
            digests.append((path if is_named else [], hashlib.file_digest(kept, "sha256").hexdigest()))
    return Upload(part=part.name, name=name, digest=stamp(sorted(digests)))


def _safe_names(name: str) -> list[str]:
    """The steps of a path, none of which can lead out of a folder."""
    forbidden = r'[\x00-\x1f:*?"<>|]' if windows_names.IS_WINDOWS else r"[\x00-\x1f]"
    name = re.sub(forbidden, "_", name.encode("utf-8", "replace").decode())
    steps = [step for step in re.split(r"[/\\]", name) if step.strip(". ")]
    if not steps or len(steps) > 12 or max(len(step.encode()) for step in steps) > 255:
        raise DataError(f"The name {name[:60]!r} can't be used. Rename the file.")
    return [f"_{step}" if windows_names.IS_WINDOWS and windows_names.is_device(step) else step for step in steps]


def source_of(project: Path, upload: Upload) -> Named:
    """The stored file, called by the name that the user gave it."""
    if upload.length is not None:
        return Named(mark_log.table_of(project, upload), upload.name)
    return Named(project / upload.part / upload.name, upload.name)


def reader_arguments(upload: Upload) -> dict[str, Any]:
    """The user's corrections, as the readers take them."""
    choices = upload.choices
    options = files.ReadOptions.parse(f"{name}={value}" for name, value in choices.read.items())
    return {"columns": choices.columns, "scale": choices.scale, "keep": choices.keep, "options": options}
