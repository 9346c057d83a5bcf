"""What every platform's module tells of its grade sheet. Columns and rows are positions, counted from 0."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from equimark.core.pupils import Pupil


@dataclass(frozen=True)
class Assignment:
    """One column of grades that a teacher may fill."""

    title: str
    grade: int
    maximum: float | None = None
    feedback: int | None = None
    feedback_format: int | None = None
    """Blackboard's column that says how to show the feedback."""
    levels: tuple[str, ...] = ()
    """The labels of a named scale, lowest first, which then stands in place of a maximum."""


@dataclass(frozen=True)
class GradeSheet:
    """A platform's sheet of pupils and grades."""

    title: str
    """Such as `Moodle's grading worksheet`."""
    key: int
    name: tuple[int, ...]
    """The name's one or two columns; none where marking is blind."""
    assignments: tuple[Assignment, ...]
    """Without the totals that the platform works out."""
    pupils: Mapping[int, Pupil]
    """By row under the header. Every other row is the platform's own, and holds no marks."""
    ungraded: tuple[str, ...] = ()
    """What stands in a grade's cell until there is a grade."""
    exempt: tuple[str, ...] = ()
    """What stands there for a pupil who is to get none."""
    text: int | None = None
    """The column of the essays that were typed into the platform."""
    locked: frozenset[int] = frozenset()
    """The rows whose grade an import can't change."""


def number_in(cell: str) -> float | None:
    """The number that a platform wrote in any locale, whose last `.` or `,` is the decimal mark; else None."""
    found = re.fullmatch(r"(\d[\d.,'\s]*?)(?:[.,](\d{1,2}|\d{4,}))?", cell.strip())
    return float(re.sub(r"\D", "", found[1]) + "." + (found[2] or "0")) if found else None
