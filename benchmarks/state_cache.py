"""Ten epochs of `multiscale` with and without the cache of frozen layers: python benchmarks/state_cache.py [ESSAYS]

The cached run starts from an empty cache, so its time includes filling it. Run nothing else meanwhile.
"""

import os
import sys
import tempfile
import time
import warnings

import pandas as pd
from command import data_folder, markdown

import equimark as em
from equimark.metrics.agreement import qwk
from equimark.scorers.neural.pretrained import Pretrained

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def main(n_essays: int) -> None:
    table = pd.read_csv(data_folder() / "asap" / "essays.csv.gz").query("prompt == 5")
    train = table.query("fold != 0").sample(n_essays, random_state=0).drop(columns="fold")
    test = table.query("fold == 0").drop(columns="fold")
    Pretrained.fetch(ENCODER)  # neither run pays for loading it
    warnings.simplefilter("ignore", em.EquimarkWarning)
    rows = []
    for name, cache_gb in (("Cached", 10), ("Uncached", 0)):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["EQUIMARK_CACHE"] = folder
            config = {"cache_gb": cache_gb, "patience": 0, "segments": [30, 90], "cl": 0}
            config |= {"ridge_start": False, "slow_cells": 0}
            start = time.perf_counter()
            model = em.train(train, scorer="multiscale", encoder=ENCODER, epochs=10, config=config)
            seconds = time.perf_counter() - start
        rows.append([name, round(seconds), f"{qwk(test['score'], model.score(test)['score']):.4f}"])
    print(markdown(["", "Seconds to train", "QWK on fold 0"], rows))
    print(f"\n{rows[1][1] / rows[0][1]:.1f} times as fast, on {n_essays} training essays")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
