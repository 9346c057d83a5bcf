"""Which encoding a text file has.

A byte-order mark settles it, and so does valid UTF-8. Otherwise one call to chardet chooses among the legacy encodings.
"""

import codecs
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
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
_LEGACY = {"cp1252": 1.0, "mac_roman": 0.8, "cp1250": 0.3, "cp1251": 0.6, "cp1253": 0.6, "cp1254": 0.6}
_LEGACY |= {"cp932": 0.9, "euc_jp": 0.8, "cp949": 0.85, "gb18030": 1.0, "big5hkscs": 0.7}
"""The encodings that chardet chooses among, and the weight of its confidence in each. Unweighted, Muñoz is Polish."""
_CHARDETS_NAMES = {"mac-roman": "mac_roman", "euc_jis_2004": "euc_jp"}
_PHRASE = re.compile(rb"(?:(?:[\x80-\xff]\d?|[^\0- \d,;])++ ?){1,6}")
"""A few words of one cell. Digits and delimiters tell chardet nothing, but a digit may be part of a Chinese letter."""
_PHRASES_NEEDED = 400
_STRAY = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")
"""Bytes that cp1252 leaves undefined. Windows reads them all the same, but chardet would rule cp1252 out."""
_BROKEN_QUOTE = re.compile(rb"(?<![\x81-\x93\x95-\xff])\x9d(?![@-\xff])")
"""The commonest of them: what is left of a closing quote that was once UTF-8."""
_RARE_IN_THE_WEST = re.compile("[ƒ†‡ˆ‰ŠŽšžŸ˜¥¨¯³¸¹ÐÝÞðýþ]|õ(?!e)|[a-z]Ñ|[À-ÿ¡-¿]{4}")
_AS_WINDOWS = "equimark-as-windows"
"""The error handler that reads a stray byte as Windows does, which has a character for each of the 256."""


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_AS_WINDOWS, _as_windows)


@dataclass(frozen=True)
class Encoding:
    """A codec, as detected or given."""

    name: str
    doubt: str = ""
    """A warning, where the choice is not safe."""

    @property
    def keeps_ascii(self) -> bool:
        """Whether a quote's or a line feed's byte always stands for that character."""
        return self.name == "utf-8" or self.name in _LEGACY

    @property
    def errors(self) -> str:
        """The error handler. Stray bytes are expected in cp1252, and in UTF-8 that is known to have some."""
        return _AS_WINDOWS if self.name == "cp1252" or (self.name == "utf-8" and self.doubt) else "strict"


def detect(file: IO[bytes], given: str | None, source: str, among: Iterable[str] = _LEGACY) -> Encoding:
    """The encoding of a file, which is read to its end if need be. A byte-order mark outranks `given`."""
    block = file.read(_BLOCK)
    for mark, name in _MARKS:
        if block.startswith(mark):
            return Encoding(name)
    marked = block.startswith(codecs.BOM_UTF8)
    if given and not marked:
        return Encoding(codecs.lookup(given).name)
    if b"\0" in block:
        if wide := _wide(block):
            return Encoding(wide)
        if _is_binary(block):
            cause = "it holds binary data, not text; is it damaged, or of a kind that Equimark doesn't read?"
            raise DataError(cause, source)
    header = [phrase for phrase in _PHRASE.findall(block.partition(b"\n")[0][:200])[:8] if phrase.isascii()]
    phrases: dict[bytes, None] = {}
    decoder, valid = codecs.getincrementaldecoder("utf-8")(), True
    while block and (valid or len(phrases) < _PHRASES_NEEDED):
        block += (rest := file.readline(_BLOCK))
        is_last = len(rest) < _BLOCK and not rest.endswith(b"\n")
        try:
            decoder.decode(block, final=is_last)
        except UnicodeDecodeError:
            valid = False
        if len(phrases) < _PHRASES_NEEDED and not (block.isascii() or (valid and is_last)):
            _gather(block, phrases)
        block = file.read(_BLOCK)
    return Encoding("utf-8") if valid else _legacy(header, list(phrases), among, marked)


def decode(data: bytes, given: str | None, source: str) -> tuple[str, Encoding]:
    """A whole file's text, and its encoding."""
    encoding = detect(io.BytesIO(data), given, source)
    try:
        return data.decode(encoding.name, encoding.errors).lstrip("\ufeff"), encoding
    except UnicodeError:
        raise undecodable(encoding, source) from None


def undecodable(encoding: Encoding, source: str) -> DataError:
    """The error for bytes that the encoding doesn't fit."""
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


def _gather(block: bytes, phrases: dict[bytes, None]) -> None:
    """Note the distinct phrases that have bytes beyond ASCII, until there are enough."""
    for line in block.splitlines():
        if not line.isascii() and len(phrases) < _PHRASES_NEEDED:
            phrases.update((phrase, None) for phrase in _PHRASE.findall(line) if not phrase.isascii())


def _legacy(header: list[bytes], phrases: list[bytes], among: Iterable[str], marked: bool) -> Encoding:
    """The encoding of a file that is not valid UTF-8, from the first of its phrases and those that are not ASCII."""
    import chardet

    text = b" ".join(phrases).decode("utf-8", "replace")
    broken = text.count("\ufffd")
    if marked or sum(ord(char) > 127 for char in text) - broken >= 2 * max(broken, 1):
        doubt = "it is UTF-8 apart from some bytes, which were read as cp1252; look for garbled letters"
        return Encoding("utf-8", doubt)
    phrases = [phrase for phrase in phrases if not _BROKEN_QUOTE.search(phrase)]
    clean = [phrase for phrase in phrases if not _STRAY.search(phrase)]
    phrases = clean if len(clean) >= 0.75 * len(phrases) else phrases
    sample = b"\t".join([b"", *header, *phrases, b""])
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=among, compat_names=False)
    found = {_CHARDETS_NAMES.get(name := guess["encoding"] or "cp1252", name): guess["confidence"] for guess in guesses}
    return _likeliest({name: sure * _LEGACY[name] for name, sure in found.items()}, b" ".join(phrases))


def _likeliest(merits: dict[str, float], sample: bytes) -> Encoding:
    """The encoding of most merit, with a doubt if one that comes near it reads the sample differently."""
    best, *others = sorted(merits, key=merits.__getitem__, reverse=True)
    reading = sample.decode(best, "replace")
    if best == "cp1252":
        near = 0.0 if _RARE_IN_THE_WEST.search(reading) else 0.9
    else:  # lists of Chinese, Japanese or Korean names are mistaken for one another however long they are
        near = 0.9 if len(reading) == len(sample) > 300 else 0.25
    rivals = [n for n in others if merits[n] > near * merits[best] and sample.decode(n, "replace") != reading]
    if not rivals:
        return Encoding(best)
    advice = Remedy(". If that is garbled, ", use_setting("encoding"), f", such as {' or '.join(rivals[:2])}")
    return Encoding(best, f"the encoding is a guess: {best}, which gives {shown(reading)}" + advice)
