"""Which of the forty or so languages that wordfreq lists some words are in."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence

from equimark.text import english, tokens
from equimark.text.document import Document

NAMES = {
    "ar": "Arabic", "bg": "Bulgarian", "bn": "Bengali", "ca": "Catalan", "cs": "Czech", "da": "Danish", "de": "German",
    "el": "Greek", "en": "English", "es": "Spanish", "fa": "Persian", "fi": "Finnish", "fil": "Filipino",
    "fr": "French", "he": "Hebrew", "hi": "Hindi", "hu": "Hungarian", "id": "Indonesian", "is": "Icelandic",
    "it": "Italian", "ja": "Japanese", "ko": "Korean", "lt": "Lithuanian", "lv": "Latvian", "mk": "Macedonian",
    "ms": "Malay", "nb": "Norwegian", "nl": "Dutch", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian",
    "ru": "Russian", "sh": "Bosnian, Croatian or Serbian", "sk": "Slovak", "sl": "Slovenian", "sv": "Swedish",
    "ta": "Tamil", "tr": "Turkish", "uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip

_COMMONEST = 200
_LEAST_COMMON_SHARE = 0.2
"""A language's commonest words make up about half of its prose."""


def word_bands(language: str) -> Iterator[tuple[float, list[str]]]:
    """The words by falling share of text, split as an essay's are."""
    for band, words in enumerate(english.frequency_bands(language)):
        yield 10 ** (-band / 100), [word for word in tokens.words(" ".join(words)) if not word[0].isdigit()]


@functools.cache
def _commonest_words(language: str) -> set[str]:
    found: set[str] = set()
    for _, words in word_bands(language):
        found.update(word for word in words if len(word) > 1 or not word.isascii())
        if len(found) >= _COMMONEST:
            break
    return found


def language_of(words: Sequence[str], least_share: float = _LEAST_COMMON_SHARE) -> str | None:
    """The code of the language whose commonest words these are, if there is one."""
    counts = Counter(words)
    shared = {language: _commonest_words(language) & counts.keys() for language in NAMES}
    found = {language: sum(counts[word] for word in common) for language, common in shared.items() if len(common) > 2}
    best = max(found, key=found.__getitem__, default=None)
    return best if best and found[best] >= least_share * len(words) else None


def main_language(documents: Sequence[Document]) -> str | None:
    """Over many essays a small share of common words is enough, as it must be for Finnish or Korean."""
    if english.is_english(documents):
        return "en"
    return language_of([word for document in documents for word in document.words], _LEAST_COMMON_SHARE / 10)
