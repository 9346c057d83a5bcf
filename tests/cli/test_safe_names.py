"""Users' names in the terminal, and as the names of files."""

import re

import pandas as pd
import pytest

import equimark as em
from equimark.cli.app import main
from equimark.files import windows_names

OVERRIDES = "".join(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


def marks(raters):
    rows = [(f"e{n}", rater, (n + at % 2) % 4 + 1) for n in range(12) for at, rater in enumerate(raters)]
    return pd.DataFrame(rows, columns=["id", "rater", "score"])


@pytest.mark.parametrize("command", ["check {0} --essays essays", "check {0} --column id={0}", "check {0}.gone"])
def test_direction_overrides_never_reach_the_terminal(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    table = marks([f"Ann{OVERRIDES}", "Bo"])
    table.assign(id=table["id"] + OVERRIDES).to_csv(name := f"a{OVERRIDES}.csv", index=False)
    (tmp_path / "essays").mkdir()
    (tmp_path / "essays" / f"x{OVERRIDES}.txt").write_text("Text.")
    with pytest.raises(SystemExit):
        main(command.format(name).split())
    shown = "".join(capsys.readouterr())
    assert r"\u202e" in shown
    assert not re.search(f"[{OVERRIDES}]", shown)


def test_pages_have_names_that_windows_takes_in_a_deep_folder(tmp_path):
    raters = ["NUL", "com¹", "A" * 60 + "1", "A" * 49 + "2"]
    deep = tmp_path / ("d" * (170 - len(str(tmp_path)))) / ("o" * 45)
    em.adjust(marks(raters)).save(deep)
    pages = list((deep / "feedback").iterdir())
    assert len(pages) == 4
    assert {"rater_NUL", "rater_com¹"} < {page.stem for page in pages}
    assert max(len(str(page)) for page in pages) == 259


@pytest.mark.parametrize("name", ["nul", "out/CON.csv", "aux /out"])
def test_windows_devices_are_refused_as_outputs(tmp_path, monkeypatch, name):
    monkeypatch.setattr(windows_names, "IS_WINDOWS", True)
    with pytest.raises(em.UsageError, match="for a device"):
        em.adjust(marks(["Ann", "Bo"]), output=tmp_path / name)
    assert not list(tmp_path.iterdir())
