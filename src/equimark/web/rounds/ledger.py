"""What a round's logs add up to, held in memory; and the only way to add to them."""

import hmac
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from equimark.core.errors import EquimarkError, UsageError
from equimark.core.rubric import Criterion, Rubric
from equimark.files.rubrics import parse_rubric
from equimark.web.app import mark_log
from equimark.web.app.mark_log import Kept, LoggedMarking
from equimark.web.app.records import Upload
from equimark.web.app.store import GoneError
from equimark.web.app.workspace import Workspace
from equimark.web.rounds import log
from equimark.web.rounds.records import Change, Marker, RoundDesign, Script, Task

CHANGES = "round.jsonl"


class OutdatedError(EquimarkError):
    """A save was made from a view that lacks a newer one."""


def levels_of(criterion: Criterion) -> list[str]:
    """The marks that a criterion allows, as its scale writes them, from the worst to the best."""
    scale = criterion.scale
    levels = list(scale.labels or (f"{level:g}" for level in scale.levels))
    return levels[:: scale.sign]


class Ledger:
    """One round. `lock` guards its state, and is held briefly. `planning` is held while the coordinator acts."""

    design: RoundDesign

    def __init__(self, folder: Path, rubric: Rubric) -> None:
        self.folder, self.lock, self.planning = folder, threading.RLock(), threading.Lock()
        self.use(rubric)
        self.scripts: dict[str, Script] = {}
        self.markers: dict[str, Marker] = {}
        self.desks: dict[str, dict[int, Task]] = defaultdict(dict)
        self.essays: Upload | None = None
        self.kept: dict[str, dict[str, str]] = {}
        self.is_closed = False
        self.changes: list[Change] = []
        self.history: list[LoggedMarking] = []
        self._latest: dict[tuple[str, str], LoggedMarking] = {}
        self._versions = Counter[tuple[str, str]]()
        for name in (CHANGES, mark_log.FILE):
            log.mend(folder / name)
        for change in mark_log.entries(folder / CHANGES, TypeAdapter(Change)):
            self._apply(change)
        for line in mark_log.entries(folder / mark_log.FILE, mark_log.LINE):
            if isinstance(line, Kept):
                self.kept = line.kept
            else:
                self._note(line)

    @classmethod
    def create(cls, folder: Path, rubric: Rubric) -> "Ledger":
        for name in (CHANGES, mark_log.FILE):
            (folder / name).touch()
        return cls(folder, rubric)

    def use(self, rubric: Rubric) -> None:
        self.rubric, self._levels = rubric, {own.name: set(levels_of(own)) for own in rubric.criteria}

    def _apply(self, change: Change) -> None:
        self.changes.append(change)
        self.scripts |= {script.id: script for script in change.scripts}
        self.markers |= {marker.name: marker for marker in change.markers}
        for task in change.tasks:
            self.desks[task.marker][task.number] = task
        if change.design:
            self.design = change.design
        self.essays = change.essays or self.essays
        self.is_closed = self.is_closed if change.is_closed is None else change.is_closed

    def _note(self, marking: LoggedMarking) -> None:
        self.history.append(marking)
        self._latest[marking.rater, marking.script] = marking
        self._versions[marking.rater, marking.script] += 1

    def record(self, what: str, **changed: Any) -> Change:
        """Log an act of the coordinator's, with the fields of `Change` that it sets."""
        change = Change(at=log.now(), what=what, **changed)
        with log.appending(self.folder / CHANGES) as file, self.lock:
            log.append(file, change)
            self._apply(change)
        return change

    def keep(self, kept: Mapping[str, dict[str, str]]) -> None:
        """Set these scripts' kept columns. They go into the log of marks, since results show them."""
        if (merged := {**self.kept, **kept}) != self.kept:
            with log.appending(self.folder / mark_log.FILE) as file, self.lock:
                log.append(file, Kept(kept=merged))
                self.kept = merged

    def marker_with(self, secret: str) -> Marker | None:
        given = secret.encode()
        markers = list(self.markers.values())
        return next((own for own in markers if own.secret and hmac.compare_digest(own.secret.encode(), given)), None)

    def task(self, marker: str, number: int) -> Task:
        task = self.desks.get(marker, {}).get(number)
        if task is None or task.is_withdrawn:
            raise GoneError("This script is not on your desk. The coordinator may have taken it back.")
        return task

    def tasks(self) -> list[Task]:
        """Those that are on a desk now."""
        with self.lock:
            return [task for desk in self.desks.values() for task in desk.values() if not task.is_withdrawn]

    def tasks_by_script(self) -> dict[str, list[Task]]:
        found = defaultdict(list)
        for task in sorted(self.tasks(), key=lambda task: task.turn):
            found[task.script].append(task)
        return dict(found)

    def marking(self, task: Task) -> LoggedMarking | None:
        return self._latest.get((task.marker, task.script))

    def version(self, task: Task) -> int:
        """How often it has been saved."""
        return self._versions[task.marker, task.script]

    def is_done(self, task: Task) -> bool:
        marking = self.marking(task)
        return marking is not None and marking.is_complete

    def is_untouched(self, task: Task) -> bool:
        marking = self.marking(task)
        return marking is None or not (marking.marks or marking.comment)

    def markings(self) -> list[LoggedMarking]:
        """The latest of each marker on each script."""
        with self.lock:
            return list(self._latest.values())

    def save(self, marker: str, number: int, version: int, marks: Mapping[str, str], comment: str) -> int:
        """The new version. Saving what is there already changes nothing, so a save can be repeated safely."""
        with log.appending(self.folder / mark_log.FILE) as file, self.lock:
            task = self.task(marker, number)
            last = self.marking(task)
            if (marks, comment) == ((last.marks, last.comment) if last else ({}, "")):
                return self.version(task)
            if version != self.version(task):
                raise OutdatedError("This script was saved from another window since you opened it.")
            self._check(marks)
            marking = LoggedMarking(
                at=log.now(),
                rater=marker,
                script=task.script,
                marks={name: marks[name] for name in self._levels if name in marks},
                comment=comment,
                is_complete=len(marks) == len(self._levels),
                turn=task.turn,
            )
            log.append(file, marking)
            self._note(marking)
            return self.version(task)

    def _check(self, marks: Mapping[str, str]) -> None:
        if self.is_closed:
            raise UsageError("The coordinator has closed the marking.")
        for name, mark in marks.items():
            if mark not in self._levels.get(name, ()):
                raise UsageError(f"The rubric has no mark {mark!r} for {name!r}. It may have been changed.")


class Ledgers:
    """The rounds that have been opened. Each exists only once in memory, and goes with its project."""

    def __init__(self, space: Workspace) -> None:
        self.space, self._lock = space, threading.Lock()
        self._open: dict[str, Ledger] = {}
        space.on_delete.append(self.drop)

    def opened(self, project: str) -> Ledger | None:
        """It takes no lock, so it never waits."""
        return self._open.get(project)

    def of(self, project: str) -> Ledger:
        if ledger := self.opened(project):
            return ledger
        store = self.space.store
        with self._lock:
            held = store.get(project).round
            if held is None or held.part is None:
                raise GoneError("This project's round has not been started.")
            if project not in self._open:
                store.open()
                self._open[project] = Ledger(store.path(project, held.part), parse_rubric(held.rubric, "Rubric"))
            return self._open[project]

    def drop(self, project: str) -> None:
        with self._lock:
            self._open.pop(project, None)
