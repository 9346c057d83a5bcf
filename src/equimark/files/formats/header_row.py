"""From rows of cells to a table: finding the header among titles, blank rows and merged headings."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise, zip_longest

from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.reading import LeftOut
from equimark.core.wording import count
from equimark.files.options import ReadOptions, use_setting
from equimark.files.table import CHUNK_ROWS, Header, Notes, Row, Sheet, TextTable, shown
from equimark.files.values.headers import key, meaning
from equimark.files.values.names import clean_name

_SEARCHED = 40
_NUMERIC = re.compile(r"\s*[+-]?\d[\d.,/:\s-]*")
_ESCAPED = re.compile(r"'[=+\-@]")
_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d+)?")
_LONGEST_BLANK_RUN = 1_100_000
"""A little more than the rows of a spreadsheet, all of which a careless export writes."""


def header_text(cell: str) -> str:
    """A header's cell, tidied. What pandas calls an unnamed column is blank."""
    text = clean_name(cell)
    return "" if _UNNAMED.fullmatch(text) else text


def known_words(cells: list[str], wanted: frozenset[str]) -> int:
    """How many different things the cells would name if they were a header. `wanted` are names the user gave."""
    texts = [cell.strip() for cell in cells[:200] if 0 < len(cell) < 200]
    kinds = {meaning(text).kind or meaning(text).names_rater for text in texts if not _NUMERIC.fullmatch(text)}
    return len(kinds - {"", False, "maybe_summary"}) + 2 * len(wanted & {key(text) for text in texts})


def to_sheet(
    rows: Iterator[Row],
    source: str,
    form: str,
    notes: Notes,
    options: ReadOptions,
    wanted: frozenset[str],
    *,
    ragged: bool = False,
    name: str = "",
    plain: Callable[[int, int], TextTable | None] = lambda width, most: None,
) -> Sheet:
    """The rows as a table under their header. `ragged` rows are delimited text, whose length may be wrong.

    `plain` is a quicker way to the next of the `rows`, where they need no checks.
    """
    rows = _filled(rows, source)
    ahead = list(islice(rows, 2 * _SEARCHED + (options.header or 0)))
    filled = [(number, cells) for number, cells in ahead if any(map(str.strip, cells))]
    if not filled:
        raise DataError("it is empty", source)
    if options.header == 0:
        first, last = 0, -1
        headers = [Header("")] * max(len(cells) for _, cells in filled)
    elif options.header is None and (survey := _qualtrics_header([cells for _, cells in filled[:10]])):
        first, last, headers = survey
    else:
        first, last = _header_rows(filled, options.header, wanted, source)
        headers = _headers([list(map(_unescape, cells)) if ragged else cells for _, cells in filled[first : last + 1]])
    for number, cells in filled[:first]:
        title = " ".join(filter(None, map(str.strip, cells)))
        notes.left_out.append(LeftOut(number, f"above the header: {shown(title)}"))
    header_row = filled[last][0] if last >= 0 else 0
    if first:
        form += f", header in row {filled[first][0]}"
    chunks = _chunks([row for row in ahead if row[0] > header_row], rows, plain, len(headers), source, notes, ragged)
    return Sheet(source, form, headers, chunks, notes, name, header_row, "delimited" if ragged else "table")


def _filled(rows: Iterator[Row], source: str) -> Iterator[Row]:
    """Without the blank rows. The blank cell of a one-column table stays, since it may be an empty essay."""
    started, first_blank = False, 0
    for row in rows:
        cells = row[1]
        if (cells and cells[0]) or any(cells) or (len(cells) == 1 and started):
            started, first_blank = True, 0
            yield row
        elif row[0] - (first_blank := first_blank or row[0]) >= _LONGEST_BLANK_RUN:
            raise DataError("over a million blank rows in a row; is the file damaged?", source, first_blank)


def _qualtrics_header(rows: list[list[str]]) -> tuple[int, int, list[Header]] | None:
    """The positions of its first and last row, and the headers, if two rows hold the questions' codes and texts."""
    imports = [at for at, cells in enumerate(rows) if at > 1 and any(c.startswith('{"ImportId"') for c in cells)]
    named = [at for at, cells in enumerate(rows) if any(len(c) < 15 and key(c) == "responseid" for c in cells)]
    if not imports and (len(named) != 2 or named[1] != named[0] + 1):
        return None
    first, last = (imports[0] - 2, imports[0]) if imports else named
    headers = []
    for code, text in zip_longest(*(map(header_text, cells) for cells in rows[first : first + 2]), fillvalue=""):
        part = text.rpartition(" - ")[2].removesuffix("Selected Choice") or text.partition(" - ")[0]  # of a grid
        known = [name for name in (text, code, part) if meaning(name).kind or meaning(name).names_rater]
        # A response is one rater's form, and not an essay.
        name = "ID" if key(code) == "responseid" else next(iter(known), text or code)
        headers.append(Header(name, alias=text if name == code else code))
    return first, last, headers


def _header_rows(rows: list[Row], given: int | None, wanted: frozenset[str], source: str) -> tuple[int, int]:
    """The positions of the header's first and last row."""
    if given is not None:
        at = next((at for at, (number, _) in enumerate(rows) if number == given), None)
        if at is None:
            raise DataError(
                "the row named as the header is blank" + Remedy("; ", use_setting("header", form="ROW")), source, given
            )
    else:
        uses = Counter(column for _, cells in rows for column in _used(cells))
        usual = {column for column, n in uses.items() if n >= max(uses.values()) / 4}
        merits = [_merit(cells, usual, wanted) - 0.02 * at for at, (_, cells) in enumerate(rows[:_SEARCHED])]
        for at, ((_, cells), (_, below)) in enumerate(pairwise(rows[:_SEARCHED])):
            # `Teacher, Ms Lee, Date, 2024-05-03` stands above the header, not above data.
            numbers_above = any(map(_NUMERIC.fullmatch, cells)) and not any(map(_NUMERIC.fullmatch, below))
            if numbers_above and _used(below) >= usual and known_words(below, wanted):
                merits[at] -= 2
            # Only the columns of marks may have names.
            numbers = {column for column, cell in enumerate(below) if _NUMERIC.fullmatch(cell)}
            if not at and len(numbers) > 1 and numbers <= _used(cells) and not any(map(_NUMERIC.fullmatch, cells)):
                merits[at] += 1
        at = merits.index(max(merits))
    if at + 2 < len(rows) and _are_tiers(rows[at], rows[at + 1], rows[at + 2 :]):
        return at, at + 1
    if at and given is None and _are_tiers(rows[at - 1], rows[at], rows[at + 1 :], lower_is_header=True):
        return at - 1, at
    return at, at


def _used(cells: list[str]) -> set[int]:
    return {column for column, cell in enumerate(cells) if cell.strip()}


def _merit(cells: list[str], usual: set[int], wanted: frozenset[str]) -> float:
    used = _used(cells)
    texts = [cells[column].strip() for column in used]
    corner = {min(usual)} if len(used) > 1 else set()
    coverage = len((used | corner) & usual) / len(usual)
    data = sum(bool(_NUMERIC.fullmatch(text)) or len(text) > 200 for text in texts) / len(texts)
    # In `Teacher:, Ms Lee, Date:, 3 May` the known words label the cells beside them.
    labels = sum(text.endswith((":", "：")) for text in texts)
    known = known_words(cells, wanted) - (labels if labels < len(texts) else 0)
    return 4 * coverage - 2 * data + min(max(known, 0), 3) * (coverage if len(texts) > 1 or len(usual) == 1 else 0)


def _are_tiers(upper: Row, lower: Row, body: list[Row], *, lower_is_header: bool = False) -> bool:
    """Whether two rows make one header, the upper with headings that are merged across or down."""
    if lower[0] != upper[0] + 1 or not body:
        return False
    above, below = _used(upper[1]), _used(lower[1])
    data = set().union(*(_used(cells) for _, cells in body))
    if not data:
        return False
    same = {column for column in above & below if upper[1][column] == lower[1][column]}
    merged_down = ((above - below) | same) & data
    names = [lower[1][column].strip() for column in below - same]
    if not names:
        return False
    headings = [upper[1][column].strip() for column in above - same]
    if lower_is_header:
        repeats = len(set(names)) < len(names) and len(set(headings)) > 1
        return repeats or bool(merged_down and len(above) > 1 and min(data) in merged_down)
    if _head_numbers_in_pairs(upper[1], lower[1], [cells for _, cells in body]):
        return True
    merged_across = bool(below - above - {min(data)}) or len(set(headings)) < len(headings)
    wordy = all(len(name) < 200 for name in names) and not any(map(_NUMERIC.fullmatch, names))
    if merged_across and min(data) in merged_down:
        return wordy or names == [str(n + 1) for n in range(len(names))]
    return merged_across and wordy and len(set(names)) < len(names) and known_words(names, frozenset()) > 1


def _head_numbers_in_pairs(upper: list[str], lower: list[str], body: list[list[str]]) -> bool:
    """Whether each row's words repeat, but no pair does, and the marks begin only below them."""
    times = Counter(upper)
    columns = [column for column in _used(upper) & _used(lower) if times[upper[column]] > 1]
    names = [lower[column] for column in columns]
    marks = [cells[column] for cells in body for column in columns if column < len(cells) and cells[column].strip()]
    are_crossed = 1 < len(set(names)) < len(names) == len({(upper[column], lower[column]) for column in columns})
    numeric = sum(bool(_NUMERIC.fullmatch(mark)) or len(mark) < 3 for mark in marks) > 0.8 * len(marks)
    return are_crossed and numeric and not any(_NUMERIC.fullmatch(name) or len(name) < 2 for name in names)


def _headers(tiers: list[list[str]]) -> list[Header]:
    width = max(map(len, tiers))
    padded = [[header_text(cell) for cell in cells] + [""] * (width - len(cells)) for cells in tiers]
    return [Header(text) for text in padded[0]] if len(tiers) == 1 else two_tiers(zip(*padded, strict=True))


def two_tiers(pairs: Iterable[tuple[str, ...]]) -> list[Header]:
    """Headers from the upper and lower cell of each column. A heading reaches over the blanks to its right."""
    headers, heading = [], ""
    for upper, lower in _spread_over_blocks(list(pairs)):
        if not lower or lower == upper:
            headers.append(Header(upper))
            heading = ""
        else:
            heading = upper or heading
            headers.append(Header(lower, heading))
    # A heading says nothing about a column that has a role of its own, or whose name is enough.
    times = Counter(header.text for header in headers)
    plain = ("score", "rater", "item", "grade", "teacher")
    alone = len({header.top for header in headers if header.top and times[header.text] > 1}) < 2
    return [
        Header(header.text)
        if times[header.text] == 1
        and not header.text.isdecimal()
        and (alone or meaning(header.top).kind in plain or meaning(header.text).kind not in ("", "criterion"))
        else header
        for header in headers
    ]


def _spread_over_blocks(pairs: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Where the lower row repeats in blocks with one heading each, it covers its block, wherever it stands in it."""
    times = Counter(lower for _, lower in pairs if lower)
    first = next((lower for lower, n in times.items() if n > 1), None)
    starts = [at for at, (_, lower) in enumerate(pairs) if lower == first]
    spread = list(pairs)
    for start, end in pairwise([*starts, 2 * starts[-1] - starts[-2]] if starts else ()):
        block = [at for at in range(start, min(end, len(pairs))) if times[pairs[at][1]] > 1]
        if len(headings := {pairs[at][0] for at in block} - {""}) != 1:
            return pairs
        for at in block:
            spread[at] = (min(headings), pairs[at][1])
    return spread


def _unescape(cell: str) -> str:
    """Take off the apostrophe that keeps a spreadsheet from running `=...` in a CSV file."""
    return cell[1:] if cell[:1] == "'" and _ESCAPED.match(cell) else cell


def _chunks(
    ahead: list[Row],
    rows: Iterator[Row],
    plain: Callable[[int, int], TextTable | None],
    width: int,
    source: str,
    notes: Notes,
    ragged: bool,
) -> Iterator[TextTable]:
    warned, size = False, max(1, min(CHUNK_ROWS, 2_000_000 // width))
    rows, last_ahead = chain(ahead, rows), ahead[-1][0] if ahead else 0
    while chunk := list(islice(rows, size)):
        for number, cells in chunk:
            if len(cells) == width:
                continue
            if ragged and any(map(str.strip, cells[width:])):
                cause = Message(
                    f"the row has {len(cells)} cells, and the header has {width}. ",
                    "A cell that holds the delimiter (as 3,5 does) needs quotes",
                    Remedy(
                        "; or ", use_setting("header", form="ROW"), " or ", Hint("options", key="delimiter", form="X")
                    ),
                )
                raise DataError(cause, source, number)
            if ragged and not warned and len(cells) < width and any(len(cell) > 60 for cell in cells):
                warned = True
                notes.warn(
                    f"row {number} has {count(len(cells), 'cell')}, and the header has {width}; "
                    "is the file cut short, or has an essay a line break outside quotes?"
                )
            cells[:] = cells[:width] + [""] * (width - len(cells))
        yield unescaped(TextTable.of(chunk)) if ragged else TextTable.of(chunk)
        while chunk[-1][0] >= last_ahead and (table := plain(width, size)):
            yield unescaped(table)


def unescaped(table: TextTable) -> TextTable:
    """A chunk of delimited text, without the apostrophes that guard its formulas."""
    columns = [cells.map(_unescape) if "'" in "".join(cells.values) else cells for cells in table.columns]
    return TextTable(columns, table.rows)
