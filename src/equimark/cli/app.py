"""The `equimark` command: its subcommands, and how errors become exit codes."""

import functools
import importlib
import io
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from equimark.cli import console
from equimark.cli.groups import with_groups
from equimark.core.errors import EquimarkError, EquimarkWarning, UsageError
from equimark.core.version import __version__

_COMMANDS = (
    "demo",
    "check",
    "adjust",
    "train",
    "score",
    "gradebook",
    "crossval",
    "stability",
    "evaluate",
    "plan",
    "serve",
)
"""Each is the function of that name in the module of that name."""


def _sparing_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Refuse an output that would replace one of the command's inputs. An anchor lives on in the new output."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        output = os.path.realpath(values["output"]) if "output" in values else None
        for name, path in values.items():
            is_input = isinstance(path, Path) and name not in ("output", "anchor") and path.exists()
            if output and is_input and path.resolve().is_relative_to(output):
                raise UsageError(f"writing {values['output']} would replace the input {path}; choose another output")
        command(**values)

    return run


app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for _name in _COMMANDS:
    app.command()(with_groups(_sparing_inputs(getattr(importlib.import_module(f"equimark.cli.{_name}"), _name))))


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
    console.warn([str(message)])


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exits with 0 on success, 1 on bad data and 2 on bad usage."""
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
