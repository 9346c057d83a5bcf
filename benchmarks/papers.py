"""Both papers' experiments at a size that two cores can run.

    python benchmarks/papers.py                     run every row that has no result yet, which takes hours
    python benchmarks/papers.py 'table5/*'          the same, for the rows that match
    python benchmarks/papers.py --timed defaults/2  run it alone, on all cores and an empty cache, for its cost
    python benchmarks/papers.py --list              each row's command

An interrupted row resumes from its last epoch. Results go to benchmarks/results/papers.json and from there into
papers.md. To run a row again, delete it from that file.
"""

import argparse
import fnmatch
import json
import os
import resource
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from command import WORK, data_folder, equimark
from filelock import FileLock
from papers_page import write_page
from papers_rows import CLAIMS, ROWS, contest, pairs

from equimark.metrics.agreement import qwk

RESULTS = Path(__file__).parent / "results" / "papers.json"


def write_panel() -> None:
    """F, the larger of the two unlinked panels of Uto & Aramaki's ratings."""
    source = data_folder() / "uto"
    ratings, essays = (pd.read_csv(source / f"{name}.csv", dtype=str) for name in ("ratings", "essays"))
    ratings = ratings[ratings["rater"].str.startswith("F")]
    ratings.to_csv(WORK / "panel-ratings.csv", index=False)
    essays[essays["essay_id"].isin(ratings["essay_id"])].to_csv(WORK / "panel-essays.csv", index=False)


def write_folds() -> None:
    essays = pd.read_csv(data_folder() / "asap" / "essays.csv.gz", dtype=str, keep_default_na=False)
    essays[essays["fold"].isin(["1", "4"])].to_csv(WORK / "asap-folds-1-4.csv", index=False)


def figures(summary: dict) -> dict:
    if "labels" in summary:
        return {name: summary[name] for name in ("n", "data_sets", "labels", "predictions")}
    card = summary["card"]["prompts"][0]
    beside = {"length_qwk": card["length_only"]["qwk"], "coverage": card["intervals"]["coverage"]}
    return {name: summary[name] for name in ("n", "qwk", "pearson")} | beside | {"chosen": summary["fits"][0]["chosen"]}


def read_results() -> dict:
    """By command, so that rows with the same command share a run and a changed command has no result."""
    return json.loads(RESULTS.read_text(encoding="utf-8")) if RESULTS.exists() else {}


def record(key: str, found: dict) -> None:
    rounded = json.loads(json.dumps(found), parse_float=lambda number: float(f"{float(number):.4g}"))
    with FileLock(WORK / "results.lock"):
        results = read_results() | {key: rounded}
        lines = [f" {json.dumps(command)}: {json.dumps(results[command])}" for command in sorted(results)]
        RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def folder(name: str) -> Path:
    """That of the first row with the same command."""
    return WORK / "papers" / next(first for first, command in ROWS.items() if command == ROWS[name])


def run_row(name: str) -> None:
    """On one thread: two such rows are faster than one on two threads."""
    record(ROWS[name], figures(equimark(ROWS[name], folder(name), threads=1)))


def time_row(name: str) -> None:
    """The memory is the most that any process of this script has used, so time one row at a time."""
    os.environ["EQUIMARK_CACHE"] = str(cache := WORK / "empty-cache")
    for earlier in (cache, folder(name)):
        shutil.rmtree(earlier, ignore_errors=True)
    start = time.perf_counter()
    found = figures(equimark(ROWS[name], folder(name), threads=os.cpu_count()))
    minutes, peak = (time.perf_counter() - start) / 60, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    record(ROWS[name], found | {"minutes": minutes, "gb": peak * 1024 / 1e9})


def run(names: list[str], at_once: int) -> None:
    done = read_results()
    waiting = {ROWS[name]: name for name in names if ROWS[name] not in done}
    with ThreadPoolExecutor(at_once) as pool:
        for job in [pool.submit(run_row, name) for name in waiting.values()]:
            job.result()


def margin(claim: str) -> float:
    """The 90% margin of a claim's gain, by a paired bootstrap of the test essays and of the seeds."""

    def column(name: str, header: str) -> np.ndarray:
        return pd.read_csv(folder(name) / "predictions.csv", index_col="id").sort_index()[header].to_numpy()

    human, rng = column(pairs(claim)[0][0], "human"), np.random.default_rng(0)
    scores = np.array([[column(name, "score") for name in pair] for pair in pairs(claim)])
    gains = []
    for rows in rng.integers(len(human), size=(2000, len(human))):
        drawn = rng.choice(scores, len(scores))[..., rows]
        gains.append(np.mean([qwk(human[rows], own) - qwk(human[rows], rival) for own, rival in drawn]))
    return np.ptp(np.quantile(gains, [0.05, 0.95])) / 2


def record_margins() -> None:
    """For the claims whose rows' predictions all remain."""
    for claim in CLAIMS:
        if all((folder(name) / "predictions.csv").exists() for pair in pairs(claim) for name in pair):
            record(contest(claim), {"margin": margin(claim)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--at-once", type=int, default=2, help="rows that run side by side")
    parser.add_argument("--timed", metavar="ROW", choices=ROWS)
    options = parser.parse_args()
    if options.list:
        print("\n".join(f"{name}: equimark {command}" for name, command in ROWS.items()))
    else:
        WORK.mkdir(exist_ok=True)
        write_panel()
        write_folds()
        if options.timed:
            time_row(options.timed)
        else:
            run([name for pattern in options.patterns for name in fnmatch.filter(ROWS, pattern)], options.at_once)
        record_margins()
        write_page(read_results())
