"""What the app's routes take: the workspace, an idle project, uploaded files and short texts."""

from collections.abc import AsyncIterator
from typing import IO, Annotated, Any

from fastapi import Body, Depends, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartParser

from equimark.web import limits
from equimark.web.app.records import Project, Title
from equimark.web.app.workspace import Workspace

# A file over this size waits on the disk, and stays open until the upload ends.
MultiPartParser.spool_max_size = limits.UPLOAD_BYTES // limits.UPLOAD_OPEN_FILES

Json = dict[str, Any]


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
