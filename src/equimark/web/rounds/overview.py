"""What the coordinator sees of a round: progress, discrepancies, severity and the log."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from equimark.core.rubric import Rubric
from equimark.files.output.writers import records
from equimark.jobs import adjust
from equimark.jobs.panel import Panel
from equimark.jobs.requests import AdjustRequest
from equimark.web.app.mark_log import LoggedMarking, value_of
from equimark.web.rounds import allocation
from equimark.web.rounds.ledger import Ledger
from equimark.web.rounds.records import Task

Json = dict[str, Any]
COORDINATOR = "Coordinator"

_MOST_LISTED = 200
_LOG = ("at", "who", "what", "script", "marks", "before", "comment")


def _total(rubric: Rubric, marking: LoggedMarking) -> float:
    return round(sum(own.weight * value_of(own.scale, marking.marks[own.name]) for own in rubric.criteria), 9)


def progress(ledger: Ledger) -> Json:
    """It holds the lock only to copy, so it can be asked for often."""
    by_script = ledger.tasks_by_script()
    tasks = [task for own in by_script.values() for task in own]
    dealt, done = Counter(t.marker for t in tasks), Counter(t.marker for t in tasks if ledger.is_done(t))
    last = {marking.rater: marking.at for marking in sorted(ledger.markings(), key=lambda own: own.at)}
    markers = [
        own.model_dump() | {"dealt": dealt[own.name], "done": done[own.name], "last": last.get(own.name)}
        for own in list(ledger.markers.values())
    ]
    apart = _discrepancies(ledger, by_script)
    checks = [_row(ledger, own) for own in by_script.values() if any(task.kind == "check" for task in own)]
    return {
        "saves": len(ledger.history),
        "is_closed": ledger.is_closed,
        "design": ledger.design.model_dump(include={"kind", "sample", "tolerance"}),
        "scripts": len(by_script),
        "unmarked": sum(not any(map(ledger.is_done, own)) for own in by_script.values()),
        "markers": markers,
        "awaiting_sample": allocation.awaiting_sample(ledger),
        "awaiting_third": sum(len(row["markings"]) == 2 for row in apart),
        "discrepancies": {"count": len(apart), "rows": apart[:_MOST_LISTED]},
        "checks": checks[:_MOST_LISTED],
    }


def _row(ledger: Ledger, tasks: Sequence[Task]) -> Json:
    """A script with each of its markers, and their total if they have given one."""
    markings = [
        (task.marker, _total(ledger.rubric, own) if (own := ledger.marking(task)) and own.is_complete else None)
        for task in tasks
    ]
    return {"id": tasks[0].script, "markings": markings, "reason": tasks[-1].reason}


def _discrepancies(ledger: Ledger, by_script: dict[str, list[Task]]) -> list[Json]:
    """The scripts whose first two totals differ by more than the tolerance: the unsettled first, then the widest."""
    found = []
    for row in (_row(ledger, own) for own in by_script.values() if len(own) > 1):
        first, second, *later = (total for _, total in row["markings"])
        if None not in (first, second) and (gap := round(abs(first - second), 9)) > ledger.design.tolerance:
            found.append(row | {"gap": gap, "is_settled": any(total is not None for total in later)})
    return sorted(found, key=lambda row: (len(row["markings"]), row["is_settled"], -row["gap"]))


def panel_so_far(ledger: Ledger) -> Panel:
    """`adjust` with its quickest model, on which the moderated marks don't depend."""
    return adjust.run(AdjustRequest(allocation.ratings_of(ledger, ledger.tasks()), model="mfrm", compare=False))


def severity(ledger: Ledger) -> list[Json]:
    """For each marker who shares a script: the points by which they mark above the panel, with the evidence."""
    if not any(sum(map(ledger.is_done, own)) > 1 for own in ledger.tasks_by_script().values()):
        return []
    raters = panel_so_far(ledger).raters.query("shared_scripts > 0")
    raters = raters.assign(lenience=-ledger.rubric.scale.sign * raters["moderation"], se=raters["moderation_se"])
    return records(raters[["rater", "lenience", "se", "shared_scripts"]])


def history(ledger: Ledger) -> pd.DataFrame:
    """Every change with who made it and when, the latest first. It holds no link."""
    with ledger.lock:
        changes, markings = list(ledger.changes), list(ledger.history)
    rows = [(own.at, COORDINATOR, " ".join([f"{own.what}.", *own.notes]), "", "", "", "") for own in changes]
    earlier: dict[tuple[str, str], str] = {}
    for own in markings:
        marks, before = ", ".join(map(" ".join, own.marks.items())), earlier.get((own.rater, own.script))
        what = "Marked" if before is None else "Changed"
        rows.append((own.at, own.rater, what, own.script, marks, before or "", own.comment))
        earlier[own.rater, own.script] = marks
    return pd.DataFrame(sorted(rows, key=lambda row: row[0])[::-1], columns=list(_LOG), dtype=object)
