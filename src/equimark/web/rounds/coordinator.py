"""The coordinator's acts. Each is logged as one change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from equimark.core.errors import UsageError
from equimark.core.rubric import Rubric
from equimark.core.wording import count, listing
from equimark.files.rubrics import parse_rubric
from equimark.files.values.names import clean_name
from equimark.web.app.records import Project, Record, Round, Title
from equimark.web.app.store import BusyError, GoneError, Store
from equimark.web.app.workspace import Workspace
from equimark.web.rounds import allocation
from equimark.web.rounds.allocation import Dealt
from equimark.web.rounds.ledger import Ledger, Ledgers, levels_of
from equimark.web.rounds.records import Change, Marker, RoundDesign, Script, Task, new_secret
from equimark.web.rounds.rubric_form import RubricForm, edition_of
from equimark.web.rounds.scripts import Intake, intake


class NewMarker(Record):
    name: Title
    is_moderator: bool = False


def change_round(store: Store, project: str, **values: object) -> None:
    """Set some fields of the project's record of its round."""

    def changed(now: Project) -> Project:
        if now.round is None:
            raise UsageError("Save a rubric first.")
        return now.model_copy(update={"round": now.round.model_copy(update=values)})

    store.change(project, changed)


def save_rubric(ledgers: Ledgers, project: Project, form: RubricForm) -> None:
    """Once there are marks, a rubric can change only so far as they all still fit it."""
    store, toml = ledgers.space.store, form.toml()

    def changed(now: Project) -> Project:
        held = now.round or Round(rubric="")
        if edition_of(held.rubric) != form.edition:
            raise BusyError("The rubric was changed in another window. Discard your changes to see it.")
        return now.model_copy(update={"round": held.model_copy(update={"rubric": toml})})

    if project.round is None or project.round.part is None:
        store.change(project.id, changed)
        return
    ledger, rubric = ledgers.of(project.id), parse_rubric(toml, "Rubric")
    with ledger.planning, ledger.lock:
        _check_fit(ledger, rubric)
        store.change(project.id, changed)
        ledger.use(rubric)
        ledger.record("Changed the rubric", rubric=toml)


def _check_fit(ledger: Ledger, rubric: Rubric) -> None:
    given = {pair for marking in ledger.markings() for pair in marking.marks.items()}
    if given and set(rubric.names) != set(ledger.rubric.names):
        raise UsageError(f"Marks have been given, so the criteria must stay {listing(ledger.rubric.names, 20)}.")
    for own in rubric.criteria:
        if off := sorted({mark for name, mark in given if name == own.name} - set(levels_of(own))):
            raise UsageError(f"The new scale of “{own.name}” lacks marks that have been given: {listing(off)}.")


def _markers(wanted: Sequence[NewMarker], taken: Collection[str] = ()) -> list[Marker]:
    markers = [Marker(name=clean_name(own.name), is_moderator=own.is_moderator) for own in wanted]
    seen = {name.casefold() for name in taken}
    for name in (marker.name for marker in markers):
        if not name or ";" in name:
            raise UsageError("A marker needs a name, without a semicolon.")
        if name.casefold() in seen:
            raise UsageError(f"Two markers are called {name}. Add a surname or an initial.")
        seen.add(name.casefold())
    return markers


def start(space: Workspace, project: Project, wanted: Sequence[NewMarker], design: RoundDesign) -> Change:
    """Take the essays in, and deal them."""
    if project.round is None:
        raise UsageError("Save a rubric first.")
    _check_unstarted(project)
    rubric, markers, taken = project.round.rubric, _markers(wanted), intake(space, project, design.classes)
    teachers = {group: clean_name(name) for group, name in design.teachers.items() if name and group in taken.classes()}
    if strangers := set(teachers.values()) - {own.name for own in markers if not own.is_moderator}:
        raise UsageError(f"{listing(sorted(strangers))} has a class, but is not among the markers.")
    with space.store.draft(project.id) as part:
        ledger = Ledger.create(part, parse_rubric(rubric, "Rubric"))
        what = f"Started the round with {listing((own.name for own in markers), 100)}"
        ledger.record(what, design=design.model_copy(update={"teachers": teachers}), markers=markers, rubric=rubric)
        dealt, warnings = allocation.first_markings(ledger, taken.scripts)
        ledger.keep(taken.kept)
        ledger.record(
            f"Dealt {count(len(taken.scripts), 'script')}",
            notes=[*taken.warnings, *warnings],
            essays=project.essays,
            scripts=taken.scripts,
            tasks=allocation.as_tasks(ledger, dealt),
        )

        def started(now: Project) -> Project:
            _check_unstarted(now)
            if now.round is None or now.round.rubric != rubric:
                raise BusyError("The rubric was changed in another window. Look at it, and start again.")
            held = now.round.model_copy(update={"part": part.name, "keep": taken.keep})
            return now.model_copy(update={"round": held})

        space.store.change(project.id, started)
    return ledger.changes[-1]


def _check_unstarted(project: Project) -> None:
    if project.round and project.round.part:
        raise BusyError("The round has been started already, perhaps in another window. Reload this page.")
    if project.marks:
        raise UsageError("This project has a marks sheet. Remove that, or start the round in a new project.")


def undo_start(ledgers: Ledgers, project: str) -> None:
    """Go back to the setting up, which can't be done once a mark has been saved."""
    ledger = ledgers.of(project)

    def unstarted(now: Project) -> Project:
        held = now.round and now.round.model_copy(update={"part": None, "keep": ()})
        return now.model_copy(update={"round": held, "marks": None})

    with ledger.planning, ledger.lock:
        if ledger.history:
            raise UsageError("Marks have been saved, so the scripts can't be dealt afresh. Hand some over instead.")
        ledgers.space.store.change(project, unstarted)
        ledger.is_closed = True  # for a save that is waiting for the lock
        ledgers.drop(project)


def add_marker(ledger: Ledger, wanted: NewMarker) -> Change:
    (marker,) = _markers([wanted], ledger.markers)
    role = "moderator" if marker.is_moderator else "marker"
    return ledger.record(f"Added the {role} {marker.name}", markers=[marker])


def marker_at(ledger: Ledger, desk: str) -> Marker:
    for marker in list(ledger.markers.values()):
        if marker.desk == desk:
            return marker
    raise GoneError("There is no such marker.")


def set_link(ledger: Ledger, marker: Marker, *, works: bool) -> Change:
    """The old link stops working either way. The marks stay."""
    what = f"Made a new link for {marker.name}" if works else f"Revoked the link of {marker.name}"
    return ledger.record(what, markers=[marker.model_copy(update={"secret": new_secret() if works else None})])


def deal(ledger: Ledger, purpose: str, dealt: Sequence[Dealt], warnings: Sequence[str]) -> Change:
    what = f"Dealt {count(len(dealt), 'script')} {purpose}, to {listing(sorted({own.marker for own in dealt}), 30)}"
    return ledger.record(what, notes=warnings, tasks=allocation.as_tasks(ledger, dealt))


def _withdrawn(tasks: Sequence[Task]) -> list[Task]:
    return [task.model_copy(update={"is_withdrawn": True}) for task in tasks]


def hand_over(ledger: Ledger, marker: Marker, to: Marker | None) -> Change:
    """Give the scripts that a marker has not finished to one colleague, or to all."""
    left = {task.script: task for task in ledger.tasks() if task.marker == marker.name and not ledger.is_done(task)}
    dealt = allocation.handed_over(ledger, left.values(), to.name if to else None)
    with ledger.lock:  # the marker may have finished some meanwhile
        left = {script: task for script, task in left.items() if not ledger.is_done(task)}
        if not (dealt := [own for own in dealt if own.script in left]):
            raise UsageError(f"{marker.name} has no unfinished script that may go to {to.name if to else 'another'}.")
        takers, stay = listing(sorted({own.marker for own in dealt}), 30), len(left) - len(dealt)
        return ledger.record(
            f"Handed {count(len(dealt), 'script')} from {marker.name} to {takers}",
            notes=[f"{marker.name} keeps {count(stay, 'script')} that they may not mark."] if stay else [],
            tasks=[*_withdrawn([left[own.script] for own in dealt]), *allocation.as_tasks(ledger, dealt)],
        )


@dataclass(frozen=True)
class Arrivals:
    """How the project's essays now differ from the round's scripts."""

    taken: Intake
    new: list[Script]
    rewritten: list[Script]
    warnings: list[str]


def arrivals(space: Workspace, project: Project, ledger: Ledger) -> Arrivals:
    """A script that somebody has begun to mark keeps its text."""
    taken, held, tasks = intake(space, project, ledger.design.classes), ledger.scripts, ledger.tasks_by_script()
    now = {own.id for own in taken.scripts}
    if now.isdisjoint(held):
        raise UsageError("None of these essays has the ID of a script in the round. Add the whole download again.")
    changed = [own for own in taken.scripts if own.id in held and own.text != held[own.id].text]
    begun = [own.id for own in changed if not all(map(ledger.is_untouched, tasks[own.id]))]
    warnings = list(taken.warnings)
    if begun:
        warnings.append(f"The text of {listing(begun, 12)} has changed, but the earlier one was marked, and stays.")
    if missing := [name for name in held if name not in now]:
        warnings.append(f"The essays now lack {listing(missing, 12)}, which stay in the round.")
    rewritten = [held[own.id].model_copy(update={"text": own.text}) for own in changed if own.id not in begun]
    return Arrivals(taken, [own for own in taken.scripts if own.id not in held], rewritten, warnings)


def take_in(space: Workspace, project: Project, ledger: Ledger) -> Change:
    """Deal the late essays. A rewritten one gets a new number, so that no mark for its old text can be saved."""
    found = arrivals(space, project, ledger)
    dealt = allocation.first_markings(ledger, found.new)[0] if found.new else []
    ledger.keep(found.taken.kept)
    change_round(space.store, project.id, keep=found.taken.keep)
    with ledger.lock:
        tasks = ledger.tasks_by_script()
        rewritten = [own for own in found.rewritten if all(map(ledger.is_untouched, tasks[own.id]))]
        old = [task for own in rewritten for task in tasks[own.id]]
        return ledger.record(
            f"Took in {count(len(found.new), 'late script')}, and {count(len(rewritten), 'new text')}",
            notes=found.warnings,
            essays=project.essays,
            scripts=[*found.new, *rewritten],
            tasks=[*_withdrawn(old), *allocation.as_tasks(ledger, [*dealt, *map(allocation.in_place_of, old)])],
        )
