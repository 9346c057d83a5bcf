"""The text of one essay's file: txt, md, html, docx, odt or pdf."""

import html
import io
import re
from collections.abc import Callable, Iterator
from typing import Any

from equimark.core.errors import DataError
from equimark.files.formats import encodings, pdf
from equimark.files.formats.streams import open_entry, open_zip, reading
from equimark.files.formats.worker import TooBigError, TooSlowError, UnreadableError, Worker
from equimark.files.options import MB, ReadOptions

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".html", ".htm", ".xhtml", "")
SUFFIXES = (*TEXT_SUFFIXES, ".docx", ".odt", ".pdf")

_BLOCK = re.compile("p|div|br|li|[uod]l|d[td]|h[1-6r]|t[rdh]|table|blockquote|pre|section|article|header|footer")
_NOT_HTML_TEXT = re.compile("head|title|script|style|template|noscript|rt|rp")
# Deleted and moved-away text, ruby, comments, notes, and the second copy of a text box.
_NOT_OFFICE_TEXT = re.compile("del|moveFrom|rt|Fallback|pPr|annotation|note|tracked-changes|ruby-text|automatic-styles")
_OFFICE_MARKS = {"br": "\n", "cr": "\n", "line-break": "\n", "tab": " ", "s": " ", "noBreakHyphen": "-"}
_MARKDOWN = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\A---\n(?:[\w-]+:.*\n){1,30}---\n", ""),
        (r"^ {0,3}(?:```.*|[-=*_]{3,} *+)$", ""),
        (r"^ {0,3}(?:#{1,6} |(?:> ?){1,5})", ""),
        (r"!?\[([^\[\]\n]{0,300})\]\([^()\s]{1,500}\)", r"\1"),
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

    def check_size(self, size: int, name: str) -> None:
        if size > self._options.max_document_mb * MB:
            raise self._options.refusal("max_document_mb", f"it holds {size // MB:,} MB", name)

    def text(self, data: bytes, suffix: str, name: str) -> str:
        """A file's text, or a `DataError`. Its first bytes decide its kind, since a name can lie."""
        if data.startswith(b"PK\x03\x04"):
            text = self._office(data, name)
        elif data.lstrip()[:5] == b"%PDF-" or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
            text = self._pdf(data, name)
        elif data.startswith((b"\xd0\xcf\x11\xe0", b"{\\rtf")):
            raise DataError("it is in an old format, or locked with a password; save it as .docx", name)
        elif suffix in TEXT_SUFFIXES:
            text = self._plain(data, suffix, name)
        elif suffix in SUFFIXES:
            raise DataError(f"it is damaged, or not really {suffix}", name)
        else:
            raise DataError(f"{suffix} files are not read; save it as .docx, .pdf or .txt", name)
        if len(text) > self._options.max_essay_chars:
            raise self._options.refusal("max_essay_chars", f"the essay has {len(text):,} characters", name)
        return text

    def _plain(self, data: bytes, suffix: str, name: str) -> str:
        is_html = "htm" in suffix
        if not is_html and len(data) > 4 * self._options.max_essay_chars + 4:
            raise self._options.refusal("max_essay_chars", f"the essay has {len(data):,} bytes", name)
        given = self._options.encoding or (_declared_encoding(data) if is_html else None)
        text, encoding = encodings.decode(data, given, name)
        if encoding.doubt:
            self._warn(f"{name}: " + encoding.doubt)
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if is_html:
            return _html(text, name, self._options)
        if suffix in (".md", ".markdown") and len(text) <= self._options.max_essay_chars:
            for pattern, replacement in _MARKDOWN:
                text = pattern.sub(replacement, text)
            return re.sub(r"&#?\w{2,8};", lambda found: html.unescape(found[0]), text)
        return text

    def _office(self, data: bytes, name: str) -> str:
        with open_zip(io.BytesIO(data), name, self._options) as archive, reading(name):
            entries = [e for e in archive.filelist if re.fullmatch(r"word/document\d*\.xml|content\.xml", e.filename)]
            if not entries:
                raise DataError("it is an archive, and not a Word or OpenDocument text; unpack it first", name)
            self.check_size(entries[0].file_size, name)
            collector = _Office(self._options, name)
            with open_entry(archive, entries[0], name) as file:
                _parse(iter(lambda: file.read(1 << 16), b""), collector, name)
            text = "".join(collector.pieces)
            if not text.strip() and any(re.match("word/media/|Pictures/", e.filename) for e in archive.filelist):
                raise DataError("it holds only pictures; a scan must be typed up or put through OCR", name)
        return text

    def _pdf(self, data: bytes, name: str) -> str:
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
        if not text.strip() or scanned:
            part = "the PDF holds no text" if scanned in (0, len(pages)) else "some pages of the PDF hold no text"
            raise DataError(f"{part}; a scan must be typed up or put through OCR", name)
        if len(re.findall("[\0-\x08\ue000-\uf8ff\ufffd]", text)) > len(text) / 5:
            raise DataError("the PDF's fonts don't say which letters they show; export it again", name)
        return text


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


class _Collector:
    """A parser target that gathers text. No tree is built, so memory follows the length of the text alone."""

    skipped: re.Pattern[str]

    def __init__(self, options: ReadOptions, name: str) -> None:
        self.pieces: list[str] = []
        self._options, self._name = options, name
        self._room = 4 * options.max_essay_chars
        self._hidden = 0

    def add(self, text: str) -> None:
        if not self._hidden:
            self.pieces.append(text)
        self._room -= len(text)
        if self._room < 0:
            raise self._options.refusal("max_essay_chars", "the essay is too long", self._name)

    def enter(self, tag: str) -> None:
        self._hidden += bool(self.skipped.fullmatch(tag))
        self._room -= 2

    def leave(self, tag: str) -> None:
        self._hidden -= bool(self.skipped.fullmatch(tag)) and self._hidden > 0
        if self._room < 0:
            self.add("")

    def close(self) -> None:
        return


class _Office(_Collector):
    skipped = _NOT_OFFICE_TEXT
    _inside = False

    def start(self, tag: str, attributes: object) -> None:
        space, _, name = tag.rpartition("}")
        self.enter(name)
        # Word keeps its text in <w:t>; OpenDocument anywhere in a paragraph.
        self._inside = name == "t" or ("opendocument" in space and (self._inside or name in ("p", "h")))
        if name in _OFFICE_MARKS:
            self.add(_OFFICE_MARKS[name])

    def end(self, tag: str) -> None:
        name = tag.rpartition("}")[2]
        self._inside = self._inside and name != "t"
        if name in ("p", "h"):
            self.add("\n")
        self.leave(name)

    def data(self, text: str) -> None:
        if self._inside:
            self.add(text)

    def doctype(self, *_: object) -> None:
        raise DataError("it is damaged (a document has no DOCTYPE)", self._name)


class _Html(_Collector):
    skipped = _NOT_HTML_TEXT
    _verbatim = 0

    def start(self, tag: str, attributes: object) -> None:
        self.enter(tag)
        self._verbatim += tag == "pre"
        if _BLOCK.fullmatch(tag):
            self.add("\n")

    def end(self, tag: str) -> None:
        self._verbatim -= tag == "pre"
        if _BLOCK.fullmatch(tag):
            self.add("\n")
        self.leave(tag)

    def data(self, text: str) -> None:
        self.add(text if self._verbatim else text.replace("\n", " "))


def _parse(blocks: Iterator[bytes], collector: Any, name: str, *, is_html: bool = False) -> None:
    from lxml import etree

    parser: Any
    if is_html:
        parser = etree.HTMLParser(target=collector, encoding="utf-8", no_network=True)
    else:
        parser = etree.XMLParser(target=collector, resolve_entities=False, no_network=True)
    try:
        for block in blocks:
            parser.feed(block)
        parser.close()
    except (etree.LxmlError, UnicodeError) as error:
        raise DataError(f"it is damaged ({str(error)[:100]})", name) from None


def _html(text: str, name: str, options: ReadOptions) -> str:
    # Pictures pasted into a page are megabytes of attribute.
    data = re.sub(r"data:[\w/+.-]{1,50};base64,[\w+/=\s]*+", "", text).encode()
    collector = _Html(options, name)
    if data.strip():
        _parse((data[at : at + (1 << 16)] for at in range(0, len(data), 1 << 16)), collector, name, is_html=True)
    found = "".join(collector.pieces)
    if not found.strip() and "<img" in text.lower():
        raise DataError("it holds only pictures; a scan must be typed up or put through OCR", name)
    return found
