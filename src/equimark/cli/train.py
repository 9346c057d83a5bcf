import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from equimark.cli import console
from equimark.cli.options import Force, TableOptions
from equimark.cli.training_options import EssaysArgument, RatingsOption, RubricOptions, TrainingOptions
from equimark.core.errors import EquimarkError, UsageError
from equimark.core.wording import listing

if TYPE_CHECKING:
    from equimark.core.ratings import Ratings
    from equimark.report.page import Page
    from equimark.training.settings import TrainSettings
    from equimark.training.train import Training


def train(
    essays: EssaysArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model folder to write.")],
    training: TrainingOptions,
    rubric: RubricOptions,
    tables: TableOptions,
    ratings: RatingsOption = None,
    force: Force = False,
) -> None:
    """Train a scorer on marked essays, with the raters' differences removed."""
    from equimark import files
    from equimark.report.training import training_page
    from equimark.runtime import resume
    from equimark.training.train import train as run

    settings, grades = training.settings(rubric), tables.boundaries()
    files.check_output(output, force=force, folder=True)
    data = tables.read_for_training(essays, ratings, settings)
    _note_criteria(data[1], settings)
    with resume.resumable(output) as checkpoints:
        with console.progress_bars() as progress:
            result = run(*data, settings, progress=progress, checkpoints=checkpoints)
        if not resume.is_main_process():
            return
        page = training_page(result, grades)
        with files.output_folder(output, force=force) as folder:
            write_training(result, page, folder)
    console.warn(result.warnings)
    console.say_findings(page)
    console.say(f"Wrote the model to {output}. Its report is {output / 'report.html'}")
    if len(result.mark_next):
        _write_advice(result, output, force)


def _note_criteria(ratings: "Ratings | None", settings: "TrainSettings") -> None:
    if ratings is not None and "item" in ratings.table and not settings.pipeline.traits:
        items = ratings.table.drop_duplicates(["id", "item"])
        if items["id"].duplicated().any():
            console.note(f"One score is learned from {listing(items['item'].unique())}. --trait NAME scores one apart.")


def _write_advice(training: "Training", model: Path, force: bool) -> None:
    """Beside the model, whose folder names no essay. The model is written by now, so a failure is only a warning."""
    from equimark import files

    folder = model.expanduser().resolve()
    path = folder.parent / f"{folder.name}-mark-next.csv"
    best = training.mark_next.sort_values("rank", kind="stable")["id"]
    console.say(f"To improve it, mark these essays next: {listing(best)}.")
    try:
        if _was_added_to(path):
            raise UsageError(f"{path} holds more than such a list, perhaps your marks; move it away")
        files.check_output(path, force=force, folder=False)
        files.write_table(training.mark_next, path)
    except EquimarkError as error:
        console.warn([f"The list of essays to mark next was not written: {error}"])
    else:
        console.say(f"Wrote that list to {path}")


def _was_added_to(path: Path) -> bool:
    """People type their marks into the list, and `--force` was given for the model."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            header, *rows = csv.reader(file)
    except (OSError, ValueError, csv.Error):
        return False
    return not set(header) <= {"rank", "id", "prompt", "row"} or any(len(row) > len(header) for row in rows)


def write_training(training: "Training", page: "Page", folder: Path) -> None:
    from equimark import files
    from equimark.model.folder import write_model

    write_model(training.model, folder)
    files.write_text(page.html(), folder / "report.html")
