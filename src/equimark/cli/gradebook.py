from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from equimark.cli import console
from equimark.cli.options import Force, OutputFile, TableOptions
from equimark.core.errors import UsageError
from equimark.core.wording import count


def gradebook(
    scores: Annotated[Path, Argument(metavar="SCORES", help="A file that `score` wrote.", show_default=False)],
    output: OutputFile,
    tables: TableOptions,
    marks: Annotated[
        Path | None,
        Argument(metavar="[MARKS]", help="Human marks by essay ID. Default: the column `human_mark` of SCORES."),
    ] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="The model that scored, to check marks against its scale.")
    ] = None,
    force: Force = False,
) -> None:
    """Merge human marks with the machine's scores into one final table, which names each score's source."""
    from equimark import files
    from equimark.core.scale import Scale
    from equimark.model.folder import read_model
    from equimark.scoring import gradebook as merging

    if model and tables.scale:
        raise UsageError("pass --model or --scale, not both")
    files.check_output(output, force=force, folder=False)
    if tables.keep:
        console.warn(["The gradebook carries the columns of SCORES, so --keep is ignored."])
    writer, wishes = files.TableWriter(output), tables._wishes("ratings")
    scales = read_model(model).scales if model else {}
    if tables.scale:
        scales[None] = Scale.parse(tables.scale)
    book = merging.gradebook(
        scores, marks, scales=scales, grades=tables.grades, columns=wishes.columns, options=wishes.options
    )
    console.note_reading(book.reading)
    console.warn(book.warnings)
    with writer:
        writer.write(book.table)
    human, machine, waiting = ((book.table["source"] == s).sum() for s in merging.SOURCES)
    console.say(
        f"Wrote {count(len(book.table), 'essay')} to {output}: {human:,} marked by a human, {machine:,} scored by the "
        f"machine, {waiting:,} awaiting review"
    )
