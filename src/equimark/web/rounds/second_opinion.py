"""The machine as a second opinion: it picks the scripts whose marks surprise it most, and another person marks them."""

import pandas as pd

from equimark.core.errors import UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.progress import Progress
from equimark.jobs import crossval
from equimark.jobs.requests import CrossvalRequest
from equimark.web.rounds import allocation, coordinator, overview
from equimark.web.rounds.ledger import Ledger

LEAST_MARKED = 20


def pick_scripts(ledger: Ledger, wanted: int, progress: Progress) -> None:
    """Each script is scored by a scorer that never saw its marks, since one that had would tend to agree."""
    progress("Moderating the marks so far", 0, None)
    moderated = overview.panel_so_far(ledger).marks.set_index("id")["moderated"].dropna()
    if len(moderated) < LEAST_MARKED:
        raise UsageError(f"The machine needs at least {LEAST_MARKED} marked scripts to learn from.")
    scale = ledger.rubric.scale
    table = pd.DataFrame({"id": moderated.index, "text": [ledger.scripts[name].text for name in moderated.index]})
    essays = Essays(table, pd.DataFrame({OVERALL: scale.nearest(moderated)}), {OVERALL: scale})
    result = crossval.run(CrossvalRequest(essays, progress=progress))
    expected = result.predictions.set_index("id")["estimate"].dropna()
    gaps = (expected - moderated).abs().dropna().sort_values(ascending=False, kind="stable")
    progress("Dealing the scripts", 0, None)
    with ledger.planning:
        tasks = ledger.tasks_by_script()
        free = [s for s in gaps.index if all(ledger.is_done(task) and task.kind != "check" for task in tasks[s])]
        reasons = {s: f"Moderated {moderated[s]:.1f}; the machine expected {expected[s]:.1f}" for s in free[:wanted]}
        if not (dealt := allocation.checks(ledger, reasons)):
            raise UsageError("Nobody is free to mark the scripts that the machine picked. Add a moderator.")
        agreement = f"On scripts that it had not seen, its QWK with the marks was {result.prompts['qwk'].mean():.2f}."
        coordinator.deal(ledger, "that the machine picked", dealt, [agreement])
