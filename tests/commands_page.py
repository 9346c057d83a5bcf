"""docs/commands.md, made from the requests, and docs/columns.md, from the declared columns. Run this to write them."""

from pathlib import Path

from typer.main import get_command

from equimark.cli.app import app
from equimark.core import columns
from equimark.core.messages import flag

DOCS = Path(__file__).parents[1] / "docs"
_OF_COMMANDS = """\
# Commands

This page is made from the commands' own help. Each option is also a [keyword in Python](python.md#jobs), and
[Output columns](columns.md) lists what is written.

Results go to files and stdout; progress and warnings to stderr. The exit code is 0 on success, 1 for bad data and 2 for
bad usage. `equimark --version` shows the version; `equimark --install-completion` sets up completion in your shell.
"""
_OF_COLUMNS = """\
# Output columns

Read columns by name: later versions may add more. Those of `--keep` come last, as text, and one whose name is taken
gains `_kept`. Capitals stand for several columns, such as `score_style` and `step_2`. The tables of `crossval`,
`stability` and `evaluate` are in [Testing a scorer](validate.md), and the other sheets of `adjust` in
[Methods](methods.md#rater-statistics).
"""
_TABLES = {
    "score": columns.SCORES,
    "gradebook": columns.GRADEBOOK,
    "adjust: scores.csv": columns.ADJUSTED,
    "adjust: raters.csv": columns.RATERS,
    "plan": columns.PLAN,
}
_AFTER = {"gradebook": "The columns of `score` follow, with the machine's judgements renamed, as in `machine_score`.\n"}
_SHARED_BY = 3


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("|" + "|".join(cell.replace("|", r"\|") for cell in cells) + "|\n" for cells in lines)


def _name(parameter):
    if parameter.param_type_name == "argument":
        name = parameter.metavar.strip("[]")
        return name if parameter.required else f"[{name}]"
    value = "" if parameter.is_flag else f" {parameter.metavar}"
    return ", ".join(sorted([*parameter.opts, *parameter.secondary_opts], key=len)) + value


def _row(parameter):
    meaning = " ".join(parameter.help.split())
    if parameter.show_default and not (parameter.default is None or parameter.default is False):
        meaning += f" Default: {parameter.default}."
    if parameter.multiple and "epeat" not in meaning:
        meaning += " Repeatable."
    return f"`{_name(parameter)}`", meaning


def commands_page():
    commands, header = get_command(app).commands, ("Argument or option", "Meaning")
    options = [_row(own) for command in commands.values() for own in command.params if not own.required]
    shared = [row for row in dict.fromkeys(options) if options.count(row) >= _SHARED_BY]
    parts = [_OF_COMMANDS]
    for name, command in commands.items():
        parameters = sorted(command.params, key=lambda own: own.param_type_name != "argument")
        needed = [_name(own) for own in parameters if own.param_type_name == "argument" or own.required]
        usage = " ".join(["equimark", name, *needed]).replace(", --output", "")
        parts += [f"## {name}\n", f"`{usage}`\n", " ".join(command.help.split()) + "\n"]
        parts.append(_table(header, [_row(own) for own in parameters if _row(own) not in shared]))
        if also := [f"`{max(own.opts, key=len)}`" for own in parameters if _row(own) in shared]:
            parts.append(f"[Shared options](#shared-options): {', '.join(also)}.\n")
    return "\n".join([*parts, "## Shared options\n", _table(header, shared)])


def columns_page():
    parts, commands = [_OF_COLUMNS], get_command(app).commands
    for title, declared in _TABLES.items():
        flags = {own.name: f"`{flag(own.name)}`" for own in commands[title.partition(":")[0]].params}
        rows = [(f"`{own.name}`", own.meaning, flags.get(own.when, own.when)) for own in declared]
        parts += [f"## {title}\n", _table(("Column", "Meaning", "Only with"), rows), _AFTER.get(title)]
    return "\n".join(filter(None, parts))


PAGES = {"commands.md": commands_page, "columns.md": columns_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page(), encoding="utf-8")
