"""A folder or zip of essays, as a table with a row per file."""

import io
import os
import re
import stat
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from equimark.core.errors import DataError
from equimark.core.essays import CAUTIONS
from equimark.core.messages import on_command_line, worded
from equimark.core.reading import LeftOut
from equimark.core.wording import listing
from equimark.files.formats import encodings
from equimark.files.formats.documents import Documents
from equimark.files.formats.own_outputs import own_output_test
from equimark.files.formats.seen import Seen
from equimark.files.formats.streams import Stream, entry_stream, reading
from equimark.files.inputs import RECEIPT, note_read
from equimark.files.options import MB, ReadOptions
from equimark.files.platforms import moodle, teams
from equimark.files.platforms.download import LINK, Submission
from equimark.files.platforms.recognise import download_of
from equimark.files.table import Header, Notes, Row, Sheet, TextTable, shown

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".jsonl", ".ndjson", ".json", ".parquet")
_NOT_ESSAYS = (*TABLE_SUFFIXES, ".gz", ".ini", ".db", ".lnk", ".tmp", ".bak", ".log", ".css", ".js", ".xml")
_COLUMNS = ("id", "text", "problem", "file", "folder", "name", "number", *CAUTIONS, "platform_id")
_LINKS = (".url", ".webloc", ".gdoc")
_FILES_AT_ONCE = 256


@dataclass(frozen=True)
class Member:
    """A file in a folder or an archive."""

    name: str
    """The path inside the folder or archive."""
    size: int
    read: Callable[[], bytes]
    path: Path | None = None
    """Where a folder's file lies."""
    is_output: bool = False
    """Whether Equimark wrote it."""
    within: str = ""
    """The name of the folder that `name` starts from."""


def folder_members(folder: Path, source: str, options: ReadOptions) -> list[Member]:
    """The files under a folder, but for hidden ones. Links to folders are not followed."""
    members, pending, seen, real = [], [(folder, "")], 0, folder.resolve()
    root, receipts = real.as_posix().rstrip("/") + "/", [above / RECEIPT for above in real.parents]
    while pending:
        current, prefix = pending.pop()
        receipts.append(real / prefix / RECEIPT)
        with reading(str(Path(source, prefix))), os.scandir(current) as entries:
            for entry in entries:
                if (seen := seen + 1) > options.max_entries:
                    raise options.refusal("max_entries", "the folder holds too many files", source)
                name, path = prefix + _decoded(os.fsencode(entry.name)), Path(entry.path)
                if is_hidden(name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append((path, name + "/"))
                elif entry.is_file():
                    members.append(Member(name, entry.stat().st_size, path.read_bytes, path, within=real.name))
                else:
                    members.append(Member(name, 0, partial(_refuse, "it is not a plain file")))
    # Path.is_file would raise in a folder that may not be searched.
    is_output = own_output_test({path.as_posix(): path.read_bytes for path in receipts if os.path.isfile(path)})  # noqa: PTH113
    return [replace(member, is_output=True) if is_output(root + member.name) else member for member in members]


def zip_members(archive: zipfile.ZipFile, source: str, options: ReadOptions) -> list[Member]:
    """The files in an archive, but for hidden ones, and without a folder that wraps them all."""
    # Windows writes names in the local code page, and macOS in UTF-8, both without saying so.
    unmarked = [e.filename.encode("cp437", "replace") for e in archive.filelist if not e.flag_bits & 0x800]
    encoding = _encoding_of_names(b"\n".join(unmarked))
    members, receipts = [], {}
    for entry in archive.filelist:
        name = entry.filename
        if not entry.flag_bits & 0x800:
            name = name.encode("cp437", "replace").decode(encoding, "replace")
        name = name.replace("\\", "/")
        inner = "/".join(part for part in name.split("/") if part not in ("", ".", ".."))
        read: Callable[[], bytes] = entry_stream(archive, entry, source).read
        if inner.rpartition("/")[2] == RECEIPT and entry.file_size <= options.max_document_mb * MB:
            receipts[inner] = read
        if name.endswith("/") or not inner or is_hidden(inner):
            continue
        if ".." in name.split("/") or re.match("/|[A-Za-z]:/", name):
            read = partial(_refuse, f"its path {shown(name)} points outside the archive")
        elif stat.S_ISLNK(entry.external_attr >> 16):
            read = partial(_refuse, "it is a link, not a file")
        members.append(Member(inner, entry.file_size, read))
    is_output = own_output_test(receipts)
    members = [replace(member, is_output=True) if is_output(member.name) else member for member in members]
    tops = {member.name.partition("/")[0] for member in members}
    if len(tops) == 1 and all("/" in member.name for member in members) and moodle.MARKER not in min(tops):
        members = [replace(member, name=member.name.partition("/")[2], within=min(tops)) for member in members]
    return members


def single_member(stream: Stream, size: int) -> list[Member]:
    """One document, as a folder that holds nothing else."""
    name = _decoded(os.fsencode(Path(stream.source).name))
    return [Member(name.removesuffix(".gz"), size, stream.read)]


def is_hidden(name: str) -> bool:
    """Whether a path is hidden, or one that Office or macOS leaves behind."""
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in name.split("/"))


def _refuse(cause: str) -> bytes:
    raise DataError(cause)


def _encoding_of_names(names: bytes) -> str:
    stems = re.sub(rb"(?m)\0|\.[A-Za-z]+$", b"", names)
    found = encodings.detect(
        io.BytesIO(stems), None, "", among=("cp1252", "mac_roman", "cp932", "cp949", "gb18030")
    ).name
    return found if found in ("utf-8", "cp932", "cp949", "gb18030") else "cp850"


def _decoded(name: bytes) -> str:
    return name.decode() if name.isascii() else name.decode(_encoding_of_names(name), "replace")


def _natural(member: Member) -> list[str]:
    """Sorts 2.txt before 10.txt."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), member.name.casefold()), member.name]


def open_members(members: list[Member], source: str, form: str, options: ReadOptions) -> Sheet:
    """A table with a row for each essay's file. The other files are noted as left out."""
    notes, essays, outputs = Notes(), [], []
    for member in sorted(members, key=_natural):
        if member.is_output:
            outputs.append(member.name)
        elif PurePosixPath(member.name).suffix.lower() in _NOT_ESSAYS and moodle.MARKER not in member.name:
            notes.left_out.append(LeftOut(None, f"{member.name} is not an essay's file"))
        else:
            essays.append(member)
    if not essays:
        tables = [shown(m.name) for m in members if m.name.lower().endswith(TABLE_SUFFIXES)]
        hint = f"; to read a table, name it: {listing(tables)}" if tables else ""
        but = ", only Equimark's own output" if outputs else ""
        raise DataError(f"it holds no essays (.txt, .md, .html, .docx, .odt or .pdf){but}{hint}", source)
    if outputs:
        notes.left_out.insert(0, LeftOut(None, f"Equimark's own output: {listing(outputs)}"))
    note_read(*(member.path for member in essays if member.path))
    paths = [f"{own.within}/{own.name}" if own.within == teams.SUBMITTED else own.name for own in essays]
    download = download_of({path: partial(_bytes, own, options) for path, own in zip(paths, essays, strict=True)})
    for warning in download.warnings:
        notes.warn(warning)
    files = _handed_in([(own, download.submissions[path]) for path, own in zip(paths, essays, strict=True)], notes)
    headers = [Header(name) for name in (_COLUMNS if any(own.key for _, own in files) else _COLUMNS[:-1])]
    chunks = _chunks(files, source, options, notes, len(headers))
    return Sheet(source, f"{form}, IDs from {download.scheme}", headers, chunks, notes, kind="files")


def _bytes(member: Member, options: ReadOptions) -> bytes:
    if member.size > options.max_document_mb * MB:
        raise options.refusal("max_document_mb", f"it holds {member.size // MB:,} MB", member.name)
    with reading(member.name):
        return member.read()


def _handed_in(files: list[tuple[Member, Submission]], notes: Notes) -> list[tuple[Member, Submission]]:
    """Without what the platform added, which is noted."""
    added = defaultdict(list)
    for member, submission in files:
        if submission.left_out:
            added[submission.left_out].append(member.name)
    notes.left_out += [LeftOut(None, f"{what}: {listing(names, 2)}") for what, names in added.items()]
    return [(member, submission) for member, submission in files if not submission.left_out]


def _seen(member: Member, submission: Submission, documents: Documents, options: ReadOptions) -> Seen:
    suffix = _suffix(PurePosixPath(member.name))
    if submission.problem or suffix in _LINKS:
        raise DataError(submission.problem or LINK, member.name)
    data = _bytes(member, options)
    if submission.own_html:
        data, suffix = submission.own_html(data), ".html"
    with reading(member.name):
        return documents.read(data, suffix, member.name)


def _chunks(
    files: list[tuple[Member, Submission]], source: str, options: ReadOptions, notes: Notes, width: int
) -> Iterator[TextTable]:
    rows: list[Row] = []
    unread: dict[str, list[str]] = defaultdict(list)
    cautioned: dict[str, list[str]] = defaultdict(list)
    held, warn = 0, partial(notes.warn, placed=[member.name for member, _ in files] == [source])
    with closing(Documents(options, warn)) as documents:
        for number, (member, submission) in enumerate(files, 1):
            found, problem = Seen(""), ""
            try:
                found = _seen(member, submission, documents, options)
            except DataError as error:
                problem = worded(error.cause, on_command_line)
                unread[error.cause].append(member.name)
            for cause in filter(None, [found.hidden_text, found.partly_read]):
                cautioned[cause].append(member.name)
            place = [member.name, member.name.rpartition("/")[0], submission.name, submission.key]
            cells = [submission.id, found.text, problem, *place, found.hidden_text, found.partly_read, submission.key]
            rows.append((number, cells[:width]))
            if len(rows) == _FILES_AT_ONCE or number == len(files) or (held := held + len(found.text)) > 20 * MB:
                for cause, names in unread.items():
                    warn(f"{listing(names)} can't be read, and will have no score: ", cause)
                for cause, names in cautioned.items():
                    warn(f"{listing(names)}: {cause}")
                yield TextTable.of(rows)
                rows, unread, cautioned, held = [], defaultdict(list), defaultdict(list), 0


def _suffix(path: PurePosixPath) -> str:
    return path.suffix.lower() if re.fullmatch(r"\.[A-Za-z][A-Za-z0-9]{0,8}", path.suffix) else ""
