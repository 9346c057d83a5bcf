"""A job as a command, whose arguments and options are the fields of its request."""

import gc
import importlib
import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from equimark.cli import console
from equimark.cli.show import show
from equimark.core.messages import flag
from equimark.core.options import Option
from equimark.jobs.options import Request


def as_command(name: str, request: type[Request]) -> Callable[..., None]:
    """The function, as Typer wants it, that makes the request, runs it and shows the result."""

    def command(**values: Any) -> None:
        gc.disable()  # Imports make many objects and no garbage.
        try:
            run = importlib.import_module(f"equimark.jobs.{name}").run
        finally:
            gc.enable()
        with console.progress_bars() as progress:
            result = run(request(**values, progress=progress, on_read=console.reading_notes()))
        show(name, result, values.get("output"))

    def place(field: Field[Any]) -> tuple[bool, bool]:
        """Arguments lead, and the options that jobs share come after the job's own."""
        return field.name not in ("output", *request.__annotations__), not field.metadata["option"].argument

    own = sorted((field for field in fields(request) if "option" in field.metadata), key=place)
    parameters = [_parameter(field, field.metadata["option"]) for field in own]
    command.__doc__ = request.__doc__
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    return command


def _parameter(field: Field[Any], option: Option) -> inspect.Parameter:
    kind: Any = {"": bool, "N": int, "POINTS": float}.get(option.form, Path if option.path else str)
    kind = list[str] if option.repeat else float if isinstance(field.default, float) else kind
    flags = [flag(field.name), *(["-o"] if field.name == "output" else [])]
    if kind is bool and field.default is None:
        flags = [f"{flags[0]}/{flag('no_' + field.name)}"]
    about: dict[str, Any] = {"metavar": option.form or None, "help": option.help, "rich_help_panel": option.group}
    info = typer.Argument(show_default=False, **about) if option.argument else typer.Option(*flags, **about)
    required = field.default is MISSING or (field.name == "output" and field.default is None)
    default = inspect.Parameter.empty if required else field.default
    annotation = Annotated[kind | None if default is None else kind, info]  # type: ignore[valid-type]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
