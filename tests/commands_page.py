"""docs/commands.md, made from the commands' own help. Run this file to write it again."""

from pathlib import Path

from typer.main import get_command

from equimark.cli.app import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
_OPENING = """\
# Commands

This page is made from the commands' own help. [Output columns](columns.md) lists what they write.

Results go to files and stdout; progress and warnings to stderr. The exit code is 0 on success, 1 for bad data and 2 for
bad usage. `equimark --version` shows the version; `equimark --install-completion` sets up completion in your shell.
"""
_SHARED_BY = 3


def _name(parameter):
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name.upper()).strip("[]")
        return name if parameter.required else f"[{name}]"
    value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
    return ", ".join(sorted([*parameter.opts, *parameter.secondary_opts], key=len)) + value


def _row(parameter):
    meaning = " ".join((parameter.help or "").split())
    if parameter.show_default and not (parameter.default is None or parameter.default is False):
        meaning += f" Default: {parameter.default}."
    cells = f"`{_name(parameter)}`", meaning + " Repeatable." * (parameter.multiple and "epeat" not in meaning)
    return "| {} | {} |".format(*(cell.replace("|", r"\|") for cell in cells))


def _table(rows):
    return "\n".join(["| Argument or option | Meaning |", "| --- | --- |", *rows]) + "\n"


def commands_page():
    commands = get_command(app).commands
    shown = {name: [own for own in command.params if not own.hidden] for name, command in commands.items()}
    options = [_row(own) for parameters in shown.values() for own in parameters if not own.required]
    shared = [row for row in dict.fromkeys(options) if options.count(row) >= _SHARED_BY]
    parts = [_OPENING]
    for name, parameters in shown.items():
        parameters.sort(key=lambda own: own.param_type_name != "argument")
        needed = [_name(own) for own in parameters if own.param_type_name == "argument" or own.required]
        usage = " ".join(["equimark", name, *needed]).replace(", --output", "")
        parts += [f"## {name}\n", f"`{usage}`\n", " ".join(commands[name].help.split()) + "\n"]
        parts.append(_table(_row(own) for own in parameters if _row(own) not in shared))
        if also := [f"`{max(own.opts, key=len)}`" for own in parameters if _row(own) in shared]:
            parts.append(f"[Shared options](#shared-options): {', '.join(also)}.\n")
    return "\n".join([*parts, "## Shared options\n", _table(shared)])


if __name__ == "__main__":
    PAGE.write_text(commands_page(), encoding="utf-8")
