"""`equimark score` on local processes and on a Dask cluster on loopback. For speed.md.

    python benchmarks/cluster.py [ESSAYS] [--runs jobs-1 jobs-2 dask] [OPTIONS OF SCORE]

The pile is ASAP's essays, shuffled and repeated under new IDs. It and the model are kept in benchmarks/work/cluster.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from command import WORK, data_folder, markdown
from distributed import Client

import equimark as em

FOLDER = WORK / "cluster"
WORKERS = 2


@dataclass(frozen=True)
class Run:
    seconds: float
    own_cpu: float
    """Seconds, of the command's process without its workers."""
    other_cpu: float
    """Seconds, of the workers and any scheduler."""
    megabytes: float
    """The command's peak."""
    output: bytes


def prepared(n: int) -> Path:
    """The pile."""
    if not (path := FOLDER / f"pile-{n}.csv").exists():
        essays = pd.read_csv(data_folder() / "asap" / "essays.csv.gz")
        if not (FOLDER / "model").exists():
            em.train(essays[essays["fold"] >= 3].drop(columns="fold")).save(FOLDER / "model")
        rows = np.resize(np.random.default_rng(0).permutation(len(essays)), n)
        essays[["prompt", "text"]].iloc[rows].assign(id=[f"E{row:07}" for row in range(n)]).to_csv(path, index=False)
    return path


def cpu_by_process() -> dict[int, float]:
    found = {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found[process.pid] = sum(process.cpu_times()[:2])
    return found


def score(pile: Path, *options: str) -> Run:
    output, peak, before, cpu = FOLDER / "scores.csv", 0, cpu_by_process(), {}
    line = [sys.executable, "-m", "equimark", "score", FOLDER / "model", pile, "-o", output, "--force", *options]
    start = time.perf_counter()
    with subprocess.Popen(line, stdout=sys.stderr) as command:
        process = psutil.Process(command.pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            peak, cpu = max(peak, process.memory_info().rss), cpu | cpu_by_process()
            time.sleep(0.2)
        seconds, cpu = time.perf_counter() - start, cpu | cpu_by_process()
    if command.returncode:
        sys.exit(command.returncode)
    own = cpu.pop(command.pid)
    return Run(seconds, own, sum(cpu.values()) - sum(before.values()), peak / 1e6, output.read_bytes())


@contextmanager
def cluster() -> Iterator[str]:
    """The address of a scheduler, which is started with its workers as the manual says."""
    with ExitStack() as stack:
        about = Path(stack.enter_context(tempfile.TemporaryDirectory()), "scheduler.json")
        for arguments in (["scheduler", "--port", "0"], ["worker", "--nworkers", str(WORKERS), "--nthreads", "1"]):
            here = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", about]
            line = [sys.executable, "-m", "dask", *arguments, *here]
            stack.callback(stack.enter_context(subprocess.Popen(line, stderr=subprocess.DEVNULL)).terminate)
        with Client(scheduler_file=str(about), timeout=120) as client:
            client.wait_for_workers(WORKERS)
        yield json.loads(about.read_text())["address"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", type=int, nargs="?", default=100_000)
    parser.add_argument("--runs", nargs="*", default=["jobs-1", f"jobs-{WORKERS}", "dask"])
    asked, options = parser.parse_known_args()
    pile, runs = prepared(asked.essays), {}
    for name in asked.runs:
        if name == "dask":
            with cluster() as address:
                runs[f"`--scheduler`, {WORKERS} workers"] = score(pile, "--scheduler", address, *options)
        else:
            runs[f"`--jobs {name[5:]}`"] = score(pile, "--jobs", name[5:], *options)
    if len({run.output for run in runs.values()}) > 1:
        sys.exit("the outputs differ")
    rows = [
        [name, *(f"{own:.1f}" for own in (run.seconds, run.own_cpu, run.other_cpu)), f"{run.megabytes:.0f}"]
        for name, run in runs.items()
    ]
    print(markdown([f"{asked.essays:,} essays", "Seconds", "The command's CPU", "The others'", "Its peak MB"], rows))


if __name__ == "__main__":
    main()
