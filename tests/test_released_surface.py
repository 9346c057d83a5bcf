"""All that the first release offered is still there. `surface.py` made the record, and says how to read it."""

import json
from pathlib import Path

import pytest
import surface

RELEASED = json.loads(Path(__file__).with_name("released_surface.json").read_bytes())
NEW_DEFAULTS = {
    ("adjust", "compare=False"): "compare=None",  # now as in the command, which compares on small tables
    ("evaluate", "groups=()"): "groups=None",  # either means no groups
}


def lost(then, now):
    """What each entry of the record has, and today's lacks."""
    missing = {name: [own for own in entries if own not in now.get(name, ())] for name, entries in then.items()}
    return {name: entries for name, entries in missing.items() if entries}


def reordered(then, now):
    """The entries whose arguments by position, those before the `*`, don't come first as they did."""
    return [name for name, own in then.items() if now[name][: own.index("*")] != own[: own.index("*")]]


@pytest.fixture(scope="module")
def python(written):
    return surface.python(written)


def test_every_name_and_member(python):
    assert set(RELEASED["names"]) <= set(python["names"])
    assert lost(RELEASED["members"], python["members"]) == {}


def test_every_argument_with_its_place_and_default(python):
    """A `Model` comes only from `train` or `load`, and its constructor's arguments were private."""
    then = {
        name: [NEW_DEFAULTS.get((name, own), own) for own in arguments if not own.startswith("_")]
        for name, arguments in RELEASED["arguments"].items()
    }
    assert lost(then, python["arguments"]) == {}
    assert reordered(then, python["arguments"]) == []


def test_every_command_and_flag():
    then, now = RELEASED["commands"], surface.command_line()
    assert lost(then, now) == {}
    assert reordered(then, now) == []
    assert lost({name: [own for own in now[name] if own.endswith("!")] for name in then}, then) == {}, "newly required"


def test_every_route_and_key(tmp_path):
    pytest.importorskip("fastapi", reason='needs FastAPI; pip install ".[web]"')
    assert lost(RELEASED["http"], surface.http(tmp_path)) == {}


def test_every_output_file_and_column_in_its_order(written):
    then, now = RELEASED["outputs"], surface.outputs(written)
    assert {name: [own for own in now.get(name, ()) if own in columns] for name, columns in then.items()} == then
