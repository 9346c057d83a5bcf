"""Tables, JSON and text, written atomically. Text stays text in every format."""

import io
import json
import math
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from itertools import groupby
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Protocol, Self

import numpy as np
import pandas as pd

from equimark.core.errors import UsageError
from equimark.core.messages import Message, on_command_line, worded
from equimark.files.output import decimals
from equimark.files.output.atomic import PathLike, atomic_file, writing

Cell = str | int | float | bool | None

_ROWS_AT_ONCE = 20_000
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_NEEDS_CARE = re.compile(r'[-=+@",;\t\r\n]')
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767


def write_text(text: str, path: PathLike) -> None:
    with atomic_file(path) as file, writing(path):
        file.write(_utf8(text))


def write_json(data: object, path: PathLike) -> None:
    """NumPy values become plain ones, and NaN and infinity become null."""
    write_text(json.dumps(plain(data), indent=2, ensure_ascii=False, allow_nan=False) + "\n", path)


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write .csv, .xlsx or .jsonl, by the path's ending. The index is not written."""
    with TableWriter(path) as writer:
        writer.write(frame)


def write_workbook(sheets: Mapping[str, pd.DataFrame], path: PathLike) -> None:
    with atomic_file(path) as file, writing(path), _workbook(file) as book:
        for name, frame in sheets.items():
            sheet = _Worksheet(book, name, path)
            sheet.start([str(column) for column in frame.columns])
            for block in _blocks(frame):
                sheet.add(block)


class TableWriter:
    """Write a table in parts, inside a `with` block. The file appears only if the block ends without an error."""

    def __init__(self, path: PathLike, check: Callable[[], None] = lambda: None) -> None:
        self._path, self._check = path, check
        self._suffix = Path(path).suffix.lower()
        self._names: list[str] | None = None
        if self._suffix not in (".csv", ".xlsx", ".jsonl"):
            raise UsageError(f"can't tell how to write {path}; end its name in .csv, .xlsx or .jsonl")

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            file = self._file = stack.enter_context(atomic_file(self._path, self._check))
            self._format: _Format
            if self._suffix == ".xlsx":
                with writing(self._path):
                    self._format = _Worksheet(stack.enter_context(_workbook(file)), Path(self._path).stem, self._path)
            else:
                self._format = TEXT_FORMATS[self._suffix](file)
            self._stack = stack.pop_all()
        return self

    def write(self, frame: pd.DataFrame) -> None:
        """Add rows. Every part must have the columns of the first."""
        with writing(self._path):
            self._start([str(column) for column in frame.columns])
            for block in _blocks(frame):
                self._format.add(block)

    def write_text(self, names: list[str], rows: str) -> None:
        """Add what `rows_as_text` made of a part with these columns."""
        with writing(self._path):
            self._start(names)
            self._file.write(rows.encode())

    def _start(self, names: list[str]) -> None:
        if self._names is None:
            self._names = names
            self._format.start(names)
        elif names != self._names:
            raise ValueError(f"the columns changed from {self._names} to {names}")

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            with writing(self._path):
                self._stack.close()
        else:
            self._stack.__exit__(kind, error, traceback)


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def records(frame: pd.DataFrame) -> list[dict[str, Cell]]:
    """The rows as .jsonl holds them."""
    names = [str(column) for column in frame.columns]
    return [dict(zip(names, row, strict=True)) for block in _blocks(frame) for row in _rows(block)]


def plain(data: Any) -> Any:
    """The data as JSON can hold it, with messages in the words of the command line."""
    if isinstance(data, Message):
        return worded(data, on_command_line)
    if isinstance(data, Mapping):
        return {str(key): plain(value) for key, value in data.items()}
    if isinstance(data, np.ndarray | np.generic):
        return plain(data.tolist())
    if isinstance(data, list | tuple):
        return [plain(value) for value in data]
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    return _cell(data) if data is pd.NA or isinstance(data, date | Path) else data


def _cell(value: object) -> Cell:
    if type(value) is str:
        return value
    if isinstance(value, Message):
        return worded(value, on_command_line)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    if isinstance(value, str | int):
        return value
    return None if value is None or value is pd.NA or value is pd.NaT else str(value)


def _blocks(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (frame.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(frame), _ROWS_AT_ONCE))


def _cells(column: "pd.Series[Any]") -> list[Cell]:
    # Widened directly, a float32 0.1 would be written as 0.10000000149.
    values = column.to_numpy().astype(str).astype(float) if column.dtype == np.float32 else column
    cells: list[Cell] = values.tolist()
    if values.dtype == np.float64:
        for at in np.flatnonzero(np.isnan(values) | (values == np.round(values))).tolist():
            cells[at] = _cell(cells[at])
        return cells
    return cells if set(map(type, cells)) <= {str, int} else list(map(_cell, cells))


def _rows(block: pd.DataFrame) -> Iterator[tuple[Cell, ...]]:
    return zip(*(_cells(column) for _, column in block.items()), strict=True)


class _Format(Protocol):
    def start(self, names: Sequence[str]) -> None: ...
    def add(self, block: pd.DataFrame) -> None: ...


class _Csv:
    """UTF-8 with a BOM, which is how Excel knows the encoding."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def start(self, names: Sequence[str]) -> None:
        self._file.write(_utf8("\ufeff"))
        self._write([[self._field(name)] for name in names])

    def add(self, block: pd.DataFrame) -> None:
        parts = []
        for are_short, run in groupby((column for _, column in block.items()), decimals.are_short):
            columns = list(run)
            parts += [decimals.joined(columns)] if are_short else list(map(self._fields, columns))
        self._write(parts)

    def _write(self, parts: list[list[str]]) -> None:
        lines = [",".join(row) or '""' for row in zip(*parts, strict=True)]
        self._file.write(_utf8("\n".join([*lines, ""])))

    def _fields(self, column: "pd.Series[Any]") -> list[str]:
        cells: list[Any] = _cells(column)
        is_plain = set(map(type, cells)) == {str} and not _NEEDS_CARE.search("".join(cells))
        return cells if is_plain else list(map(self._field, cells))

    @staticmethod
    def _field(cell: Cell) -> str:
        if isinstance(cell, str):
            text = "'" + cell if cell.startswith(("=", "+", "-", "@")) else cell
            return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
        return "" if cell is None else str(cell).lower()


class _JsonLines:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def start(self, names: Sequence[str]) -> None:
        self._names = names

    def add(self, block: pd.DataFrame) -> None:
        encode = json.JSONEncoder(ensure_ascii=False).encode
        text = "".join(encode(dict(zip(self._names, row, strict=True))) + "\n" for row in _rows(block))
        for separator in "\x85\u2028\u2029":  # legal in JSON, but some programs split lines on them
            text = text.replace(separator, f"\\u{ord(separator):04x}")
        self._file.write(_utf8(text))


TEXT_FORMATS: dict[str, Callable[[BinaryIO], _Format]] = {".csv": _Csv, ".jsonl": _JsonLines}


def rows_as_text(frame: pd.DataFrame, suffix: str) -> str:
    """The frame's lines in one of the `TEXT_FORMATS`, without a header."""
    own = TEXT_FORMATS[suffix](file := io.BytesIO())
    own.start([str(column) for column in frame.columns])
    start = file.tell()
    for block in _blocks(frame):
        own.add(block)
    return file.getvalue()[start:].decode()


@contextmanager
def _workbook(file: BinaryIO) -> Iterator[Any]:
    import xlsxwriter

    # Beside the output, since the system's temporary folder may be small, and others may read it.
    draft = Path(file.name)
    with tempfile.TemporaryDirectory(prefix=draft.name, dir=draft.parent, ignore_cleanup_errors=True) as scratch:
        packed = Path(scratch, "book.xlsx")
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch})
        try:
            yield book
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()
        with packed.open("rb") as finished:
            shutil.copyfileobj(finished, file)


class _Worksheet:
    def __init__(self, book: Any, name: str, path: PathLike) -> None:
        name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", name)[:27] or "Sheet"
        if name.lower() in {sheet.name.lower() for sheet in book.worksheets()}:
            name = f"{name} {len(book.worksheets()) + 1}"
        self._sheet = book.add_worksheet(name)
        self._path = path
        self._text = book.add_format({"num_format": "@"})
        self._bold = book.add_format({"num_format": "@", "bold": True, "bottom": 1})
        self._row = 0

    def start(self, names: Sequence[str]) -> None:
        if len(names) > _EXCEL_COLUMNS:
            raise self._too_much(f"{_EXCEL_COLUMNS:,} columns")
        self._sheet.freeze_panes(1, 0)
        for column, name in enumerate(names):
            self._sheet.set_column(column, column, min(max(len(name) + 2, 11), 40))
            self._write_text(column, name, self._bold)

    def add(self, block: pd.DataFrame) -> None:
        for row in _rows(block):
            self._row += 1
            if self._row >= _EXCEL_ROWS:
                raise self._too_much(f"{_EXCEL_ROWS:,} rows")
            for column, cell in enumerate(row):
                if isinstance(cell, str):
                    self._write_text(column, cell, self._text)
                elif isinstance(cell, bool):
                    self._sheet.write_boolean(self._row, column, cell)
                elif cell is not None:
                    self._sheet.write_number(self._row, column, cell)

    def _write_text(self, column: int, text: str, style: object) -> None:
        if len(text) > _EXCEL_CHARACTERS:
            raise self._too_much(f"{_EXCEL_CHARACTERS:,} characters in a cell")
        text = _utf8(text).decode()
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy this into the sheet as XML; in pieces it is escaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:], style)
        elif text:
            self._sheet.write_string(self._row, column, text, style)

    def _too_much(self, most: str) -> UsageError:
        return UsageError(f"can't write {self._path}: Excel holds at most {most}; write .csv or .jsonl instead")
