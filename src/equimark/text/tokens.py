"""Words and sentences of normalised text, without a dictionary.

The Unicode patterns are the definition. ASCII text takes a faster way to the same result.
"""

import re

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}--[{_UNSPACED}]]"
_WORD = rf"@?{_LETTER}+(?:'{_LETTER}+)*|[\p{{Katakana}}ー]+|[\p{{L}}\p{{N}}]\p{{M}}*"
_WORDS = regex.compile(_WORD, regex.V1)
_WORDS_AND_MARKS = regex.compile(rf"{_WORD}|\S", regex.V1)
# The look-behind tries a run of full stops once, where trying it from each of them would take quadratic time.
_CLOSING_RUN = r"(?<![.!?][.!?])[.!?]*[\"')\]]*(?: |$)"
_SENTENCE_END = regex.compile(rf"[.!?](?:{_CLOSING_RUN}|(?=[\p{{Lu}}\p{{Lo}}]\p{{L}}))|[。।؟۔።။។]+")
_PLACEHOLDER = regex.compile(r"(@[A-Z]+)\d+")

_ASCII_SENTENCE_END = re.compile(rf"[.!?](?:{_CLOSING_RUN}|(?=[A-Z][A-Za-z]))")
_ASCII_PLACEHOLDER = re.compile(_PLACEHOLDER.pattern)
_ASCII_LETTER = re.compile("[A-Za-z0-9]")
_MARKS_TO_SPACES = bytes(byte if bytes([byte]).isalnum() or byte in b"@'" else ord(" ") for byte in range(256))
_LOOSE_APOSTROPHE = re.compile(r"'(?:(?![A-Za-z0-9])|(?<![A-Za-z0-9]'))")
_LOOSE_AT = re.compile(r"@(?![A-Za-z0-9])")


def merge_placeholders(text: str) -> str:
    """Drop the numbers from anonymisation placeholders: `@CAPS1` and `@CAPS2` are the same word."""
    if "@" not in text:
        return text
    return "".join((_ASCII_PLACEHOLDER if text.isascii() else _PLACEHOLDER).split(text))


def words(text: str) -> list[str]:
    """The words. In scripts written without spaces each character counts as one, as does a run of katakana."""
    return spaced_words(text).split()


def spaced_words(text: str) -> str:
    """The words, with one or more spaces between them."""
    if not text.isascii():
        return " ".join(_WORDS.findall(text))
    text = text.encode().translate(_MARKS_TO_SPACES).decode()
    if "'" in text:
        text = _LOOSE_APOSTROPHE.sub(" ", text)
    if "@" in text:
        text = _LOOSE_AT.sub(" ", text).replace("@", " @")
    return text


def words_and_marks(text: str) -> list[str]:
    """The words, and each punctuation mark as a token of its own."""
    return _WORDS_AND_MARKS.findall(text)


def has_words(text: str) -> bool:
    return bool(_ASCII_LETTER.search(text) or _WORDS.search(text))


def sentences(text: str) -> list[str]:
    """The sentences, without their closing marks."""
    if text.isascii():
        return list(filter(_ASCII_LETTER.search, _ASCII_SENTENCE_END.split(text)))
    return list(filter(_WORDS.search, _SENTENCE_END.split(text)))
