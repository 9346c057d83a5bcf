"""Which encoding a text file has.

A byte-order mark settles it, and so does valid UTF-8. Otherwise each legacy encoding is tried, and the one wins whose
reading is likeliest under the letter frequencies of the languages that it serves. A sheet with two accented names
gives a general-purpose detector too little to go on; this needs only those names.
"""

import codecs
import io
import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import IO

from equimark.core.errors import DataError
from equimark.core.messages import Hint, Remedy
from equimark.files.options import use_setting
from equimark.files.table import shown

_BLOCK = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (b"\x84\x31\x95\x33", "gb18030"),
)
_WESTERN = ("de", "fr", "es", "pt", "sv")
_CANDIDATES = {
    # The languages, and the log of the odds before the file is seen.
    "cp1252": (_WESTERN, 0.0),
    "cp932": (("ja",), -1.0),
    "cp949": (("ko",), -1.0),
    "gb18030": (("zh",), -1.0),
    "mac_roman": (_WESTERN, -4.0),
    "cp1250": (("pl", "cs", "hu"), -7.0),
    "cp1251": (("ru", "uk"), -5.0),
    "euc_jp": (("ja",), -7.0),
}
_PUNCTUATION = "‘’“”–—…\xa0"
_SYMBOLS = "€£°«»•·½¼¾§©®™¿¡ºª´„×"
_WIDE_SYMBOLS = "\u3000、。，．・：；？！（）「」『』《》【】～〜／－＋―ー々０１２３４５６７８９ＡＢＣＤＥＦＲＳＩ"
_WORD = re.compile(rb"[^\x00-\x2f\x3a-\x3f]{1,400}")
_WORDS_NEEDED = 400
AS_WINDOWS = "equimark-as-windows"
"""The error handler that reads a stray byte as Windows does, which has a character for each of the 256."""


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(AS_WINDOWS, _as_windows)


@dataclass(frozen=True)
class Encoding:
    name: str
    errors: str = "strict"
    doubt: str = ""
    """A warning, where the choice is not safe."""


def detect(file: IO[bytes], given: str | None, source: str) -> Encoding:
    """Reads the file to its end if need be."""
    block = file.read(_BLOCK)
    for mark, name in _MARKS:
        if block.startswith(mark):
            return Encoding(name)
    marked = block.startswith(codecs.BOM_UTF8)
    if given and not marked:
        name = codecs.lookup(given).name
        return Encoding(name, AS_WINDOWS if name == "cp1252" else "strict")
    if b"\0" in block:
        if wide := _wide(block):
            return Encoding(wide)
        if _is_binary(block):
            cause = "it holds binary data, not text; is it damaged, or of a kind that Equimark doesn't read?"
            raise DataError(cause, source)
    words: dict[bytes, None] = {}
    decoder, valid = codecs.getincrementaldecoder("utf-8")(), True
    while block:
        following = file.read(_BLOCK)
        if valid:
            try:
                decoder.decode(block, final=not following)
            except UnicodeDecodeError:
                valid = False
        if not block.isascii() and (not valid or (following and len(words) < _WORDS_NEEDED)):
            _gather(block, words, whole=not following)
        if not valid and len(words) >= _WORDS_NEEDED:
            break
        block = following
    return Encoding("utf-8") if valid else _legacy(list(words), marked)


def decode(data: bytes, given: str | None, source: str) -> tuple[str, Encoding]:
    encoding = detect(io.BytesIO(data), given, source)
    try:
        return data.decode(encoding.name, encoding.errors).lstrip("\ufeff"), encoding
    except UnicodeError:
        raise undecodable(encoding, source) from None


def undecodable(encoding: Encoding, source: str) -> DataError:
    advice = Remedy("; name its encoding with ", Hint("options", key="encoding", form="NAME"))
    return DataError(f"it isn't {encoding.name} text throughout" + advice, source)


def _wide(block: bytes) -> str | None:
    """UTF-16 without a mark: digits, delimiters and line ends put their zero bytes on one side."""
    even, odd = block[0::2].count(0), block[1::2].count(0)
    name = "utf-16-le" if odd > even else "utf-16-be"
    text = block[: len(block) // 2 * 2].decode(name, "replace")
    one_sided = max(even, odd) >= max(4 * min(even, odd), len(block) / 200, 3)
    return name if one_sided and len(re.findall("[\0-\x08\ufffd]", text)) <= 1 else None


def _is_binary(block: bytes) -> bool:
    """A database may pad a cell with a few zero bytes. A long run of them is a hole in a damaged file."""
    inner = block.rstrip(b"\0")
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19]", inner[:100_000]))
    return not inner or b"\0" * 200 in inner or controls > min(len(inner), 100_000) / 200 + 1


def _gather(block: bytes, words: dict[bytes, None], *, whole: bool) -> None:
    """Note the distinct words that have bytes beyond ASCII."""
    lines = block.splitlines()
    for line in lines if whole or len(lines) < 3 else lines[1:-1]:
        if not line.isascii():
            words.update((word, None) for word in _WORD.findall(line) if not word.isascii())
            if len(words) >= _WORDS_NEEDED:
                return


def _legacy(words: list[bytes], marked: bool) -> Encoding:
    words = words[:_WORDS_NEEDED]
    scores = {name: odds + _likelihood(words, name, languages) for name, (languages, odds) in _CANDIDATES.items()}
    text = b" ".join(words).decode("utf-8", "replace")
    broken = text.count("\ufffd")
    if marked or sum(ord(char) > 127 for char in text) - broken >= 2 * max(broken, 1):
        doubt = "it is UTF-8 apart from some bytes, which were read as cp1252; look for garbled letters"
        return Encoding("utf-8", AS_WINDOWS, doubt)
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    readings = [b" ".join(words).decode(name, "replace") for name in (best, second)]
    plain = len(readings[0].encode("ascii", "ignore"))
    surprise = -(scores[best] + 3 * plain) / max(len(readings[0]) - plain, 1)
    # The rarer the letters of the best reading, the further ahead of the next it has to be.
    unsure = scores[best] - scores[second] < (3 if surprise < 9 else 12) and readings[0] != readings[1]
    doubt = ""
    if unsure or surprise > 13:
        advice = Remedy(". If that is garbled, ", use_setting("encoding"), f", such as {second}")
        doubt = f"the encoding is a guess: {best}, which gives {shown(readings[0])}" + advice
    return Encoding(best, AS_WINDOWS if best == "cp1252" else "strict", doubt)


def _likelihood(words: list[bytes], encoding: str, languages: tuple[str, ...]) -> float:
    known = _log_frequencies(languages)
    latin = languages[0] not in ("ja", "ko", "zh", "ru")
    total = 0.0
    for word in words:
        before = ""
        for char in word.decode(encoding, "replace"):
            if char.isascii():
                total += -3.0 - (4.0 if not latin and char.isalpha() and before.isalpha() and before > "\x7f" else 0)
            else:
                total += -25.0 if char == "\ufffd" else known.get(char, -15.0)
                if char.isalpha() and before.isalpha():
                    # Accents are scattered among plain letters; other scripts keep to themselves.
                    total -= (0.0 if latin else 4.0) if before.isascii() else (2.0 if latin else 0.0)
                    total -= 4.0 if before.islower() and char.isupper() else 0.0
            before = char
    return total


@cache
def _log_frequencies(languages: tuple[str, ...]) -> dict[str, float]:
    """The log of each character's share of running text, for characters beyond ASCII."""
    import wordfreq

    best: dict[str, float] = {}
    for language in languages:
        counts: Counter[str] = Counter()
        for centibels, band in enumerate(wordfreq.get_frequency_list(language, "small")):
            for char, n in Counter("".join(band)).items():
                counts[char] += n * 10 ** (-centibels / 100)  # type: ignore[assignment]
        total = sum(counts.values())
        for char, n in counts.items():
            for form, cost in ((char, 0.0), (char.upper(), 2.0)):
                best[form] = max(best.get(form, -14.0), math.log(n / total) - cost)
    if languages[0] in ("ja", "ko", "zh"):
        best |= dict.fromkeys(_WIDE_SYMBOLS + "‘’“”…", -6.0)
        if languages[0] == "ja":
            best |= {chr(code): -9.0 for code in range(0xFF66, 0xFFA0)}  # half-width katakana
        return best
    # The word lists fold ß into ss.
    return best | dict.fromkeys(_SYMBOLS, -8.5) | dict.fromkeys(_PUNCTUATION, -5.5) | {"ß": -6.5}
