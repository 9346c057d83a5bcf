"""CSV and TSV.

The usual parsers answer an unclosed quote by swallowing the following rows, without a word. This one follows
RFC 4180 where the file does, and otherwise reads the row as it stands or names it in an error.
"""

import io
import re
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from equimark.core.errors import DataError
from equimark.files.formats import encodings
from equimark.files.formats.header_row import known_words, to_sheet, unescaped
from equimark.files.formats.streams import Stream, in_memory, reading
from equimark.files.options import MB, LimitError, ReadOptions
from equimark.files.table import Cells, Notes, Row, RowsOnDisk, Sheet, TextTable

_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_NO_DELIMITER = "\x1f"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_INSIDE_QUOTES = re.compile(r'(?:[^"]++|"")*+')
_SAMPLE_LINES, _BLOCK = 300, 1 << 15
_SHORT_LINE = 1000
_PLAIN_LINES = 64
"""So many are taken at a time, and looked at before more are."""


def open_delimited(stream: Stream, options: ReadOptions, wanted: frozenset[str]) -> Sheet:
    """A CSV or TSV file as a table, with its encoding, delimiter and header found."""
    notes = Notes()
    encoding = encoding_of(stream, options, notes)
    with closing(text_lines(stream, encoding, options)) as lines:
        sample = list(_up_to(islice(lines, _SAMPLE_LINES), 4 * MB))
    declared = _SEP_LINE.fullmatch(sample[0]) if sample else None
    skip = 1 if declared else 0
    delimiter = options.delimiter or (declared[1] if declared else _guess_delimiter(sample, options, wanted))
    if delimiter == '"':
        raise DataError("a quote can't be the delimiter", stream.source, 1)
    lines = text_lines(stream, encoding, options)
    parser = _Parser(islice(lines, skip, None), delimiter, stream.source, options, notes)
    split = "one column" if delimiter == _NO_DELIMITER else f"split at {_NAMES.get(delimiter, repr(delimiter))}"
    form = f"{encoding.name} text, {split}"
    sheet = to_sheet(parser.rows(), stream.source, form, notes, options, wanted, ragged=True, plain=parser.plain_rows)
    if not (stream.path and encoding.keeps_ascii and parser.width == len(sheet.headers)):
        return sheet
    parse = partial(_rows_apart, encoding, delimiter, parser.width, options)
    return replace(sheet, on_disk=RowsOnDisk(stream.path.resolve(), True, parse))


def _rows_apart(
    encoding: encodings.Encoding, delimiter: str, width: int, options: ReadOptions, content: bytes, first: int
) -> TextTable | None:
    """Rows that follow RFC 4180 and have the header's width leave the parser as they found it."""
    parser = _Parser(text_lines(in_memory(content), encoding, options), delimiter, "", options, Notes())
    parser.width = width
    rows = [(first + number - 1, cells) for number, cells in parser.rows() if cells]
    if parser.left_the_book or not all(len(cells) == width and any(cells) for _, cells in rows):
        return None
    return unescaped(TextTable.of(rows))


def encoding_of(stream: Stream, options: ReadOptions, notes: Notes) -> encodings.Encoding:
    """A text file's encoding. Any doubt of it is noted."""
    with reading(stream.source), stream.open() as file:
        encoding = encodings.detect(file, options.encoding, stream.source)
    if encoding.doubt:
        notes.warn(encoding.doubt)
    return encoding


def text_lines(stream: Stream, encoding: encodings.Encoding, options: ReadOptions) -> Generator[str]:
    """The lines without their ends, which may be CR, LF or CRLF."""
    longest = _longest(options)
    with reading(stream.source), stream.open() as file:
        text = io.TextIOWrapper(file, encoding.name, encoding.errors)
        try:
            block = text.readline(longest).lstrip("\ufeff")
            while block:
                *lines, rest = block.split("\n")
                yield from lines
                line = rest + text.readline(longest - len(rest))
                if line[-1:] == "\n":
                    yield line[:-1]
                elif len(line) >= longest - 1:
                    raise options.refusal("max_essay_chars", f"a line has over {longest:,} characters", stream.source)
                elif line:
                    yield line.rstrip("\x1a\0")
                block = text.read(_BLOCK)
        except UnicodeError:
            raise encodings.undecodable(encoding, stream.source) from None


def _longest(options: ReadOptions) -> int:
    """Room for an essay at the limit, escaped, and for the cells beside it."""
    return 6 * options.max_essay_chars + MB


def _up_to(lines: Iterable[str], characters: int) -> Iterator[str]:
    for line in lines:
        yield line
        if (characters := characters - len(line)) < 0:
            return


def _guess_delimiter(sample: list[str], options: ReadOptions, wanted: frozenset[str]) -> str:
    """The one that gives the most recognisable header, and then the most even rows."""
    best, best_merit = _NO_DELIMITER, (0, 0.0, False)
    for delimiter in _NAMES:
        rows: list[list[str]] = []
        with suppress(DataError):
            parser = _Parser(iter(sample), delimiter, "", options, Notes())
            rows.extend(cells for _, cells in islice(parser.rows(), 60) if any(cells))
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            if not rows and delimiter in "".join(sample[:1]) and best == _NO_DELIMITER:
                best = delimiter  # so that the parser's error is the one shown
            continue
        known = max(known_words(cells, wanted) for cells in rows[:20] if len(cells) > 1 or cells is rows[0])
        if len(rows[0]) == 1 and known_words(rows[0], wanted) >= known > 0 and _is_prose(rows[1:]):
            continue  # one column of essays, whose commas are their own
        width, n = widths.most_common(1)[0]
        merit = (min(known, 2), round(n / len(rows), 1), width > 2)
        if merit > best_merit:
            best, best_merit = delimiter, merit
    return best


def _is_prose(rows: list[list[str]]) -> bool:
    return all(" " in cells[0].strip() or len(cells) == 1 or cells[1][:1] == " " for cells in rows[:3])


class _Parser:
    def __init__(self, lines: Iterator[str], delimiter: str, source: str, options: ReadOptions, notes: Notes) -> None:
        self._lines = lines
        self._returned: deque[str] = deque()
        self._delimiter = delimiter
        self._source, self._options, self._notes = source, options, notes
        self.width = 0
        """The most cells that a row has had so far."""
        self._number = 0
        self.left_the_book = False
        self._mended = 0
        self._wraps = False
        """Whether the program that wrote the file puts quotes around cells."""
        d = re.escape(delimiter)
        pad = "" if delimiter == " " else " *+"
        self._opening = re.compile(f'{pad}"')
        self._closing = re.compile(f'"{pad}(?:({d})|$)')
        self._simply_quoted = re.compile(f'(?:"[^"{d}]*+"|[^"{d}]*+)(?:{d}(?:"[^"{d}]*+"|[^"{d}]*+))*+')

    def rows(self) -> Iterator[Row]:
        delimiter, returned, most = self._delimiter, self._returned, self._options.max_columns
        for line in self._lines:
            while True:
                self._number += 1
                if '"' not in line:
                    cells = line.split(delimiter, most) if line else []
                elif len(line) < _SHORT_LINE and self._simply_quoted.fullmatch(line):
                    cells = line.replace('"', "").split(delimiter)
                else:
                    cells = self._quoted_row(line)
                if len(cells) > self.width:
                    self.width = len(cells)
                    if len(cells) > most:
                        what = "the row has too many cells"
                        raise self._options.refusal("max_columns", what, self._source, self._number)
                yield self._number, cells
                if not returned:
                    break
                line = returned.popleft()

    def plain_rows(self, width: int, most: int) -> TextTable | None:
        """The next rows at once, if all are short, filled, of this width and at most simply quoted.

        Otherwise they are left to `rows`, which must be under way.
        """
        if self._returned or width < 2:
            return None
        lines, delimiter = list[str](), self._delimiter
        while len(lines) < most and (more := list(islice(self._lines, _PLAIN_LINES))):
            self._returned.extend(more)
            if max(map(len, more)) >= _SHORT_LINE:
                return None
            lines += more
        text = f"{delimiter}\n{delimiter}".join(lines)
        if '"' in text and not self._simply_quoted.fullmatch(text):
            return None
        cells = text.replace('"', "").split(delimiter)
        if len(cells) != len(lines) * (width + 1) - 1 or cells[width :: width + 1].count("\n") != len(lines) - 1:
            return None
        columns = [cells[at :: width + 1] for at in range(width)]
        if not (all(columns[0]) or all(map(any, zip(*columns, strict=True)))):
            return None
        self._returned.clear()
        self._number += len(lines)
        return TextTable(list(map(Cells.of, columns)), np.arange(self._number - len(lines), self._number) + 1)

    def _next_line(self) -> str | None:
        return self._returned.popleft() if self._returned else next(self._lines, None)

    def _quoted_row(self, line: str) -> list[str]:
        taken: list[str] = []
        try:
            cells = self._by_the_book(line, taken)
        except LimitError:
            if self._delimiter != "\t" or line.count("\t") + 1 != self.width:
                raise
            cells = None
        if cells is not None and not (taken and self._are_rows([line, *taken])):
            self._wraps = self._wraps or line[0] == '"' or self._delimiter + '"' in line
            return cells
        self.left_the_book = True
        self._returned.extendleft(reversed(taken))
        return self._as_it_stands(line)

    def _by_the_book(self, line: str, taken: list[str]) -> list[str] | None:
        """The row under RFC 4180, or None. The further lines that it needed are added to `taken`."""
        cells: list[str] = []
        at, room = 0, _longest(self._options)
        # Giving up on a row that grows far too wide keeps the work linear in the size of the file.
        while len(cells) <= (2 * self.width + 50 if taken and self.width > 1 else self._options.max_columns):
            opening = self._opening.match(line, at)
            if not opening:
                end = line.find(self._delimiter, at)
                cells.append(line[at:] if end < 0 else line[at:end])
                if end < 0:
                    return cells
                at = end + 1
                continue
            parts, at = [], opening.end()
            while (end := _end_of_quoted(line, at)) == len(line):
                parts.append(line[at:])
                following = self._next_line()
                if following is None:
                    return None
                taken.append(following)
                line, at, room = following, 0, room - len(following) - 16
                if room < 0:
                    what = "a cell is too long, or its quote is never closed"
                    raise self._options.refusal("max_essay_chars", what, self._source, self._number)
            if not (found := self._closing.match(line, end)):
                return None
            cells.append("\n".join([*parts, line[at:end]]).replace('""', '"'))
            if not found[1]:
                return cells
            at = found.end()
        return None if taken else cells

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether lines that two stray quotes have bound together are each a whole row."""
        if self._delimiter != "\t" or self.width < 2:
            return False
        return all(line.count("\t") + 1 == self.width and line[0] != "\t" for line in lines if line)

    def _as_it_stands(self, line: str) -> list[str]:
        pieces = line.split(self._delimiter, self._options.max_columns)
        if self._delimiter in ("\t", _NO_DELIMITER):
            cells = [_unquoted(piece, trust=self._wraps) for piece in pieces]
            fits = len(cells) >= self.width or line.count('"') % 2 == 0
        else:
            cells = self._rejoined(pieces)
            if len(cells) != self.width and all(piece.count('"') % 2 == 0 for piece in pieces):
                cells = [_unquoted(piece) for piece in pieces]
            fits = bool(cells) and (len(cells) == self.width or self._number == 1 or self.width == 1)
        if not fits:
            cause = 'a quote (") opens a cell in this row and is not properly closed; close it, or double it ("")'
            raise DataError(cause, self._source, self._number)
        if any(cell[:1] == '"' and cell.count('"') % 2 for cell in cells) and self._mended < 5:
            self._mended += 1
            self._notes.warn(f"row {self._number} has an unclosed quote, and was read to the end of its line")
        return cells

    def _rejoined(self, pieces: list[str]) -> list[str]:
        """Cells whose inner quotes were not doubled: each runs to the next piece that ends in a quote."""
        cells: list[str] = []
        rest = iter(pieces)
        for piece in rest:
            if not piece.startswith('"'):
                cells.append(piece)
                continue
            parts, quotes = [], 0
            for part in chain([piece], rest):
                parts.append(part)
                quotes += part.count('"') - part.count('\\"')
                if part.endswith('"') and quotes % 2 == 0:
                    break
            else:
                return []
            cells.append(self._delimiter.join(parts)[1:-1].replace('\\"', '"'))
        return cells


def _end_of_quoted(line: str, at: int) -> int:
    found = _INSIDE_QUOTES.match(line, at)
    return found.end() if found else at


def _unquoted(cell: str, *, trust: bool = False) -> str:
    """With `trust`, quotes at both ends are a wrapping even if those between them were not doubled."""
    if len(cell) < 2 or cell[0] != '"' or cell[-1] != '"':
        return cell
    if _end_of_quoted(cell, 1) == len(cell) - 1:
        return cell[1:-1].replace('""', '"')
    return cell[1:-1] if trust else cell
