"""Two pupils with one name, told apart by the column of their class."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools
from equimark.core.messages import Remedy
from equimark.core.wording import listing
from equimark.files.layout.roles import Picker, joined
from equimark.files.options import use_column
from equimark.files.table import Cells, TextTable, shown
from equimark.files.values.headers import key

_CLASS = """class classroom classname classid classcode section homeroom tutorgroup formgroup teachinggroup school
    klasse schule classe ecole clase escuela turma escola 組 クラス 学級 学校 반 학급 학교 班级 班"""
_MAYBE_CLASS = "form group set period course gruppe kurs groupe grupo curso"
_LIKE_9A = re.compile(r"\d{1,2}(?!st$|nd$|rd$|th$)[A-Za-z]{1,3}\d?")
_SURE, _UNSURE = (frozenset(map(key, words.split())) for words in (_CLASS, _MAYBE_CLASS))


def class_columns(picker: Picker) -> list[int]:
    """The unused columns that name a class, in the header or as `9A` does. Numbers under `Form` are marks."""
    keys = {column: key(picker.sheet.label(column)) for column in picker.free() if picker.is_filled(column)}
    named = [c for c, own in keys.items() if own in _SURE or (own in _UNSURE and not _is_numeric(picker, c))]
    return named or [c for c in keys if all(map(_LIKE_9A.fullmatch, filter(str.strip, picker.table.columns[c].values)))]


def _is_numeric(picker: Picker, column: int) -> bool:
    return not any(map(str.isalpha, "".join(picker.table.columns[column].values)))


def told_apart(picker: Picker, table: TextTable) -> TextTable:
    """The table with the class after each name that stands in two classes: `Ann Lee (9A)`.

    A code in two classes, or a name where most are in two, may be a script that both marked. That gets a warning.
    """
    for column in class_columns(picker):
        ids, classes = joined(table, picker.roles["id"], picker.id_separator), _classes(table, column)
        prompts = joined(table, picker.roles["prompt"]).codes if picker.roles.get("prompt") else 0
        rows = pd.DataFrame({"id": ids.codes, "prompt": prompts, "class": classes.map(key).codes})
        known = rows[classes.filled() & ids.filled()].drop_duplicates()
        shared = [ids.values[code] for code in known["id"][known.duplicated(["id", "prompt"])].unique()]
        if not shared:
            continue
        where = f"{listing(map(shown, shared))} {'stands' if len(shared) == 1 else 'stand'} under more than one "
        where += picker.labels([column])
        are_few = len(shared) <= max(1, len(ids.values) / 3)
        if are_few and "id" not in picker.asked.columns and not any(map(str.isdigit, "".join(shared))):
            table = _with_classes(table, picker.roles["id"][-1], ids.where(set(shared).__contains__), classes)
            advice = Remedy("; if each is one pupil, ", use_column("id", picker.expression(picker.roles["id"])))
            picker.sheet.notes.warn(f"{where}, and each of those is read as another pupil", advice)
        elif are_few or key(picker.sheet.label(column)) in _SURE:
            both = picker.expression((column, *picker.roles["id"]))
            advice = Remedy("; if they are different pupils, ", use_column("id", both))
            picker.sheet.notes.warn(f"{where}, but each ID is read as one essay", advice)
    return table


def warn_across(sheets: Sequence[tuple[Picker, TextTable]]) -> None:
    """Warn of IDs that stand in the sheets of two classes, by a column of classes or a sheet's name such as `9A`."""
    found: dict[str, set[str]] = defaultdict(set)
    for picker, table in sheets:
        ids, columns = joined(table, picker.roles["id"], picker.id_separator).texts(), class_columns(picker)
        named = picker.sheet.name if re.search(r"\d ?[A-Z]\b|\d[a-z]$", picker.sheet.name) else ""
        classes = _classes(table, columns[0]).texts() if columns else [named] * len(ids)
        for own, its_class in zip(ids, classes, strict=True):
            if own and its_class:
                found[own].add(key(its_class))
    if shared := [shown(own) for own, classes in found.items() if len(classes) > 1]:
        picker = sheets[0][0]
        advice = Remedy(
            "; if they are different pupils, ", use_column("id", f"sheet+{picker.expression(picker.roles['id'])}")
        )
        picker.sheet.notes.warn(f"more than one class has {listing(shared)}, but each ID is read as one essay", advice)


def _classes(table: TextTable, column: int) -> Cells:
    """Merged cells, saved as CSV, name each class in its first row only."""
    cells = joined(table, (column,))
    named = cells.filled()
    is_merged = len(named) and named[0] and len(set(cells.codes[named].tolist())) == named.sum()
    return cells.take(np.flatnonzero(named)[np.cumsum(named) - 1]) if is_merged else cells


def _with_classes(table: TextTable, column: int, rows: Bools, classes: Cells) -> TextTable:
    names, spellings = table.columns[column].texts(), dict[str, str]()
    for row in np.flatnonzero(rows & classes.filled()).tolist():
        names[row] = f"{names[row].strip()} ({spellings.setdefault(key(classes[row]), classes[row])})"
    return TextTable([*table.columns[:column], Cells.of(names), *table.columns[column + 1 :]], table.rows)
