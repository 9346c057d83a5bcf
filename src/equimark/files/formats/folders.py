"""A folder or zip of essays, as a table with a row per file."""

import io
import os
import re
import stat
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from equimark.core.errors import DataError
from equimark.core.messages import on_command_line, worded
from equimark.core.reading import LeftOut
from equimark.core.wording import count, listing
from equimark.files.formats import encodings
from equimark.files.formats.documents import Documents
from equimark.files.formats.streams import Stream, entry_stream, reading
from equimark.files.options import MB, ReadOptions
from equimark.files.platforms.submissions import Submission, identify
from equimark.files.table import Header, Notes, Row, Sheet, TextTable, shown

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".jsonl", ".ndjson", ".json", ".parquet")
_NOT_ESSAYS = (*TABLE_SUFFIXES, ".gz", ".ini", ".db", ".lnk", ".tmp", ".bak", ".log", ".css", ".js", ".xml")
_COLUMNS = ("id", "text", "problem", "file", "folder", "name", "number")
_FILES_AT_ONCE = 256


@dataclass(frozen=True)
class Member:
    name: str
    """The path inside the folder or archive."""
    size: int
    read: Callable[[], bytes]


def folder_members(folder: Path, source: str, options: ReadOptions) -> list[Member]:
    members, pending, seen = [], [(folder, "")], 0
    while pending:
        current, prefix = pending.pop()
        with reading(str(Path(source, prefix))), os.scandir(current) as entries:
            for entry in entries:
                if (seen := seen + 1) > options.max_entries:
                    raise options.refusal("max_entries", "the folder holds too many files", source)
                name = prefix + _decoded(os.fsencode(entry.name))
                if is_hidden(name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append((Path(entry.path), name + "/"))
                elif entry.is_file():
                    members.append(Member(name, entry.stat().st_size, Path(entry.path).read_bytes))
                else:
                    members.append(Member(name, 0, partial(_refuse, "it is not a plain file")))
    return members


def zip_members(archive: zipfile.ZipFile, source: str) -> list[Member]:
    # Windows writes names in the local code page, and macOS in UTF-8, both without saying so.
    unmarked = [e.filename.encode("cp437", "replace") for e in archive.filelist if not e.flag_bits & 0x800]
    encoding = _encoding_of_names(b"\n".join(unmarked))
    members = []
    for entry in archive.filelist:
        name = entry.filename
        if not entry.flag_bits & 0x800:
            name = name.encode("cp437", "replace").decode(encoding, "replace")
        name = name.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if name.endswith("/") or not parts or is_hidden("/".join(parts)):
            continue
        read: Callable[[], bytes] = entry_stream(archive, entry, source).read
        if ".." in name.split("/") or re.match("/|[A-Za-z]:/", name):
            read = partial(_refuse, f"its path {shown(name)} points outside the archive")
        elif stat.S_ISLNK(entry.external_attr >> 16):
            read = partial(_refuse, "it is a link, not a file")
        members.append(Member("/".join(parts), entry.file_size, read))
    tops = {member.name.partition("/")[0] for member in members}
    if len(tops) == 1 and all("/" in member.name for member in members) and "_assignsubmission_" not in min(tops):
        members = [Member(m.name.partition("/")[2], m.size, m.read) for m in members]
    return members


def single_member(stream: Stream, size: int) -> list[Member]:
    name = _decoded(os.fsencode(Path(stream.source).name))
    return [Member(name.removesuffix(".gz"), size, stream.read)]


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in name.split("/"))


def _refuse(cause: str) -> bytes:
    raise DataError(cause)


def _encoding_of_names(names: bytes) -> str:
    found = encodings.detect(io.BytesIO(names.replace(b"\0", b"")), None, "").name
    return found if found in ("utf-8", "cp932", "cp949", "gb18030") else "cp850"


def _decoded(name: bytes) -> str:
    return name.decode() if name.isascii() else name.decode(_encoding_of_names(name), "replace")


def _natural(member: Member) -> list[str]:
    """Sorts 2.txt before 10.txt."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), member.name.casefold()), member.name]


def open_members(members: list[Member], source: str, form: str, options: ReadOptions) -> Sheet:
    notes, essays = Notes(), []
    for member in sorted(members, key=_natural):
        if PurePosixPath(member.name).suffix.lower() in _NOT_ESSAYS and "_assignsubmission_" not in member.name:
            notes.left_out.append(LeftOut(None, f"{member.name} is not an essay's file"))
        else:
            essays.append(member)
    if not essays:
        tables = [shown(m.name) for m in members if m.name.lower().endswith(TABLE_SUFFIXES)]
        hint = f"; to read a table, name it: {listing(tables)}" if tables else ""
        raise DataError(f"it holds no essays (.txt, .md, .html, .docx, .odt or .pdf){hint}", source)
    scheme, submissions = identify([member.name for member in essays])
    several = [name for name, n in Counter(s.name + " " + s.number for s in submissions if s.number).items() if n > 1]
    if several:
        notes.warn(f"{count(len(several), 'writer')} handed in several files, and each has a row: {listing(several)}")
    chunks = _chunks(list(zip(essays, submissions, strict=True)), source, options, notes)
    headers = [Header(name) for name in _COLUMNS]
    return Sheet(source, f"{form}, IDs from {scheme}", headers, chunks, notes, kind="files")


def _chunks(
    files: list[tuple[Member, Submission]], source: str, options: ReadOptions, notes: Notes
) -> Iterator[TextTable]:
    rows: list[Row] = []
    unread: dict[str, list[str]] = defaultdict(list)
    held, warn = 0, partial(notes.warn, placed=[member.name for member, _ in files] == [source])
    with closing(Documents(options, warn)) as documents:
        for number, (member, submission) in enumerate(files, 1):
            path, text, problem = PurePosixPath(member.name), "", ""
            try:
                documents.check_size(member.size, member.name)
                with reading(member.name):
                    text = documents.text(member.read(), _suffix(path), member.name)
            except DataError as error:
                problem = worded(error.cause, on_command_line)
                unread[error.cause].append(member.name)
            folder = "/".join(path.parts[:-1])
            rows.append(
                (number, [submission.id, text, problem, member.name, folder, submission.name, submission.number])
            )
            if len(rows) == _FILES_AT_ONCE or number == len(files) or (held := held + len(text)) > 20 * MB:
                for cause, names in unread.items():
                    warn(f"{listing(names)} can't be read, and will have no score: ", cause)
                yield TextTable.of(rows)
                rows, unread, held = [], defaultdict(list), 0


def _suffix(path: PurePosixPath) -> str:
    return path.suffix.lower() if re.fullmatch(r"\.[A-Za-z][A-Za-z0-9]{0,8}", path.suffix) else ""
