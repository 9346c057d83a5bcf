"""Time and peak memory of the whole `equimark adjust` command, report included, on simulated ratings. Linux only.

    python benchmarks/raters_scale.py --release CHECKOUT

A size is RATINGSxRATERSxLEVELS, with two ratings to an essay. `peers` is 3,000 pupils who each give three others a
random mark from 0 to 100. The release runs only at the sizes of --both, since the others exhaust its memory.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from command import WORK, markdown

# These run in processes of their own, since a child's peak memory starts from its parent's.
SIMULATE = """
import sys
from equimark.core.scale import Scale
from equimark.simulate.ratings import simulate_ratings
ratings, raters, levels = map(int, sys.argv[2:])
simulate_ratings(ratings // 2, raters, scale=Scale(1, levels)).ratings.table.to_csv(sys.argv[1], index=False)
"""
PEERS = """
import random, sys
random.seed(0)
rows = [f"s{i},s{(i + k) % 3000},{random.randint(0, 100)}" for i in range(3000) for k in (1, 2, 3)]
print("id,rater,score", *rows, sep="\\n", file=open(sys.argv[1], "w"), flush=True)
"""
DIFFERENCE = """
import sys
import pandas as pd
columns = {"scores": ["adjusted", "low", "high", "theta", "se"], "raters": ["severity", "severity_se", "consistency"]}
pairs = ([pd.read_csv(f"{folder}/{name}.csv")[own] for folder in sys.argv[1:]] for name, own in columns.items())
print(f"{max((new - old).abs().max(axis=None) for new, old in pairs):.5f}")
"""


def python(code, *arguments):
    return subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).strip()


def adjust(checkout, path, output, runs):
    """The best of some runs: seconds, processor seconds and peak MB."""
    line = [sys.executable, "-m", "equimark", "adjust", path, "-o", output]
    environment, found = os.environ | {"PYTHONPATH": str(checkout / "src")}, []
    for _ in range(runs):
        shutil.rmtree(output, ignore_errors=True)
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=sys.stderr, env=environment).pid, 0)
        found.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6))
        if status:
            sys.exit(f"adjust failed on {path}")
    return min(found)


def measure(size, release, runs):
    path, new, old = (WORK / f"ratings-{size}{ending}" for ending in (".csv", "", "-release"))
    if not path.exists():
        python(PEERS if size == "peers" else SIMULATE, path, *size.split("x"))
    seconds, processor, peak = adjust(Path(__file__).parents[1], path, new, runs)
    name = "9,000 × 3,000 × 101" if size == "peers" else " × ".join(f"{int(n):,}" for n in size.split("x"))
    row = [name, f"{seconds:.1f}", f"{processor:.1f}", f"{peak:,.0f}"]
    if release is None:
        return [*row, *[""] * 5]
    before, work, peak = adjust(release, path, old, runs)
    ratios = f"{before / seconds:.1f}; {work / processor:.1f}"
    return [*row, f"{before:.1f}", f"{work:.1f}", f"{peak:,.0f}", ratios, python(DIFFERENCE, new, old)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--release", type=Path, help="a checkout to compare with")
    parser.add_argument("--both", nargs="*", default=["60x3x5", "100000x100x5", "1000000x1000x5"], metavar="SIZE")
    parser.add_argument("--sizes", nargs="*", default=["10000000x10000x5", "peers"], metavar="SIZE")
    parser.add_argument("--runs", type=int, default=1)
    given = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    rows = [measure(size, given.release, given.runs) for size in given.both]
    rows += [measure(size, None, given.runs) for size in given.sizes]
    header = ["Ratings × raters × levels", "Seconds", "CPU seconds", "Peak MB"]
    print(markdown([*header, "Release: seconds", "CPU seconds", "MB", "Ratios", "Largest difference"], rows))
