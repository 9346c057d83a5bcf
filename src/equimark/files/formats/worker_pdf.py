"""The worker's job on a PDF: the lines of each page that a reader sees. Like `worker_main.py`, it stands alone.

Each page is drawn, and a word counts as seen if it leaves a mark there. That covers white, see-through, clipped and
covered text alike, and keeps white text on a dark fill.
"""

import ctypes
import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pypdfium2
from pypdfium2 import raw

Box = tuple[float, float, float, float]
"""Left, bottom, right and top, in points."""

_SMALLEST_POINTS = 4
_LEAST_CONTRAST = 25
_DARKEST_PAPER = 160
_PIXELS = 1000
"""Along the longer side of a page."""
_SCAN, _LARGE_PICTURE, _PICTURE = 0.6, 0.3, 0.15
"""Shares of a page."""
_STAMP, _PAGE_NUMBER, _FULL_TEXT = 150, 25, 400
"""Numbers of letters."""
_MANY_STROKES = 40
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


@dataclass(frozen=True)
class _Word:
    start: int
    text: str
    box: Box
    ink: tuple[int, ...]
    is_painted: bool
    is_on_page: bool
    """Whether any of its line is."""
    order: int
    """When it is drawn."""

    @property
    def is_tiny(self) -> bool:
        width, height = self.box[2] - self.box[0], self.box[3] - self.box[1]
        return 0 < height < _SMALLEST_POINTS and width < _SMALLEST_POINTS * len(self.text)


def pages_of(data: bytes, characters: int) -> list[dict[str, Any]]:
    """Each page's width, its lines, and whether it is `scanned`, has `hidden` text or a `picture` that may be writing.

    A line is its text, left, right, first word's width, bottom and height.
    """
    pages = []
    with pypdfium2.PdfDocument(data) as document:
        for page in document:
            letters = page.get_textpage()
            if (characters := characters - letters.count_chars()) < 0:
                raise MemoryError
            pages.append(_PdfPage(page, letters).read())
            letters.close()
            page.close()
    if any(page["has_backdrop"] for page in pages):  # then a page with few words is the last, or the title's
        pages = [page | {"scanned": False, "picture": False} if page["is_stamped"] else page for page in pages]
    return pages


class _PdfPage:
    def __init__(self, page: Any, letters: Any) -> None:
        self._page, self._letters, self._box = page, letters, page.get_bbox()
        objects = list(page.get_objects())
        self._order = {_address(own.raw): at for at, own in enumerate(objects)}
        self._pictures = [(at, _placed(own)) for at, own in enumerate(objects) if own.type == raw.FPDF_PAGEOBJ_IMAGE]
        self._n_strokes = sum(own.type == raw.FPDF_PAGEOBJ_PATH for own in objects)
        self._cover = sum(_overlap(box, self._box) for _, box in self._pictures) / max(
            _overlap(self._box, self._box), 1
        )

    def read(self) -> dict[str, Any]:
        codes = [raw.FPDFText_GetUnicode(self._letters, at) for at in range(self._letters.count_chars())]
        # PDFium writes 2 for a hyphen at the end of a line, and runs the two lines together.
        text = "".join("\x02" if code == 0xFFFE else chr(min(code, 0x10FFFF)) for code in codes)
        words = self._words(text)
        drawing = _Drawing(self._page)
        marked = [(order, box) for order, box in self._pictures if not drawing.plain_colour(box)]
        recognised = [word for word in words if self._is_ocr(word, marked)]
        typed = [word for word in words if not self._is_ocr(word, marked)]
        unseen = [word for word in typed if self._is_unseen(word, drawing, typed)]
        n_typed, n_recognised = _letters_in(typed) - _letters_in(unseen), _letters_in(recognised)
        if n_typed >= _STAMP:  # on a typed page, what is tiny or lies on a blank part of a picture is no OCR
            unseen += [word for word in recognised if word.is_tiny or drawing.plain_colour(word.box)]
        shown = list(text)
        for word in unseen:
            shown[word.start : word.start + len(word.text)] = " " * len(word.text)
        is_stamped = self._cover > _SCAN and n_typed < _STAMP and not n_recognised
        is_bare = n_typed < _PAGE_NUMBER and not n_recognised
        is_filled = is_bare and self._cover > _PICTURE
        n_on_pictures = _letters_in(
            [word for word in words if any(_overlap(box, word.box) for _, box in self._pictures)]
        )
        is_unread = self._cover > _LARGE_PICTURE and not n_recognised and n_on_pictures < _FULL_TEXT
        return {
            "width": self._page.get_width(),
            "lines": self._lines("".join(shown)),
            "hidden": any(map(str.isalnum, "".join(word.text for word in unseen))),
            "scanned": is_stamped or (is_filled and any(drawing.shows_paper(box) for _, box in marked)),
            "picture": is_unread or is_filled or (is_bare and self._n_strokes > _MANY_STROKES),
            "is_stamped": is_stamped and n_typed > 0 and not self._is_in_margins(typed),
            "has_backdrop": self._cover > _SCAN and n_typed >= _FULL_TEXT,
        }

    def _words(self, text: str) -> list[_Word]:
        """The runs of letters without a space that are drawn in one go."""
        words = []
        for found in re.finditer(r"[^\s\x02]+", text):
            start, end = found.span()
            is_one = self._drawn_by(start) == self._drawn_by(end - 1)
            sizes = [end - start] if is_one else [len([*run]) for _, run in groupby(range(start, end), self._drawn_by)]
            for size in sizes:
                if drawn := raw.FPDFText_GetTextObject(self._letters, start):
                    words.append(self._word(drawn, start, text[start : start + size]))
                start += size
        return words

    def _drawn_by(self, letter: int) -> int:
        return _address(raw.FPDFText_GetTextObject(self._letters, letter))

    def _word(self, drawn: Any, start: int, text: str) -> _Word:
        a, b = (self._letters.get_charbox(at, loose=True) for at in (start, start + len(text) - 1))
        box = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
        colour, bounds = [ctypes.c_uint() for _ in range(4)], [ctypes.c_float() for _ in range(4)]
        raw.FPDFText_GetFillColor(self._letters, start, *colour)
        raw.FPDFPageObj_GetBounds(drawn, *bounds)
        *ink, opacity = (part.value for part in colour)
        mode, line = raw.FPDFTextObj_GetTextRenderMode(drawn), [side.value for side in bounds]
        is_painted = mode not in _UNPAINTED and (opacity > 0 or mode != raw.FPDF_TEXTRENDERMODE_FILL)
        is_on_page = _overlap(box, self._box) > 0 or _overlap((line[0], box[1], line[2], box[3]), self._box) > 0
        return _Word(start, text, box, tuple(ink), is_painted, is_on_page, self._order.get(_address(drawn), 0))

    def _is_ocr(self, word: _Word, pictures: list[tuple[int, Box]]) -> bool:
        """A scanner puts the words that it recognised on the picture, unpainted, or else under it."""
        orders = [order for order, box in pictures if _overlap(box, word.box)]
        if word.is_painted:
            return self._cover > _SCAN and any(order > word.order for order in orders)
        return bool(orders)

    def _is_unseen(self, word: _Word, drawing: "_Drawing", others: list[_Word]) -> bool:
        if word.is_tiny:
            return True
        if not _overlap(word.box, self._box):
            return not word.is_painted or (_overlap(word.box, word.box) > 0 and not word.is_on_page)
        if (plain := drawing.plain_colour(word.box)) is not None:
            # A script whose font this machine lacks leaves no mark either.
            is_latin = word.text.isascii() and any(map(str.isalnum, word.text))
            return not word.is_painted or _are_alike(plain, word.ink) or is_latin
        is_pale = _are_alike(word.ink, (255, 255, 255)) and _are_alike(drawing.usual_colour(word.box), word.ink)
        if word.is_painted and not is_pale:
            return False
        # The marks are those of other words; or else they are its own, drawn as outlines for an effect.
        middle = (word.box[1] + word.box[3]) / 2
        level = (other for other in others if other.box[1] < middle < other.box[3] and other.is_painted)
        return any(_overlap(other.box, word.box) for other in level if not word.is_painted or other.ink != word.ink)

    def _is_in_margins(self, words: list[_Word]) -> bool:
        """Whether they all stand at the foot, or at the very top, as a stamp does."""
        bottom, height = self._box[1], self._box[3] - self._box[1]
        return all(not 0.1 < (word.box[1] - bottom) / height < 0.95 for word in words)

    def _lines(self, text: str) -> list[list[Any]]:
        lines, start = [], 0
        for line in text.replace("\r", "\n").replace("\x02", "\n").split("\n"):
            if words := line.split():
                first, last = start + len(line) - len(line.lstrip()), start + len(line.rstrip()) - 1
                word_end = first + (len(words[0]) - 1 if words[0][0] < "\u2e80" else 0)
                boxes = [self._letters.get_charbox(at, loose=True) for at in (first, word_end, last)]
                hyphen = "-" if text[start + len(line) : start + len(line) + 1] == "\x02" else ""
                left, bottom, _, top = boxes[0]
                lines.append([line.strip() + hyphen, left, boxes[2][2], boxes[1][2] - left, bottom, top - bottom])
            start += len(line) + 1
        return lines


class _Drawing:
    """A page as it is shown, without anyone's annotations."""

    def __init__(self, page: Any) -> None:
        bitmap = page.render(
            scale=_PIXELS / max(*page.get_size(), 1), draw_annots=False, rev_byteorder=True, prefer_bgrx=True
        )
        self._pixels, self._stride, self._size = bytes(bitmap.buffer), bitmap.stride, (bitmap.width, bitmap.height)
        self._page = page
        bitmap.close()

    def _channels(self, box: Box) -> list[bytes]:
        corners, x, y = [], ctypes.c_int(), ctypes.c_int()
        for corner in (box[:2], box[2:]):
            raw.FPDF_PageToDevice(self._page, 0, 0, *self._size, 0, *corner, x, y)
            corners.append((x.value, y.value))
        (left, right), (top, bottom) = (
            sorted(min(max(place, 0), size - 1) for place in places)
            for places, size in zip(zip(*corners, strict=True), self._size, strict=True)
        )
        # Without the edge, which the marks of a neighbour may touch.
        (left, right), (top, bottom) = (
            (a + 1, b - 1) if b - a > 4 else (a, b) for a, b in ((left, right), (top, bottom))
        )
        starts = range(top * self._stride, (bottom + 1) * self._stride, self._stride)
        area = b"".join(self._pixels[start + 4 * left : start + 4 * right + 4] for start in starts)
        return [area[channel::4] for channel in range(3)]

    def plain_colour(self, box: Box) -> tuple[int, ...] | None:
        """The colour of a part of the page that has no mark on it; else None."""
        channels = self._channels(box)
        is_plain = all(max(shades) - min(shades) < _LEAST_CONTRAST for shades in map(set, channels))
        return tuple(channel[0] for channel in channels) if is_plain else None

    def shows_paper(self, box: Box) -> bool:
        """Whether a part of the page is mostly light and grey, as a scan is and few photographs are."""
        usual = self.usual_colour(box)
        return min(usual) > _DARKEST_PAPER and max(usual) - min(usual) < _LEAST_CONTRAST

    def usual_colour(self, box: Box) -> tuple[int, ...]:
        return tuple(sorted(channel)[len(channel) // 2] for channel in self._channels(box))


def _address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def _placed(picture: Any) -> Box:
    """Where a picture lies on the page, though it may be inside forms."""
    box, form = picture.get_bounds(), picture.container
    while form is not None:
        box, form = form.get_matrix().on_rect(*box), form.container
    return box[0], box[1], box[2], box[3]


def _overlap(a: Box, b: Box) -> float:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)


def _are_alike(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    return all(abs(one - other) < _LEAST_CONTRAST for one, other in zip(a, b, strict=True))


def _letters_in(words: list[_Word]) -> int:
    return sum(len(word.text) for word in words)
