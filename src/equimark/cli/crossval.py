from typing import Annotated

from typer import Option

from equimark.cli import console
from equimark.cli.options import Force, OutputFolder, TableOptions
from equimark.cli.training_options import EssaysArgument, OnlyPrompt, RatingsOption, RubricOptions, TrainingOptions
from equimark.cli.worker_options import WorkerOptions
from equimark.core.errors import UsageError


def crossval(
    essays: EssaysArgument,
    output: OutputFolder,
    training: TrainingOptions,
    rubric: RubricOptions,
    tables: TableOptions,
    workers: WorkerOptions,
    ratings: RatingsOption = None,
    folds: Annotated[int | None, Option(metavar="N", help="The number of random folds. Default: 5.")] = None,
    fold_column: Annotated[str | None, Option(metavar="NAME", help="Take each essay's fold from this column.")] = None,
    only_fold: Annotated[list[str] | None, Option(metavar="NAME", help="Test on this fold alone.")] = None,
    only_prompt: OnlyPrompt = None,
    force: Force = False,
) -> None:
    """Measure a scorer on essays that it hasn't seen: QWK, Pearson and RMSE for each prompt and fold."""
    from equimark import files
    from equimark.evaluation.crossval import FoldSettings
    from equimark.evaluation.crossval import crossval as run
    from equimark.jobs.notebook import with_prompts_if_any
    from equimark.report.crossval import crossval_page
    from equimark.runtime import resume
    from equimark.runtime.workers import open_workers

    if folds is not None and fold_column is not None:
        raise UsageError("pass --folds or --fold-column, not both")
    settings, grades = training.settings(rubric), tables.boundaries()
    folding = FoldSettings(5 if folds is None else folds, fold_column, only_fold or (), only_prompt or ())
    files.check_output(output, force=force, folder=True)
    data = tables.read_for_training(essays, ratings, settings, also_keep=[fold_column] if fold_column else ())
    with resume.resumable(output) as checkpoints:
        with open_workers(workers.jobs, workers.scheduler) as pool, console.progress_bars() as progress:
            others = pool if workers.scheduler or (workers.jobs or 1) > 1 else None
            result = run(
                *data, settings, folding, grades=grades, progress=progress, checkpoints=checkpoints, workers=others
            )
        if not resume.is_main_process():
            return
        page = crossval_page(result)
        with files.output_folder(output, force=force) as folder:
            files.write_table(result.predictions, folder / "predictions.csv")
            files.write_table(result.folds.round(6), folder / "folds.csv")
            if len(result.trait_folds):
                files.write_table(result.trait_folds.round(6), folder / "traits.csv")
            files.write_json(result.summary, folder / "summary.json")
            files.write_text(page.html(), folder / "report.html")
    console.warn(result.warnings)
    console.say_table(with_prompts_if_any(result.prompts if len(result.prompts) > 1 else result.folds))
    if len(result.trait_folds):
        console.say_table(result.traits)
    console.say_findings(page)
    console.say(f"Wrote {output}. Start with {output / 'report.html'}")
