"""One spelling for text that looks alike, so that a score doesn't depend on the program that saved the essay."""

import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\p{Cc}\p{Cs}\u00ad\u200b\u2060\ufeff--\s]", regex.V1)
_PLAIN_MARKS = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-"}

_ASCII = bytes(range(128))
_INVISIBLE_ASCII = "".join(_INVISIBLE.findall(_ASCII.decode())).encode()
_SPACES = bytes(ord(" ") if byte < 128 and chr(byte).isspace() else byte for byte in range(256))


def normalise(text: str) -> str:
    """Unicode form NFKC, plain quotes and dashes, no control characters, and one space for any run of white space."""
    # In UTF-8 an ASCII byte is always that character, and bytes are searched many times faster than a pattern can.
    data = text.encode(errors="ignore").translate(_SPACES, _INVISIBLE_ASCII)
    text = data.decode()
    if not text.isascii():
        if _INVISIBLE.search(data.translate(None, _ASCII).decode()):
            text = _INVISIBLE.sub("", text)
        text = unicodedata.normalize("NFKC", text)
        for mark, plain in _PLAIN_MARKS.items():
            text = text.replace(mark, plain)
        if not text.isascii():
            return " ".join(text.split())
    return " ".join(filter(None, map(str.strip, text.split("  "))))
