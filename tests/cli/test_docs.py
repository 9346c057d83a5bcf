"""The manual's commands, run on the first rows of the demo's files, and its links."""

import re
import shlex
import shutil
import sys
import types
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import equimark as em
from equimark.cli.app import app
from equimark.scorers import SCORERS

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
BENCHMARKS = sorted((ROOT / "benchmarks").glob("*.md"))
FOR_USERS = [ROOT / "README.md", *MANUAL, *BENCHMARKS]
PAGES = [*FOR_USERS, ROOT / "CONTRIBUTING.md"]
NOT_RUN = re.compile(r"^equimark serve|--scheduler|--scorer (encoder|lstm|bilstm|bert|multiscale)|--config \w+-")
"""These need a server, a download or minutes. Like the commands in `text` blocks, they are only parsed."""
QUICKER = {"crossval": "--folds 2", "stability": "--folds 2 --data-sets 3"}


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return [code for kind, code in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text_of(page)) if language in (kind, None)]


def commands(page, language=None):
    lines = (line for block in blocks(page, language) for line in block.replace("\\\n", "").splitlines())
    return [line for line in lines if line.startswith("equimark ")]


def runnable(page):
    return [shlex.split(line, comments=True)[1:] for line in commands(page, "sh") if not NOT_RUN.search(line)]


def by_name(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@pytest.fixture
def inputs(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("marks.csv", 120), ("essays.csv", 40), ("new_essays.csv", 12), ("classes.csv", 180)):
        pd.read_csv(demo / name, nrows=rows).to_csv(name, index=False)
    pd.read_csv("marks.csv").to_excel("marks.xlsx", index=False)


@pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")
@by_name([page for page in FOR_USERS if runnable(page) or blocks(page, "python")])
def test_the_examples_run(page, inputs, demo, run):
    """A page may use a model or a cross-validation that another page makes."""
    lines = runnable(page)
    outputs = {line[line.index("-o") + 1] for line in lines if "-o" in line}
    if "model" not in outputs:
        shutil.copytree(demo / "model", "model")
    if "cycle/" in text_of(page):
        shutil.copytree(demo / "cycle", "cycle")
    if "check" not in outputs and "check/" in text_of(page):
        run("crossval", "essays.csv", "--ratings", "marks.csv", "-o", "check", "--scorer", "linear", "--folds", 2)
    for line in lines:
        assert run(*line, *QUICKER.get(line[0], "").split() * ("--fold-column" not in line)).out
    assert all(Path(output).exists() for output in outputs)
    names = {"em": em}
    for code in blocks(page, "python"):
        exec(code, names)


@by_name([page for page in PAGES if commands(page)])
def test_every_option_exists(page):
    known = get_command(app).commands
    for line in commands(page):
        _, name, *arguments = shlex.split(line, comments=True)
        options = {option for own in known[name].params for option in (*own.opts, *own.secondary_opts)}
        assert {word for word in arguments if word.startswith("-")} <= {*options, "--help"}, line


def test_the_example_scorer_works(inputs, run, monkeypatch):
    module = types.ModuleType("equimark.scorers.length")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(SCORERS, "length", "length:Length")
    exec(*blocks(ROOT / "CONTRIBUTING.md", "python"), vars(module))
    run("train", "essays.csv", "--ratings", "marks.csv", "-o", "model", "--scorer", "length", "--set", "folds=10")
    essays = pd.read_csv("essays.csv")
    assert em.load("model").score(essays)["estimate"].corr(essays["text"].str.count(" ")) > 0.8


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", re.sub(r"(?ms)^```.*?^```", "", text_of(page)))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@by_name(PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readmes_list_every_page():
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in text_of(ROOT / "README.md")] == []
    index = ROOT / "benchmarks" / "README.md"
    assert [page.name for page in BENCHMARKS if page != index and f"({page.name})" not in text_of(index)] == []


@pytest.mark.parametrize("folder", ["src", "tests", "benchmarks"])
def test_the_pages_that_the_code_names_exist(folder):
    code = "".join(text_of(path) for path in (ROOT / folder).rglob("*.py"))
    assert [name for name in re.findall(r"(?:docs|benchmarks)/[\w-]+\.md", code) if not (ROOT / name).exists()] == []
