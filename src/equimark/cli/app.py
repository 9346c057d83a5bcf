"""The `equimark` command: its subcommands, and how errors become exit codes."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated, Any

import typer

from equimark.cli import console
from equimark.cli.commands import as_command
from equimark.cli.serve import serve
from equimark.core.errors import EquimarkError, EquimarkWarning, UsageError
from equimark.core.version import __version__
from equimark.jobs.requests import REQUESTS

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for _name, _request in REQUESTS.items():
    app.command(_name)(as_command(_name, _request))
app.command()(serve)


def _show_version(asked: bool) -> None:
    if asked:
        console.say(f"equimark {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Score essays without inheriting the quirks of whoever marked the training set. Start with: equimark demo"""


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    console.warn([message.args[0] if isinstance(message, EquimarkWarning) else str(message)])


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exits with 0 on success, 1 on bad data and 2 on bad usage."""
    if arguments is None:  # The process is ours, so its exit need not search every module's objects for cycles.
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(action="default", category=EquimarkWarning):
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="equimark")
        except EquimarkError as error:
            console.note("error: " + error.message)
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except OSError as error:
            console.note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
            sys.exit(1)
