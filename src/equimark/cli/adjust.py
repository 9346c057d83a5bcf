"""`equimark adjust`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from equimark.cli import console
from equimark.cli.options import Force, OutputFolder, Seed, TableOptions


def adjust(
    ratings: Annotated[Path, Argument(metavar="RATINGS", help="The marks: who gave what to which essay.")],
    output: OutputFolder,
    tables: TableOptions,
    model: Annotated[
        str, Option(metavar="gmfrm|steps|mfrm", help="Raters differ in everything; in severity and steps; in severity.")
    ] = "gmfrm",
    method: Annotated[
        str, Option(metavar="map|ml|nuts", help="Posterior mode, maximum likelihood, or MCMC (the bayes extra).")
    ] = "map",
    priors: Annotated[
        str, Option(metavar="default|uto", help="Shrink raters toward the panel, or use Uto's published priors.")
    ] = "default",
    anchor: Annotated[
        Path | None, Option(metavar="DIR", help="An earlier output: keep its raters fixed, and score on its scale.")
    ] = None,
    essays: Annotated[
        Path | None, Option("--essays", metavar="ESSAYS", help="Compare raters who share no essay, by the text.")
    ] = None,
    text: Annotated[
        str | None, Option(metavar="link|score", help="The text informs only the raters (default), or each score too.")
    ] = None,
    compare: Annotated[
        bool | None,
        Option("--compare/--no-compare", help="Test the models against the plain mean. Default: only on small tables."),
    ] = None,
    draws: Annotated[int, Option(min=20, metavar="N", help="Draws in each of the four chains of NUTS.")] = 1000,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Measure the raters, and give each essay a rater-adjusted score."""
    from equimark import files
    from equimark.moderation import adjust as pipeline
    from equimark.raters import RaterSettings
    from equimark.report.raters import panel_page
    from equimark.report.raters.folder import write_adjustment

    settings, grades = RaterSettings(model, method, priors, seed, draws=draws), tables.boundaries()
    files.check_output(output, force=force, folder=True)
    texts, marks = tables.read_both(essays, ratings) if essays else (None, None)
    marks = marks or tables.read_ratings(ratings)
    with console.progress_bars() as progress:
        panel = pipeline.adjust(
            marks, settings, grades=grades, anchor=anchor, compare=compare, essays=texts, text=text, progress=progress
        )
        progress("Writing the results", 0, None)
        page = panel_page(panel)
        with files.output_folder(output, force=force) as folder:
            write_adjustment(panel, page, folder)
        progress("Writing the results", 1, 1)
    console.warn(panel.warnings)
    console.say_findings(page)
    console.say(f"Wrote {output}; start with {output / 'report.html'}")
