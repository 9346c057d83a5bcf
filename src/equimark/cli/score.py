from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument

from equimark.cli import console
from equimark.cli.options import Force, OutputFile, TableOptions
from equimark.cli.training_options import EssaysArgument
from equimark.core.wording import count


def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="A folder that `train` wrote.", show_default=False)],
    essays: EssaysArgument,
    output: OutputFile,
    tables: TableOptions,
    force: Force = False,
) -> None:
    """Score essays with a trained model. Each gets a score and a 90% interval."""
    from equimark import files
    from equimark.pipeline.model_folder import read_model

    tables.boundaries()
    files.check_output(output, force=force, folder=False)
    if tables.scale:
        console.warn(["Scores are on the scale that the model was trained with, so --scale is ignored."])
    writer, loaded = files.TableWriter(output), read_model(model)
    done, unscored, flags = 0, 0, Counter[str]()
    with writer, console.progress_bars() as progress:

        def overall(label: str, in_batch: int, _: int | None) -> None:
            progress(label, done + in_batch, None)

        for batch in tables.iter_essays(essays):
            scores = loaded.score(batch, grades=tables.grades, progress=overall)
            writer.write(scores)
            done, unscored = done + len(scores), unscored + int(scores["score"].isna().sum())
            flags.update(flag for row in scores["flags"] for flag in row.split(";") if flag)
    console.say(f"Scored {done - unscored:,} of {count(done, 'essay')} into {output}")
    if flags:
        console.say("To review by hand: " + ", ".join(f"{n:,} {flag}" for flag, n in flags.most_common()))
