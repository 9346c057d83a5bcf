"""What programs can rely on: names, arguments, flags, routes and output columns.

`released_surface.json` is this file's output under the first release. It is a record, so never write it again.
"""

import contextlib
import inspect
import io
import json
import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from typer.main import get_command

import equimark as em
from equimark.cli.app import app, main
from equimark.simulate.essays import simulate_essays

_QUICK = "--scorer linear"
COMMANDS = {
    "raters": "adjust marks.csv --grades pass=3 --keep class",
    "anchored": "adjust marks.csv --anchor raters",
    "linked": "adjust prompted-marks.csv --essays essays.csv --no-compare",
    "model": f"train essays.csv --ratings marks.csv --trait style {_QUICK}",
    "named": f"train named.csv --scale poor,fair,good --trait style {_QUICK}",
    "plain.csv": "score named new.csv",
    "scores.csv": "score model new.csv --grades pass=3 --review-budget 1 --duplicates --explain --keep class",
    "final.csv": "gradebook scores.csv human.csv --model model --grades pass=3",
    "final-named.csv": "gradebook plain.csv human-named.csv --model named",
    "plan.csv": "plan named.csv --raters Ann,Ben,Cho",
    "extra.csv": "plan essays.csv --raters Ann,Ben,Cho --ratings marks.csv",
    "crossval": f"crossval essays.csv --ratings marks.csv --trait style --group class --folds 2 {_QUICK}",
    "stability": f"stability essays.csv --ratings marks.csv --folds 2 --data-sets 3 {_QUICK}",
    "evaluation": "evaluate machine.csv --machine machine --human first --human second --group class",
}
"""By output. Between them they bring every column that the first release could write."""


def write_inputs(n=40):
    """Simulated tables, in the current folder."""
    rng = np.random.default_rng(0)
    theta = rng.normal(size=n)

    def marks(shift=0.0):
        return np.clip(np.round(3 + theta + shift + rng.normal(0, 0.4, n)), 1, 5).astype(int)

    ids = pd.DataFrame({"id": [f"{number:03}" for number in range(n)], "class": ["9a", "9b"] * (n // 2)})
    essays = ids.assign(text=simulate_essays(theta, 0))
    ratings = pd.concat(
        ids.assign(rater=rater, item=item, score=marks(shift), week=np.arange(n) // 10 + 1)
        for rater, shift in (("Ann", 0.7), ("Ben", -0.7))
        for item in ("ideas", "form")
    )
    levels = np.array(["poor", "poor", "poor", "fair", "good", "good"])
    tables = {
        "essays": essays.assign(style=marks()),
        "named": essays.assign(prompt="Gardens", score=levels[marks()], style=levels[marks()]),
        "new": essays[:4].assign(prompt="Gardens"),
        "marks": ratings,
        "prompted-marks": ratings.assign(prompt="Gardens"),
        "human": ids[["id"]][:1].assign(rater="Ann", score=3),
        "human-named": ids[["id"]][:1].assign(rater="Ann", score="fair"),
        "machine": ids.assign(machine=3 + theta, first=marks(), second=marks()),
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)


def write_outputs():
    """The inputs, and the output of each of `COMMANDS`, in the current folder."""
    write_inputs()
    for output, command in COMMANDS.items():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
            try:
                main([*command.split(), "-o", output])
            except SystemExit as stop:
                if stop.code:
                    raise RuntimeError(errors.getvalue()) from None


def outputs(folder):
    """The columns of each table, and the keys of each summary, that `write_outputs` left in the folder."""
    found = {}
    for path in (path for name in COMMANDS for path in [folder / name, *sorted((folder / name).glob("*"))]):
        name = path.relative_to(folder).as_posix()
        if path.suffix == ".csv":
            found[name] = list(pd.read_csv(path))
        elif path.suffix == ".xlsx":
            sheets = pd.read_excel(path, None, engine="calamine")
            found |= {f"{name}: {sheet}": list(table) for sheet, table in sheets.items()}
        elif path.name == "summary.json":
            found[name] = sorted(json.loads(path.read_bytes()))
    return found


def _members(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("equimark")]
    return sorted({name for base in own for name in (*vars(base), *inspect.get_annotations(base)) if name[0] != "_"})


def _arguments(function):
    """Those that can be given by position, then `*`, then the keywords. Each has its default, if that is plain."""
    by_position, by_keyword = [], []
    for own in inspect.signature(function).parameters.values():
        default = repr(own.default) if isinstance(own.default, str | int | float | tuple | None) else "..."
        entry = own.name if own.default is own.empty else f"{own.name}={default}"
        if own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD):
            (by_keyword if own.kind is own.KEYWORD_ONLY else by_position).append(entry)
    return [*by_position, "*", *by_keyword]


def python(folder):
    """The members of each public class, and the arguments of each function, constructor and method."""
    with warnings.catch_warnings(action="ignore"):
        results = {
            "crossval()": em.crossval(folder / "essays.csv", folder / "marks.csv", scorer="linear", folds=2),
            "evaluate()": em.evaluate(folder / "machine.csv", machine="machine", human="first"),
        }
    public = {name: getattr(em, name) for name in em.__all__}
    classes = {name: own for name, own in public.items() if isinstance(own, type)}
    classes |= {name: type(result) for name, result in results.items()}
    members = {name: _members(kind) for name, kind in classes.items()}
    functions = {name: own for name, own in public.items() if name not in classes or "__init__" in vars(own)}
    for owner, names in members.items():
        found = {f"{owner}.{name}": getattr(classes[owner], name, None) for name in names}
        functions |= {name: own for name, own in found.items() if callable(own) and inspect.isroutine(own)}
    arguments = {name: _arguments(own) for name, own in functions.items()}
    return {"names": sorted(public), "members": members, "arguments": arguments}


def command_line():
    """Each command's arguments in their order, then `*`, then its flags. `!` marks what is required."""
    found, root = {}, get_command(app)
    for name, command in {"": root, **root.commands}.items():
        arguments = [own for own in command.params if own.param_type_name == "argument"]
        flags = [
            flag + ("" if own.is_flag else " VALUES" if own.multiple else " VALUE") + ("!" if own.required else "")
            for own in command.params
            for flag in (*own.opts, *own.secondary_opts)
            if own not in arguments
        ]
        metavars = [own.metavar.strip("[]") + ("!" if own.required else "") for own in arguments]
        found[name] = [*metavars, "*", *sorted(flags)]
    return found


def http(folder):
    """The public routes, and the keys of their bodies."""
    from equimark.web.app.store import Store
    from equimark.web.server import create_app

    api = create_app(None, Store(folder / "store"), None).openapi()
    routes = sorted(f"{method.upper()} {path}" for path, methods in api["paths"].items() for method in methods)
    return {"routes": routes} | {name: sorted(own["properties"]) for name, own in api["components"]["schemas"].items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(here := Path(temporary))
        write_outputs()
        surface = {**python(here), "commands": command_line(), "http": http(here), "outputs": outputs(here)}
    json.dump(surface, sys.stdout, indent=1)
