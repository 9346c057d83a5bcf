"""`equimark score` on workers, and after an interruption. Every server here is started by the test, on loopback."""

import json
import operator
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pytest
from samples import as_essays, essay_table, small_shares

import equimark as em
from equimark import files
from equimark.cli import console
from equimark.runtime import cluster, resume
from equimark.runtime.pool import WorkerError
from equimark.runtime.workers import open_workers
from equimark.scoring import batches as pile
from equimark.scoring import parts

N = 240
OPTIONS = ["--review-budget", "20%", "--duplicates", "--grades", "pass=2.5", "--keep", "name"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A model, a pile, and the file that Python's `Model.score` gives for them."""
    folder, table = tmp_path_factory.mktemp("pile"), essay_table(N, seed=1, prefix="0")
    table.loc[5, "text"], table.loc[N - 1, "text"] = "", table["text"][0]
    table[["id", "text"]].assign(name=[f"=é{row}" for row in range(N)]).to_csv(folder / "pile.csv", index=False)
    model = em.train(as_essays(essay_table(80)))
    model.save(folder / "model")
    essays = em.read_essays(folder / "pile.csv", keep=["name"])
    scores = model.score(essays, review_budget="20%", duplicates=True, grades="pass=2.5")
    files.write_table(scores, folder / "expected.csv")
    return folder


@pytest.fixture
def score(inputs, run, tmp_path, monkeypatch):
    """Score the pile in batches of 10 and shares of 20, calling `meanwhile` with the number done after each."""
    whole_batches = files.iter_essays
    monkeypatch.setattr(files, "iter_essays", lambda *given, **named: whole_batches(*given, batch_size=10, **named))
    monkeypatch.chdir(tmp_path)
    small_shares(monkeypatch, 20)

    def score(*more, meanwhile=lambda done: None, essays=inputs / "pile.csv", code=0, options=OPTIONS):
        @contextmanager
        def progress_bars():
            yield lambda label, done, total: console.note(label) if total == 0 else meanwhile(done)

        monkeypatch.setattr(console, "progress_bars", progress_bars)
        return run("score", inputs / "model", essays, "-o", "out.csv", "--force", *options, *more, code=code)

    return score


def is_as_expected(inputs):
    return (
        Path("out.csv").read_bytes() == (inputs / "expected.csv").read_bytes() and not Path("out.csv.resume").exists()
    )


def stop_at(n):
    def meanwhile(done):
        if done >= n:
            raise KeyboardInterrupt

    return meanwhile


@pytest.mark.parametrize("jobs", [1, 2])
def test_local_processes_give_the_librarys_rows(jobs, score, inputs):
    score("--jobs", jobs)
    assert is_as_expected(inputs)


def test_so_does_a_command_of_its_own_which_may_fork(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["score", inputs / "model", inputs / "pile.csv", "-o", "out.csv", "--jobs", "2", *OPTIONS]
    subprocess.run([sys.executable, "-m", "equimark", *command], check=True, timeout=300)
    assert is_as_expected(inputs)


@pytest.mark.parametrize(("characters", "jobs"), [(10**9, 1), (1000, 4)])
def test_without_flags_all_cores_score_a_pile_that_repays_them(characters, jobs, inputs, monkeypatch):
    monkeypatch.setattr(pile, "cores", lambda: 4)
    monkeypatch.setattr(pile, "_CHARACTERS_TO_FORK", characters)
    monkeypatch.setattr(pile, "_CHARACTERS_TO_SPAWN", characters)
    job = pile.Scoring(em.load(inputs / "model"))
    chosen, batches = pile.enough_jobs(job, files.iter_essays(inputs / "pile.csv", batch_size=10))
    assert chosen == jobs
    assert [name for batch in batches for name in batch.ids] == em.read_essays(inputs / "pile.csv").ids


def test_input_is_drawn_only_a_little_ahead_of_the_output():
    drawn = []
    with open_workers(2) as workers:
        results = workers.in_order(drawn.append(n) or workers.submit(operator.neg, n) for n in range(100))
        for n, result in enumerate(results):
            assert result == -n
            assert len(drawn) <= n + 6
    assert len(drawn) == 100


@pytest.mark.parametrize(("torn", "kept"), [(0, 100), (7, 90)])
def test_an_interrupted_run_goes_on_where_it_stopped(torn, kept, score, inputs):
    assert "the same command will go on" in score(meanwhile=stop_at(100), code=130).err
    assert not Path("out.csv").exists()
    (last,) = Path("out.csv.resume").glob("9-*")
    last.write_bytes(last.read_bytes()[: -torn or None])
    steps = []
    assert f"Going on after the {kept} essays" in score(meanwhile=steps.append).err
    assert steps[0] == kept + 10
    assert is_as_expected(inputs)


def test_what_changed_since_the_interruption_is_scored_again(score, inputs):
    table = pd.read_csv(inputs / "pile.csv", dtype=str)
    table.loc[35, "text"] = "Another essay altogether."
    table.to_csv("earlier.csv", index=False)
    score(essays="earlier.csv", meanwhile=stop_at(100), code=130)
    assert "Going on after the 30 essays" in score().err
    assert is_as_expected(inputs)
    score("--grades", "pass=4", meanwhile=stop_at(100), code=130)
    assert "Starting afresh" in score().err
    assert is_as_expected(inputs)


@pytest.mark.parametrize("trouble", ["", "no room", "total", "duplicate", "ragged"])
def test_shares_give_the_rows_and_the_words_of_one_reader(trouble, score, inputs, monkeypatch):
    table, taken, score_share = pd.read_csv(inputs / "pile.csv", dtype=str)[:90], [], pile.score_share
    table.loc[45, "id"] = {"total": "Total", "duplicate": table["id"][3]}.get(trouble, "new")
    Path("own.csv").write_text(table.to_csv(index=False) + "a,b,c,d\n" * (trouble == "ragged"), encoding="utf-8")
    monkeypatch.setattr(pile, "score_share", lambda *given: taken.append(score_share(*given)) or taken[-1])
    monkeypatch.setattr("equimark.jobs.score.enough_jobs", lambda _, batches: (1, batches))
    if trouble == "no room":
        monkeypatch.setattr(parts, "save_part", lambda *_: Path().mkdir())
    found, code = [], int(trouble in ("duplicate", "ragged"))
    for jobs in (["--jobs", 1], []):
        shutil.rmtree("out.csv.resume", ignore_errors=True)
        said = score(*jobs, essays="own.csv", code=code, options=["--keep", "name", "--grades", "pass=9"])
        found.append((said.out, said.err, code or Path("out.csv").read_bytes()))
    assert found[0] == found[1]
    assert [bool(receipt.unsaved) for receipt in taken[1]] == [trouble == "no room"] * 2


def test_a_dead_local_process_is_an_error_in_words():
    with pytest.raises(WorkerError, match="worker process died"), open_workers(2) as workers:
        workers.submit(os._exit, 1).result()


@pytest.fixture
def dask(tmp_path):
    """A scheduler's address, and its two workers' processes."""
    with ExitStack() as stack:

        def start(*arguments):
            quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", "dask", *arguments, *quiet]))
            stack.callback(process.kill)
            return process

        about = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", about)
        while not (about.exists() and about.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        address = json.loads(about.read_text())["address"]
        workers = [
            start("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path) for _ in range(2)
        ]
        with cluster.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        yield address, workers


CLIENT = """
import sys
from equimark.runtime.workers import open_workers
with open_workers(scheduler=sys.argv[1], shared="a model") as workers:
    print((kept := workers.submit_with_shared(len)).result(), flush=True)
    input()
"""
KEPT = lambda dask_scheduler: {*dask_scheduler.plugins, *dask_scheduler.worker_plugins, *dask_scheduler.tasks}  # noqa: E731
HELD = lambda: list(sys.modules["equimark.runtime.pool"].held)  # noqa: E731


def test_a_cluster_gives_the_same_file_and_outlives_a_worker(dask, score, inputs, monkeypatch):
    address, (first, second) = dask
    with open_workers(scheduler=address, shared=[]) as workers:
        tasks = (workers.submit_with_shared(operator.iadd, [1]) for _ in range(20))
        assert max(map(len, workers.in_order(tasks))) >= 10  # each worker keeps one copy, which has grown

    with cluster.Client(address, set_as_default=False) as client:
        before = {name for name in client.run_on_scheduler(KEPT) if "equimark" not in name and "shared" not in name}
        with subprocess.Popen([sys.executable, "-c", CLIENT, address], stdin=-1, stdout=-1) as killed:
            killed.stdout.readline()
            assert client.run_on_scheduler(KEPT) > before
            killed.kill()
        for _ in range(600):
            if is_clean := client.run_on_scheduler(KEPT) == before and not any(client.run(HELD).values()):
                break
            time.sleep(0.1)
        assert is_clean

    with monkeypatch.context() as patch:  # so that only the workers can have read the essays and saved the parts
        patch.delattr(pile._FirstPass, "_send")
        patch.delattr(resume, "save_part")
        score("--scheduler", address)
    assert is_as_expected(inputs)

    Path("out.csv").unlink()
    own = shutil.copy(inputs / "pile.csv", "own.csv")  # once it is gone, only the command still has it open
    if os.name == "posix":
        score("--scheduler", address, essays=own, meanwhile=lambda _: Path(own).unlink(missing_ok=True))
        assert is_as_expected(inputs)

    Path("out.csv").unlink(missing_ok=True)
    score("--scheduler", address, meanwhile=lambda done: done == 50 and first.kill())
    assert first.wait(60) != 0
    assert is_as_expected(inputs)

    def lose_the_last(done):
        if done == 50:
            monkeypatch.setattr(cluster, "_SECONDS_FOR_A_WORKER", 0)
            monkeypatch.setattr(cluster, "_SECONDS_BETWEEN_COUNTS", 0.1)
            second.kill()

    Path("out.csv").unlink()
    assert "has no workers" in score("--scheduler", address, meanwhile=lose_the_last, code=1).err
    assert "Going on after" in score().err
    assert is_as_expected(inputs)


def test_a_scheduler_that_does_not_answer_is_named(score, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in score("--scheduler", address, code=1).err
        assert "not both" in score("--scheduler", address, "--jobs", 2, code=2).err
        monkeypatch.delitem(sys.modules, cluster.__name__)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[cluster]"' in score("--scheduler", address, code=2).err


def test_the_version_is_shown(run):
    assert run("--version").out == f"equimark {em.__version__}\n"


@pytest.mark.parametrize(
    ("typed", "offered"), [("equimark gr", "gradebook"), ("equimark score --rev", "--review-budget")]
)
def test_the_shell_is_offered_completions(typed, offered, run, monkeypatch):
    monkeypatch.setenv("_EQUIMARK_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert run().out.split() == [offered]
