"""The files that the app hands out, each with its result's caveats inside. The pages give them their names."""

import html
import io
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
from fastapi import Response

from equimark import files
from equimark.core.columns import ADJUSTED, TO_ISSUE
from equimark.core.kept import kept_name
from equimark.files.output.written import read_written
from equimark.web.app.staleness import Caveats
from equimark.web.app.store import GoneError, Store

REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
"""Reports carry their own styles, and are shown in a frame that may run no script."""
OUT_OF_DATE = "equimark-out-of-date"
"""The header by which a page knows to say so in the file's name."""
WARNING = "warning"
"""The column, the sheet or the file that holds the caveats."""

_BANNER = '<p style="padding:.6rem 1rem;border:2px solid #b02a25;color:#7d1d19;font-weight:700">{}</p>\n'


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


def table_download(store: Store, project: str, table: pd.DataFrame, name: str, caveats: Caveats) -> Response:
    """A table in the form that the name's ending says, with any caveats in a last column."""
    if caveats.text:
        table = table.assign(**{kept_name(WARNING, table.columns): caveats.text})
    return _response(table_file(store, project, table, name), caveats)


def file_download(store: Store, project: str, path: Path, caveats: Caveats, without: Collection[str] = ()) -> Response:
    """A saved page or table; or a folder as a zip, `without` the files of those names."""
    if not path.exists():
        raise GoneError("There is no such file.")
    if path.is_dir():
        return _response(zipped(path, caveats, without), caveats)
    if caveats.text and path.suffix == ".csv":
        cells = read_written(path, kept=len(pd.read_csv(path, nrows=0).columns))
        return table_download(store, project, cells, path.name, caveats)
    if caveats.text and path.suffix == ".xlsx":
        return _response(_workbook_with(caveats, store, project, path), caveats)
    return _response(_content(path, caveats), caveats, is_page=path.suffix == ".html")


def _response(content: bytes, caveats: Caveats, *, is_page: bool = False) -> Response:
    headers = {"content-security-policy": REPORT_POLICY} | ({OUT_OF_DATE: "true"} if caveats.changed else {})
    return Response(content, media_type="text/html" if is_page else "application/octet-stream", headers=headers)


def _content(path: Path, caveats: Caveats) -> bytes:
    """A file's bytes. A page has any caveats above its title."""
    if not caveats.text or path.suffix != ".html":
        return path.read_bytes()
    return path.read_bytes().replace(b"<h1>", _BANNER.format(html.escape(caveats.text)).encode() + b"<h1>", 1)


def _workbook_with(caveats: Caveats, store: Store, project: str, path: Path) -> bytes:
    sheets = pd.read_excel(path, None, engine="calamine", dtype=object, keep_default_na=False)
    with store.draft(project) as folder:
        files.write_workbook({WARNING: pd.DataFrame({WARNING: [caveats.text]}), **sheets}, folder / path.name)
        return (folder / path.name).read_bytes()


def zipped(folder: Path, caveats: Caveats | None = None, without: Collection[str] = ()) -> bytes:
    packed, caveats = io.BytesIO(), caveats or Caveats()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if caveats.text:
            archive.writestr(f"{WARNING.upper()}.txt", caveats.text + "\n")
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path.name not in without:
                entry = zipfile.ZipInfo.from_file(path, path.relative_to(folder), strict_timestamps=False)
                archive.writestr(entry, _content(path, caveats), zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


def table_file(store: Store, project: str, table: pd.DataFrame, name: str) -> bytes:
    """Written inside the project, not in the system's temporary folder, and removed at once."""
    with store.draft(project) as folder:
        files.write_table(table, folder / name)
        return (folder / name).read_bytes()
