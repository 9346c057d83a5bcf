from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from equimark.cli import console
from equimark.cli.options import Force, TableOptions
from equimark.cli.training_options import EssaysArgument, RatingsOption, RubricOptions, TrainingOptions

if TYPE_CHECKING:
    from equimark.pipeline.train import Training
    from equimark.report.page import Page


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
    from equimark.pipeline import resume
    from equimark.pipeline.train import train as run
    from equimark.report.training import training_page

    settings, grades = training.settings(rubric), tables.boundaries()
    files.check_output(output, force=force, folder=True)
    data = tables.read_for_training(essays, ratings, settings)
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


def write_training(training: "Training", page: "Page", folder: Path) -> None:
    from equimark import files
    from equimark.pipeline.model_folder import write_model

    write_model(training.model, folder)
    files.write_text(page.html(), folder / "report.html")
