"""Putting scripts on desks. `plan` decides who gets which; this turns its rows into tasks."""

import random
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from equimark.core.errors import UsageError
from equimark.core.essays import Essays
from equimark.core.ratings import Ratings
from equimark.core.wording import count, listing
from equimark.jobs import plan
from equimark.jobs.requests import PlanRequest
from equimark.web.app import mark_log
from equimark.web.rounds.ledger import Ledger
from equimark.web.rounds.records import Script, Task, TaskKind
from equimark.web.wording import for_people


@dataclass(frozen=True)
class Dealt:
    """A script that is to go to a marker."""

    script: str
    marker: str
    kind: TaskKind
    reason: str = ""
    turn: int | None = None
    """Set where it takes the place of another marker's task."""


def as_tasks(ledger: Ledger, dealt: Sequence[Dealt]) -> list[Task]:
    """Numbered at random, since the order of a class list would tell whose each script is."""
    numbers = Counter({marker: len(desk) for marker, desk in list(ledger.desks.items())})
    turns = Counter({script: tasks[-1].turn + 1 for script, tasks in ledger.tasks_by_script().items()})
    tasks = []
    for own in random.sample(dealt, len(dealt)):
        numbers[own.marker] += 1
        turn = turns[own.script] if own.turn is None else own.turn
        turns[own.script] += 1
        place = {"marker": own.marker, "number": numbers[own.marker], "turn": turn}
        tasks.append(Task.model_validate(place | {"script": own.script, "kind": own.kind, "reason": own.reason}))
    return tasks


def ratings_of(ledger: Ledger, tasks: Iterable[Task]) -> Ratings:
    """The marks of those tasks that are done."""
    table = mark_log.marks_table(filter(None, map(ledger.marking, tasks)), kept={})
    return mark_log.as_ratings(table, ledger.rubric)


def _active(ledger: Ledger, *, moderators: bool | None = None) -> list[str]:
    """Those with a working link: the moderators, the others, or by default all."""
    return [own.name for own in ledger.markers.values() if own.secret and moderators in (None, own.is_moderator)]


def _barred(ledger: Ledger, scripts: Iterable[Script]) -> dict[str, set[str]]:
    """By script: those who have had it, and in double marking its class's teacher."""
    teachers = ledger.design.teachers if ledger.design.kind == "double" else {}
    barred = {own.id: {teachers[own.group]} if teachers.get(own.group) else set() for own in scripts}
    with ledger.lock:
        for task in (task for desk in ledger.desks.values() for task in desk.values() if task.script in barred):
            barred[task.script].add(task.marker)
    return barred


def _plan(barred: Mapping[str, set[str]], raters: Sequence[str], **options: Any) -> plan.MarkingPlan:
    """`plan` for the scripts in `barred`."""
    ids = sorted(barred)
    pairs = [(script, name) for script in ids for name in sorted(barred[script]) if name in raters]
    conflicts = pd.DataFrame(pairs, columns=["id", "rater"]) if pairs else None
    essays = Essays(pd.DataFrame({"id": ids, "text": ""}, dtype=str))
    seed = zlib.crc32("".join(ids).encode())  # or each late essay would go to the same markers
    return plan.run(PlanRequest(essays, raters, conflicts=conflicts, seed=seed, **options))


def _rows(made: plan.MarkingPlan) -> list[tuple[str, str, str]]:
    return [row for row in zip(made.table["id"], made.table["rater"], made.table["reason"], strict=True) if row[1]]


def _one_each(barred: Mapping[str, set[str]], pools: Iterable[Sequence[str]]) -> dict[str, str]:
    """A marker for each script, evenly, from the first of the pools in which somebody may mark it."""
    chosen: dict[str, str] = {}
    for pool in pools:
        if open_to := {script: names for script, names in barred.items() if script not in chosen and set(pool) - names}:
            rows = _rows(_plan(open_to, pool, per_essay=1))
            chosen |= {script: marker for script, marker, reason in rows if reason == "dealt"}
    return chosen


def first_markings(ledger: Ledger, scripts: Sequence[Script]) -> tuple[list[Dealt], list[str]]:
    """With warnings. A script whose class has no teacher is dealt at random."""
    markers, design = _active(ledger, moderators=False), ledger.design
    if len(markers) < (needed := 2 if design.kind == "double" else 1):
        raise UsageError(f"This design needs at least {count(needed, 'marker')} who is not a moderator.")
    if design.kind == "double":
        made = _plan(_barred(ledger, scripts), markers, per_essay=2)
        return [Dealt(script, marker, "first") for script, marker, _ in _rows(made)], [*map(for_people, made.warnings)]
    chosen = {own.id: teacher for own in scripts if (teacher := design.teachers.get(own.group))}
    chosen |= _one_each({own.id: set() for own in scripts if own.id not in chosen}, [markers])
    return [Dealt(script, marker, "first") for script, marker in chosen.items()], []


def awaiting_sample(ledger: Ledger) -> list[str]:
    """The teachers who have finished their class, and from whom no sample has been taken."""
    if ledger.design.kind != "classes":
        return []
    tasks = ledger.tasks()
    sampled, first = {task.script for task in tasks if task.kind == "sample"}, [t for t in tasks if t.kind == "first"]
    not_now = {task.marker for task in first if task.script in sampled or not ledger.is_done(task)}
    return sorted({task.marker for task in first} - not_now)


def samples(ledger: Ledger) -> tuple[list[Dealt], list[str]]:
    """A moderation sample of each class that is finished, with warnings."""
    if not (teachers := awaiting_sample(ledger)):
        raise UsageError("No finished class is waiting for its sample.")
    tasks = [task for task in ledger.tasks() if task.kind == "first" and task.marker in teachers]
    raters, barred = _active(ledger, moderators=True), _barred(ledger, (ledger.scripts[t.script] for t in tasks))
    made = _plan(barred, raters or _active(ledger), ratings=ratings_of(ledger, tasks), moderate=ledger.design.sample)
    if not (dealt := [Dealt(script, marker, "sample", reason) for script, marker, reason in _rows(made)]):
        raise UsageError("Nobody is free to mark a sample. Add a moderator.")
    return dealt, [*map(for_people, made.warnings)]


def third_markings(ledger: Ledger) -> tuple[list[Dealt], list[str]]:
    """A third marker, a moderator if one is free, wherever two totals lie too far apart. With warnings."""
    by_script = ledger.tasks_by_script()
    twice = {script: own for script, own in by_script.items() if len(own) == 2 and all(map(ledger.is_done, own))}
    dealt, stuck = list[Dealt](), list[str]()
    for pool in filter(None, (_active(ledger, moderators=True), _active(ledger))):
        if not twice:
            break
        ratings = ratings_of(ledger, (task for tasks in twice.values() for task in tasks))
        barred = _barred(ledger, map(ledger.scripts.__getitem__, twice))
        made = _plan(barred, pool, ratings=ratings, discrepancy=ledger.design.tolerance)
        dealt += [Dealt(script, marker, "third", reason) for script, marker, reason in _rows(made)]
        stuck = made.table["id"][made.table["rater"] == ""].tolist()
        twice = {script: twice[script] for script in stuck}
    warnings = [f"Nobody is free to give a third mark to {listing(stuck)}. Add a moderator."] if stuck else []
    if not dealt:
        raise UsageError(warnings[0] if warnings else "No script is waiting for a third marker.")
    return dealt, warnings


def checks(ledger: Ledger, reasons: Mapping[str, str]) -> list[Dealt]:
    """A further marker, a moderator if one is free, for each of these scripts that anybody may mark."""
    barred = _barred(ledger, map(ledger.scripts.__getitem__, reasons))
    chosen = _one_each(barred, (_active(ledger, moderators=True), _active(ledger)))
    return [Dealt(script, marker, "check", reasons[script]) for script, marker in chosen.items()]


def handed_over(ledger: Ledger, tasks: Collection[Task], to: str | None) -> list[Dealt]:
    """These tasks for one other marker, or shared among the others. One that nobody may take is left out."""
    by_script, chosen = {task.script: task for task in tasks}, dict[str, str]()
    for is_first in (True, False):
        own = (ledger.scripts[task.script] for task in tasks if (task.kind == "first") == is_first)
        pools = [[to]] if to else [_active(ledger, moderators=not is_first), _active(ledger)]
        chosen |= _one_each(_barred(ledger, own), pools)
    return [replace(in_place_of(by_script[script]), marker=marker) for script, marker in chosen.items()]


def in_place_of(task: Task) -> Dealt:
    return Dealt(task.script, task.marker, task.kind, task.reason, task.turn)
