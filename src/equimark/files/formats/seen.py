"""What a reader sees of a document: the rules and the parser target that Word, OpenDocument and HTML share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from equimark.core.errors import DataError
from equimark.files.options import ReadOptions

HIDDEN = "text that a reader can't see was left out"
PERHAPS_HIDDEN = "some text has the colour of the page, and is seen only if a picture lies behind it"
PICTURE = "a large picture may show writing, which is not read"
EMBEDDED = "an embedded part is not read"
ONLY_PICTURES = "it holds only pictures; a scan must be typed up or put through OCR"

LARGE_PICTURE = 0.3 * 595 * 842
"""In square points: that share of an A4 page."""

_SMALLEST_POINTS = 4
_LEAST_CONTRAST = 25
_LONGEST_TITLE = 200
_POINTS = {"pt": 1, "px": 0.75, "": 0.75, "in": 72, "cm": 28.35, "mm": 2.835, "pc": 12}

Colour = tuple[int, ...]
"""Red, green and blue, from 0 to 255."""
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


@dataclass(frozen=True)
class Seen:
    """The text that a reader sees, and what else there is to say of the document."""

    text: str
    hidden_text: str = ""
    partly_read: str = ""
    """Each the cause for the flag of that name, or empty."""


@dataclass(frozen=True)
class Look:
    """How some text is shown. A colour that is None is automatic or unknown, and hides nothing."""

    is_text: bool = True
    """False for comments, alt text, placeholders and the like, which are left out without a flag."""
    removed: bool = False
    invisible: bool = False
    """Unlike removed text, it leaves a gap."""
    ink: Colour | None = None
    paper: Colour | None = WHITE
    is_filled: bool = False
    """Whether the paper is a fill of its own, and not the page, on which a picture may lie."""
    points: float = 12

    @property
    def blends_in(self) -> bool:
        if self.ink is None or self.paper is None:
            return False
        return all(abs(ink - paper) < _LEAST_CONTRAST for ink, paper in zip(self.ink, self.paper, strict=True))


def hex_colour(text: str) -> Colour | None:
    """The colour `FFFFFF` or `#ffffff`; None for anything else."""
    return tuple(bytes.fromhex(text[-6:])) if re.fullmatch(r"#?[0-9A-Fa-f]{6}", text) else None


def points(length: str, inherited: float = 12) -> float | None:
    """A length such as `2cm`, `16px` or `50%`, in points; None if it is none."""
    found = re.fullmatch(r"(-?(?:\d{1,9}\.?\d{0,20}|\.\d{1,20}))([a-z%]*)", length.strip())
    unit = {**_POINTS, "em": inherited, "rem": 12, "%": inherited / 100}.get(found[2]) if found else None
    return None if found is None or unit is None else float(found[1]) * unit


class Collector:
    """A parser target that gathers text. No tree is built, so memory follows the length of the text alone."""

    def __init__(self, options: ReadOptions, name: str) -> None:
        self._options, self._name = options, name
        self._room = 4 * options.max_essay_chars
        self._pieces: list[tuple[str, bool]] = []
        """Each with whether it has the colour of the page."""
        self._boxes: list[tuple[str, bool]] = []
        self._hidden_text = self.partly_read = ""
        self.has_backdrop = False
        """Whether a picture or a filled shape may lie behind the text."""

    def add(self, text: str, look: Look, *, in_box: bool = False) -> None:
        """Take the text if it is seen. That of a text box waits for `end_paragraph`."""
        self.spend(len(text))
        if not look.is_text:
            return
        is_unseen = look.invisible or look.points < _SMALLEST_POINTS or (look.blends_in and look.is_filled)
        if look.removed or is_unseen:
            self._note_hidden(text)
            text = "" if look.removed else _gap(text)
        (self._boxes if in_box else self._pieces).append((text, look.blends_in))

    def add_part(self, part: Seen, look: Look) -> None:
        """Take in a document that is embedded in this one."""
        self.add(part.text + "\n", look)
        self._hidden_text = self._hidden_text or part.hidden_text
        self.partly_read = self.partly_read or part.partly_read

    def end_paragraph(self, look: Look, *, in_box: bool = False) -> None:
        self.add("\n", Look(is_text=look.is_text), in_box=in_box)
        if look.is_text and not in_box:
            self._pieces += self._boxes
            self._boxes = []

    def spend(self, work: int) -> None:
        self._room -= work
        if self._room < 0:
            raise self._options.refusal("max_essay_chars", "the essay is too long", self._name)

    def _note_hidden(self, text: str) -> None:
        if any(map(str.isalnum, text)):
            self._hidden_text = HIDDEN

    def close(self) -> None:
        return

    def read(self, blocks: Iterable[bytes], *, is_html: bool = False) -> Seen:
        """Parse a whole document."""
        parse(blocks, self, self._name, is_html=is_html)
        pieces = self._pieces + self._boxes
        pale = "".join(text for text, blends_in in pieces if blends_in)
        if not self.has_backdrop:
            self._note_hidden(pale)
        elif len(pale) > _LONGEST_TITLE:
            self._hidden_text = self._hidden_text or PERHAPS_HIDDEN
        text = "".join(_gap(text) if blends_in and not self.has_backdrop else text for text, blends_in in pieces)
        return Seen(text, self._hidden_text, self.partly_read)


class XmlCollector(Collector):
    """A collector for an office's XML, in which a DOCTYPE could only be there to blow up entities."""

    def doctype(self, *_: object) -> None:
        raise DataError("it is damaged (a document has no DOCTYPE)", self._name)


def _gap(text: str) -> str:
    return "\n" if "\n" in text else " "


def parse(blocks: Iterable[bytes], target: Any, name: str, *, is_html: bool = False) -> None:
    """Feed a document's bytes to an lxml parser target."""
    from lxml import etree

    parser: Any
    if is_html:
        parser = etree.HTMLParser(target=target, encoding="utf-8", no_network=True)
    else:
        parser = etree.XMLParser(target=target, resolve_entities=False, no_network=True)
    try:
        for block in blocks:
            parser.feed(block)
        parser.close()
    except (etree.LxmlError, UnicodeError) as error:
        raise DataError(f"it is damaged ({str(error)[:100]})", name) from None


def in_blocks(data: bytes) -> Iterable[bytes]:
    return (data[at : at + (1 << 16)] for at in range(0, len(data), 1 << 16))


def local(name: str) -> str:
    """An XML name without its namespace."""
    return name.rpartition("}")[2]
