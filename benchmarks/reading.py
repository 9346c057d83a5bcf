"""Time and peak memory of the readers, on simulated files of a usual size and of ten times that.

python benchmarks/reading.py [--shrink N] [CASE ...]

Each file is read in a new process. Memory is that process's peak, Python and pandas included; Linux or macOS only.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

WORDS = [f"{a}{b}{c}" for a in ("th", "b", "st", "gr", "w") for b in "aeiou" for c in ("n", "ll", "rd", "se,", "t.")]


def essay(pick):
    return " ".join(pick.choices(WORDS, k=150)) + "\n" + " ".join(pick.choices(WORDS, k=150))


def ratings(n, pick):
    return ((f"E{at // 3:07}", f"R{(at // 3 * 7 + at % 3) % 1000:03}", pick.randint(1, 6)) for at in range(n))


def write(case, n, folder):
    import pandas as pd

    pick, suffix = random.Random(0), case.rpartition(".")[2]
    path = folder / f"{n}.{suffix}"
    texts = [essay(pick) for _ in range(500)]
    essays = ((f"E{at:07}", f"{at} {texts[at % 500]}") for at in range(n))
    if suffix == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, text in essays:
                archive.writestr(f"{name}.txt", text)
        return path
    if case.startswith("ratings"):
        frame = pd.DataFrame(ratings(n, pick), columns=["id", "rater", "score"])
    else:
        frame = pd.DataFrame(essays, columns=["id", "text"])
    if suffix == "parquet":
        frame.to_parquet(path)
    else:
        from equimark.files import write_table

        write_table(frame, path)
    return path


def measure(case, path):
    from equimark import files

    start = time.perf_counter()
    n = len(files.read_ratings(path)) if case.startswith("ratings") else sum(map(len, files.iter_essays(path)))
    seconds = time.perf_counter() - start
    print(json.dumps([n, seconds, peak_megabytes()]))


def peak_megabytes():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # Linux's ru_maxrss starts from the parent's peak.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


CASES = {
    "ratings.csv": 100_000,
    "ratings.xlsx": 10_000,
    "essays.csv": 10_000,
    "essays.jsonl": 10_000,
    "essays.parquet": 10_000,
    "essays.zip": 2_000,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(arguments.cases[0], arguments.measure)
    print("| File | Rows | Seconds | Peak MB | Rows | Seconds | Peak MB |\n|---|--:|--:|--:|--:|--:|--:|")
    for case in arguments.cases:
        cells = []
        for n in (CASES[case] // arguments.shrink, 10 * CASES[case] // arguments.shrink):
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, __file__, case, "--measure", write(case, n, Path(folder))]
                read, seconds, megabytes = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
            if read != n:
                raise SystemExit(f"{case}: wrote {n} rows and read {read}")
            cells += [f"{n:,}", f"{seconds:.1f}", f"{megabytes:.0f}"]
        print(f"| {case} | {' | '.join(cells)} |", flush=True)
    return None


if __name__ == "__main__":
    main()
