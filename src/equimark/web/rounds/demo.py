"""The demo's round: a simulated department, part of the way through its marking."""

from collections.abc import Iterable

import pandas as pd

from equimark import files
from equimark.simulate.department import RUBRIC, TEACHERS, TOPS, Department
from equimark.simulate.essays import simulate_essays
from equimark.web.app.records import Round, Upload
from equimark.web.rounds import allocation, coordinator
from equimark.web.rounds.coordinator import NewMarker
from equimark.web.rounds.ledger import Ledger, Ledgers
from equimark.web.rounds.records import ClassLists, RoundDesign, Task

_UNMARKED, _SAMPLE, _TOLERANCE = 6, 8, 4


def demo_round(ledgers: Ledgers) -> str:
    """The project's ID. Three classes are marked and sampled, and the fourth teacher has some scripts left."""
    store, department = ledgers.space.store, Department.of("Y1", 0)
    project, pupils = store.create("Demo: a marking round", simulated=True).id, department.pupils
    totals, class_of = pupils["total"], {name: f"9{letter}" for name, letter in zip(TEACHERS, "ABCD", strict=True)}
    texts = simulate_essays((totals - totals.mean()) / totals.std())
    essays = pd.DataFrame({"id": pupils.index, "class": pupils["teacher"].map(class_of).tolist(), "text": texts})
    sheet = pd.DataFrame({"id": pupils.index, "Mark /36": "", "Feedback": ""})
    with store.draft(project) as one, store.draft(project) as other:
        uploads = []
        for part, table, name in ((one, essays, "essays"), (other, sheet, "grade sheet")):
            uploads.append(Upload(part=part.name, name=f"{name} (simulated).csv"))
            files.write_table(table, part / uploads[-1].name)
        store.update(project, essays=uploads[0], round=Round(rubric=RUBRIC, sheet=uploads[1]))
    markers = [NewMarker(name=name, is_moderator=name not in TEACHERS) for name in (*TEACHERS, "Moderator", "Senior")]
    teachers = {group: name for name, group in class_of.items()}
    design = RoundDesign(
        kind="classes", classes=ClassLists(column="class"), teachers=teachers, sample=_SAMPLE, tolerance=_TOLERANCE
    )
    coordinator.start(ledgers.space, store.get(project), markers, design)
    ledger = ledgers.of(project)
    _mark(ledger, department, sorted(ledger.tasks(), key=lambda task: task.script)[:-_UNMARKED])
    coordinator.deal(ledger, "as moderation samples", *allocation.samples(ledger))
    _mark(ledger, department, (task for task in ledger.tasks() if task.kind == "sample"))
    return project


def _mark(ledger: Ledger, department: Department, tasks: Iterable[Task]) -> None:
    for task in sorted(tasks, key=lambda task: task.script):
        marks = department.marked([task.script], [task.marker]).iloc[0]
        ledger.save(task.marker, task.number, 0, {name: str(marks[name]) for name in TOPS}, "")
