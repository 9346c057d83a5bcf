"""Which column plays which role: the user's word first, then the headers."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.errors import DataError, UsageError, check_choice
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.reading import Reading
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.files.options import ReadOptions
from equimark.files.table import Cells, Header, Sheet, TextTable, shown
from equimark.files.values.headers import ID_ROLES, Meaning, key, meaning, plain_name, without_scale
from equimark.files.values.marks import Kind, MarkReader
from equimark.files.values.names import are_clean, clean_name

Columns = tuple[int, ...]
"""Several where they are joined; none where the role is empty."""

ROLES = ("id", "rater", "score", "item", "time", "prompt", "text", "writer", "prompt_text", "facet")
_ROWS_COMPARED = 1_000


class MissingColumnError(DataError):
    """The table lacks the column `name`, which the user gave to `option` (for `columns`, in the role `role`)."""

    def __init__(
        self,
        cause: str,
        source: str | None = None,
        row: int | None = None,
        name: str = "",
        option: str = "",
        role: str = "",
    ) -> None:
        super().__init__(_blaming(option, role) + cause, source, row)
        self.name, self.option, self._lack = name, option, cause

    def named_by(self, option: str) -> "MissingColumnError":
        """The same error, blamed on another option."""
        return MissingColumnError(self._lack, self.source, self.row, self.name, option)


def _blaming(option: str, role: str) -> Message:
    return Remedy(Hint(option, key=role), ": ") if option else Message()


class LayoutError(DataError):
    """The table doesn't hold what is being looked for."""


@dataclass(frozen=True)
class Instructions:
    """What the user has said about a table."""

    columns: Mapping[str, str]
    scale: Scale | None
    keep: tuple[str, ...]
    options: ReadOptions
    traits: tuple[str, ...] = ()
    rubric: Rubric | None = None

    @classmethod
    def of(
        cls,
        columns: Mapping[str, str] | None,
        scale: Scale | str | None,
        keep: Sequence[str],
        options: ReadOptions | None,
        traits: Sequence[str] = (),
    ) -> "Instructions":
        options = options or ReadOptions()
        for role in columns or ():
            check_choice("role", role, ROLES)
        if not isinstance(scale, Scale | str | None):
            raise UsageError(f"write the scale as text, such as '1:6', not as {scale!r}")
        scale = Scale.parse(scale) if isinstance(scale, str) else scale
        if scale and options.has_too_many_levels(scale):
            raise UsageError(options.refusal("max_levels", f"the scale has {scale.n_levels:,} levels").cause)
        named = {role: str(name) for role, name in (columns or {}).items()}
        return cls(named, scale, _names(keep), options, _names(traits))

    @property
    def wanted(self) -> frozenset[str]:
        """The keys of the columns that the user named, which help to find the header."""
        names = [*self.columns.values(), *self.keep, *self.traits, *(self.rubric.names if self.rubric else ())]
        return frozenset(key(part) for name in names for part in (name, *name.split("+"))) - {"", "none"}

    @property
    def marks(self) -> MarkReader:
        return MarkReader(self.scale, self.options.missing)


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, names)))


def joined(table: TextTable, columns: Columns, separator: str = "/") -> Cells:
    """The columns' tidied names, joined row by row."""
    parts = (table.columns[column] for column in columns)
    tidied = (cells if are_clean(cells.values) else cells.map(clean_name) for cells in parts)
    return reduce(lambda a, b: a.join(b, separator), tidied)


class Picker:
    """Gives out a table's columns, each to one role. `table` is all of the rows, or the first of them."""

    def __init__(self, sheet: Sheet, table: TextTable, asked: Instructions, roles: Iterable[str]) -> None:
        if not len(table):
            raise LayoutError("it has no rows under its header", sheet.source)
        self.sheet, self.table, self.asked = sheet, table, asked
        self.traits: dict[str, int] = {}
        """In a table of essays, the column of each score."""
        self.meanings: list[Meaning] = [meaning(header.name) for header in sheet.headers]
        self.roles = {role: self._named(asked.columns[role], role) for role in roles if role in asked.columns}
        self.kept = {name: self.find(name, "keep") for name in asked.keep}
        self.taken = {column for columns in self.roles.values() for column in columns}
        self._marks = asked.marks
        self._shares: dict[int, dict[Kind, float]] = {}
        self._numbers: dict[int, Floats] = {}
        self.aside: dict[int, str] = {}
        """Why a column of numbers is not read, such as `is the mean of 'A' and 'B'`."""
        for column, header in enumerate(sheet.headers):
            if key(header.name) == "note" and not self.holds_marks(column):  # a mark only in French and German
                self.meanings[column] = Meaning("remark")

    def add(self, header: Header, cells: Cells) -> int:
        """Put a column after the last, and give back its number."""
        self.sheet = replace(self.sheet, headers=[*self.sheet.headers, header])
        self.table = TextTable([*self.table.columns, cells], self.table.rows)
        self.meanings.append(Meaning("id"))
        return len(self.meanings) - 1

    def free(self, *kinds: str) -> list[int]:
        """The columns without a role; if kinds are named, those of the first kind, then the second..."""
        columns = [column for column in range(len(self.meanings)) if column not in self.taken]
        return [c for kind in kinds for c in columns if self.meanings[c].kind == kind] if kinds else columns

    def give(self, role: str, *columns: int) -> None:
        self.roles[role] = columns
        self.taken.update(columns)

    def guess(self, role: str, *kinds: str) -> None:
        """Give the role to the best column that is not blank, unless the user has spoken."""
        candidates = [column for column in self.free(*kinds) if self.is_filled(column)]
        if role not in self.roles and candidates:
            self.give(role, candidates[0])

    def is_filled(self, column: int) -> bool:
        return any(map(str.strip, self.table.columns[column].values))

    def shares(self, column: int) -> dict[Kind, float]:
        if column not in self._shares:
            self._shares[column] = self._marks.shares(self.table.columns[column])
        return self._shares[column]

    def numbers(self, columns: Sequence[int]) -> Floats:
        """The first rows × the columns, with NaN for a cell that is no number."""
        head = np.arange(min(len(self.table), _ROWS_COMPARED))
        for column in set(columns) - set(self._numbers):
            self._numbers[column] = self._marks.numbers(self.table.columns[column].take(head))
        return np.column_stack([self._numbers[column] for column in columns])

    def rater_columns(self) -> list[int]:
        """The columns that name the raters, by the user's word or by their headers."""
        headed = [column for column in self.free("rater", "rater_name") if self.is_filled(column)]
        return list(self.roles.get("rater", headed))

    def holds_marks(self, column: int) -> bool:
        """Whether at least half of the filled cells are numbers or grades."""
        return self.shares(column).get(Kind.OTHER, 1) <= 0.5

    def length(self, column: int) -> float:
        """The mean length of the filled cells."""
        cells = self.table.columns[column]
        lengths = np.array([len(value.strip()) for value in cells.values], float)[cells.codes]
        return float(lengths.sum() / max(np.count_nonzero(lengths), 1))

    def is_unique(self, column: int) -> bool:
        cells = self.table.columns[column]
        repeated = np.flatnonzero(np.bincount(cells.codes) > 1)
        return not any(cells.values[code].strip() for code in repeated)

    def counts_rows(self, column: int) -> bool:
        """Whether the column only numbers the rows, from 0 or 1."""
        first = [text for text in map(clean_name, self.table.columns[column].values[:50]) if text.isdecimal()]
        counting = any(first == [str(n + start) for n in range(len(first))] for start in (0, 1))
        return len(first) > 1 and counting and self.is_unique(column)

    def id_candidates(self) -> list[Columns]:
        """The columns that could name the essays, best first. One with many blanks, or a mere counter, is last."""
        found: list[Columns] = [(c,) for c in self.free(*ID_ROLES) if self.is_filled(c) and self.length(c) <= 80]
        given, family = self.free("given_name"), self.free("family_name")
        if given:
            family = family or self.free("name")
        elif family:
            given = self.free("name")
        if given or family:
            pair = tuple(sorted({*given[:1], *family[:1]}))
            found = [columns for columns in found if columns[0] not in pair]
            better = ID_ROLES[: ID_ROLES.index("name")]
            found.insert(sum(self.meanings[columns[0]].kind in better for columns in found), pair)
        fill = {columns: int(self.table.columns[columns[0]].filled().sum()) for columns in found}
        most = max(fill.values(), default=0)

        def counter(column: int) -> bool:
            return self.meanings[column].kind == "number" and self.counts_rows(column)

        return sorted(found, key=lambda columns: (fill[columns] <= max(0.9 * most - 3, most / 2), counter(columns[0])))

    @property
    def id_separator(self) -> str:
        """A space between a given name and a surname; a slash between columns that the user joined."""
        return "/" if "id" in self.asked.columns else " "

    def labels(self, columns: Iterable[int], most: int = 12) -> str:
        return listing((shown(self.sheet.label(column)) for column in columns), most)

    def expression(self, columns: Iterable[int]) -> str:
        """The columns as the user would name them."""
        times = Counter(header.name for header in self.sheet.headers)
        return "+".join(self.sheet.label(c) if times[self.sheet.label(c)] < 2 else f"#{c + 1}" for c in columns)

    def lacks(self, what: str, *advice: str | Hint) -> LayoutError:
        """The error for something that can't be told from the headers. `advice` makes one sentence."""
        filled = [c for c, header in enumerate(self.sheet.headers) if header.name or self.is_filled(c)]
        cause = Message("can't tell ", what, Remedy(". ", *advice), f". The columns are {self.labels(filled, 20)}")
        return LayoutError(cause, self.sheet.source)

    def _named(self, name: str, role: str) -> Columns:
        if self._matches(name):
            return (self.find(name, "columns", role),)
        if name.strip().lower() in ("", "none"):
            return ()
        try:
            return tuple(self.find(part, "columns", role) for part in self._parts(name))
        except MissingColumnError as error:
            error.name = name
            raise

    def _parts(self, name: str) -> list[str]:
        """The names in `A+B`. A plus that belongs to a header, as in `Grammar+Spelling`, parts nothing."""
        longest = max((header.name.count("+") for header in self.sheet.headers), default=0) + 1
        pieces, parts = name.split("+"), []
        while pieces:
            n = next((n for n in range(min(longest, len(pieces)), 1, -1) if self._matches("+".join(pieces[:n]))), 1)
            parts.append("+".join(pieces[:n]))
            del pieces[:n]
        return parts

    def _matches(self, name: str) -> list[int]:
        names = [header.name for header in self.sheet.headers]
        if name[:1] == "#" and name[1:].isdecimal() and len(name) < 8 and 0 < int(name[1:]) <= len(names):
            return [int(name[1:]) - 1]
        forms = (clean_name, key, lambda text: key(without_scale(text)[0]), lambda text: key(plain_name(text)))
        for form in forms[: 1 if "+" in name else None]:
            if (wish := form(name)) and (found := [c for c, text in enumerate(names) if form(text) == wish]):
                return found
        return [c for c, header in enumerate(self.sheet.headers) if key(header.alias) == key(name) != ""]

    def find(self, name: str, option: str, role: str = "") -> int:
        """The one column that the user means by a name, which they gave to `option`."""
        found = self._matches(name)
        if len(found) == 1:
            return found[0]
        if found:
            places = listing(f"#{column + 1}" for column in found)
            cause = f"several columns are called {shown(name)}; name one of {places}"
            raise DataError(_blaming(option, role) + cause, self.sheet.source)
        names = [header.name for header in self.sheet.headers if header.name]
        close = difflib.get_close_matches(name[:80], [text[:80] for text in names], 1)
        hint = f" (did you mean {shown(close[0])}?)" if close else ""
        columns = listing(map(shown, names), 20) or "unnamed; call them #1, #2 and so on"
        cause = f"there is no column {shown(name)}{hint}. The columns are {columns}"
        raise MissingColumnError(cause, self.sheet.source, name=name, option=option, role=role)

    def kept_frame(self, table: TextTable) -> pd.DataFrame | None:
        """The columns to carry into the output, or None."""
        if not self.kept:
            return None
        return pd.DataFrame({name: table.columns[column].map(_kept).series() for name, column in self.kept.items()})

    def reading(self, form: str, columns: Mapping[str, str]) -> Reading:
        """The record of the reading. It empties the sheet's notes, so that a later one holds only what is new."""
        sheet, notes = self.sheet, self.sheet.notes
        used = self.taken | set(self.kept.values())
        idle = [c for c in range(len(sheet.headers)) if c not in used and self.is_filled(c) and sheet.kind != "files"]
        left_out = tuple(sorted(notes.left_out, key=lambda entry: entry.row or 0))
        notes.left_out.clear()
        warnings = notes.take_warnings(sheet.source)
        unused = tuple(map(sheet.label, idle))
        return Reading(sheet.source, form, dict(columns), left_out, warnings, unused, pupils=notes.pupils)


def _kept(text: str) -> str:
    return clean_name(text) if len(text) < 200 and "\n" not in text else text.strip()
