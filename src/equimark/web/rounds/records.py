"""What a round's log holds. A later version must still read these."""

import secrets
from typing import Annotated, Literal

from pydantic import Field

from equimark.web.app.records import Record, Upload

TaskKind = Literal["first", "sample", "third", "check"]
Sample = Annotated[int, Field(ge=1, le=1_000)]
Tolerance = Annotated[float, Field(ge=0, le=1e6)]


def new_secret() -> str:
    return secrets.token_hex(16)


class ClassLists(Record):
    """Where each pupil's class is found."""

    column: str = ""
    """Of the essays."""
    pasted: str = ""
    """Or else in these lines, each with a pupil and a class."""


class RoundDesign(Record):
    """Who marks what."""

    kind: Literal["classes", "double"]
    classes: ClassLists = ClassLists()
    teachers: dict[str, str] = Field(default_factory=dict)
    """By class. They mark it, or in double marking never do."""
    sample: Sample = 5
    tolerance: Tolerance
    """Totals that differ by more than this go to a third marker."""


class Script(Record):
    """An essay in a round."""

    id: str
    text: str
    names: tuple[str, ...] = ()
    """All that its writer is known by."""
    group: str = ""
    """The class."""
    is_partly_read: bool = False


class Marker(Record):
    """A person with a desk."""

    name: str
    is_moderator: bool = False
    """A moderator has no first markings, and is preferred for samples and third markings."""
    desk: str = Field(default_factory=lambda: secrets.token_hex(8))
    """The name under which a browser keeps unsent marks. It outlives a link."""
    secret: str | None = Field(default_factory=new_secret, repr=False)
    """Of the link; None while that is revoked."""


class Task(Record):
    """A script on a desk."""

    marker: str
    number: int
    """All that the marker knows it by."""
    script: str
    kind: TaskKind
    turn: int
    reason: str = ""
    is_withdrawn: bool = False


class Change(Record):
    """One act of the coordinator's. Each thing in it is added, or replaces its earlier state."""

    at: str
    what: str
    notes: tuple[str, ...] = ()
    design: RoundDesign | None = None
    rubric: str | None = None
    """For the record: the project holds the one in force."""
    essays: Upload | None = None
    """The file that was taken in."""
    scripts: tuple[Script, ...] = ()
    markers: tuple[Marker, ...] = ()
    tasks: tuple[Task, ...] = ()
    is_closed: bool | None = None
