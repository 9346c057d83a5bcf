"""Short lists that a job is given: raters' names, conflicts of interest, benchmark scripts."""

import os.path
import re

from equimark.core.errors import DataError, UsageError
from equimark.core.wording import listing
from equimark.files import ReadOptions
from equimark.files.formats.sources import Source, open_source
from equimark.files.inputs import at_home, note_read
from equimark.files.values.names import clean_name

_RATER_HEADERS = ("rater", "raters", "marker", "markers", "teacher", "name", "names")
_ID_HEADERS = ("id", "essay", "essay_id", "essay id", "student", "person")


def split_names(text: str) -> list[str]:
    return [name for part in re.split(r"[,;\n]", text) if (name := clean_name(part))]


def read_names(names: str) -> list[str]:
    """Names separated by commas, or a file: one name a line, or a table with a `rater` column."""
    path = at_home(names)
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a long list of names
        if re.fullmatch(r"[^,]*\.(txt|csv|tsv|xlsx)", names, re.IGNORECASE):
            raise DataError("there is no such file", names)
        return split_names(names)
    note_read(path)
    if path.suffix.lower() in ("", ".txt", ".csv"):
        try:
            lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        except UnicodeDecodeError:
            raise DataError("this list is not UTF-8; save it as UTF-8, or as .xlsx", names) from None
        header = [cell.strip().lower() for cell in re.split(r"[,;\t]", "".join(lines[:1]))]
        if not set(header) & set(_RATER_HEADERS):
            return split_names(lines[0]) if len(lines) == 1 else [clean_name(line.strip('"')) for line in lines]
        if len(header) == 1:
            return [clean_name(line.strip('"')) for line in lines[1:]]
    return [name for name in _columns(path, _RATER_HEADERS)[0] if name]


def read_conflicts(path: Source) -> list[tuple[str, str]]:
    """A table with the columns `id` and `rater`: one row for each essay and rater who may not mark it."""
    essays, raters = _columns(path, _ID_HEADERS, _RATER_HEADERS)
    return [pair for essay, cell in zip(essays, raters, strict=True) for pair in conflicts_in(essay, cell)]


def read_ids(path: Source) -> list[str]:
    """The essays that a table lists in its column `id`."""
    return list(dict.fromkeys(filter(None, _columns(path, _ID_HEADERS)[0])))


def conflicts_in(essay: str, cell: str) -> list[tuple[str, str]]:
    """A cell may name several raters, separated by semicolons."""
    return [(essay, name) for part in cell.split(";") if (name := clean_name(part))]


def _columns(path: Source, *wanted: tuple[str, ...]) -> list[list[str]]:
    options = ReadOptions()
    with open_source(path, options, frozenset(names[0] for names in wanted), essays=False) as sheets:
        if len(sheets) != 1:
            raise UsageError(f"{sheets[0].source} has several sheets; save the one that is meant as its own file")
        headers = [header.name.strip().lower() for header in sheets[0].headers]
        table, columns = sheets[0].whole(options), []
        for names in wanted:
            found = next((headers.index(name) for name in names if name in headers), None)
            if found is None:
                raise DataError(f"it needs a column called {names[0]}, but has {listing(headers)}", sheets[0].source)
            cells = table.columns[found].map(clean_name)
            columns.append([cells.values[code] for code in cells.codes])
    return columns
