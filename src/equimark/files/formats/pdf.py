"""The paragraphs of a PDF, rebuilt from where its lines stand on the page."""

import re
from itertools import compress, pairwise
from statistics import median, median_low
from typing import Any, NamedTuple

from equimark.files.values.prose import ends_sentence, glue

_PAGE_NUMBER = re.compile(
    r"(?:page |seite |p[aá]gina )?-? ?\d{1,3} ?-?(?: ?(?:/|of|von|sur|de) ?\d{1,3})?", re.IGNORECASE
)


class _Line(NamedTuple):
    text: str
    left: float
    right: float
    first_word: float
    bottom: float
    height: float
    page: int


def paragraphs(pages: list[dict[str, Any]]) -> str:
    """The text, a paragraph to a line. `pages` is the answer of the worker's `pdf` job."""
    lines = _body([[_Line._make([*line, n]) for line in page["lines"]] for n, page in enumerate(pages)])
    if not lines:
        return ""
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    pairs = list(pairwise(lines))
    # Where even the longest line stops well short of the page's edge, nothing has been wrapped.
    wraps = right - left > 0.5 * (pages[0]["width"] - 2 * left) and right < 1.1 * pages[0]["width"]
    surely = [wraps and a.right - left > 0.7 * (right - left) and not ends_sentence(a.text) for a, _ in pairs]
    drops = [a.bottom - b.bottom for (a, b), sure in zip(pairs, surely, strict=True) if sure and a.page == b.page]
    leading = median_low(drops) if drops else 1.5 * median(line.height for line in lines)
    spaced = [a.page == b.page and a.bottom - b.bottom > 1.25 * leading for a, b in pairs]
    indented = [line.left - left > line.height / 2 for line in lines[1:]]
    marked = sum(spaced) + sum(indented) > 0
    any_wrapped, pieces = any(surely), [lines[0].text]
    for (a, b), sure, space, indent, would_fit in zip(
        pairs, surely, spaced, indented, _fits(lines, surely), strict=True
    ):
        runs_on = not would_fit or (marked and a.page == b.page and a.right - left > 0.7 * (right - left))
        joined = not space and (sure or (any_wrapped and runs_on and not indent))
        pieces += [glue(a.text, b.text) if joined else "\n", b.text]
    text = "".join(pieces)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _fits(lines: list[_Line], wrapped: list[bool]) -> list[bool]:
    """Whether the next line's first word had room on each line: by width, or by letters if that explains more."""
    right, longest = max(line.right for line in lines), max(len(line.text) for line in lines)
    by_width = [a.right + 0.3 * b.height + b.first_word < right for a, b in pairwise(lines)]
    by_letters = [len(a.text) + 1 + len(b.text.partition(" ")[0]) <= longest for a, b in pairwise(lines)]
    return min(by_width, by_letters, key=lambda fits: sum(compress(fits, wrapped)))


def _body(pages: list[list[_Line]]) -> list[_Line]:
    """Without page numbers, or a header or footer that every page repeats."""
    for end in (0, -1):
        edges = {re.sub(r"\d+", "", lines[end].text) if len(lines) > 2 else str(n) for n, lines in enumerate(pages)}
        repeated = len(pages) > 1 and len(edges) == 1
        for lines in pages:
            if len(lines) > 1:
                edge, neighbour = lines[end], lines[1 if end == 0 else -2]
                apart = abs(edge.bottom - neighbour.bottom) > 1.8 * edge.height
                if apart and (repeated or _PAGE_NUMBER.fullmatch(edge.text)):
                    del lines[end]
    return [line for lines in pages for line in lines]
