"""The tables of speed.md, one part at a time. Linux only. Run nothing else while a part is timed.

    python benchmarks/speed.py PART --prepare    # make its files and models, in benchmarks/work/speed
    python benchmarks/speed.py PART              # time it, first preparing whatever is missing

throughput  `equimark score` on all of ASAP, beside scikit-learn's TF-IDF and ridge
memory      `equimark score` on 10,000 and 100,000 essays
training    `equimark train` on 10,000 and 100,000 essays; this takes several minutes
encoder     the `encoder` scorer beside `multiscale` on BERT-base
"""

import argparse
import multiprocessing
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from command import WORK, markdown
from speed_data import asap, spliced, write

EQUIMARK = [sys.executable, "-m", "equimark"]
CORES = sorted(os.sched_getaffinity(0))
_UNSET = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONDONTWRITEBYTECODE")
_PREDICT = """
import sys, time, warnings
import equimark as em
warnings.simplefilter("ignore")
model, essays = em.load(sys.argv[1]), em.read_essays(sys.argv[2])
model.score(essays.select([0]))
start = time.perf_counter()
scores = model.score(essays.select(range(1, len(essays))))
print(time.perf_counter() - start)
assert scores["score"].notna().all()
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    output: str


def run(*line, memory=False, **variables) -> Run:
    """With `memory`: the sum of every process's own peak, which counts shared pages once for each process."""
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET} | variables
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        peaks, start = {}, time.perf_counter()
        process = subprocess.Popen(list(map(str, line)), stdout=output, stderr=errors, env=environment)
        while memory and process.poll() is None:
            peaks |= _peaks(process.pid)
            time.sleep(0.1)
        failed, seconds = process.wait(), time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if failed:
            sys.exit(f"{' '.join(map(str, line))} failed:\n{errors.read()}")
        return Run(seconds, sum(peaks.values()) / 1e9, output.read())


def _peaks(parent: int) -> dict[int, int]:
    peaks = {}
    with suppress(psutil.Error, OSError):
        for pid in [parent, *(child.pid for child in psutil.Process(parent).children(recursive=True))]:
            if found := re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
                peaks[pid] = 1024 * int(found[1])
    return peaks


@contextmanager
def on_cores(n: int):
    """Holds for the processes started meanwhile too."""
    os.sched_setaffinity(0, CORES[:n])
    yield
    os.sched_setaffinity(0, CORES)


@dataclass(frozen=True)
class Store:
    """Each file and model is made when first asked for, and then kept. Delete the folder after changing a scorer."""

    small: bool

    @property
    def folder(self) -> Path:
        folder = WORK / ("speed-small" if self.small else "speed")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def sizes(self) -> tuple[int, int]:
        return (100, 300) if self.small else (10_000, 100_000)

    def asap(self) -> pd.DataFrame:
        return asap().groupby("prompt").head(25) if self.small else asap()

    def table(self, name: str, make) -> Path:
        if not (path := self.folder / f"{name}.csv").exists():
            write(make(), path)
        return path

    def model(self, name: str, make, *options) -> Path:
        if not (path := self.folder / name).exists():
            print(f"training {name}", file=sys.stderr)
            run(*EQUIMARK, "train", self.table(f"{name}-training", make), "-o", path, *options)
        return path

    def kernel(self) -> Path:
        return self.model("kernel", lambda: self.asap().query("fold != 0").drop(columns="fold"))

    def large(self, purpose: str, without: str) -> dict[int, Path]:
        return {n: self.table(f"{purpose}-{n}", lambda n=n: spliced(n).drop(columns=without)) for n in self.sizes}

    def baseline(self) -> Path:
        """One pipeline for each prompt, on the essays that `kernel` learned from."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline, make_union

        if not (path := self.folder / "tf-idf.pickle").exists():
            pipelines = {}
            for prompt, own in self.asap().query("fold != 0").groupby("prompt"):
                characters = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), min_df=3, sublinear_tf=True)
                words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
                pipelines[prompt] = make_pipeline(make_union(characters, words), Ridge()).fit(own["text"], own["score"])
            path.write_bytes(pickle.dumps(pipelines))
        return path


def score(model: Path, essays: Path, n: int, memory=False) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        result = run(*EQUIMARK, "score", model, essays, "-o", f"{folder}/scores.csv", memory=memory)
        if (scored := pd.read_csv(f"{folder}/scores.csv")["score"].count()) != n:
            sys.exit(f"{scored} of {n} essays were scored")
    return result


_tasks = []


def _predict(task: int):
    pipeline, texts = _tasks[task]
    return pipeline.predict(texts)


def baseline_seconds(pipelines: dict, table: pd.DataFrame, cores: int) -> float:
    """Predicting alone. On several cores, forked processes that already hold the texts share out the work."""
    _tasks[:] = [
        (pipelines[prompt], texts)
        for prompt, own in table.groupby("prompt")
        for texts in np.array_split(own["text"].to_numpy(), cores)
    ]
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        start = time.perf_counter()
        pool.map(_predict, range(len(_tasks)), chunksize=1)
        return time.perf_counter() - start


def throughput(store: Store):
    table, model, baseline = store.asap(), store.kernel(), store.baseline()
    essays = store.table("asap", lambda: table[["id", "prompt", "text"]])
    yield
    pipelines, theirs, ours = pickle.loads(baseline.read_bytes()), {}, {}
    for cores in dict.fromkeys([1, len(CORES)]):
        with on_cores(cores):
            rounds = [
                (baseline_seconds(pipelines, table, cores), score(model, essays, len(table)).seconds)
                for _ in range(1 if store.small else 2)
            ]
        theirs[cores], ours[cores] = np.min(rounds, axis=0)
    rows = [
        [name, cores, f"{seconds:.1f}", f"{len(table) / seconds:,.0f}", f"{theirs[1] / seconds:.1f}"]
        for name, times in (("scikit-learn, in memory", theirs), ("`equimark score`, whole process", ours))
        for cores, seconds in times.items()
    ]
    yield markdown([f"{len(table):,} essays", "Cores", "Seconds", "Essays a second", "Ratio"], rows)


def memory(store: Store):
    model, files = store.kernel(), store.large("pile", without="score")
    yield
    runs = {n: score(model, path, n, memory=True) for n, path in files.items()}
    rows = [[f"{n:,}", f"{r.seconds:.1f}", f"{n / r.seconds:,.0f}", f"{r.gigabytes:.2f}"] for n, r in runs.items()]
    yield markdown(["Essays", "Seconds", "Essays a second", "Peak GB, all processes"], rows)


def training(store: Store):
    files, runs = store.large("marked", without="prompt"), {}
    yield
    for n, path in files.items():
        with tempfile.TemporaryDirectory() as folder:
            runs[n] = run(*EQUIMARK, "train", path, "-o", f"{folder}/model", memory=True)
    least = runs[store.sizes[0]].seconds
    rows = [[f"{n:,}", f"{r.seconds:.0f}", f"{r.seconds / least:.1f}", f"{r.gigabytes:.2f}"] for n, r in runs.items()]
    yield markdown(["Essays", "Seconds", "Ratio", "Peak GB"], rows)


def encoder(store: Store):
    """Speed doesn't depend on how well a model was trained, so both learn briefly from a few short essays."""
    table = asap()

    def few() -> pd.DataFrame:
        short = table[(table["prompt"] == 5) & (table["fold"] != 0) & table["text"].str.len().between(100, 250)]
        return short.head(24)[["id", "score", "text"]]

    tiny = ["--encoder", "sentence-transformers/all-MiniLM-L6-v2"] * store.small
    quick = ["--epochs", "1", "--set", "cl=0", "--set", "segments=[10,30,90,130]"]
    models = {
        "multiscale": store.model("multiscale", few, "--scorer", "multiscale", *quick, *tiny),
        "encoder": store.model("encoder", few, "--scorer", "encoder", *tiny),
    }
    n = 2 if store.small else 16
    essays = store.table("few", lambda: table.query("fold == 0").sample(n + 1, random_state=0)[["id", "text"]])
    yield
    seconds = {}
    for name, model in models.items():
        with tempfile.TemporaryDirectory() as cache:
            seconds[name] = float(run(sys.executable, "-c", _PREDICT, model, essays, EQUIMARK_CACHE=cache).output)
    words = pd.read_csv(essays)["text"][1:].str.split().str.len().mean()
    rows = [
        [f"`{name}`", f"{own:.1f}", f"{n / own:.2f}", f"{seconds['multiscale'] / own:.1f}"]
        for name, own in seconds.items()
    ]
    yield markdown([f"{n} essays of {words:.0f} words on average", "Seconds", "Essays a second", "Ratio"], rows)


PARTS = {part.__name__: part for part in (throughput, memory, training, encoder)}
"""Each yields once when it is prepared, and then yields its table."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--prepare", action="store_true", help="make what the part needs, and time nothing")
    parser.add_argument("--small", action="store_true", help="a trial on little data, whose figures mean nothing")
    arguments = parser.parse_args()
    steps = PARTS[arguments.part](Store(arguments.small))
    next(steps)
    if not arguments.prepare:
        print(next(steps))


if __name__ == "__main__":
    main()
