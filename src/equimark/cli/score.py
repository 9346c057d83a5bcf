from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from equimark.cli import console
from equimark.cli.options import Force, OutputFile, TableOptions
from equimark.cli.training_options import EssaysArgument
from equimark.cli.worker_options import WorkerOptions
from equimark.core.wording import count

if TYPE_CHECKING:
    from equimark.scoring.batches import Outcome


def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="A folder that `train` wrote.", show_default=False)],
    essays: EssaysArgument,
    output: OutputFile,
    tables: TableOptions,
    workers: WorkerOptions,
    review_budget: Annotated[
        str | None, Option(metavar="SHARE|N", help="Rank the pile, and mark this much of it for review: 20% or 30.")
    ] = None,
    duplicates: Annotated[bool, Option("--duplicates", help="Name each essay's near-copy in the pile.")] = False,
    explain: Annotated[bool, Option("--explain", help="Say what moved each score, and which sentences.")] = False,
    force: Force = False,
) -> None:
    """Score essays with a trained model. Each gets a score and a 90% interval."""
    from equimark import files
    from equimark.model.folder import MANIFEST, read_model
    from equimark.runtime.resume import resume_folder
    from equimark.runtime.workers import open_workers
    from equimark.scoring import batches as pile
    from equimark.scoring.review import Budget
    from equimark.scoring.rows import Extras

    extras = Extras(tables.boundaries(), explain, duplicates)
    budget = None if review_budget is None else Budget.parse(review_budget)
    files.check_output(output, force=force, folder=False)
    files.TableWriter(output)  # which checks the name's ending
    if tables.scale:
        console.warn(["Scores are on the scale that the model was trained with, so --scale is ignored."])
    job = pile.Job(read_model(model), pile.digest_of(model.expanduser() / MANIFEST), output, extras, budget)
    jobs, batches = workers.jobs, tables.iter_essays(essays)
    if jobs is None and workers.scheduler is None:
        jobs, batches = pile.enough_jobs(job, batches)
    try:
        with open_workers(jobs, workers.scheduler, shared=job.model) as pool, console.progress_bars() as progress:
            outcome = pile.score_pile(job, batches, pool, progress)
    finally:
        if (left := resume_folder(output)).exists():
            console.note(f"The scores so far are kept in {left}; the same command will go on from there.")
    console.warn(outcome.warnings)
    _summarise(outcome, output, duplicates)


def _summarise(outcome: "Outcome", output: Path, duplicates: bool) -> None:
    counts = outcome.counts
    console.say(f"Scored {counts['scored']:,} of {count(counts['essays'], 'essay')} into {output}")
    reasons = [f"{n:,} {flag}" for flag, n in outcome.flags.most_common()]
    if doubtful := counts["review"] - counts["flagged"]:
        reasons.append(f"{doubtful:,} least certain")
    if reasons:
        console.say(f"To review by hand: {', '.join(reasons)}")
    if duplicates:
        console.say(f"With a near-copy in the pile: {count(counts['duplicates'], 'essay')}")
