"""Both papers' experiments at a size that two cores can run.

    python benchmarks/papers.py              run every row that has no result yet
    python benchmarks/papers.py 'table5/*'   the same, for the rows that match
    python benchmarks/papers.py --list       each row's command

An interrupted row resumes from its last epoch. Results go to benchmarks/results/papers.json and from there into
papers.md. To run a row again, delete it from that file.
"""

import fnmatch
import json
import sys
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


def write_three_folds() -> None:
    essays = pd.read_csv(data_folder() / "asap" / "essays.csv.gz", dtype=str, keep_default_na=False)
    essays[essays["fold"].isin(["0", "1", "2"])].to_csv(WORK / "asap-three-folds.csv", index=False)


def figures(summary: dict) -> dict:
    if "labels" in summary:
        return {name: summary[name] for name in ("n", "data_sets", "labels", "predictions")}
    fit = summary["fits"][0]
    return {"n": summary["n"], "qwk": summary["qwk"], "pearson": summary["pearson"], "chosen": fit["chosen"]}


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


def run(patterns: list[str]) -> None:
    """Two rows at a time on one thread each: faster than one row on two, and no figure here is a timing."""
    WORK.mkdir(exist_ok=True)
    RESULTS.parent.mkdir(exist_ok=True)
    write_panel()
    write_three_folds()
    done = read_results()
    names = [name for pattern in patterns for name in fnmatch.filter(ROWS, pattern)]
    waiting = {ROWS[name]: name for name in names if ROWS[name] not in done}
    with ThreadPoolExecutor(2) as pool:
        for job in [pool.submit(run_row, name) for name in waiting.values()]:
            job.result()


if __name__ == "__main__":
    if sys.argv[1:] == ["--list"]:
        print("\n".join(f"{name}: equimark {command}" for name, command in ROWS.items()))
    else:
        run(sys.argv[1:] or ["*"])
        write_page(read_results())
