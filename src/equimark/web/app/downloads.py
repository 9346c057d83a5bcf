"""The files that the app hands out. The pages give them their names."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from equimark import files
from equimark.core.columns import ADJUSTED, TO_ISSUE
from equimark.files.output.written import read_written
from equimark.web.app.store import GoneError, Store

REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
"""Reports carry their own styles, and are shown in a frame that may run no script."""


def result_folder(store: Store, project: str, which: str) -> Path:
    found = store.get(project)
    result = found.raters if which == "raters" else found.model
    if result is None:
        raise GoneError("That has not been made yet.")
    return store.path(project, result.part, which)


def moderated_marks(folder: Path, kept: Sequence[str]) -> pd.DataFrame | None:
    """The columns of an `adjust` folder that a school issues. None if an earlier version wrote it."""
    scores = read_written(folder / "scores.csv", ADJUSTED)
    wanted = ["prompt", "id", *kept, *TO_ISSUE]
    return scores.filter(list(dict.fromkeys(wanted))) if "correction" in scores and "moderated" in scores else None


def zipped(folder: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return packed.getvalue()


def table_file(store: Store, project: str, table: pd.DataFrame, name: str) -> bytes:
    """Written inside the project, not in the system's temporary folder, and removed at once."""
    with store.draft(project) as folder:
        files.write_table(table, folder / name)
        return (folder / name).read_bytes()
