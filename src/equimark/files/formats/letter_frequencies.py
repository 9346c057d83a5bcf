"""The likeliest encoding of a few words, by the letter frequencies of the languages that each encoding serves.

A sheet with two accented names gives chardet too little to go on; this needs only those names.
"""

import math
from collections import Counter
from functools import cache

_WESTERN = ("de", "fr", "es", "pt", "sv")
CANDIDATES = {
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
_SYMBOLS = "€£°«»•·½¼¾§¶©®™¿¡ºª´„×"
_WIDE_SYMBOLS = "\u3000、。，．・：；？！（）「」『』《》【】～〜／－＋―ー々０１２３４５６７８９ＡＢＣＤＥＦＲＳＩ"


def likeliest(words: list[bytes]) -> tuple[str, str | None]:
    """The likeliest encoding, and, if there is room for doubt, the next likeliest."""
    scores = {name: odds + _likelihood(words, name, languages) for name, (languages, odds) in CANDIDATES.items()}
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    reading, other = (b" ".join(words).decode(name, "replace") for name in (best, second))
    plain = len(reading.encode("ascii", "ignore"))
    surprise = -(scores[best] + 3 * plain) / max(len(reading) - plain, 1)
    # The rarer the letters of the best reading, the further ahead of the next it has to be.
    close = scores[best] - scores[second] < (3 if surprise < 9 else 12) and reading != other
    return best, second if close or surprise > 13 else None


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
