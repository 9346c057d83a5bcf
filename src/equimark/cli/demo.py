from pathlib import Path

from equimark.cli import console
from equimark.cli.options import Force, OutputFolder, Seed
from equimark.core.errors import UsageError


def demo(output: OutputFolder = Path("equimark-demo"), seed: Seed = 0, force: Force = False) -> None:
    """Run the whole job on simulated essays and raters, offline. Its input files stay behind as templates."""
    from equimark import files
    from equimark.cli.train import write_training
    from equimark.evaluation.demo import demo as run
    from equimark.report.demo import demo_page
    from equimark.report.raters import panel_page
    from equimark.report.raters.folder import write_adjustment
    from equimark.report.training import training_page

    _check_templates(output)
    with files.output_folder(output, force=force) as folder, console.progress_bars() as progress:
        result = run(folder, seed, progress)
        page = demo_page(result)
        for name, panel in (("raters", result.panel), ("classes", result.school)):
            with files.output_folder(folder / name, force=False) as inner:
                write_adjustment(panel, panel_page(panel), inner)
        with files.output_folder(folder / "model", force=False) as model:
            write_training(result.training, training_page(result.training), model)
        files.write_table(result.scores, folder / "scores.csv")
        files.write_text(page.html(), folder / "report.html")
    console.say_findings(page)
    console.say(f"Wrote {output}. Open {output / 'report.html'}, then {output / 'raters' / 'report.html'}")


def _check_templates(folder: Path) -> None:
    """A template that is newer than the report has been edited, and may hold someone's real marks by now."""
    report = folder / "report.html"
    for path in (folder / name for name in ("marks.csv", "essays.csv", "new_essays.csv", "classes.csv")):
        if report.is_file() and path.is_file() and path.stat().st_mtime > report.stat().st_mtime + 2:
            raise UsageError(
                f"{path} has been edited, so even --force won't replace it; move it or choose another folder"
            )
