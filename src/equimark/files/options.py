"""Settings of the readers, for the files that can't be read without a hint, and the limits."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

from equimark.core.errors import DataError, UsageError, check_choice
from equimark.core.messages import Hint, Remedy, Use
from equimark.core.scale import Scale

MB = 1_000_000
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


def use_column(role: str, value: str = "", form: str = "NAME") -> Use:
    """The advice to give a role to a column: `pass columns={"id": "NAME"}`."""
    return Use("columns", value, key=role, form="" if value else form)


def use_setting(name: str, value: str = "", form: str = "NAME") -> Use:
    """The advice to set a field of `ReadOptions`."""
    return Use("options", value, key=name, form="" if value else form)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file, and the limits on it. None means: tell from the file."""

    sheet: str | None = None
    """A sheet's name or number, several joined by `+`, or `all`."""
    encoding: str | None = None
    delimiter: str | None = None
    header: int | None = None
    """The row of the column names; 0 if there is none."""
    top: str | None = None
    """What the upper of two header rows names: `rater` or `item`."""
    dates: str | None = None
    """`dmy`, `mdy` or `ymd`."""
    missing: tuple[str, ...] = ()
    """More spellings of "no mark", such as `99`."""

    max_essay_chars: int = 2_000_000
    max_file_mb: int = 8_000
    """A table or an archive, packed or unpacked."""
    max_document_mb: int = 100
    """One essay's file, packed or unpacked."""
    max_unpack_ratio: int = 200
    """Unpacked size over packed size, once the unpacked size passes 64 MB."""
    max_entries: int = 200_000
    """Files in a folder or an archive."""
    max_columns: int = 20_000
    max_cells: int = 100_000_000
    """Cells of a table that is held in memory."""
    max_sheet_cells: int = 20_000_000
    """The rectangle around the filled cells of a workbook's sheet."""
    max_levels: int = 2_001
    max_seconds: int = 120
    """To unpack one workbook, or to read one PDF."""

    rows: str | None = None
    """What each row of a wide table holds the marks of: an `essay` or a `rater`."""

    def __post_init__(self) -> None:
        if self.top is not None:
            check_choice("value of top", self.top, ("rater", "item"))
        if self.rows is not None:
            check_choice("value of rows", self.rows, ("essay", "rater"))
        if self.dates is not None:
            check_choice("order of dates", self.dates, ("dmy", "mdy", "ymd"))
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise UsageError("the delimiter must be one character, or comma, semicolon, tab or space")
        if self.encoding is not None:
            try:
                "a".encode(codecs.lookup(self.encoding).name)
            except (LookupError, ValueError):
                raise UsageError(f"unknown encoding {self.encoding!r}; try utf-8, cp1252 or cp932") from None
        for field in fields(self):
            value, least = getattr(self, field.name), int(field.name != "header")
            if isinstance(value, int) and not least <= value <= 10**12:
                raise UsageError(f"{field.name} must be from {least} to 10^12")

    @classmethod
    def parse(cls, pairs: Iterable[str]) -> Self:
        """Read settings written as `NAME=VALUE`."""
        settings: dict[str, Any] = {}
        for pair in pairs:
            name, _, value = pair.partition("=")
            name = name.strip().replace("-", "_")
            check_choice("read setting", name, [field.name for field in fields(cls)])
            if not value:
                raise UsageError(Hint("options", key=name), f" needs a value: write {name}=VALUE")
            if name == "missing":
                settings[name] = (*settings.get(name, ()), *value.split(","))
            elif name == "header" or name.startswith("max_"):
                try:
                    settings[name] = 0 if (name, value) == ("header", "none") else int(value)
                except ValueError:
                    raise UsageError(Hint("options", key=name), f" needs a whole number, not {value!r}") from None
            else:
                settings[name] = _DELIMITERS.get(value, value) if name == "delimiter" else value
        return cls(**settings)

    def refusal(self, limit: str, what: str, source: str | None = None, row: int | None = None) -> "LimitError":
        """The error for something past a limit."""
        advice = Remedy("; if that is right, ", use_setting(limit, form="N"))
        return LimitError(f"{what}, past the limit {limit}={getattr(self, limit)}" + advice, source, row)

    def has_too_many_levels(self, scale: Scale) -> bool:
        """Whether a scale is past `max_levels`. Fractions of a point don't count."""
        return min(scale.n_levels, scale.maximum - scale.minimum + 1) > self.max_levels or scale.n_levels > 10**7

    def check_unpacked(self, packed: int, unpacked: int, source: str) -> None:
        if unpacked > self.max_file_mb * MB:
            raise self.refusal("max_file_mb", f"it unpacks to {unpacked // MB:,} MB or more", source)
        if unpacked > max(64 * MB, packed * self.max_unpack_ratio):
            what = f"it unpacks to {unpacked // max(packed, 1):,} times its size or more"
            raise self.refusal("max_unpack_ratio", what, source)


class LimitError(DataError):
    """An input is past one of the limits in `ReadOptions`."""
