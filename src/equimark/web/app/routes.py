"""The app's routes. They are private, and may change with its pages."""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import IO, Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartParser

from equimark.core.errors import DataError, EquimarkError, UsageError
from equimark.core.version import __version__
from equimark.files.output.writers import records
from equimark.jobs.model import load
from equimark.model.archive import unpack_model
from equimark.scoring.review import Budget
from equimark.web import limits
from equimark.web.access import PRIVATE, Token
from equimark.web.app import downloads, inputs, steps
from equimark.web.app.piles import Review, find_pile
from equimark.web.app.records import Choices, Pile, Project, Settings, Title, Upload
from equimark.web.app.store import BusyError, GoneError
from equimark.web.app.workspace import Workspace
from equimark.web.errors import add_handlers, refusal
from equimark.web.wording import FIELDS, for_people

# A file over this size waits on the disk, and stays open until the upload ends.
MultiPartParser.spool_max_size = limits.UPLOAD_BYTES // limits.UPLOAD_OPEN_FILES

Json = dict[str, Any]
Slot = Literal["marks", "essays"]


def _workspace(request: Request) -> Workspace:
    space: Workspace = request.app.state.workspace
    space.store.open()
    return space


Space = Annotated[Workspace, Depends(_workspace)]


def _idle(space: Space, project: str) -> Project:
    """A project whose files may be changed, since no job is reading them."""
    space.jobs.require_idle(project)
    return space.store.get(project)


async def _uploaded(request: Request) -> AsyncIterator[list[tuple[str, IO[bytes]]]]:
    """A large file waits in a temporary file that has no name, and is closed with the request."""
    async with request.form(max_files=limits.UPLOAD_FILES, max_fields=0) as form:
        yield [(file.filename or "", file.file) for file in form.getlist("files") if isinstance(file, UploadFile)]


Idle = Annotated[Project, Depends(_idle)]
Files = Annotated[list[tuple[str, IO[bytes]]], Depends(_uploaded)]
Name = Annotated[Title, Body(embed=True)]
Text = Annotated[str, Body(embed=True, max_length=100)]

router = APIRouter()


def private_app(workspace: Workspace, token: Token | None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.workspace, app.state.token = workspace, token
    add_handlers(app)
    app.include_router(router)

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


@router.get("/about")
def about(space: Space) -> Json:
    return {
        "version": __version__,
        "folder": str(space.store.folder),
        "served_model": space.served is not None,
        "encoder": all(map(find_spec, ("onnxruntime", "onnx", "tokenizers", "huggingface_hub"))),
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
    return space.files(space.store.get(project))


@router.post("/projects/{project}/files/{slot}/upload")
def upload(space: Space, now: Idle, slot: Slot, uploaded: Files) -> None:
    if slot == "marks" and len(uploaded) > 1:
        raise UsageError("The marks must be in one file, such as .xlsx or .csv.")
    with space.store.draft(now.id) as part:
        space.store.update(now.id, **{slot: inputs.keep_files(uploaded, part)})
    space.forget()


@router.post("/projects/{project}/files/essays/from-marks")
def essays_from_marks(space: Space, now: Idle) -> None:
    space.store.update(now.id, essays=now.marks and Upload(part=now.marks.part, name=now.marks.name))


@router.put("/projects/{project}/files/{slot}")
def correct(space: Space, now: Idle, slot: Slot, choices: Choices) -> None:
    if (held := getattr(now, slot)) is None:
        raise GoneError("That file has been removed.")
    space.store.update(now.id, **{slot: held.model_copy(update={"choices": choices})})


@router.delete("/projects/{project}/files/{slot}")
def remove(space: Space, now: Idle, slot: Slot) -> None:
    space.store.update(now.id, **{slot: None})
    space.forget()


@router.post("/projects/{project}/jobs/{step}")
def start(space: Space, now: Idle, step: Literal["raters", "train"], settings: Settings) -> None:
    steps.boundaries(settings)
    space.jobs.start(now.id, step, partial(steps.raters if step == "raters" else steps.train, space, now, settings))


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
    if (table := _marks(space, project)) is None:
        raise GoneError("An earlier version made this report. Measure the raters again to get moderated marks.")
    content = downloads.table_file(space.store, project, table, f"marks.{form}")
    return Response(content, media_type="application/octet-stream")


@router.get("/projects/{project}/results/{which}/{name}")
def result(
    space: Space,
    project: str,
    which: Literal["raters", "model"],
    name: Literal["report.html", "tables.xlsx", "scores.csv", "all.zip", "statements.zip"],
) -> Response:
    folder = downloads.result_folder(space.store, project, which)
    path = folder if name == "all.zip" else folder / name.removesuffix(".zip")
    if not path.exists():
        raise GoneError("There is no such file.")
    content = downloads.zipped(path) if path.is_dir() else path.read_bytes()
    kind = "text/html" if name == "report.html" else "application/octet-stream"
    return Response(content, media_type=kind, headers={"content-security-policy": downloads.REPORT_POLICY})


@router.post("/projects/{project}/piles/upload")
def add_pile(space: Space, now: Idle, uploaded: Files) -> None:
    with space.store.draft(now.id) as part:
        pile = Pile(upload=inputs.keep_files(uploaded, part))
        space.store.change(now.id, lambda project: project.with_pile(pile))


@router.get("/projects/{project}/piles/{pile}/preview")
def preview_pile(space: Space, project: str, pile: str) -> Json:
    return space.preview(project, find_pile(space.store.get(project), pile).upload, "essays")


@router.put("/projects/{project}/piles/{pile}")
def correct_pile(space: Space, now: Idle, pile: str, choices: Choices) -> None:
    held = find_pile(now, pile)
    if held.scored:  # other IDs would give the typed marks to other essays
        raise UsageError("This pile has been scored. To read it in another way, add it anew.")
    changed = Pile(upload=held.upload.model_copy(update={"choices": choices}))
    space.store.change(now.id, lambda project: project.with_pile(changed))


@router.delete("/projects/{project}/piles/{pile}")
def delete_pile(space: Space, now: Idle, pile: str) -> None:
    space.store.change(now.id, lambda project: project.without_pile(pile))
    space.forget()


@router.post("/projects/{project}/piles/{pile}/score")
def score(space: Space, now: Idle, pile: str, settings: Settings) -> None:
    steps.boundaries(settings)
    space.jobs.start(now.id, "score", partial(steps.score, space, now, pile, settings))


@router.get("/projects/{project}/piles/{pile}/queue")
def queue(space: Space, project: str, pile: str) -> Json:
    return Review(space, project, pile).queue()


@router.put("/projects/{project}/piles/{pile}/budget")
def set_budget(space: Space, project: str, pile: str, budget: Text) -> None:
    change = {"budget": budget if budget and Budget.parse(budget) else None}
    space.store.change(project, lambda now: now.with_pile(find_pile(now, pile).model_copy(update=change)))


@router.get("/projects/{project}/piles/{pile}/essays/{position}")
def essay(space: Space, project: str, pile: str, position: int) -> Json:
    return Review(space, project, pile).essay(position)


@router.put("/projects/{project}/piles/{pile}/essays/{position}")
def type_mark(space: Space, project: str, pile: str, position: int, mark: Text) -> Json:
    return {"mark": Review(space, project, pile).type_mark(position, mark)}


@router.get("/projects/{project}/piles/{pile}/download/{table}.{form}")
def download(
    space: Space, project: str, pile: str, table: Literal["scores", "gradebook"], form: Literal["csv", "xlsx"]
) -> Response:
    review = Review(space, project, pile)
    rows = review.marked() if table == "scores" else review.gradebook()
    content = downloads.table_file(space.store, project, rows, f"{table}.{form}")
    return Response(content, media_type="application/octet-stream")
