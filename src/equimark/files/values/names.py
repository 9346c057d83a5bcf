"""IDs and the names of raters, items and prompts: always text, with the marks of spreadsheets taken off."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from string import ascii_lowercase

from equimark.core.wording import listing
from equimark.files.table import shown

_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u2060\ufeff\xad"))
_TIDY = {**_HALF_WIDTH, **_INVISIBLE}
_PLAIN = re.compile(r"[-\w/:#@]*+", re.ASCII)
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)[.,]0{1,2}")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_ROUNDED = re.compile(r"[1-9](?:[.,][0-9]+)?E\+[0-9]{2}", re.IGNORECASE)


def clean_name(text: str) -> str:
    """A name in one spelling: `007` stays; ` 12.0`, `１２` and `="12"` become `12`."""
    if text.isascii():
        if text.isalnum():
            return text
    else:
        text = unicodedata.normalize("NFC", text.translate(_TIDY))
    text = " ".join(text.replace("\0", "").split())
    found = _WHOLE_NUMBER.fullmatch(text) or _TEXT_FORMULA.fullmatch(text)
    return found[1] if found else text


def are_clean(names: Sequence[str]) -> bool:
    """A quick test for a million IDs: if it passes, `clean_name` changes none, and none has a space or a full stop."""
    return bool(_PLAIN.fullmatch("".join(names)))


def lookalikes(names: Sequence[str], noun: str) -> list[str]:
    """A warning, if some of the names differ only by case, spacing or a full stop."""
    text = "".join(names)
    if are_clean([text]) and not any(letter in text and letter.upper() in text for letter in ascii_lowercase):
        return []
    first: dict[str, str] = {}
    groups: dict[str, list[str]] = defaultdict(list)
    for name in names:
        folded = name.casefold().replace(". ", "").replace(" ", "").rstrip(".")
        if first.setdefault(folded, name) != name:
            groups[folded].append(name)
    examples = "; ".join(listing(map(shown, [first[folded], *groups[folded]])) for folded in list(groups)[:5])
    advice = "If they are the same, spell them alike"
    return [f"some {noun} differ only by case or spacing, and are kept apart: {examples}. {advice}"] if groups else []


def rounded_by_excel(names: list[str]) -> list[str]:
    """Long numbers that a spreadsheet has cut down to `1.23457E+11`, or whose digits past the 15th are all zeros."""
    if len(names) > 2 and all(len(name) > 15 and name.isdecimal() and not name[15:].strip("0") for name in names):
        return names
    return [name for name in names if "+" in name and _ROUNDED.fullmatch(name)]
