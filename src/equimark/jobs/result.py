"""What every job gives back, and how it reaches the disk."""

import functools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import pandas as pd

from equimark import files
from equimark.core.essays import Essays
from equimark.core.messages import Wording, on_command_line
from equimark.core.notebook import notebook_html
from equimark.core.options import PathLike
from equimark.core.ratings import Ratings
from equimark.files.inputs import at_home, files_read, note_read
from equimark.files.output.gate import Gate, OutputKind
from equimark.jobs.options import Writes
from equimark.report.page import Page, SavedPage, Section, Table, warning_finding
from equimark.runtime.resume import is_main_process


@dataclass(frozen=True)
class Glance:
    """A result in brief, as a notebook shows it."""

    title: str
    facts: Sequence[str]
    tables: Mapping[str, pd.DataFrame]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """Tables, warnings and a report."""

    inputs: Collection[Path] = ()
    """The files that the job read, which saving never replaces."""
    if TYPE_CHECKING:

        @property
        def warnings(self) -> tuple[str, ...]: ...

    def report(self) -> Page | SavedPage:
        """The conclusions, charts and tables. It shows in a notebook, and `.html()` gives it as a page."""
        return self._report

    @functools.cached_property
    def _report(self) -> Page | SavedPage:
        return self._page()

    def _page(self) -> Page | SavedPage:
        """The report. A result with charts imports their code only here, since matplotlib is slow to load."""
        glance = self.glance()
        sections = tuple(Section(name, (Table(table),)) for name, table in glance.tables.items())
        return Page(glance.title, " ".join(glance.facts), tuple(map(warning_finding, self.warnings)), sections)

    def glance(self) -> Glance:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        glance = self.glance()
        return notebook_html(glance.title, glance.facts, glance.tables, self.warnings)

    def __repr__(self) -> str:
        return f"<{(glance := self.glance()).title}: {'; '.join(filter(None, glance.facts))}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FolderResult(Result):
    """A result that is saved as a folder, with its report."""

    KIND: ClassVar[OutputKind]

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write the files that the command writes, whole or not at all. `force` replaces an output of the same kind."""
        self.through(Gate(folder, self.KIND, force=force, inputs=self.inputs))

    def through(self, gate: Gate | None, wording: Wording = on_command_line) -> Self:
        """This result, once it is written through the gate if there is one."""
        if gate and is_main_process():
            with gate.folder() as folder:
                self._fill(folder)
                if self._has_report():
                    files.write_text(self.report().html(wording), folder / "report.html")
        return self

    def _fill(self, folder: Path) -> None:
        raise NotImplementedError

    def _has_report(self) -> bool:
        return True


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableResult(Result):
    """A result that is saved as one table."""

    KIND: ClassVar[OutputKind]
    if TYPE_CHECKING:

        @property
        def table(self) -> pd.DataFrame: ...

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the table as .csv, .xlsx or .jsonl, whole or not at all. `force` replaces one of the same kind."""
        self.through(Gate(path, self.KIND, force=force, inputs=self.inputs))

    def through(self, gate: Gate | None) -> Self:
        """This result, once it is written through the gate if there is one."""
        if gate:
            with gate.table() as writer:
                writer.write(self.table)
        return self

    def outcome(self) -> list[str]:
        """What came of the job, in a line or two."""
        raise NotImplementedError

    def glance(self) -> Glance:
        return Glance(self.KIND.words.removeprefix("a ").capitalize(), self.outcome(), {".table": self.table})


@contextmanager
def claim(request: Writes, kind: OutputKind) -> Iterator[tuple[Gate | None, Collection[Path]]]:
    """The gate to the request's output, if it names one; and the files that it names or that the block reads."""
    with files_read() as inputs:
        for own in fields(request):
            value = getattr(request, own.name)
            if isinstance(value, Essays | Ratings):
                note_read(*value.reading.files)
            elif isinstance(value, str | os.PathLike) and own.name != "output" and own.metadata["option"].path:
                note_read(at_home(value))
        yield None if request.output is None else Gate(request.output, kind, force=request.force, inputs=inputs), inputs
