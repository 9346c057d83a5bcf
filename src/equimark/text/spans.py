"""Where the sentences stand in a text as it was written, for pointing at them."""

from collections.abc import Iterator
from itertools import pairwise

import regex

from equimark.text.tokens import words

Span = tuple[int, int]

_CLOSERS = r"""["'”’»)\]」』）]*+"""
_WIDE_STOPS = "。！？．｡।؟۔።။។"
_GOES_ON = r"(?<=[」』）])(?:と|って|[のをが、])|(?<=\d．)\d"
"""A Japanese sentence goes on with a particle after a quotation, and with a digit after a decimal point."""
_END = regex.compile(
    rf"(?<![.!?…])[.!?…]++{_CLOSERS}(?=\s|$)|(?<=\p{{Ll}}\p{{Ll}})[.!?](?=\p{{Lu}})|\n"
    rf"|(?<![{_WIDE_STOPS}])[{_WIDE_STOPS}]++{_CLOSERS}(?!{_GOES_ON})"
    r"|(?<=[\p{Han}\p{Hiragana}\p{Katakana}ー])[.!?]++(?=[\p{Han}\p{Hiragana}\p{Katakana}「])"
)
_PAUSE = regex.compile(r"[\s、，]")
_FEWEST_WORDS, _LONGEST, _PIECE = 3, 500, 200


def sentence_spans(text: str) -> list[Span]:
    """Start and end of each sentence. A scrap such as `Dr.` joins the next; a stretch without stops is cut up."""
    cuts = [0]
    for end in [*(found.end() for found in _END.finditer(text)), len(text)]:
        if len(words(text[max(cuts[-1], end - _LONGEST) : end])) >= _FEWEST_WORDS:
            cuts.extend(_pieces(text, cuts[-1], end))
    cuts[max(len(cuts) - 1, 1) :] = [len(text)]
    return [span for start, end in pairwise(cuts) if (span := _trimmed(text, start, end))[0] < span[1]]


def _pieces(text: str, start: int, end: int) -> Iterator[int]:
    if end - start > _LONGEST:
        while end - start > 2 * _PIECE:
            pause = _PAUSE.search(text, start + _PIECE, start + _PIECE + 50)
            yield (start := pause.end() if pause else start + _PIECE)
    yield end


def _trimmed(text: str, start: int, end: int) -> Span:
    part = text[start:end]
    return end - len(part.lstrip()), start + len(part.rstrip())
