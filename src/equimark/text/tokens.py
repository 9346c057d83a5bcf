"""Words and sentences of normalised text, without a dictionary."""

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}--[{_UNSPACED}]]"
_WORD = rf"@?{_LETTER}+(?:'{_LETTER}+)*|[\p{{Katakana}}ー]+|[\p{{L}}\p{{N}}]\p{{M}}*"
_WORDS = regex.compile(_WORD, regex.V1)
_WORDS_AND_MARKS = regex.compile(rf"{_WORD}|\S", regex.V1)
_SENTENCE_END = regex.compile(r"[.!?]+[\"')\]]*(?: |$)|[.!?](?=[\p{Lu}\p{Lo}]\p{L})|[。।؟۔።။។]+")
_PLACEHOLDER = regex.compile(r"(@[A-Z]+)\d+")


def merge_placeholders(text: str) -> str:
    """Drop the numbers from anonymisation placeholders: `@CAPS1` and `@CAPS2` are the same word."""
    return _PLACEHOLDER.sub(r"\1", text)


def words(text: str) -> list[str]:
    """The words. In scripts written without spaces each character counts as one, as does a run of katakana."""
    return _WORDS.findall(text)


def words_and_marks(text: str) -> list[str]:
    """The words, and each punctuation mark as a token of its own."""
    return _WORDS_AND_MARKS.findall(text)


def has_words(text: str) -> bool:
    return _WORDS.search(text) is not None


def sentences(text: str) -> list[str]:
    """The sentences, without their closing marks."""
    return [sentence for sentence in _SENTENCE_END.split(text) if has_words(sentence)]
