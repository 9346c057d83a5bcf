"""How a request declares an option, and the options that several requests share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Use
from equimark.core.progress import Progress, silent
from equimark.scorers import SCORERS

if TYPE_CHECKING:
    from equimark.core.reading import Reading
    from equimark.core.scale import Scale
    from equimark.files.options import ReadOptions

PathLike = str | os.PathLike[str]
Names = str | Sequence[str]


@dataclass(frozen=True)
class Option:
    """What the faces need to know about a request's field."""

    form: str
    """What a value looks like. `N` is a whole number, and an empty form a switch."""
    help: str
    repeat: bool = False
    path: bool = False
    argument: bool = False
    """Whether the command takes it by position."""
    least: int | None = None
    group: str | None = None


def option(form: str, help: str, default: Any = None, **more: Any) -> Any:
    """A request's field. `more` holds further fields of `Option`; with the default `MISSING` it is required."""
    return field(default=default, metadata={"option": Option(form, help, **more)})


def argument(form: str, help: str, default: Any = MISSING) -> Any:
    """A field that names an input, and that the command takes by position."""
    return option(form, help, default, path=True, argument=True)


def names(given: Names | None) -> list[str]:
    """The values of an option that can be repeated."""
    return [] if given is None else [given] if isinstance(given, str) else list(given)


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything that a job is told."""

    progress: Progress = silent
    on_read: Callable[[Reading], None] = lambda reading: None
    """Hears how each input was read, before the long work begins."""

    def __post_init__(self) -> None:
        for own in fields(self):
            least, value = getattr(own.metadata.get("option"), "least", None), getattr(self, own.name)
            if least is not None and value is not None and not least <= value < 2**32:
                raise UsageError(Hint(own.name), f" must be at least {least}, and under 2^32; it is {value}")


@dataclass(frozen=True, kw_only=True)
class Writes(Request):
    output: PathLike | None = option("DIR", "The folder to write.", path=True)
    force: bool = option("", "Replace an earlier output of the same kind.", False)


@dataclass(frozen=True, kw_only=True)
class WritesTable(Writes):
    output: PathLike | None = option("FILE", "The file to write: .csv, .xlsx or .jsonl.", path=True)


@dataclass(frozen=True, kw_only=True)
class Seeded(Request):
    seed: int = option("N", "The same seed gives the same result.", 0, least=0)


_TABLES, _TRAINING, _WORKERS = "Reading tables", "Training", "Where the work is done"


@dataclass(frozen=True, kw_only=True)
class ReadsTables(Request):
    scale: Scale | str | None = option("MIN:MAX[:STEP]", "The rubric's scale, if the guess is wrong.", group=_TABLES)
    columns: Mapping[str, str] | Names | None = option(
        "ROLE=NAME", "The column for a role; item=type+criterion joins two.", repeat=True, group=_TABLES
    )
    keep: Names | None = option("COLUMN", "Carry this column into the output.", repeat=True, group=_TABLES)
    grades: str | None = option("NAME=MIN,...", "Grade boundaries, such as B=3.5,A=4.5.", group=_TABLES)
    options: ReadOptions | Mapping[str, object] | Names | None = option(
        "NAME=VALUE", "A hint or a limit, such as sheet=Marks, dates=dmy or missing=99.", repeat=True, group=_TABLES
    )


@dataclass(frozen=True, kw_only=True)
class Trains(Request):
    """Each field but `config` and `changes` is the setting of that name, and outweighs those two if it is given."""

    target: str | None = option(
        "adjusted|raw|joint", "What to learn. With ratings: adjusted, or joint for unlinked panels.", group=_TRAINING
    )
    scorer: str | None = option("NAME", f"One of {', '.join(SCORERS)}. Default: kernel.", group=_TRAINING)
    encoder: PathLike | None = option("HUB_NAME_OR_FOLDER", "For encoder, bert and multiscale.", group=_TRAINING)
    epochs: int | None = option("N", "For the neural scorers: the most passes over the essays.", group=_TRAINING)
    config: PathLike | Mapping[str, Any] | None = option(
        "FILE", "Settings in TOML, or the name of a config that ships.", group=_TRAINING
    )
    changes: Mapping[str, object] | Names | None = option(
        "NAME=VALUE", "Change one setting, such as cl=0.", repeat=True, group=_TRAINING
    )
    shared_scorer: bool = option("", "One scorer for all prompts.", False, group=_TRAINING)
    seed: int | None = option("N", "The same seed gives the same result. Default: 0.", group=_TRAINING)


@dataclass(frozen=True, kw_only=True)
class TrainsTraits(Trains):
    traits: Names | None = option(
        "NAME[=MIN:MAX]",
        "Also score this column of the essays, or criterion of the ratings.",
        repeat=True,
        group=_TRAINING,
    )
    overall_from_traits: bool = option("", "Derive the overall score from the traits.", False, group=_TRAINING)
    groups: Names | None = option(
        "COLUMN", "Check fairness and intervals by this column.", repeat=True, group=_TRAINING
    )


@dataclass(frozen=True, kw_only=True)
class UsesWorkers(Request):
    jobs: int | None = option("N", "Use N processes on this machine.", least=1, group=_WORKERS)
    scheduler: str | None = option("ADDRESS", "Use the workers of this Dask scheduler.", group=_WORKERS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.jobs is not None and self.scheduler is not None:
            raise UsageError(Use("jobs"), " for this machine or ", Hint("scheduler"), " for a cluster, not both")
