"""Both papers' experiments at a size that two cores can run.

    python benchmarks/papers.py              run every row that has no result yet, which takes days
    python benchmarks/papers.py 'table5/*'   the same, for the rows that match
    python benchmarks/papers.py --list       each row's command

An interrupted row resumes from its last epoch. Results go to benchmarks/results/papers.json and from there into
papers.md. To run a row again, delete it from that file.
"""

import argparse
import fnmatch
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from command import WORK, data_folder, equimark
from filelock import FileLock
from papers_page import write_page
from papers_rows import ROWS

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
    essays[essays["fold"].isin(["0", "1", "2"])].to_csv(WORK / "asap-three-folds.csv", index=False)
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


def run_row(name: str) -> None:
    found = figures(equimark(ROWS[name], WORK / "papers" / name, threads=1))
    rounded = json.loads(json.dumps(found), parse_float=lambda number: float(f"{float(number):.4g}"))
    with FileLock(WORK / "results.lock"):
        results = read_results() | {ROWS[name]: rounded}
        lines = [f" {json.dumps(command)}: {json.dumps(results[command])}" for command in sorted(results)]
        RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def run(patterns: list[str], at_once: int) -> None:
    """Each row gets one thread: two such rows are faster than one on two threads, and no figure here is a timing."""
    WORK.mkdir(exist_ok=True)
    RESULTS.parent.mkdir(exist_ok=True)
    write_panel()
    write_folds()
    done = read_results()
    names = [name for pattern in patterns for name in fnmatch.filter(ROWS, pattern)]
    waiting = {ROWS[name]: name for name in names if ROWS[name] not in done}
    with ThreadPoolExecutor(at_once) as pool:
        for job in [pool.submit(run_row, name) for name in waiting.values()]:
            job.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--at-once", type=int, default=2, help="rows that run side by side")
    options = parser.parse_args()
    if options.list:
        print("\n".join(f"{name}: equimark {command}" for name, command in ROWS.items()))
    else:
        run(options.patterns, options.at_once)
        write_page(read_results())
