"""Changing some cells of a CSV or TSV file, and no other byte of it."""

import codecs
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from equimark.core.errors import DataError
from equimark.files.formats.delimited import encoding_of, open_delimited
from equimark.files.formats.streams import open_path
from equimark.files.options import ReadOptions
from equimark.files.table import Notes, Sheet, TextTable

_Spans = list[tuple[int, int]]
"""Where each cell of a record starts and ends in the text, with its quotes."""

_SAVE_AS_CSV = 'save it as "CSV UTF-8", and fill that'
_NOT_TEXT = re.compile(rb"PK[\x03\x05]|\xd0\xcf\x11\xe0|PAR1|%PDF|(?:\xef\xbb\xbf)?\s*<[?!a-zA-Z]")
_SEP_LINE = re.compile(r'\ufeff*(?:"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n))?', re.IGNORECASE)
_QUOTED = r' *"((?:[^"]++|"")*+)" *'


@dataclass(frozen=True, eq=False)
class DelimitedFile:
    """A table, and the place of each of its cells in the file."""

    sheet: Sheet
    table: TextTable
    delimiter: str
    codec: str
    _text: str
    _spans: list[_Spans]
    """By row of `table`."""

    def with_cells(self, cells: Mapping[tuple[int, int], str]) -> bytes:
        """The file with other texts at some (row, column) of `table`."""
        pieces, at, widths = [], 0, {row: len(self._spans[row]) for row, _ in cells}
        for (row, column), cell in sorted(cells.items()):
            spans = self._spans[row]
            if column < len(spans):
                (start, end), gap = spans[column], ""
            else:  # the row stops short of this column
                start = end = spans[-1][1]
                gap, widths[row] = self.delimiter * (column + 1 - widths[row]), column + 1
            is_quoted = re.fullmatch(_QUOTED, self._text[start:end])
            if is_quoted or self.delimiter in cell or re.search(r'[";\s]', cell):
                cell = '"' + cell.replace('"', '""') + '"'
            pieces += [self._text[at:start], gap, cell]
            at = end
        try:
            return "".join([*pieces, self._text[at:]]).encode(self.codec, "surrogateescape")
        except UnicodeEncodeError as error:
            cause = f"its encoding, {self.codec}, can't hold {error.object[error.start]!r}; {_SAVE_AS_CSV}"
            raise DataError(cause, self.sheet.source) from None


def open_to_edit(file: Path, path: str, options: ReadOptions, wanted: frozenset[str]) -> DelimitedFile:
    """The file, once it is certain that its cells stand where the reader found them. Messages call it `path`."""
    stream = open_path(file, path, options)
    data = stream.read()
    if _NOT_TEXT.match(data):
        raise DataError(f"only a sheet of plain text can be filled with all else left as it is; {_SAVE_AS_CSV}", path)
    sheet = open_delimited(stream, options, wanted)
    table, codec = sheet.whole(options), _exact_codec(encoding_of(stream, options, Notes()).name, data)
    text = data.decode(codec, "surrogateescape")
    if text.encode(codec, "surrogateescape") != data:
        raise DataError(f"it can't be written again as the same {codec} text; {_SAVE_AS_CSV}", path)
    prelude = _SEP_LINE.match(text)
    start, declared = (prelude.end(), prelude[1]) if prelude else (0, None)
    for delimiter in options.delimiter or declared or "\t;,|":
        records = list(islice(_records(text, start, delimiter), int(table.rows.max(initial=0))))
        spans = [records[row - 1] for row in table.rows.tolist() if row <= len(records)]
        if len(spans) == len(table) and _are_the_cells(text, spans, table):
            return DelimitedFile(sheet, table, delimiter, codec, text, spans)
    raise DataError(f"its quotes are irregular, so its cells can't be changed safely; {_SAVE_AS_CSV}", path)


def _exact_codec(name: str, data: bytes) -> str:
    """One that treats a byte-order mark as a character like any other."""
    if name in ("utf-16", "utf-32"):
        return f"{name}-le" if data.startswith(codecs.BOM_UTF16_LE) else f"{name}-be"
    return name.removesuffix("-sig")


def _records(text: str, at: int, delimiter: str) -> Iterator[_Spans]:
    own = re.escape(delimiter)
    spans: _Spans = []
    for found in re.compile(rf"(?P<cell>{_QUOTED}|[^{own}\r\n]*)(?P<end>{own}|\r\n|\r|\n|\Z)").finditer(text, at):
        spans.append(found.span("cell"))
        if found["end"] != delimiter:
            yield spans
            spans = []


def _are_the_cells(text: str, rows: list[_Spans], table: TextTable) -> bool:
    for row, spans in enumerate(rows):
        for column, cells in enumerate(table.columns):
            raw = text[slice(*spans[column])] if column < len(spans) else ""
            quoted = re.fullmatch(_QUOTED, raw)
            if _gist(quoted[1].replace('""', '"') if quoted else raw) != _gist(cells[row]):
                return False
    return True


def _gist(cell: str) -> str:
    """A cell without what reading may alter: line ends, a leading apostrophe and bytes that fit no encoding."""
    return re.sub(r"[^ -~\t]", "", cell).lstrip("'")
