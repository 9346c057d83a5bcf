"""The reference pages against the code."""

import csv
import functools
import inspect
import re
from pathlib import Path

import pandas as pd
from commands_page import PAGE, commands_page
from samples import trait_table

import equimark as em

DOCS = PAGE.parent


def test_the_page_of_commands_is_current():
    assert PAGE.read_text(encoding="utf-8") == commands_page(), "run: python tests/commands_page.py"


def test_the_python_page_has_every_public_name_with_its_arguments():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    lines = re.findall(r"^\| (`.*?) \||^(`[A-Z]\w+\(.*?`)", page, flags=re.MULTILINE)
    documented = dict(re.findall(r"`([\w.]+)(\(.*?\))?`", " ".join(map("".join, lines))))
    assert {name.partition(".")[0] for name in documented} | {"EquimarkError"} == set(em.__all__)
    assert {f"Model.{name}" for name in dir(em.Model) if name[0] != "_"} <= set(documented)
    for name, arguments in documented.items():
        owner, _, member = name.partition(".")
        if member not in getattr(getattr(em, owner), "__dataclass_fields__", ()):
            found = functools.reduce(getattr, name.split("."), em)
            if arguments or inspect.isfunction(found):
                names = [own for own in inspect.signature(found).parameters if own != "self"]
                assert arguments == f"({', '.join(names)})", name


def test_the_page_of_columns_has_every_column(run, tmp_path, monkeypatch):
    """A row that begins with a plus names what an option adds to the last whole row above it."""
    monkeypatch.chdir(tmp_path)
    table = trait_table(30).rename(columns={"language": "style"})
    table[["id", "text", "score", "style"]].to_csv("essays.csv", index=False)
    pd.concat(
        table[["id"]].assign(rater=rater, score=table[column]) for rater, column in (("A", "score"), ("B", "style"))
    ).to_csv("marks.csv", index=False)
    table[["id", "text"]][:3].to_csv("new.csv", index=False)
    table[["id", "score"]][:1].to_csv("human.csv", index=False)

    def header(command):
        run(*command.split(), "-o", "out.csv", "--force")
        return columns(Path("out.csv"))

    def columns(path):
        return next(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))

    run("adjust", "marks.csv", "-o", "raters")
    run("train", "essays.csv", "-o", "model", "--scorer", "linear")
    run("train", "essays.csv", "-o", "traits", "--scorer", "linear", "--trait", "style")
    run("score", "model", "new.csv", "-o", "scores.csv")
    run("crossval", "essays.csv", "--ratings", "marks.csv", "-o", "cv", "--scorer", "linear", "--folds", 2)
    run("evaluate", "cv/predictions.csv", "-o", "ev", "--machine", "estimate", "--human", "human", "--group", "fold")
    written = {
        "`adjust`: scores.csv": columns(Path("raters/scores.csv")),
        "`adjust`: raters.csv": columns(Path("raters/raters.csv")),
        "`score`": columns(Path("scores.csv")),
        "+ a model with the trait `style`": header("score traits new.csv"),
        **{
            f"+ `{option.split()[0]}`": header(f"score model new.csv {option}")
            for option in ("--grades pass=3", "--review-budget 1", "--duplicates", "--explain")
        },
        "`gradebook`": header("gradebook scores.csv human.csv --model model"),
        "`crossval`: predictions.csv": columns(Path("cv/predictions.csv")),
        "`crossval`: folds.csv": columns(Path("cv/folds.csv")),
        "`evaluate`: agreement.csv": columns(Path("ev/agreement.csv")),
        "`evaluate`: groups.csv": columns(Path("ev/groups.csv")),
        "`plan`": header("plan essays.csv --raters A,B"),
    }
    expected, whole = {}, []
    for name, found in written.items():
        whole = whole if name.startswith("+") else found
        expected[name] = ", ".join(own for own in found if found is whole or own not in whole)
    rows = re.findall(r"^\| (.+?) \| `(.+?)` \|", (DOCS / "columns.md").read_text(encoding="utf-8"), flags=re.MULTILINE)
    assert dict(rows) == expected
