"""Which essay each row of marks, or of a grade sheet, is about. A row is paired only if one essay alone fits it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import pandas as pd
import regex

from equimark.core.pupils import Pupil
from equimark.core.wording import count, listing
from equimark.files.table import shown
from equimark.files.values.headers import fold

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_UNSPACED = regex.compile(r"\p{Lo}{2,}")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_MOST_WORDS, _MOST_LISTED = 8, 12

_Signs = Callable[[Pupil], Iterable[str]]


@dataclass(frozen=True)
class Pairing:
    """Rows and essays, by their IDs. A row that is in neither mapping has no essay."""

    essay_of: Mapping[str, str]
    """The members of a group share one essay."""
    unsure: Mapping[str, tuple[str, ...]]
    """The essays that might be a row's: a namesake's, or one pupil's several files."""
    by_name: tuple[str, ...]
    """The rows that were paired by a name in another spelling."""

    def warnings(self) -> list[str]:
        """What was paired by name alone, and what was too doubtful to pair."""
        warnings = []
        if self.by_name:
            pairs = listing((f"{shown(row)} with {shown(self.essay_of[row])}" for row in self.by_name), 3)
            warnings.append(f"Matched {count(len(self.by_name), 'essay')} by name: {pairs}.")
        if self.unsure:
            doubts = (f"{shown(row)} ({' or '.join(map(shown, own[:3]))})" for row, own in self.unsure.items())
            warnings.append(f"Not matched, since more than one match is possible: {listing(doubts, _MOST_LISTED)}.")
        return warnings


def writers_of(table: pd.DataFrame) -> list[Pupil]:
    """The pupils of a table of essays, or of scores."""
    ids, keys, names, files = (
        table[column].fillna("").tolist() if column in table else [""] * len(table)
        for column in ("id", "platform_id", "platform_name", "file")
    )
    stems = [file and PurePosixPath(file).stem for file in files]
    return [Pupil(id_, key, name, file=stem) for id_, key, name, stem in zip(ids, keys, names, stems, strict=True)]


def rows_of(ids: Iterable[str], known: Mapping[str, Pupil]) -> list[Pupil]:
    """The pupil of each distinct ID in a table of marks. `known` is the `pupils` of its `Reading`."""
    return [known.get(own) or Pupil(own) for own in dict.fromkeys(ids)]


def pair(rows: Sequence[Pupil], essays: Sequence[Pupil]) -> Pairing:
    """Pair by the same ID; then by group, the platform's key and the file's name; and last by the pupil's name."""
    ids = {essay.id for essay in essays}
    pairs = _Pairs(rows, essays, {row.id: row.id for row in rows if row.id in ids})
    pairs.add(lambda row: [_squashed(row.group)], lambda essay: [_squashed(essay.name or essay.id)], shared=True)
    pairs.add(lambda row: [row.key], lambda essay: [essay.key], fits=_could_be_one)
    pairs.add(lambda row: [row.id], lambda essay: [essay.file])
    sure = set(pairs.essay_of)
    pairs.add(lambda row: _spellings(row.id), lambda essay: _spellings(essay.id))
    pairs.add(lambda row: _spellings(row.name or row.id), _names_of, fits=_have_no_other_keys)
    return Pairing(pairs.essay_of, pairs.unsure, tuple(row for row in pairs.essay_of if row not in sure))


class NameFinder:
    """Finds pupils' full names in a text, in any order, case or accents."""

    def __init__(self, pupils: Iterable[Pupil]) -> None:
        self._names = {name for pupil in pupils for name in _names_of(pupil)}
        self._unspaced = [name for name in self._names if _UNSPACED.fullmatch(name)]

    def names_another(self, text: str, own: Iterable[Pupil]) -> bool:
        """Whether the text names anybody but `own`."""
        words = _words(text)
        found = {"".join(words[at : at + n]) for n in (2, 3, 4) for at in range(len(words) - n + 1)} & self._names
        found.update(filter("".join(words).__contains__, self._unspaced))
        return bool(found.difference(*map(_names_of, own)))


class _Pairs:
    """The pairs so far."""

    def __init__(self, rows: Sequence[Pupil], essays: Sequence[Pupil], essay_of: dict[str, str]) -> None:
        self._rows, self._essays, self.essay_of = rows, essays, essay_of
        self.unsure: dict[str, tuple[str, ...]] = {}

    def add(
        self,
        of_row: _Signs,
        of_essay: _Signs,
        *,
        fits: Callable[[Pupil, Pupil], bool] = lambda row, essay: True,
        shared: bool = False,
    ) -> None:
        """Pair the rows that are left with the essays that have a sign in common. Those already paired are rivals."""
        taken = set(self.essay_of.values())
        waiting = [row for row in self._rows if row.id not in self.essay_of and row.id not in self.unsure]
        if len(taken) == len(self._essays) or not any(any(of_row(row)) for row in waiting):
            return
        essays, rows = _index(self._essays, of_essay), _index(self._rows, of_row)
        for row in waiting:
            found = {essay.id: essay for sign in of_row(row) for essay in essays.get(sign, ()) if fits(row, essay)}
            if taken.issuperset(found):
                continue
            essay = next(iter(found.values()))
            rivals = {other.id for sign in of_essay(essay) for other in rows.get(sign, ())} - {row.id}
            if len(found) == 1 and (shared or not rivals):
                self.essay_of[row.id] = essay.id
            else:
                self.unsure[row.id] = tuple(sorted(found))


def _index(pupils: Sequence[Pupil], signs: _Signs) -> dict[str, list[Pupil]]:
    index = defaultdict(list)
    for pupil in pupils:
        for sign in filter(None, signs(pupil)):
            index[sign].append(pupil)
    return index


def _words(text: str, pattern: "regex.Pattern[str]" = _WORD) -> list[str]:
    return pattern.findall(fold(text).translate(_PLAIN_LETTERS))


def _squashed(text: str) -> str:
    return "".join(_words(text))


def _spellings(name: str) -> set[str]:
    """A name in each order, without case, accents or spaces. A code such as `e12` is no name, and has none."""
    words = _words(name)
    n_plain = sum(not any(map(str.isdigit, word)) for word in words)
    if len(words) > _MOST_WORDS or n_plain < min(len(words), 2) or len(words) - n_plain > 1:
        return set()
    return {"".join(words[at:] + words[:at]) for at in range(len(words))} | {"".join(sorted(words))}


def _names_of(essay: Pupil) -> set[str]:
    """An ID such as `9A/Ann Lee`, `Ann Lee/draft.docx` or `Title - Ann Lee` holds a name."""
    return {spelling for name in (essay.name, *regex.split("/| - ", essay.id)) for spelling in _spellings(name)}


def _could_be_one(row: Pupil, essay: Pupil) -> bool:
    """Whether the names allow it: in Moodle's `Team Oak_41`, 41 is no participant's number."""
    own = _words(essay.name, _LETTERS)
    if not own or "".join(own) == "".join(_words(row.id, _LETTERS)):
        return True  # in blind marking, the name is the word `Participant`
    if not row.name:
        return not row.group
    return bool(set(own) & set(_words(row.name)) or _spellings(essay.name) & _spellings(row.name))


def _have_no_other_keys(row: Pupil, essay: Pupil) -> bool:
    """Two pupils whom the platform tells apart are not one, whatever their names."""
    return not (row.key and essay.key)
