"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from equimark.cli import console
from equimark.core.errors import UsageError, check_choice

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from equimark.core.essays import Essays
    from equimark.core.grades import Grades
    from equimark.core.ratings import Ratings

OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write: .csv, .xlsx or .jsonl.")]
Force = Annotated[bool, Option("--force", help="Replace an earlier output.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]

_PANEL = "Reading tables"
_RATING_ROLES = ("id", "rater", "score", "item", "time", "prompt")
_ESSAY_ROLES = ("id", "text", "prompt", "score", "writer", "prompt_text")


def _table_option(metavar: str, text: str) -> object:
    return Option(metavar=metavar, help=text, rich_help_panel=_PANEL)


@dataclass(frozen=True)
class TableOptions:
    """An option group (see `cli.groups`) for every command that reads a table."""

    scale: Annotated[str | None, _table_option("MIN:MAX[:STEP]", "The rubric's scale, if the guess is wrong.")] = None
    column: Annotated[
        list[str] | None, _table_option("ROLE=NAME", "The column for a role; item=type+criterion joins two.")
    ] = None
    keep: Annotated[list[str] | None, _table_option("COLUMN", "Carry this column into the output.")] = None
    grades: Annotated[str | None, _table_option("NAME=MIN,...", "Grade boundaries, such as B=3.5,A=4.5.")] = None

    def boundaries(self) -> "Grades | None":
        from equimark.core.grades import Grades

        return None if self.grades is None else Grades.parse(self.grades)

    def read_ratings(self, path: Path) -> "Ratings":
        from equimark import files

        ratings = files.read_ratings(path, columns=self._columns(_RATING_ROLES), scale=self.scale, keep=self.keep or ())
        console.note_reading(ratings.reading)
        return ratings

    def read_essays(self, path: Path, *, scored: bool = True, traits: "Sequence[str]" = ()) -> "Essays":
        from equimark import files

        columns = self._columns(_ESSAY_ROLES)
        essays = files.read_essays(
            path, columns=columns, scale=self.scale, keep=self.keep or (), traits=traits, scored=scored
        )
        console.note_reading(essays.reading)
        return essays

    def read_both(
        self, essays: Path, ratings: Path | None, *, traits: "Sequence[str]" = (), also_keep: "Sequence[str]" = ()
    ) -> "tuple[Essays, Ratings | None]":
        """Essays to train on, and their ratings if any. `also_keep` names more columns of the essays to keep."""
        from dataclasses import replace

        for_essays = replace(self, keep=[*(self.keep or ()), *also_keep])
        if ratings is None:
            return for_essays.read_essays(essays, traits=traits), None
        return for_essays.read_essays(essays, scored=False), replace(self, keep=None).read_ratings(ratings)

    def iter_essays(self, path: Path) -> "Iterator[Essays]":
        from equimark import files

        for number, batch in enumerate(
            files.iter_essays(path, columns=self._columns(_ESSAY_ROLES), keep=self.keep or ())
        ):
            if number == 0:
                console.note_reading(batch.reading)
            yield batch

    def _columns(self, roles: tuple[str, ...]) -> dict[str, str]:
        columns = {}
        for pair in self.column or ():
            role, _, name = pair.partition("=")
            if not name:
                raise UsageError(f"can't read --column {pair!r}; write ROLE=NAME, such as rater=Marker")
            check_choice("role", role, dict.fromkeys(_RATING_ROLES + _ESSAY_ROLES))
            columns[role] = name
        return {role: name for role, name in columns.items() if role in roles}
