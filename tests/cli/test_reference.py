"""The reference pages against the code."""

import inspect
import re

import pytest
from commands_page import DOCS, PAGES
from typer.main import get_command

import equimark as em
from equimark.cli.app import app
from equimark.jobs.requests import REQUESTS


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert (DOCS / name).read_text(encoding="utf-8") == PAGES[name](), "run: python tests/commands_page.py"


def test_the_python_page_has_every_public_name_and_only_real_members_and_arguments():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    lines = re.findall(r"^\| (`.*?) \||^(`[A-Z]\w+\(.*?`)", page, flags=re.MULTILINE)
    documented = dict(re.findall(r"`([\w.]+)(\(.*?\))?`", " ".join(map("".join, lines))))
    assert {name.partition(".")[0] for name in documented} | {"EquimarkError"} == set(em.__all__)
    for name, arguments in documented.items():
        owner, _, member = name.partition(".")
        found = getattr(em, owner)
        if member and member not in found.__dataclass_fields__:
            found = getattr(found, member)
        if arguments:
            parameters = inspect.signature(found).parameters.values()
            names = [own.name for own in parameters if own.name != "self" and own.kind is not own.VAR_KEYWORD]
            assert arguments == f"({', '.join(names)})", name


@pytest.mark.parametrize("job", REQUESTS)
def test_every_flag_is_a_keyword_of_the_same_name(job):
    options = [own for own in get_command(app).commands[job].params if own.param_type_name == "option"]
    keywords = {max(own.opts, key=len).removeprefix("--").replace("-", "_") for own in options}
    assert keywords <= set(inspect.signature(getattr(em, job)).parameters)


@pytest.mark.parametrize(
    "page", [page for page in sorted(DOCS.glob("*.md")) if page.name not in PAGES], ids=lambda p: p.name
)
def test_every_flag_in_a_pages_prose_exists(page):
    root = get_command(app)
    known = {flag for own in root.commands.values() for one in own.params for flag in (*one.opts, *one.secondary_opts)}
    assert set(re.findall(r"`(--[a-z-]+)", page.read_text(encoding="utf-8"))) <= known
