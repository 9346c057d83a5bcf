"""The app's routes. They are private, and may change with its pages."""

from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Literal

import pandas as pd
from fastapi import APIRouter, FastAPI, Request, Response

from equimark.core.errors import DataError, EquimarkError, UsageError
from equimark.core.version import __version__
from equimark.files.output.writers import records
from equimark.jobs.model import load
from equimark.model.archive import unpack_model
from equimark.web import limits
from equimark.web.access import PRIVATE, Token
from equimark.web.app import downloads, inputs, marked, pile_routes, sources, steps
from equimark.web.app.parameters import Files, Idle, Json, Name, Space
from equimark.web.app.preview import UploadKind
from equimark.web.app.records import Choices, Settings, Upload
from equimark.web.app.store import BusyError, GoneError
from equimark.web.app.workspace import Workspace
from equimark.web.errors import add_handlers, refusal
from equimark.web.wording import FIELDS, for_people

Slot = Literal["marks", "essays"]

router = APIRouter()


def private_app(workspace: Workspace, token: Token | None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.workspace, app.state.token = workspace, token
    add_handlers(app)
    app.include_router(router)
    app.include_router(pile_routes.router)

    @app.exception_handler(EquimarkError)
    async def refused(request: Request, error: EquimarkError) -> Response:
        status = 404 if isinstance(error, GoneError) else 409 if isinstance(error, BusyError) else 422
        return refusal(status, for_people(error.message))

    @app.exception_handler(OSError)
    async def unsaved(request: Request, error: OSError) -> Response:
        return refusal(409, f"Equimark can't use its data folder: {error.strerror}.")

    return app


@router.post("/session")
def sign_in(request: Request, response: Response) -> None:
    if token := request.app.state.token:
        (name, value), secure = token.cookie, request.url.scheme == "https"
        response.set_cookie(name, value, path=PRIVATE, httponly=True, samesite="strict", secure=secure)


@router.delete("/session")
def sign_out(request: Request, response: Response) -> None:
    if token := request.app.state.token:
        response.delete_cookie(token.cookie[0], path=PRIVATE)


@router.get("/about")
def about(request: Request, space: Space) -> Json:
    return {
        "version": __version__,
        "folder": str(space.store.folder),
        "has_token": request.app.state.token is not None,
        "served_model": space.served is not None,
        "encoder": all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))),
        "upload_bytes": limits.UPLOAD_BYTES,
        "upload_files": limits.UPLOAD_FILES,
        "fields": FIELDS,
    }


@router.get("/projects")
def projects(space: Space) -> list[Json]:
    found = []
    for project in space.store.ids():
        try:
            with suppress(GoneError):
                found.append(space.describe(project))
        except DataError as error:
            found.append(
                {"id": project, "name": "Damaged project", "created": "", "problem": for_people(error.message)}
            )
    return sorted(found, key=lambda project: project["created"], reverse=True)


@router.post("/projects")
def create(space: Space, name: Name) -> Json:
    return space.describe(space.store.create(name).id)


@router.post("/demo")
def demo(space: Space) -> Json:
    project = space.store.create("Demo", simulated=True)
    space.jobs.start(project.id, "demo", partial(steps.demo, space, project))
    return space.describe(project.id)


@router.get("/projects/{project}")
def describe(space: Space, project: str) -> Json:
    return space.describe(project)


@router.patch("/projects/{project}")
def rename(space: Space, project: str, name: Name) -> None:
    space.store.update(project, name=name)


@router.delete("/projects/{project}")
def delete(space: Space, project: str) -> None:
    space.delete(project)


@router.get("/projects/{project}/files")
def previews(space: Space, project: str) -> Json:
    return marked.files_view(space, space.store.get(project))


@router.post("/projects/{project}/files/{slot}/upload")
def upload(space: Space, now: Idle, slot: Slot, uploaded: Files) -> None:
    if slot == "marks" and len(uploaded) > 1:
        raise UsageError("The marks must be in one file, such as .xlsx or .csv.")
    with space.store.draft(now.id) as part:
        earlier, new = getattr(now, slot), inputs.keep_files(uploaded, part)
        kind: UploadKind = "marks" if slot == "marks" else "essays"
        named = new.model_copy(update={"keeps_names": slot == "marks"})
        changes = {
            slot: space.in_place_of(now.id, earlier, new, kind) if earlier else space.with_names(now.id, named, kind)
        }
        if slot == "marks" and earlier and now.essays and now.essays.part == earlier.part:
            changes["essays"] = new.model_copy(update={"choices": now.essays.choices})
        space.store.update(now.id, **changes)
    space.forget()


@router.post("/projects/{project}/files/essays/from-marks")
def essays_from_marks(space: Space, now: Idle) -> None:
    space.store.update(now.id, essays=now.marks and Upload(**now.marks.model_dump(include={"part", "name", "digest"})))


@router.put("/projects/{project}/files/{slot}")
def correct(space: Space, now: Idle, slot: Slot, choices: Choices) -> None:
    if (held := getattr(now, slot)) is None:
        raise GoneError("That file has been removed.")
    corrected = space.with_names(now.id, held.with_choices(choices), "marks" if slot == "marks" else "essays")
    space.store.update(now.id, **{slot: corrected})


@router.delete("/projects/{project}/files/{slot}")
def remove(space: Space, now: Idle, slot: Slot) -> None:
    space.store.update(now.id, **{slot: None})
    space.forget()


@router.post("/projects/{project}/jobs/{step}")
def start(space: Space, now: Idle, step: Literal["raters", "train"], settings: Settings) -> None:
    space.choose(now.id, step, settings)
    steps.boundaries(settings)
    space.jobs.start(now.id, step, partial(steps.raters if step == "raters" else steps.train, space, now, settings))


@router.put("/projects/{project}/chosen/{form}")
def choose(space: Space, project: str, form: str, settings: Settings) -> None:
    space.choose(project, form, settings)


@router.delete("/projects/{project}/jobs")
def cancel(space: Space, project: str) -> None:
    space.jobs.cancel(project)


@router.post("/projects/{project}/model/upload")
def upload_model(space: Space, now: Idle, uploaded: Files) -> None:
    with space.store.draft(now.id) as part:
        path = part / inputs.keep_files(uploaded[:1], part).name
        (part / "unpacked").mkdir()
        unpack_model(path, part / "unpacked")
        steps.keep_model(space, now.id, load(part / "unpacked"))


@router.post("/projects/{project}/model/served")
def use_served_model(space: Space, now: Idle) -> None:
    if space.served is None:
        raise GoneError("The server was started without a model.")
    steps.keep_model(space, now.id, space.served)


@router.get("/projects/{project}/model/card")
def card(space: Space, project: str) -> Json:
    return space.model(project, downloads.result_folder(space.store, project, "model").parent.name).card


def _marks(space: Space, project: str) -> pd.DataFrame | None:
    made, folder = space.store.get(project).raters, downloads.result_folder(space.store, project, "raters")
    return downloads.moderated_marks(folder, made.inputs[0].choices.keep if made and made.inputs[0] else ())


@router.get("/projects/{project}/marks")
def marks(space: Space, project: str) -> Json | None:
    table = _marks(space, project)
    if table is None:
        return None
    return {"columns": list(table), "rows": records(table[: limits.MARKS_SHOWN]), "count": len(table)}


@router.get("/projects/{project}/marks.{form}")
def download_marks(space: Space, project: str, form: Literal["csv", "xlsx"]) -> Response:
    caveats = sources.of_raters(space.store.get(project))
    if (table := _marks(space, project)) is None:
        raise GoneError("An earlier version made this report. Measure the raters again to get moderated marks.")
    return downloads.table_download(space.store, project, table, f"marks.{form}", caveats)


@router.get("/projects/{project}/results/{which}/{name}")
def result(
    space: Space,
    project: str,
    which: Literal["raters", "model"],
    name: Literal["report.html", "tables.xlsx", "scores.csv", "all.zip", "statements.zip"],
) -> Response:
    now, folder = space.store.get(project), downloads.result_folder(space.store, project, which)
    path = folder if name == "all.zip" else folder / name.removesuffix(".zip")
    if which == "raters":
        return downloads.file_download(space.store, project, path, sources.of_raters(now))
    # A model is for sharing, and its report names the harsh and the lenient markers.
    return downloads.file_download(space.store, project, path, sources.of_model(space.store, now), ["report.html"])
