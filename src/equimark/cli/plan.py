"""`equimark plan`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from equimark.cli import console
from equimark.cli.options import Force, OutputFile, Seed, TableOptions
from equimark.core.errors import UsageError
from equimark.core.wording import count


def plan(
    essays: Annotated[Path, Argument(metavar="ESSAYS", help="The essays: a table or a folder.")],
    raters: Annotated[str, Option(metavar="NAMES", help="Names separated by commas, or a file that lists them.")],
    output: OutputFile,
    tables: TableOptions,
    per_essay: Annotated[int | None, Option(min=1, metavar="K", help="Ratings for each essay. Default: 2.")] = None,
    links: Annotated[
        int | None, Option(min=1, metavar="N", help="Shared essays for each link. Default: 1, or 5 with --ratings.")
    ] = None,
    conflicts: Annotated[
        Path | None, Option(metavar="FILE", help="A table of id and rater: who may not mark which essay.")
    ] = None,
    not_by: Annotated[
        str | None, Option(metavar="COLUMN", help="A column of the essays that names who may not mark each.")
    ] = None,
    ratings: Annotated[
        Path | None, Option(metavar="FILE", help="The marks so far: list the extra ratings that help most.")
    ] = None,
    near_boundary: Annotated[
        int | None, Option(min=0, metavar="N", help="With --ratings: how many doubtful essays. Default: a tenth.")
    ] = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Deal essays to raters so that the raters can be compared, or list the extra ratings that help most."""
    from equimark import files
    from equimark.files.rater_lists import conflicts_in, read_conflicts, read_names
    from equimark.moderation.plan import deal
    from equimark.moderation.plan_extra import extra_ratings

    if ratings is None and near_boundary is not None:
        raise UsageError("--near-boundary needs the marks so far; pass --ratings")
    if ratings is not None and per_essay is not None:
        raise UsageError("--per-essay deals new essays; with --ratings, use --links and --near-boundary")
    files.check_output(output, force=force, folder=False)
    names, grades = read_names(raters), tables.boundaries()
    also = [not_by] if not_by else []
    if ratings is None:
        texts, marks = replace(tables, keep=[*(tables.keep or ()), *also]).read_essays(essays, scored=False), None
    else:
        texts, marks = tables.read_both(essays, ratings, also_keep=also)
    barred = read_conflicts(conflicts) if conflicts else []
    if not_by and texts.kept is not None:
        cells = texts.kept[not_by] if not_by in texts.kept else texts.kept.iloc[:, -1]
        barred += [pair for essay, cell in zip(texts.ids, cells, strict=True) for pair in conflicts_in(essay, cell)]
    with console.progress_bars() as progress:
        if marks is None:
            each = per_essay or min(2, len(names))
            result = deal(texts, names, per_essay=each, links=links or 1, conflicts=barred, seed=seed)
        else:
            result = extra_ratings(
                texts,
                names,
                marks,
                links=links or 5,
                near_boundary=near_boundary,
                grades=grades,
                conflicts=barred,
                seed=seed,
                progress=progress,
            )
    files.write_table(result.table, output)
    console.warn(result.warnings)
    loads, n_links = result.table["rater"].value_counts().reindex(names, fill_value=0), 0
    if len(result.table):
        n_links = int(result.table["reason"].str.startswith("link").sum())
    console.say(
        f"Wrote {count(len(result.table), 'rating')} to {output}: {loads.min():,} to {loads.max():,} for each rater"
        + (f", {n_links:,} of them to link raters." if n_links else ".")
    )
