"""One spelling for text that looks alike, so that a score doesn't depend on the program that saved the essay."""

import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\p{Cc}\p{Cs}\u00ad\u200b\u2060\ufeff--\s]", regex.V1)
_PLAIN_MARKS = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-"})


def normalise(text: str) -> str:
    """Unicode form NFKC, plain quotes and dashes, no control characters, and one space for any run of white space."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_PLAIN_MARKS)
    elif not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return " ".join(text.split())
