"""The coordinator's routes, which join the app's private ones."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from pydantic import Field

from equimark.core.errors import DataError, EquimarkError, UsageError
from equimark.files.formats.encodings import decode
from equimark.files.output.writers import records
from equimark.files.rubrics import parse_rubric
from equimark.files.values.headers import fold
from equimark.web import limits
from equimark.web.app import downloads, inputs, mark_log
from equimark.web.app.parameters import Files, Idle, Json, Space
from equimark.web.app.records import Record
from equimark.web.rounds import allocation, coordinator, handing_back, overview, second_opinion
from equimark.web.rounds.coordinator import NewMarker
from equimark.web.rounds.demo import demo_round
from equimark.web.rounds.handing_back import Filling, on_the_form
from equimark.web.rounds.ledger import Ledger, Ledgers
from equimark.web.rounds.records import Change, ClassLists, RoundDesign, Sample, Tolerance
from equimark.web.rounds.rubric_form import RubricForm, edition_of
from equimark.web.rounds.scripts import intake
from equimark.web.wording import for_people

_ROUND = "/projects/{project}/round"
_FILE = "application/octet-stream"
_MOST_LOGGED = 200


def _ledgers(request: Request, _: Space) -> Ledgers:
    ledgers: Ledgers = request.app.state.ledgers
    return ledgers


All = Annotated[Ledgers, Depends(_ledgers)]


def _ledger(ledgers: All, project: str) -> Ledger:
    return ledgers.of(project)


Started = Annotated[Ledger, Depends(_ledger)]


class Start(Record):
    markers: Annotated[list[NewMarker], Field(min_length=1, max_length=limits.NAMES["rater"])]
    design: RoundDesign


class Thresholds(Record):
    sample: Sample
    tolerance: Tolerance


router = APIRouter()


def _told(change: Change) -> Json:
    return change.model_dump(include={"what", "notes"})


@router.post("/demo/round")
def demo(ledgers: All) -> Json:
    return ledgers.space.describe(demo_round(ledgers))


@router.get(_ROUND)
def describe(request: Request, ledgers: All, project: str) -> Json:
    now = ledgers.space.store.get(project)
    view: Json = {"has_token": request.app.state.token is not None, "rubric": None, "progress": None}
    if now.round:
        rubric = parse_rubric(now.round.rubric, "Rubric")
        view["rubric"] = RubricForm.of(rubric, edition_of(now.round.rubric)).model_dump()
        view["total"] = {"words": str(rubric.scale), "span": rubric.scale.maximum - rubric.scale.minimum}
        view["sheet"] = now.round.sheet and now.round.sheet.name
    if now.round and now.round.part:
        ledger = ledgers.of(project)
        view["progress"] = overview.progress(ledger) | {"has_arrivals": now.essays not in (None, ledger.essays)}
    return view


@router.put(f"{_ROUND}/rubric")
def save_rubric(ledgers: All, now: Idle, form: RubricForm) -> None:
    coordinator.save_rubric(ledgers, now, form)


@router.post(f"{_ROUND}/rubric/upload")
def read_rubric(uploaded: Files) -> RubricForm:
    """A rubric's file, as the form would hold it. Nothing is saved."""
    if len(uploaded) != 1:
        raise UsageError("A rubric is one file.")
    name, file = uploaded[0]
    return RubricForm.of(parse_rubric(decode(file.read(limits.BODY_BYTES), None, name)[0], name), "")


@router.get(f"{_ROUND}/essays")
def preview_essays(space: Space, project: str) -> Json | None:
    essays = space.store.get(project).essays
    return space.preview(project, essays, "essays") if essays else None


@router.post(f"{_ROUND}/classes")
def find_classes(space: Space, project: str, classes: ClassLists) -> Json:
    taken = intake(space, space.store.get(project), classes)
    return {"classes": list(taken.classes().items()), "warnings": taken.warnings}


@router.post(_ROUND)
def start(space: Space, now: Idle, wish: Start) -> Json:
    return _told(coordinator.start(space, now, wish.markers, wish.design))


@router.delete(_ROUND)
def undo_start(ledgers: All, now: Idle) -> None:
    coordinator.undo_start(ledgers, now.id)


@router.put(f"{_ROUND}/thresholds")
def set_thresholds(ledger: Started, wish: Thresholds) -> Json:
    what = f"Set the tolerance to {wish.tolerance:g}, and the sample to {wish.sample}"
    with ledger.planning:
        return _told(ledger.record(what, design=ledger.design.model_copy(update=dict(wish))))


@router.put(f"{_ROUND}/closed")
def set_closed(ledger: Started, is_closed: Annotated[bool, Body(embed=True)]) -> Json:
    return _told(ledger.record("Closed the marking" if is_closed else "Opened the marking", is_closed=is_closed))


@router.post(f"{_ROUND}/markers")
def add_marker(ledger: Started, wanted: NewMarker) -> Json:
    with ledger.planning:
        return _told(coordinator.add_marker(ledger, wanted))


@router.put(f"{_ROUND}/markers/{{desk}}/link")
def set_link(ledger: Started, desk: str, works: Annotated[bool, Body(embed=True)]) -> Json:
    return _told(coordinator.set_link(ledger, coordinator.marker_at(ledger, desk), works=works))


@router.post(f"{_ROUND}/markers/{{desk}}/hand-over")
def hand_over(ledger: Started, desk: str, to: Annotated[str, Body(embed=True)]) -> Json:
    with ledger.planning:
        taker = coordinator.marker_at(ledger, to) if to else None
        return _told(coordinator.hand_over(ledger, coordinator.marker_at(ledger, desk), taker))


@router.post(f"{_ROUND}/samples")
def deal_samples(ledger: Started) -> Json:
    with ledger.planning:
        return _told(coordinator.deal(ledger, "as moderation samples", *allocation.samples(ledger)))


@router.post(f"{_ROUND}/third-markings")
def deal_third_markings(ledger: Started) -> Json:
    with ledger.planning:
        return _told(coordinator.deal(ledger, "for a third marking", *allocation.third_markings(ledger)))


@router.post(f"{_ROUND}/checks")
def deal_checks(space: Space, now: Idle, ledger: Started, scripts: Annotated[Sample, Body(embed=True)]) -> None:
    space.jobs.start(now.id, "check", partial(second_opinion.pick_scripts, ledger, scripts))


@router.get(f"{_ROUND}/arrivals")
def arrivals(space: Space, project: str, ledger: Started) -> Json:
    found = coordinator.arrivals(space, space.store.get(project), ledger)
    new, rewritten = ([own.id for own in scripts] for scripts in (found.new, found.rewritten))
    return {"new": new, "rewritten": rewritten, "warnings": found.warnings}


@router.post(f"{_ROUND}/arrivals")
def take_in(space: Space, project: str, ledger: Started) -> Json:
    with ledger.planning:
        return _told(coordinator.take_in(space, space.store.get(project), ledger))


@router.get(f"{_ROUND}/severity")
def severity(space: Space, project: str, ledger: Started) -> Json:
    """With the number of saves that it reflects."""
    saves = len(ledger.history)

    def measured() -> Json:
        try:
            return {"saves": saves, "markers": overview.severity(ledger)}
        except DataError as error:  # early on, there may be too few different marks
            return {"saves": saves, "markers": [], "problem": for_people(error.cause)}

    return space.remembered((project, "severity", saves, ledger.rubric), measured)


@router.get(f"{_ROUND}/log")
def log(ledger: Started, find: str = "") -> Json:
    table, wish = overview.history(ledger), fold(find.strip())
    table = table[[wish in fold(f"{who}\n{script}") for who, script in zip(table["who"], table["script"], strict=True)]]
    return {"count": len(table), "rows": records(table[:_MOST_LOGGED])}


@router.get(f"{_ROUND}/log.{{form}}")
def download_log(space: Space, project: str, ledger: Started, form: Literal["csv", "xlsx"]) -> Response:
    content = downloads.table_file(space.store, project, overview.history(ledger), f"log.{form}")
    return Response(content, media_type=_FILE)


@router.get(f"{_ROUND}/marks.{{form}}")
def download_marks(space: Space, project: str, ledger: Started, form: Literal["csv", "xlsx"]) -> Response:
    table = mark_log.marks_table(ledger.markings(), ledger.kept)
    if not any(own.scale.labels for own in ledger.rubric.criteria):
        table = table.astype({"score": float})
    return Response(downloads.table_file(space.store, project, table, f"marks.{form}"), media_type=_FILE)


@router.get(f"{_ROUND}/feedback")
def about_feedback(space: Space, project: str) -> Json:
    return {"warnings": [*map(on_the_form, handing_back.final_scores(space, project, None).warnings)]}


@router.get(f"{_ROUND}/feedback.zip")
def download_feedback(space: Space, project: str) -> Response:
    return Response(handing_back.feedback_pages(space, project), media_type=_FILE)


@router.post(f"{_ROUND}/sheet/upload")
def upload_sheet(space: Space, project: str, uploaded: Files) -> None:
    if len(uploaded) > 1:
        raise UsageError("The grade sheet must be one file.")
    with space.store.draft(project) as part:
        sheet = inputs.keep_files(uploaded, part)
        coordinator.change_round(space.store, project, sheet=sheet)


@router.get(f"{_ROUND}/sheet")
def about_sheet(space: Space, project: str, filling: Annotated[Filling, Query()]) -> Json:
    """What filling the sheet would do, or why it can't be done."""
    try:
        result = handing_back.final_scores(space, project, filling)
    except EquimarkError as error:
        return {"problem": on_the_form(error.message)}
    return {"summary": on_the_form(result.outcome()[1]), "warnings": [*map(on_the_form, result.warnings)]}


@router.get(f"{_ROUND}/sheet.csv")
def download_sheet(space: Space, project: str, filling: Annotated[Filling, Query()]) -> Response:
    return Response(handing_back.filled_sheet(space, project, filling), media_type=_FILE)
