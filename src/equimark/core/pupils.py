"""Whose an essay, or a row of marks, is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pupil:
    """All that one table knows a pupil by. Only `id` is sure to be filled."""

    id: str
    """The ID of the essay, or the ID cell of the row."""
    key: str = ""
    """The platform's own: Moodle's participant number, Canvas's user ID, Blackboard's username."""
    name: str = ""
    group: str = ""
    """In a grade sheet, the team that hands in one essay for all its members."""
    file: str = ""
    """The name of the essay's file, without folder or ending."""
