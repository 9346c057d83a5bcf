"""Which encoding a text file has.

A byte-order mark settles it, and so does valid UTF-8. Otherwise chardet chooses among the legacy encodings, or, where
the file has too few words beyond ASCII for that, `letter_frequencies` does.
"""

import codecs
import io
import re
from dataclasses import dataclass
from typing import IO

from equimark.core.errors import DataError
from equimark.core.messages import Hint, Remedy
from equimark.files.formats.letter_frequencies import CANDIDATES, likeliest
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
_WORD = re.compile(rb"[^\x00-\x2f\x3a-\x3f]{1,400}")
_WORDS_NEEDED = 400
_ENOUGH_FOR_CHARDET = 20
"""With fewer words, or with little confidence, chardet takes Western names for Czech and Chinese ones for Korean."""
_CHARDETS_NAMES = {"mac-roman": "mac_roman", "euc_jis_2004": "euc_jp"}
_STRAY = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")
"""Bytes that cp1252 leaves undefined. Windows reads them all the same, but chardet would rule cp1252 out."""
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
    def errors(self) -> str:
        """The error handler. Stray bytes are expected in cp1252, and in UTF-8 that is known to have some."""
        return _AS_WINDOWS if self.name == "cp1252" or (self.name == "utf-8" and self.doubt) else "strict"


def detect(file: IO[bytes], given: str | None, source: str) -> Encoding:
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
    return Encoding("utf-8") if valid else _legacy(list(words)[:_WORDS_NEEDED], marked)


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


def _gather(block: bytes, words: dict[bytes, None], *, whole: bool) -> None:
    """Note the distinct words that have bytes beyond ASCII."""
    lines = block.splitlines()
    for line in lines if whole or len(lines) < 3 else lines[1:-1]:
        if not line.isascii():
            words.update((word, None) for word in _WORD.findall(line) if not word.isascii())
            if len(words) >= _WORDS_NEEDED:
                return


def _legacy(words: list[bytes], marked: bool) -> Encoding:
    """The encoding of a file that is not valid UTF-8, from its words that are not ASCII."""
    sample = b" ".join(words)
    text = sample.decode("utf-8", "replace")
    broken = text.count("\ufffd")
    if marked or sum(ord(char) > 127 for char in text) - broken >= 2 * max(broken, 1):
        return Encoding(
            "utf-8", "it is UTF-8 apart from some bytes, which were read as cp1252; look for garbled letters"
        )
    if len(evidence := [word for word in words if not _STRAY.search(word)]) >= _ENOUGH_FOR_CHARDET:
        import chardet

        found = chardet.detect(b" ".join(evidence) + b" ", include_encodings=CANDIDATES, compat_names=False)
        if found["encoding"] and found["confidence"] > (0.3 if found["encoding"] == "cp949" else 0.1):
            return Encoding(_CHARDETS_NAMES.get(found["encoding"], found["encoding"]))
    best, rival = likeliest(words)
    if rival is None:
        return Encoding(best)
    advice = Remedy(". If that is garbled, ", use_setting("encoding"), f", such as {rival}")
    return Encoding(
        best, f"the encoding is a guess: {best}, which gives {shown(sample.decode(best, 'replace'))}" + advice
    )
