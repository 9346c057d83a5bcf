"""What every request has, and the options that several share. Those of training are in `training/options.py`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Use
from equimark.core.options import Names, PathLike, option
from equimark.core.progress import Progress, silent

if TYPE_CHECKING:
    from equimark.core.reading import Reading
    from equimark.core.scale import Scale
    from equimark.files.options import ReadOptions
    from equimark.files.rubrics import RubricSource


def _unheard(reading: Reading) -> None:
    """Unlike a lambda, it lets a request be pickled."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything that a job is told."""

    progress: Progress = silent
    on_read: Callable[[Reading], None] = _unheard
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


_TABLES, _WORKERS = "Reading tables", "Where the work is done"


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
class UsesRubric(ReadsTables):
    rubric: RubricSource | None = option(
        "FILE", "Criteria with their scales and weights, and the grades, in TOML.", path=True, group=_TABLES
    )


@dataclass(frozen=True, kw_only=True)
class UsesWorkers(Request):
    jobs: int | None = option("N", "Use N processes on this machine.", least=1, group=_WORKERS)
    scheduler: str | None = option("ADDRESS", "Use the workers of this Dask scheduler.", group=_WORKERS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.jobs is not None and self.scheduler is not None:
            raise UsageError(Use("jobs"), " for this machine or ", Hint("scheduler"), " for a cluster, not both")
