"""`equimark score` on local processes and on a Dask cluster on loopback: python benchmarks/cluster.py [ESSAYS]

The piles are ASAP's essays, repeated under new IDs. Speed is measured on 0.4 × ESSAYS, memory on ESSAYS and a tenth.
"""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from command import WORK, data_folder, markdown
from distributed import LocalCluster

import equimark as em

FOLDER = WORK / "cluster"
WORKERS = 2
MANY = 10_000_000


@dataclass(frozen=True)
class Run:
    seconds: float
    own_cpu: float
    """Seconds, of the command's process without its workers."""
    megabytes: float
    """The peak of its largest process."""
    output: bytes


def make_pile(essays: pd.DataFrame, n: int) -> Path:
    path = FOLDER / f"pile-{n}.csv"
    rows = np.resize(np.random.default_rng(0).permutation(len(essays)), n)
    essays[["prompt", "text"]].iloc[rows].assign(id=[f"E{row:07}" for row in range(n)]).to_csv(path, index=False)
    return path


def score(pile: Path, *options: str) -> Run:
    output, peak, cpu, start = FOLDER / "scores.csv", 0, 0.0, time.perf_counter()
    line = [sys.executable, "-m", "equimark", "score", FOLDER / "model", pile, "-o", output, "--force", *options]
    with subprocess.Popen(line, stdout=sys.stderr) as command:
        process = psutil.Process(command.pid)
        while command.poll() is None:
            with suppress(psutil.Error):
                cpu = sum(process.cpu_times()[:2])
                peak = max(peak, *(each.memory_info().rss for each in [process, *process.children()]))
            time.sleep(0.05)
    if command.returncode:
        sys.exit(command.returncode)
    return Run(time.perf_counter() - start, cpu, peak / 1e6, output.read_bytes())


def speed(pile: Path, n: int) -> None:
    runs = {f"`--jobs {jobs}`": score(pile, "--jobs", str(jobs)) for jobs in (1, WORKERS)}
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=WORKERS, threads_per_worker=1, **here) as cluster:
        runs[f"`--scheduler`, {WORKERS} workers"] = remote = score(pile, "--scheduler", cluster.scheduler_address)
    alone = runs["`--jobs 1`"]
    if any(run.output != alone.output for run in runs.values()):
        sys.exit("the outputs differ")

    def row(name: str, seconds: float) -> list[object]:
        minutes = seconds / n * MANY / 60
        return [name, f"{n / seconds:,.0f}", f"{alone.seconds / seconds:.1f}", f"{minutes:.0f} min"]

    rows = [row(name, run.seconds) for name, run in runs.items()]
    enough = int(np.ceil(alone.seconds / remote.own_cpu))
    rows.append(row(f"The command's own limit, from about {enough} workers (worked out)", remote.own_cpu))
    print(markdown([f"{n:,} essays", "Essays a second", "Speed-up", "Ten million (worked out)"], rows), end="\n\n")


def main(most: str = "100000") -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    essays, n = pd.read_csv(data_folder() / "asap" / "essays.csv.gz"), int(most)
    em.train(essays[essays["fold"] >= 3].drop(columns="fold")).save(FOLDER / "model", force=True)
    speed(make_pile(essays, n * 2 // 5), n * 2 // 5)
    peaks = [score(make_pile(essays, size), "--jobs", str(WORKERS)).megabytes for size in (n // 10, n)]
    print(markdown(["Essays", f"{n // 10:,}", f"{n:,}"], [["Largest process", *(f"{mb:.0f} MB" for mb in peaks)]]))


if __name__ == "__main__":
    main(*sys.argv[1:])
