"""The whole server: the public routes, their reference and the web app, behind one gate."""

import gc
import mimetypes
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles

from equimark.core.errors import UsageError
from equimark.core.messages import Hint
from equimark.core.version import __version__
from equimark.jobs.model import Model
from equimark.web.access import DESK, PRIVATE, STATIC, AccessGate, Token, is_loopback
from equimark.web.app.routes import private_app
from equimark.web.app.store import Store
from equimark.web.app.workspace import Workspace
from equimark.web.errors import add_handlers
from equimark.web.reference import DESCRIPTION, reference_page
from equimark.web.rounds import routes as round_routes
from equimark.web.rounds.desk import desk_app
from equimark.web.rounds.ledger import Ledgers
from equimark.web.service import body_schemas, public_routes

_PAGES = Path(__file__).with_name("static")


class _Server(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["components"]["schemas"] = dict(sorted((schema["components"]["schemas"] | body_schemas()).items()))
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{}, {"token": []}]
        return schema


def create_app(model: Model | None, store: Store, token: Token | None = None, *, apart: bool = False) -> FastAPI:
    """With `apart`, the public routes do their work in other processes, which last as long as this one."""
    workspace = Workspace(store, model)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        workspace.close()

    app = _Server(
        title="Equimark",
        version=__version__,
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(AccessGate, token=token)
    add_handlers(app)
    app.include_router(public_routes(model, apart=apart))

    @app.get("/docs", include_in_schema=False)
    def reference() -> HTMLResponse:
        return HTMLResponse(reference_page(app.openapi()))

    @app.get("/", include_in_schema=False)
    def start_page() -> FileResponse:
        return FileResponse(_PAGES / "index.html")

    @app.get("/desk", include_in_schema=False)
    def desk_page() -> FileResponse:
        return FileResponse(_PAGES / "rounds" / "desk.html")

    private = private_app(workspace, token)
    private.state.ledgers = ledgers = Ledgers(workspace)
    private.include_router(round_routes.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows may have it down as plain text, which browsers won't run
    app.mount(STATIC, StaticFiles(directory=_PAGES))
    app.mount(PRIVATE, private)
    app.mount(DESK, desk_app(ledgers))
    return app


def listen(host: str, port: int, token: Token | None) -> socket.socket:
    if token is None and not is_loopback(host):
        raise UsageError(
            f"other machines could reach {host or 'this address'}, so it needs a token: "
            "set EQUIMARK_TOKEN to a long random secret"
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise UsageError(
            f"can't listen on {host}:{port}: {cause}; choose another ", Hint("port"), " or ", Hint("host")
        ) from None
    # asyncio leaves Nagle's algorithm on for such a socket, which would hold back each answer for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """Where a browser on this machine finds the server."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def runner(app: FastAPI) -> uvicorn.Server:
    """No access log is kept, since a client could put anything in an address."""
    gc.freeze()  # or each full collection would stop the server for a tenth of a second, to go through its modules
    # While the app trains, a request waits this long for the interpreter at each of its dozen system calls.
    sys.setswitchinterval(0.0002)
    return uvicorn.Server(
        uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5)
    )
