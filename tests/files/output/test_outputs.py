import json
import os
import signal
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from files.forms import folder

from equimark.core.errors import EquimarkError, UsageError
from equimark.files import (
    TableWriter,
    read_essays,
    write_json,
    write_table,
    write_text,
    write_workbook,
)
from equimark.files.output.gate import Gate, OutputKind

IDS = [
    "007",
    "=SUM(A1)",
    "+1",
    "-5",
    "@home",
    "<b>x</b>",
    "<r>x</r>",
    "{=A1}",
    "NA",
    "1e3",
    "田中",
    'a,"b";c',
    "_x0041_",
    "http://example.org",
    "TRUE",
    "'quoted",
]
FRAME = pd.DataFrame({"id": ["007", "=A1"], "n": [3.0, -2.5], "x": np.float32([0.1, np.nan]), "review": [True, False]})
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals; run on Linux or macOS")


def snapshot(path):
    visible = (file for file in path.rglob("*") if "unfinished" not in str(file) and file.is_file())
    return {str(file.relative_to(path)): file.read_bytes() for file in visible}


def test_csv_and_jsonl_byte_for_byte(tmp_path):
    write_table(FRAME, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == b"\xef\xbb\xbfid,n,x,review\n007,3,0.1,true\n'=A1,-2.5,,false\n"
    write_table(FRAME, tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text().splitlines() == [
        '{"id": "007", "n": 3, "x": 0.1, "review": true}',
        '{"id": "=A1", "n": -2.5, "x": null, "review": false}',
    ]


def test_xlsx_as_another_library_sees_it(tmp_path):
    write_workbook({"a/b": FRAME, "ids": pd.DataFrame({"=id": IDS[:12]})}, tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert list(book["a_b"].values)[1:] == [("007", 3, 0.1, True), ("=A1", -2.5, None, False)]
    assert [(cell.value, cell.data_type) for cell in book["ids"]["A"]] == [(text, "s") for text in ["=id", *IDS[:12]]]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_ids_survive_a_round_trip(tmp_path, suffix):
    frame = pd.DataFrame({"id": IDS, "text": "- One.\r\nTwo.\u2028Three."})
    with TableWriter(tmp_path / f"a.{suffix}") as writer:
        writer.write(frame[:5])
        writer.write(frame[5:])
    essays = read_essays(tmp_path / f"a.{suffix}")
    assert essays.ids == IDS
    assert set(essays.texts) == {"- One.\nTwo.\nThree."}


def test_json(tmp_path):
    write_json(
        {"a": np.float32(0.5), "b": [np.nan, np.int64(2), np.bool_(True)], 3: np.array([np.inf])}, tmp_path / "a"
    )
    assert json.loads((tmp_path / "a").read_text()) == {"a": 0.5, "b": [None, 2, True], "3": [None]}


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"\.csv, \.xlsx or \.jsonl"):
        TableWriter(tmp_path / "a.txt")
    with pytest.raises(UsageError, match="32,767 characters"):
        write_table(pd.DataFrame({"text": ["a" * 40_000]}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_ctrl_c_leaves_the_old_file_and_nothing_else(tmp_path, suffix):
    path = folder(tmp_path, {f"a.{suffix}": "old"}) / f"a.{suffix}"

    def interrupted():
        with TableWriter(path) as writer:
            writer.write(FRAME)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def output_folder(path, force):
    return Gate(path, OutputKind.RATERS, force=force).folder()


def check_output(path, force, folder):
    Gate(path, OutputKind.RATERS if folder else OutputKind.SCORES, force=force)


def write_folder(path, files, force=True):
    with output_folder(path, force=force) as draft:
        folder(draft, files)


@pytest.mark.parametrize("how", ["from outside", "from inside"])
def test_force_replaces_our_own_folder(tmp_path, monkeypatch, how):
    out = tmp_path / "out"
    out.mkdir()
    if how == "from inside":
        monkeypatch.chdir(out)
    write_folder(out, {"a.csv": "1", "model/b.json": "1"}, force=False)
    with pytest.raises(UsageError, match="force=True"):
        check_output(out, force=False, folder=True)
    (out / ".DS_Store").touch()
    write_folder(out, {"a.csv": "2"})
    assert [(file.name, file.read_text()) for file in out.iterdir() if file.name[0] != "."] == [("a.csv", "2")]
    assert list(tmp_path.iterdir()) == [out]
    assert how != "from inside" or os.path.exists("a.csv")  # noqa: PTH110


@pytest.mark.parametrize("theirs", ["thesis.docx", "model/notes.txt", ".git/HEAD"])
@pytest.mark.parametrize("ours", [True, False])
def test_force_never_deletes_what_we_did_not_write(tmp_path, ours, theirs):
    out = tmp_path / "out"
    if ours:
        write_folder(out, {"scores.csv": "1", "model/manifest.json": "{}"})
    before = snapshot(folder(out, {theirs: "mine", "scores.csv": "1"}))
    with pytest.raises(UsageError, match="didn't write"):
        write_folder(out, {"scores.csv": "2"})
    assert snapshot(out) == before


def test_a_file_saved_during_the_work_is_spared(tmp_path):
    with pytest.raises(UsageError, match="didn't write"), output_folder(tmp_path / "out", force=True):
        folder(tmp_path / "out", {"mine.txt": "mine"})
    assert snapshot(tmp_path) == {os.path.join("out", "mine.txt"): b"mine"}  # noqa: PTH118


def test_check_output(tmp_path):
    file = folder(tmp_path, {"a.csv": "old"}) / "a.csv"
    check_output(file, force=True, folder=False)
    check_output(tmp_path / "new/deeper/a.csv", force=False, folder=False)
    for path, force, is_folder, cause in [
        (file, False, False, "force=True"),
        (file, True, True, "is a file"),
        (tmp_path, True, False, "is a folder"),
        (file / "below.csv", True, False, "not a folder"),
    ]:
        with pytest.raises(UsageError, match=cause):
            check_output(path, force=force, folder=is_folder)


@posix_only
def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    real = folder(tmp_path, {"real.txt": "old"}) / "real.txt"
    real.chmod(0o600)
    (tmp_path / "link.txt").symlink_to(real)
    write_text("new", tmp_path / "link.txt")
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)


KILLED = """
import os, signal, sys
import pandas as pd
from equimark.files import write_table
from equimark.files.output.gate import Gate, OutputKind

def run(step, root):
    def count(event, arguments):
        nonlocal step
        if event.startswith(("open", "os.", "shutil.")) and event != "os.kill" and (step := step - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    with Gate(f"{root}/out", OutputKind.RATERS, force=True).folder() as draft:
        for name in "ab":
            write_table(pd.DataFrame({"new": [1]}), draft / f"{name}.csv")
    write_table(pd.DataFrame({"new": [1]}), f"{root}/c.csv")

for step, root in enumerate(sys.argv[1:], 1):
    if not (child := os.fork()):
        run(step, root)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@posix_only
def test_a_kill_at_any_step_leaves_the_old_output_or_the_new(tmp_path):
    roots = [tmp_path / str(step) for step in range(80)]
    for root in roots:
        write_folder(folder(root, {"c.csv": "old"}) / "out", {"a.csv": "old", "b.csv": "old"})
    done = subprocess.run([sys.executable, "-c", KILLED, *roots], capture_output=True, text=True, check=True)
    codes = [int(code) for code in done.stdout.split()]
    assert (codes[0], codes[-1]) == (-signal.SIGKILL, 0)
    new = b"\xef\xbb\xbfnew\n1\n"
    # Between its two renames, the old folder lies beside its place.
    folders = [root / "out" if (root / "out").exists() else next(root.glob("out.old-*")) for root in roots]
    states = {tuple((out / name).read_bytes() for name in ("a.csv", "b.csv", "../c.csv")) for out in folders}
    assert states == {(b"old", b"old", b"old"), (new, new, b"old"), (new, new, new)}
    for root in roots:
        write_folder(root / "out", {"a.csv": "again"})


@posix_only
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl", "out"])
def test_a_full_disk_leaves_the_old_output(tmp_path, name):
    import resource

    write_folder(folder(tmp_path, dict.fromkeys(["a.csv", "a.xlsx", "a.jsonl"], "old")) / "out", {"a.csv": "old"})
    before, frame = sorted(tmp_path.rglob("*")), pd.DataFrame({"x": np.random.default_rng(0).random(200_000)})

    def write():
        # Past this size the system refuses writes, as it does on a full disk.
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
        try:
            if name == "out":
                write_folder(tmp_path / name, {"a.csv": "x" * 2_000_000})
            else:
                write_table(frame, tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.raises(EquimarkError, match=f"can't write .*{name}: File too large"):
        write()
    assert sorted(tmp_path.rglob("*")) == before
    assert {path.read_text() for path in tmp_path.rglob("a.*")} == {"old"}
