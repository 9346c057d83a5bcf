"""Errors and warnings that carry their remedies as data, for each face to put in its own words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

FLAGS = {"columns": "column", "options": "read", "traits": "trait", "groups": "group", "changes": "set"}
"""The options whose flag is not simply their name."""


@dataclass(frozen=True)
class Hint:
    """An option, a job or a job's option, as a message names it: `--scale 0:10`, `scale="0:10"`, or a field."""

    option: str = ""
    """A field of a request."""
    value: str = ""
    key: str = ""
    """The role for `columns`, or the setting for `options`."""
    form: str = ""
    """What a value looks like, where none is known: `MIN:MAX`."""
    job: str = ""
    switch: bool = False
    """Whether the option is only on or off."""


class Use(Hint):
    """A hint that begins with the face's verb: `pass --scale 0:10`, `set “Scale” to 0:10`."""


Wording = Callable[[Hint], str | None]
"""A face's words for a hint; None if the face lacks that option."""


class Message(str):
    """Text with hints in it. As a string it is in Python's words. `+` keeps the hints, and an f-string loses them."""

    parts: tuple[str | Hint, ...]

    def __new__(cls, *parts: str | Hint) -> Self:
        flat = tuple(inner for part in parts for inner in (part.parts if type(part) is Message else [part]))
        message = super().__new__(cls, _joined(flat, in_python))
        message.parts = flat
        return message

    def __getnewargs__(self) -> tuple[str | Hint, ...]:  # type: ignore[override]
        return self.parts

    def __add__(self, other: str | Hint) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


class Remedy(Message):
    """A clause of advice, with its own punctuation. A face that lacks one of its options leaves it out."""


class Detail(Message):
    """The part of a warning that a report sets under its headline."""


class Grave(Message):
    """A warning that voids a comparison, and so comes first in a report."""


def hints(text: str) -> Iterator[Hint]:
    """Every hint in a message."""
    for part in text.parts if isinstance(text, Message) else ():
        yield from [part] if isinstance(part, Hint) else hints(part)


def worded(text: str, wording: Wording, plain: Callable[[str], str] = str) -> str:
    """A message in one face's words. All its other text passes through `plain`."""
    return _joined((text,), wording, plain)


def headline_and_detail(text: str) -> tuple[Message, Message]:
    """A warning's parts before its first `Detail`, and the rest."""
    parts = text.parts if isinstance(text, Message) else (text,)
    if parts and isinstance(last := parts[-1], Grave):
        return headline_and_detail(Message(*parts[:-1], *last.parts))
    cut = next((at for at, part in enumerate(parts) if isinstance(part, Detail)), len(parts))
    return Message(*parts[:cut]), Message(*parts[cut:])


def _joined(parts: tuple[str | Hint, ...], wording: Wording, plain: Callable[[str], str] = str, text: str = "") -> str:
    for part in parts:
        if isinstance(part, Hint):
            words = wording(part) or (part.option or part.job).replace("_", " ")
            text += words[0].upper() + words[1:] if isinstance(part, Use) and text.endswith(". ") else words
        elif not isinstance(part, Message):
            text += plain(part)
        elif not isinstance(part, Remedy) or all(wording(own) for own in part.parts if isinstance(own, Hint)):
            text = _joined(part.parts, wording, plain, text)
    return text


def flag(option: str) -> str:
    """An option's flag: `--only-prompt`."""
    return "--" + FLAGS.get(option, option).replace("_", "-")


def on_command_line(hint: Hint) -> str:
    """The wording of the command line, and of every saved file."""
    setting = "=".join(filter(None, [hint.key, hint.value or hint.form]))
    setting = f'"{setting}"' if " " in setting else setting
    words = " ".join(filter(None, [hint.job and f"equimark {hint.job}", hint.option and flag(hint.option), setting]))
    return ("pass " if isinstance(hint, Use) else "") + (f"`{words}`" if hint.job else words)


def in_python(hint: Hint) -> str:
    """The wording of Python: a keyword argument."""
    given = hint.value or hint.form
    value = f'"{given}"' if given else "..."
    if hint.option == "options" and hint.key:
        is_number = hint.key == "header" or hint.key.startswith("max_")
        number = {"none": "0", "": "..."}.get(given, given)
        value = f"ReadOptions({hint.key}={number if is_number else f'({value},)' if hint.key == 'missing' else value})"
    elif hint.key:
        value = f'{{"{hint.key}": {value}}}'
    elif given.isdecimal() or given == "N":
        value = given
    words = hint.option and f"{hint.option}={'True' if hint.switch else value}"
    return ("pass " if isinstance(hint, Use) else "") + (f"`equimark.{hint.job}({words})`" if hint.job else words)
