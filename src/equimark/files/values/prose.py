"""One spelling for an essay's text, so that its score doesn't depend on how it was saved."""

import re
import unicodedata
from itertools import pairwise

_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ufffc\ufffe\uffff]"
)
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_SENTENCE_END = re.compile(r"""[.!?:。！？…][\s"'’”」』)）]{0,3}$""")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]")


def normalise(text: str) -> str:
    """NFC, no invisible characters, single spaces, and one line break between paragraphs."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split()) if "  " in text else text.strip()
    text = _INVISIBLE.sub("", text)
    if not text.isascii():
        text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        text = unicodedata.normalize("NFC", text)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    return "\n".join(filter(None, _unwrapped(lines)))


def ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line[-5:]))


def glue(before: str, after: str) -> str:
    """What stands between two lines of one paragraph: a space, except in scripts without, and after a hyphen."""
    unspaced = _UNSPACED.match(before[-1]) or _UNSPACED.match(after[0])
    return "" if unspaced or (before[-1] == "-" and before[-2:-1].isalpha()) else " "


def _unwrapped(lines: list[str]) -> list[str]:
    """Join the lines of text that an editor has wrapped at a fixed width."""
    width = max(map(len, lines), default=0)
    if not 55 <= width <= 125:
        return lines
    pairs = list(pairwise(lines))
    full = [bool(line and after) and len(line) + 1 + len(after.split(" ", 1)[0]) > width for line, after in pairs]
    mid_sentence = sum(is_full and not ends_sentence(line) for is_full, (line, _) in zip(full, pairs, strict=True))
    if mid_sentence < max(2, sum(full) / 2):
        return lines
    pieces = [lines[0]]
    for is_full, (line, after) in zip(full, pairs, strict=True):
        near_full = after and len(line) > 0.7 * width and not ends_sentence(line)
        pieces += [glue(line, after) if is_full or near_full else "\n", after]
    return "".join(pieces).split("\n")
