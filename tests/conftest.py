import contextlib
import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from skipped import pytest_terminal_summary  # noqa: F401
from surface import write_outputs

from equimark.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare the garbage collector the millions of objects that torch and the rest have brought."""
    gc.freeze()


@pytest.fixture(autouse=True)
def blank_charts(request, monkeypatch):
    """Rendering a chart takes most of a small job's time, so only the tests marked `charts` and shared fixtures do."""
    if not request.node.get_closest_marker("charts"):
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write("<svg></svg>"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the repository may not hold (see benchmarks/README.md)."""
    folder = os.environ.get("EQUIMARK_DATA")
    if not folder:
        pytest.skip("needs real data; set EQUIMARK_DATA to the folder that benchmarks/README.md describes")
    return Path(folder).resolve()


@pytest.fixture
def run(capsys):
    """Run `equimark ARGUMENTS` in this process and check its exit code. Returns what it wrote: `.out` and `.err`."""

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert stop.value.code == code, output.err
        return output

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "out"
    with pytest.raises(SystemExit, match="0"):
        main(["demo", "-o", str(folder)])
    return folder


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """A folder of small inputs, with what each of `surface.COMMANDS` wrote from them. Tests must not change it."""
    folder = tmp_path_factory.mktemp("written")
    with contextlib.chdir(folder):
        write_outputs()
    return folder
