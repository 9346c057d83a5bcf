"""A file's bytes: unpacked if gzipped or zipped, within the limits, and readable more than once."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from equimark.core.errors import DataError
from equimark.files.inputs import note_read
from equimark.files.options import MB, ReadOptions

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, OverflowError)


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Give the failures of the disk and of unpacking a message that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise DataError("there is no such file or folder", source) from None
    except (gzip.BadGzipFile, *_DAMAGE) as error:
        raise DataError(f"it is damaged or cut short, and can't be unpacked ({error})", source) from None
    except OSError as error:
        raise DataError(f"it can't be read ({error.strerror or error})", source) from None


@dataclass(frozen=True)
class Stream:
    """A file's bytes, which can be opened any number of times."""

    source: str
    suffix: str
    """The ending of the name, without any `.gz`."""
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    path: Path | None = None
    """Set where the bytes lie on the disk as they are."""

    def head(self, size: int = 4096) -> bytes:
        with reading(self.source), self.open() as file:
            return file.read(size)

    def read(self) -> bytes:
        return self.head(-1)

    def seekable(self) -> Path | io.BytesIO:
        return self.path or io.BytesIO(self.read())


def in_memory(content: bytes) -> Stream:
    return Stream("", "", lambda: io.BytesIO(content))


def open_path(path: Path, source: str, options: ReadOptions) -> Stream:
    """A file or a pipe as a stream, unpacked if gzipped. The path is noted as read."""
    note_read(path)
    with reading(source):
        if path.is_file():
            size = path.stat().st_size
            stream = Stream(source, path.suffix.lower(), lambda: path.open("rb"), path)
        else:  # a pipe can be read only once
            with path.open("rb") as pipe:
                data = io.BufferedReader(_Counted(pipe, lambda n: _check_size(n, source, options))).read()
            size, stream = len(data), Stream(source, path.suffix.lower(), lambda: io.BytesIO(data))
    _check_size(size, source, options)
    if not stream.head(2).startswith(b"\x1f\x8b"):
        return stream

    @contextmanager
    def unpacked() -> Iterator[IO[bytes]]:
        with stream.open() as packed, gzip.GzipFile(fileobj=packed) as file:
            yield io.BufferedReader(_Counted(file, lambda n: options.check_unpacked(size, n, source)), 1 << 16)

    return Stream(source, Path(path.name.lower().removesuffix(".gz")).suffix, unpacked)


def _check_size(size: int, source: str, options: ReadOptions) -> None:
    if size > options.max_file_mb * MB:
        raise options.refusal("max_file_mb", f"the file has {size // MB:,} MB", source)


class _Counted(io.RawIOBase):
    """Calls `check` with the number of bytes read so far."""

    def __init__(self, file: Any, check: Callable[[int], None]) -> None:
        self._file, self._check, self._count = file, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        n: int = self._file.readinto(buffer)
        self._count += n
        self._check(self._count)
        return n


def open_zip(file: Path | io.BytesIO, source: str, options: ReadOptions) -> zipfile.ZipFile:
    """An archive whose declared sizes are within the limits. An entry yields no more bytes than it declares."""
    with reading(source):
        with file.open("rb") if isinstance(file, Path) else io.BytesIO(file.getbuffer()) as raw:
            size = raw.seek(0, io.SEEK_END)
            # Listing the entries takes memory too, so the size of their list is looked at first.
            ending = zipfile._EndRecData(raw)  # type: ignore[attr-defined]
        if ending and (ending[4] > options.max_entries or ending[5] > 1000 * options.max_entries + MB):
            raise options.refusal("max_entries", f"the archive has {ending[4]:,} entries", source)
        try:
            archive = zipfile.ZipFile(file)
        except ValueError as error:
            raise zipfile.BadZipFile(error) from None
    try:
        if len(archive.filelist) > options.max_entries:
            raise options.refusal("max_entries", f"the archive has {len(archive.filelist):,} entries", source)
        options.check_unpacked(size, sum(entry.file_size for entry in archive.filelist), source)
    except DataError:
        archive.close()
        raise
    return archive


@contextmanager
def open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, source: str) -> Iterator[IO[bytes]]:
    """An archive's entry, open for reading."""
    if entry.flag_bits & 1:
        raise DataError("it is locked with a password; unpack it first", source)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python unpacks the other methods without a bound on memory.
        raise DataError("it is packed by an unusual method; unpack it first", source)
    try:
        file = archive.open(entry)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from None
    with file:
        yield io.BufferedReader(_Counted(file, lambda _: None), 1 << 16)


def entry_stream(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, source: str) -> Stream:
    """An archive's entry as a stream."""
    return Stream(source, PurePosixPath(entry.filename).suffix.lower(), lambda: open_entry(archive, entry, source))
