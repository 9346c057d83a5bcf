from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from equimark.cli import console
from equimark.cli.options import Force, OutputFolder, Seed, TableOptions

if TYPE_CHECKING:
    import pandas as pd


def evaluate(
    table: Annotated[Path, Argument(metavar="TABLE", help="One row per essay, with machine and human scores.")],
    output: OutputFolder,
    machine: Annotated[str, Option(metavar="COLUMN", help="The machine's scores, best unrounded.")],
    human: Annotated[list[str], Option(metavar="COLUMN", help="Human scores. Repeat it for second markings.")],
    tables: TableOptions,
    group: Annotated[list[str] | None, Option(metavar="COLUMN", help="Check fairness between these groups.")] = None,
    rescale: Annotated[
        Path | None, Option(metavar="TABLE", help="Rescale by the training essays' machine and human scores.")
    ] = None,
    trim: Annotated[float, Option(metavar="STEPS", help="How far beyond the scale a score may lie.")] = 0.4998,
    drop_zeros: Annotated[bool, Option("--drop-zeros", help="Treat a human score of 0 as missing.")] = False,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Judge any system's scores against human scores: agreement, fairness and the customary thresholds."""
    from equimark import files
    from equimark.metrics.evaluation import HEADLINE, EvaluationSettings
    from equimark.metrics.evaluation import evaluate as run
    from equimark.report.evaluation import evaluation_page

    settings = EvaluationSettings(trim, drop_zeros, seed)
    files.check_output(output, force=force, folder=True)
    if tables.keep or tables.grades:
        console.warn(["evaluate writes no table of essays, so --keep and --grades are ignored."])
    scores, training = tables.read_scores(table, machine, human, group or ()), None
    if rescale:
        try:
            training = tables.read_scores(rescale, machine, human[:1])
        except files.MissingColumnError as error:
            try:
                training = tables.read_scores(rescale, "prediction", ["sc1"])  # RSMTool's names
            except files.MissingColumnError:
                raise error from None
    with console.progress_bars() as progress:
        result = run(scores, settings, training, progress)
    page = evaluation_page(result)
    with files.output_folder(output, force=force) as folder:
        files.write_json(result.summary, folder / "summary.json")
        files.write_table(_in_order(result.agreement.rename_axis("form").reset_index()), folder / "agreement.csv")
        files.write_table(result.confusion.reset_index(), folder / "confusion.csv")
        if group:
            files.write_table(_in_order(result.groups), folder / "groups.csv")
        files.write_text(page.html(), folder / "report.html")
    console.warn(result.warnings)
    console.say_table(result.agreement[["n", *HEADLINE]].rename_axis("form").reset_index())
    console.say_findings(page)
    console.say(f"Wrote {output}. Start with {output / 'report.html'}")


def _in_order(table: "pd.DataFrame") -> "pd.DataFrame":
    """Newer columns come last, since programs may read the others by position."""
    return table[sorted(table.columns, key=lambda name: name.endswith("linear_kappa"))]
