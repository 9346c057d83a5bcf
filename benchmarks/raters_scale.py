"""Time and peak memory of the whole `equimark adjust` command, report included, on simulated ratings. Linux only.

python benchmarks/raters_scale.py
"""

import argparse
import os
import subprocess
import sys
import time

from command import WORK, markdown

# In its own process, since a child's peak memory starts from its parent's.
SIMULATE = """
import sys
from equimark.core.scale import Scale
from equimark.simulate.ratings import simulate_ratings
ratings, raters, levels = map(int, sys.argv[2:])
simulate_ratings(ratings // 2, raters, scale=Scale(1, levels)).ratings.table.to_csv(sys.argv[1], index=False)
"""


def measure(size):
    path = WORK / f"ratings-{size}.csv"
    subprocess.run([sys.executable, "-c", SIMULATE, path, *size.split("x")], check=True)
    line = [sys.executable, "-m", "equimark", "adjust", path, "-o", path.with_suffix(""), "--force"]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(line, stdout=sys.stderr).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"adjust failed on {path}")
    report = (path.with_suffix("") / "report.html").stat().st_size
    sizes = (f"{int(number):,}" for number in size.split("x"))
    return [*sizes, f"{seconds:.1f}", round(usage.ru_maxrss * 1024 / 1e6), round(report / 1e3)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = ["100000x100x5", "1000000x1000x5", "110000x11000x5", "100000x100x30"]
    parser.add_argument("--sizes", nargs="+", default=sizes, metavar="RATINGSxRATERSxLEVELS")
    WORK.mkdir(exist_ok=True)
    rows = [measure(size) for size in parser.parse_args().sizes]
    print(markdown(["Ratings", "Raters", "Levels", "Seconds", "Peak MB", "Report kB"], rows))
