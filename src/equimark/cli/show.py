"""What the terminal says of a result."""

import sys
from pathlib import Path
from typing import Any

from equimark.cli import console
from equimark.core.wording import listing

_TABLES_SHOWN = {"crossval": 2, "stability": 1, "evaluate": 1}
"""How many of the tables of a result's glance are printed."""


def show(job: str, result: Any, output: Path | None) -> None:
    """Print the warnings, the main figures and conclusions, and where the output is."""
    from equimark.files.output.atomic import resolved
    from equimark.jobs.result import TableResult
    from equimark.runtime.resume import is_main_process

    if not is_main_process():
        return
    if output is None:
        console.say(str(result))
        sys.stdout.flush()
        console.warn(result.warnings)
        return
    console.warn(result.warnings)
    if isinstance(result, TableResult):
        console.say("\n".join([*result.outcome(), f"Wrote {output}"]))
        return
    for table in list(result.glance().tables.values())[: _TABLES_SHOWN[job]] if job in _TABLES_SHOWN else ():
        if len(table):
            console.say(table.to_string(index=False, na_rep="", float_format=lambda value: f"{value:z.3f}"))
    for finding in result.report().findings:
        console.say("- " + finding.headline)
    console.say(f"Wrote {output}. Start with {output / 'report.html'}")
    if job == "train" and len(result.to_mark):
        best = result.to_mark.sort_values("rank", kind="stable")["id"]
        console.say(f"To improve it, mark these essays next: {listing(best)}.")
        path, report = Path(f"{resolved(output)}-mark-next.csv"), resolved(output) / "report.html"
        if path.is_file() and path.stat().st_mtime_ns >= report.stat().st_mtime_ns:
            console.say(f"Wrote that list to {path}")
