"""Opening whatever the user named. A file's first bytes decide its kind, and its name only where they can't."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from equimark.core.errors import DataError, UsageError
from equimark.files.formats import documents, facets, folders, records
from equimark.files.formats.delimited import open_delimited
from equimark.files.formats.streams import Stream, entry_stream, open_path, open_zip, reading
from equimark.files.formats.workbooks import open_workbook
from equimark.files.inputs import at_home, note_read
from equimark.files.options import MB, LimitError, ReadOptions
from equimark.files.table import Sheet
from equimark.files.values.headers import meaning


@dataclass(frozen=True, eq=False)
class Named:
    """A source with the name that messages call it by."""

    source: Path | pd.DataFrame
    name: str


Source = str | os.PathLike[str] | pd.DataFrame | Named

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@contextmanager
def open_source(source: Source, options: ReadOptions, wanted: frozenset[str], *, essays: bool) -> Iterator[list[Sheet]]:
    """The tables in a source: several only for a workbook. `wanted` holds the keys of columns that the user named."""
    source, name = (source.source, source.name) if isinstance(source, Named) else (source, None)
    if not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise UsageError(f"expected a path or a DataFrame, not {type(source).__name__}")
    with ExitStack() as stack:
        if isinstance(source, pd.DataFrame):
            sheets = [records.open_frame(source, name or "DataFrame")]
        else:
            sheets = _Opener(options, wanted, essays, stack).path(os.fspath(source), name or os.fspath(source))
        for sheet in sheets:
            stack.callback(getattr(sheet.chunks, "close", lambda: None))
        yield sheets


class _Opener:
    def __init__(self, options: ReadOptions, wanted: frozenset[str], essays: bool, stack: ExitStack) -> None:
        self._options, self._wanted, self._essays, self._stack = options, wanted, essays, stack

    def path(self, given: str, name: str) -> list[Sheet]:
        if not given or "\0" in given:
            raise DataError("there is no such file or folder", repr(name))
        path = at_home(given)
        with reading(name):
            if not path.is_dir():
                return self._stream(open_path(path, name, self._options))
        self._need_essays("a folder", name)
        note_read(path)
        return [folders.open_members(folders.folder_members(path, name, self._options), name, "folder", self._options)]

    def _need_essays(self, what: str, source: str) -> None:
        if not self._essays:
            raise DataError(f"it is {what}, and marks must be a table, such as .csv or .xlsx", source)

    def _stream(self, stream: Stream, *, nested: bool = False) -> list[Sheet]:
        head, options = stream.head(1 << 16), self._options
        start = head[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
        if not head:
            raise DataError("it is empty", stream.source)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return self._zip(stream, nested)
        if head.startswith(b"\xd0\xcf\x11\xe0") and stream.suffix not in (".doc", ".docx"):
            return open_workbook(stream, options, self._wanted)
        if head.startswith(b"PAR1"):
            return [records.open_parquet(stream, options)]
        if head.startswith(b"%PDF-") or (stream.suffix in documents.SUFFIXES and stream.suffix not in (".txt", "")):
            return self._document(stream)
        if re.match(rb"<(\?xml|!doctype|html|table)|\{\\rtf|\xd0\xcf", start, re.IGNORECASE):
            raise DataError("it is a web page, XML or a word processor's file; save it as .xlsx or .csv", stream.source)
        if re.match(rb'\{\s*"|\[\s*\{', start) or stream.suffix in (".jsonl", ".ndjson", ".json"):
            return [records.open_json(stream, options, unfold=not self._essays)]
        if facets.is_specification(head) and stream.suffix not in (".csv", ".tsv"):
            return [facets.open_facets(stream, options)]
        if self._essays and stream.suffix == ".txt":
            return self._table_or_essay(stream)
        return [open_delimited(stream, options, self._wanted)]

    def _table_or_essay(self, stream: Stream) -> list[Sheet]:
        try:
            sheet = open_delimited(stream, self._options, self._wanted)
        except LimitError:
            raise
        except DataError:
            return self._document(stream)
        kinds = [meaning(header.name).kind for header in sheet.headers]
        is_table = len(kinds) > 1 and (self._wanted or sum(map(bool, kinds)) >= len(kinds) / 2 or "id" in kinds)
        return [sheet] if is_table or (len(kinds) > 1 and "text" in kinds) else self._document(stream)

    def _document(self, stream: Stream) -> list[Sheet]:
        self._need_essays("a document", stream.source)
        size = stream.path.stat().st_size if stream.path else len(stream.head(self._options.max_document_mb * MB + 1))
        return [folders.open_members(folders.single_member(stream, size), stream.source, "document", self._options)]

    def _zip(self, stream: Stream, nested: bool) -> list[Sheet]:
        archive = self._stack.enter_context(open_zip(stream.seekable(), stream.source, self._options))
        names = set(archive.namelist())
        is_open_document = {"mimetype", "content.xml"} <= names
        if "word/document.xml" in names or (is_open_document and stream.suffix == ".odt"):
            return self._document(stream)
        if is_open_document or {"xl/workbook.xml", "xl/workbook.bin"} & names or stream.suffix in _WORKBOOKS:
            return open_workbook(stream, self._options, self._wanted)
        if stream.suffix in (".numbers", ".pages"):
            raise DataError("Apple's own formats are not read; export it as .xlsx or .docx", stream.source)
        files = [e for e in archive.filelist if not e.filename.endswith("/") and not folders.is_hidden(e.filename)]
        if len(files) == 1 and files[0].filename.lower().endswith(folders.TABLE_SUFFIXES) and not nested:
            return self._stream(entry_stream(archive, files[0], stream.source), nested=True)
        self._need_essays("an archive of several files", stream.source)
        members = folders.zip_members(archive, stream.source, self._options)
        return [folders.open_members(members, stream.source, "zip", self._options)]
