"""`read_rubric`: a rubric from its TOML file."""

import os
import tomllib
from collections.abc import Mapping
from typing import Any

from equimark.core.errors import DataError, EquimarkError, UsageError, check_choice
from equimark.core.grades import Grades
from equimark.core.rubric import Criterion, Rubric
from equimark.core.scale import Scale
from equimark.files.formats.encodings import decode
from equimark.files.inputs import at_home, note_read
from equimark.files.values.names import clean_name

RubricSource = Rubric | Mapping[str, Any] | str | os.PathLike[str]


def read_rubric(source: RubricSource) -> Rubric:
    """The rubric in a TOML file, or in a dictionary with the same keys: `criteria`, and perhaps `grades`."""
    if isinstance(source, Rubric):
        return source
    if isinstance(source, Mapping):
        return parse_rubric(source, "the rubric")
    place = os.fspath(source)
    note_read(path := at_home(source))
    try:
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"can't read the rubric: {error.strerror}", place) from None
    return parse_rubric(decode(content, None, place)[0], place)


def parse_rubric(given: str | Mapping[str, Any], place: str) -> Rubric:
    """The rubric in a TOML text, or in a dictionary. Errors name the `place`."""
    try:
        if isinstance(given, str):  # TOML has no lone CR and no no-break space, which editors leave
            given = tomllib.loads(given.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
        return _rubric(given)
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"a rubric is written in TOML, and this is not: {error}", place) from None
    except EquimarkError as error:
        raise DataError(error.message, place) from None


def _table(given: object, *keys: str) -> dict[str, Any]:
    """A table's entries under lower-case keys, all of which must be known."""
    if not isinstance(given, Mapping):
        raise UsageError("each criterion is a table that starts with the line [[criteria]]")
    table = {str(key).lower(): value for key, value in given.items()}
    for key in table:
        check_choice("key", key, keys)
    return table


def _rubric(given: Mapping[str, Any]) -> Rubric:
    table, criteria = _table(given, "criteria", "grades", "name"), []
    if not isinstance(table.get("criteria"), list | tuple):
        raise UsageError("it lists no criteria; start each with the line [[criteria]], then give its name and scale")
    for number, own in enumerate(table["criteria"], 1):
        try:
            criteria.append(_criterion(own))
        except EquimarkError as error:
            name = f" ({own['name']})" if isinstance(own, Mapping) and "name" in own else ""
            raise UsageError(f"criterion {number}{name}: " + error.message) from None
    rubric, grades = Rubric(tuple(criteria)), table.get("grades")
    if grades is None:
        return rubric
    text = ",".join(f"{name}={mark}" for name, mark in grades.items()) if isinstance(grades, Mapping) else str(grades)
    parsed, scale = Grades.parse(text).on(rubric.scale), rubric.scale
    if off := [mark for mark in parsed.boundaries if not scale.minimum <= mark <= scale.maximum]:
        raise UsageError(f"the grade boundary {off[0]:g} lies off the scale of the total, {scale}")
    return Rubric(rubric.criteria, parsed)


def _criterion(given: object) -> Criterion:
    if isinstance(given, Mapping) and "grades" in given:
        raise UsageError("the line `grades` belongs above the first [[criteria]]")
    table = _table(given, "name", "scale", "weight", "levels")
    if missing := [key for key in ("name", "scale") if key not in table]:
        raise UsageError(f"it has no {missing[0]}")
    scale, weight, levels = Scale.parse(str(table["scale"])), table.get("weight", 1), table.get("levels", {})
    if not isinstance(levels, Mapping) or not all(isinstance(text, str) for text in levels.values()):
        raise UsageError('write the levels as in { 0 = "Off the task", "2.5" = "Some ideas" }')
    marks = dict(zip(scale.labels, scale.levels.tolist(), strict=True)) if scale.labels else {}
    described = {marks[key] if key in marks else _number(key, "level"): text for key, text in levels.items()}
    return Criterion(clean_name(str(table["name"])), scale, _number(weight, "weight"), described)


def _number(given: object, what: str) -> float:
    try:
        return float(str(given))
    except ValueError:
        raise UsageError(f"the {what} {given!r} is not a number") from None
