"""`equimark serve`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from equimark.cli import console
from equimark.core.errors import needs_extra


def serve(
    model: Annotated[
        Path | None, Argument(metavar="MODEL", help="The model that /v1/score uses.", show_default=False)
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but a loopback address needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="EQUIMARK_TOKEN", metavar="SECRET", help="What every client must show.")
    ] = None,
    data_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Where the app keeps its projects. Default: your user's data folder.")
    ] = None,
    browser: Annotated[
        bool | None,
        Option("--browser/--no-browser", help="Open the app. Default: in a terminal, when no MODEL is given."),
    ] = None,
) -> None:
    """Run the web app and the HTTP API."""
    with needs_extra("web", "`equimark serve`"):
        import python_multipart  # noqa: F401 (otherwise missed only at the first upload)

        from equimark.web import server
        from equimark.web.access import Token
        from equimark.web.app.store import Store
    import threading
    import webbrowser

    from equimark.jobs.model import load

    secret = None if token is None else Token(token)
    with server.listen(host, port, secret) as listener:
        store = Store(data_dir)
        app = server.create_app(None if model is None else load(model), store, secret, apart=True)
        if model is None:  # several servers of a model may run side by side, as long as their apps are not used
            store.open()
        address = server.address_of(listener)
        console.say(f"Equimark is at {address} and its API reference at {address}/docs")
        console.say(f"The app keeps its projects in {store.folder}. Press Ctrl-C to stop.")
        sys.stdout.flush()
        if model is None and sys.stdout.isatty() if browser is None else browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.runner(app).run([listener])
