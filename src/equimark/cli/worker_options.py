"""The options that say where `score` and `crossval` do their work."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

_PANEL = "Where the work is done"


@dataclass(frozen=True)
class WorkerOptions:
    """An option group (see `cli.groups`), for `pipeline.workers.open_workers`."""

    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Use N processes on this machine.", rich_help_panel=_PANEL)
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Use the workers of this Dask scheduler.", rich_help_panel=_PANEL)
    ] = None

    def __post_init__(self) -> None:
        from equimark.runtime.workers import check_workers

        check_workers(self.jobs, self.scheduler)
