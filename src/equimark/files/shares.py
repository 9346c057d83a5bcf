"""A large table of essays as runs of rows, each of which a worker can read from the file by itself.

The cuts are found by counting quotes, which is a guess. So a share counts only if it proves plain: it has the rows
expected, and reading them raises no error and no note. Anything else is for `iter_essays` to read and to put in words.
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

from equimark.core.errors import DataError
from equimark.core.essays import Essays
from equimark.files.options import MB
from equimark.files.table import CHUNK_ROWS, RowsOnDisk, TextTable

_SMALLEST_FILE, _LARGEST_SHARE = 8 * MB, 64 * MB
_MOST_BLANK_LINES = 100_000


@dataclass(frozen=True)
class Share:
    """The bytes of one chunk of a sheet's rows."""

    offset: int
    size: int
    checksum: int
    rows: range
    """The numbers of its rows, any blank ones before the last included."""
    n_filled: int


@dataclass(frozen=True)
class Shares:
    """A file that can be shared out. It can be pickled."""

    on_disk: RowsOnDisk
    header_row: int
    essays_of: Callable[[TextTable], Essays | None]
    batch_size: int

    def fit(self, first: TextTable) -> bool:
        """Whether sharing repays, and the first share is this table, as which the sheet begins."""
        if CHUNK_ROWS % self.batch_size or self.on_disk.path.stat().st_size < _SMALLEST_FILE:
            return False
        share = next(iter(self), None)
        if share is None or (table := self._table(share)) is None:
            return False
        texts = [[cells.texts() for cells in own.columns] for own in (table, first)]
        return table.rows.tolist() == first.rows.tolist() and texts[0] == texts[1]

    def __iter__(self) -> Iterator[Share | None]:
        """The shares in order. None says that the rest can't be cut."""
        quoted, number, offset, is_open = self.on_disk.quoted, 0, 0, False
        first, last, size, checksum, n = self.header_row + 1, 0, 0, 0, 0
        with self.on_disk.path.open("rb", MB) as file:
            for line in chain(iter(partial(file.readline, _LARGEST_SHARE), b""), [b""]):
                if n and (not line or (n == CHUNK_ROWS and not is_open)):
                    yield None if is_open else Share(offset, size, checksum, range(first, last + 1), n)
                    offset, first, size, checksum, n = offset + size, number + 1, 0, 0, 0
                if not is_open:
                    number += 1
                    if number >= first and line not in (b"\n", b"\r\n"):
                        last, n = number, n + 1
                is_open ^= quoted and line.count(b'"') % 2 == 1
                if number < first:
                    offset += len(line)
                else:
                    size, checksum = size + len(line), zlib.crc32(line, checksum)
                if size >= _LARGEST_SHARE or number - first > _MOST_BLANK_LINES:
                    yield None
                    return

    def batches(self, share: Share) -> list[Essays] | None:
        """Just what `iter_essays` gives for these rows. None if they aren't plain, or the file isn't to be had here."""
        with suppress(DataError):
            if (table := self._table(share)) and (essays := self.essays_of(table)):
                return list(essays.batches(self.batch_size))
        return None

    def _table(self, share: Share) -> TextTable | None:
        try:
            with self.on_disk.path.open("rb") as file:
                file.seek(share.offset)
                content = file.read(share.size)
            if zlib.crc32(content) != share.checksum:
                return None
            # Only at the file's start is U+FEFF a byte-order mark, so a later share begins with a blank line.
            lead = b"\n" if share.offset else b""
            table = self.on_disk.parse(lead + content, share.rows.start - len(lead))
        except (OSError, DataError):
            return None
        return table if table and (len(table), table.rows[-1]) == (share.n_filled, share.rows[-1]) else None
