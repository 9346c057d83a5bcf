from pathlib import Path
from typing import Annotated

from typer import Option

from equimark.cli import console
from equimark.cli.options import Force, OutputFolder, TableOptions
from equimark.cli.training_options import EssaysArgument, OnlyPrompt, TrainingOptions


def stability(
    essays: EssaysArgument,
    ratings: Annotated[Path, Option("--ratings", metavar="RATINGS", help="Marks by two or more raters per essay.")],
    output: OutputFolder,
    training: TrainingOptions,
    tables: TableOptions,
    data_sets: Annotated[int, Option(metavar="N", help="How often to draw one rater per essay.")] = 10,
    folds: Annotated[int, Option(metavar="N", help="Folds for the scorer on each data set.")] = 5,
    only_prompt: OnlyPrompt = None,
    force: Force = False,
) -> None:
    """Measure how much labels and machine scores depend on who happened to mark, with and without adjustment."""
    from equimark import files
    from equimark.evaluation.stability import stability as run
    from equimark.report.stability import stability_page
    from equimark.runtime import resume

    settings = training.settings()
    files.check_output(output, force=force, folder=True)
    texts, marks = tables.read_both(essays, ratings)
    with resume.resumable(output) as checkpoints:
        with console.progress_bars() as progress:
            result = run(
                texts,
                marks,
                settings,
                data_sets=data_sets,
                folds=folds,
                prompts=only_prompt or (),
                progress=progress,
                checkpoints=checkpoints,
            )
        if not resume.is_main_process():
            return
        page = stability_page(result)
        with files.output_folder(output, force=force) as folder:
            files.write_table(result.pairs.round(6), folder / "pairs.csv")
            files.write_json(result.summary, folder / "summary.json")
            files.write_text(page.html(), folder / "report.html")
    console.warn(result.warnings)
    console.say_table(result.table[["stage", "variant", "rmse", "qwk", "sd", "held_out_pearson", "held_out_rmse"]])
    console.say_findings(page)
    console.say(f"Wrote {output}. Start with {output / 'report.html'}")
