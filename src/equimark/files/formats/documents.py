"""The text that a reader sees in one essay's file: txt, md, html, docx, odt or pdf."""

import html
import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

from equimark.core.errors import DataError
from equimark.files.formats import encodings, pdf, seen
from equimark.files.formats.open_document import OpenDocument
from equimark.files.formats.seen import Collector, Seen
from equimark.files.formats.streams import open_entry, open_zip, reading
from equimark.files.formats.web_page import read_page
from equimark.files.formats.word import Word, styles_in
from equimark.files.formats.worker import TooBigError, TooSlowError, UnreadableError, Worker
from equimark.files.options import MB, ReadOptions

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".html", ".htm", ".xhtml", "")
SUFFIXES = (*TEXT_SUFFIXES, ".docx", ".odt", ".pdf")

_MOST_BLOCKS, _MOST_EMBEDDED = 150, 200
# Unicode's tag letters spell out whole sentences unseen; only a flag's emoji needs them.
_UNSEEN_LETTERS = re.compile("(?<![\U0001f3f4\U000e0000-\U000e007f])[\U000e0000-\U000e007f]+|[\u3164\uffa0]+")
_STYLED_MARKDOWN = re.compile(r"<!--|<(?:span|div|p|font|style)\b[^<>]*+>", re.IGNORECASE)
_MARKDOWN = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\A---\n(?:[\w-]+:.*\n){1,30}---\n", ""),
        (r"^ {0,3}(?:```.*|[-=*_]{3,} *+)$", ""),
        (r"^ {0,3}(?:#{1,6} |(?:> ?){1,5})", ""),
        (r"!\[[^\[\]]{0,5000}\]\([^()]{0,500}\)", ""),
        (r"^ {0,3}\[[^\[\]\n]{1,300}\]: +(?:#|<>|https?://).*$", ""),
        (r"\[([^\[\]\n]{0,300})\]\([^()\s]{1,500}\)", r"\1"),
        (r"(?<![\\*])(\*{1,3})([^*\s](?:[^*\n]{0,500}[^*\s\\])?)\1(?!\*)", r"\2"),
        (r"(?<![\\\w])(_{1,3})([^_\s](?:[^_\n]{0,500}[^_\s\\])?)\1(?!\w)", r"\2"),
        (r"`([^`\n]{1,300})`", r"\1"),
        (r"\\([\\`*_{}\[\]()#+.!<>-])", r"\1"),
    )
]


class Documents:
    """Reads one file after another. Close it when done: it may have started a worker for PDFs."""

    def __init__(self, options: ReadOptions, warn: Callable[[str], None]) -> None:
        self._options, self._warn = options, warn
        self._worker = Worker(1000 * MB + 4 * options.max_document_mb * MB, options.max_seconds)

    def close(self) -> None:
        self._worker.close()

    def read(self, data: bytes, suffix: str, name: str, *, is_embedded: bool = False) -> Seen:
        """What a reader sees of a file, or a `DataError`. Its first bytes decide its kind, since a name can lie."""
        if data.startswith(b"PK\x03\x04"):
            found = self._office(data, name, is_embedded)
        elif data.lstrip()[:5] == b"%PDF-" or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
            found = self._pdf(data, name)
        elif data.startswith((b"\xd0\xcf\x11\xe0", b"{\\rtf")):
            raise DataError("it is in an old format, or locked with a password; save it as .docx", name)
        elif suffix in TEXT_SUFFIXES:
            found = self._plain(data, suffix, name)
        elif suffix in SUFFIXES:
            raise DataError(f"it is damaged, or not really {suffix}", name)
        else:
            raise DataError(f"{suffix} files are not read; save it as .docx, .pdf or .txt", name)
        if len(found.text) > self._options.max_essay_chars:
            raise self._options.refusal("max_essay_chars", f"the essay has {len(found.text):,} characters", name)
        text, n_unseen = _UNSEEN_LETTERS.subn(" ", found.text)
        return replace(found, text=text, hidden_text=seen.HIDDEN) if n_unseen else found

    def _plain(self, data: bytes, suffix: str, name: str) -> Seen:
        is_html = "htm" in suffix
        if not is_html and len(data) > 4 * self._options.max_essay_chars + 4:
            raise self._options.refusal("max_essay_chars", f"the essay has {len(data):,} bytes", name)
        given = self._options.encoding or (_declared_encoding(data) if is_html else None)
        text, encoding = encodings.decode(data, given, name)
        if encoding.doubt:
            self._warn(f"{name}: " + encoding.doubt)
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if is_html:
            return read_page(text, name, self._options)
        if suffix in (".md", ".markdown") and len(text) <= self._options.max_essay_chars:
            for pattern, replacement in _MARKDOWN:
                text = pattern.sub(replacement, text)
            if _STYLED_MARKDOWN.search(text):
                return read_page(text, name, self._options, verbatim=True)
            return Seen(re.sub(r"&#?\w{2,8};", lambda found: html.unescape(found[0]), text))
        return Seen(text)

    def _office(self, data: bytes, name: str, is_embedded: bool) -> Seen:
        with open_zip(io.BytesIO(data), name, self._options) as archive, reading(name):
            package = _Package(archive, self._options, name)
            main = next((own for own in package.names if re.fullmatch(r"word/document\d*\.xml|content\.xml", own)), "")
            if not main:
                raise DataError("it is an archive, and not a Word or OpenDocument text; unpack it first", name)
            collector: Collector
            if main == "content.xml":
                collector = OpenDocument(self._options, name)
                if styles := package.small("styles.xml"):
                    seen.parse([styles], collector, name)
            else:
                allowance = iter(range(0 if is_embedded else _MOST_EMBEDDED))
                embedded = partial(self._embedded, package, main, allowance, name)
                collector = Word(styles_in(package.small("word/styles.xml")), embedded, self._options, name)
            with closing(package.blocks(main)) as blocks:
                found = collector.read(blocks)
            if not found.text.strip() and any(re.match("word/media/|Pictures/", own) for own in package.names):
                raise DataError(seen.ONLY_PICTURES, name)
        return found

    def _embedded(
        self, package: "_Package", main: str, allowance: Iterator[int], name: str, relation: str
    ) -> Seen | None:
        """A page, a text or another document that a Word file has taken in whole; None if it can't be read."""
        if next(allowance, None) is None or (part := package.target(main, relation)) not in package.names:
            return None
        try:
            return self.read(package.small(part), posixpath.splitext(part)[1].lower(), name, is_embedded=True)
        except DataError:
            return None

    def _pdf(self, data: bytes, name: str) -> Seen:
        try:
            pages = self._worker.run("pdf", data, characters=self._options.max_essay_chars)
        except TooSlowError:
            raise self._options.refusal("max_seconds", "the PDF takes too long to read", name) from None
        except TooBigError:
            raise self._options.refusal("max_essay_chars", "the PDF is damaged or too long", name) from None
        except UnreadableError as error:
            cause = "locked with a password" if "password" in str(error).lower() else "damaged"
            raise DataError(f"the PDF is {cause}", name) from None
        text = pdf.paragraphs(pages)
        scanned = sum(page["scanned"] for page in pages)
        hidden, picture = (any(page[what] for page in pages) for what in ("hidden", "picture"))
        if scanned or not (text.strip() or hidden):
            part = "the PDF holds no text" if scanned in (0, len(pages)) else "some pages of the PDF hold no text"
            raise DataError(f"{part}; a scan must be typed up or put through OCR", name)
        if len(re.findall("[\0-\x08\ue000-\uf8ff\ufffd]", text)) > len(text) / 5:
            raise DataError("the PDF's fonts don't say which letters they show; export it again", name)
        return Seen(text, seen.HIDDEN if hidden else "", seen.PICTURE if picture else "")


def _declared_encoding(data: bytes) -> str | None:
    """The page's own word, unless the bytes are UTF-8, or fail to bear it out."""
    found = re.search(rb"""charset=["']?([\w-]{3,20})""", data[:2000], re.IGNORECASE)
    if not found or data.decode("utf-8", "ignore").encode() == data:
        return None
    name = found[1].decode().lower()
    name = {"iso-8859-1": "cp1252", "shift_jis": "cp932", "euc-kr": "cp949", "gb2312": "gb18030"}.get(name, name)
    try:
        data.decode(name)
    except (LookupError, ValueError):
        return None
    return name


class _Package:
    """The parts of a Word or OpenDocument file."""

    def __init__(self, archive: zipfile.ZipFile, options: ReadOptions, name: str) -> None:
        self._archive, self._options, self._name = archive, options, name
        self.names = archive.namelist()

    def blocks(self, part: str) -> Generator[bytes, None, None]:
        """A part's bytes; none if there is no such part."""
        if part in self.names:
            entry = self._archive.getinfo(part)
            if entry.file_size > self._options.max_document_mb * MB:
                raise self._options.refusal("max_document_mb", f"it holds {entry.file_size // MB:,} MB", self._name)
            with open_entry(self._archive, entry, self._name) as file:
                yield from iter(lambda: file.read(1 << 16), b"")

    def small(self, part: str) -> bytes:
        """A part that describes the text, and has no cause to be large."""
        data = b"".join(islice(self.blocks(part), _MOST_BLOCKS + 1))
        if len(data) > _MOST_BLOCKS << 16:
            raise DataError(f"it is damaged ({part} is too large)", self._name)
        return data

    def target(self, main: str, relation: str) -> str:
        """The part that a relation of the main part points to."""
        folder, _, own = main.rpartition("/")
        for tag in re.findall(r"<[^<>]*+>", self.small(f"{folder}/_rels/{own}.rels").decode("utf-8", "replace")):
            values = dict(re.findall(r"""\b(Id|Target)=["']([^"']*)""", tag))
            if values.get("Id") == relation:
                return posixpath.normpath(posixpath.join(folder, values.get("Target", ""))).lstrip("/")
        return ""
