"""Small simulated inputs for tests."""

import numpy as np
import pandas as pd

from equimark.core.essays import Essays
from equimark.core.targets import Targets
from equimark.scorers.protocol import TrainingSet
from equimark.simulate.essays import simulate_essays


def essay_table(n, seed=0, top=5, prefix="E"):
    """`id`, `text`, `theta`, and a noisy `score` from 1 to `top`."""
    rng = np.random.default_rng(seed)
    theta = rng.normal(size=n)
    score = np.clip(np.round((top + 1) / 2 + (theta + rng.normal(0, 0.3, n)) * top / 5), 1, top)
    ids = [f"{prefix}{number:03}" for number in range(n)]
    return pd.DataFrame({"id": ids, "text": simulate_essays(theta, seed), "theta": theta, "score": score})


def as_essays(table):
    roles = [name for name in ("id", "text", "prompt", "writer", "problem") if name in table]
    scores = table[["score"]].reset_index(drop=True) if "score" in table else pd.DataFrame()
    return Essays(table[roles].reset_index(drop=True), scores)


def training_set(table, values=None, variances=None):
    values = table[["score"]].to_numpy() if values is None else values
    targets = Targets(values, np.zeros_like(values) if variances is None else variances)
    levels = table["score"].to_numpy().astype(int) - 1
    return TrainingSet(table["text"].tolist(), targets, levels, int(levels.max()) + 1, np.arange(len(table)))


TRAITS = ["language", "content"]


def trait_table(n, seed=0, prefix="E"):
    """As `essay_table`, with the traits `language` (1 to 5, of `theta`) and `content` (0 to 20 by twos, of `facts`).

    `facts` has nothing to do with `theta`, and shows in an essay's last words. `score` follows both.
    """
    table, rng = essay_table(n, seed, prefix=prefix), np.random.default_rng([seed, 1])
    facts = rng.normal(size=n)
    words = np.array([["proof", "source", "figure", "record"], ["guess", "rumour", "hunch", "whim"]])
    endings = [" ".join(words[(rng.normal(size=12) > own).astype(int), rng.integers(4, size=12)]) for own in facts]
    return table.assign(
        text=table["text"] + [f" {ending.capitalize()}." for ending in endings],
        facts=facts,
        language=table["score"],
        content=2 * np.clip(np.round(5 + 2 * facts + rng.normal(0, 0.4, n)), 0, 10),
        score=np.clip(np.round(3 + 0.7 * (table["theta"] + facts) + rng.normal(0, 0.2, n)), 1, 5),
    )


def small_shares(monkeypatch, rows):
    """Have files of any size read, and shared out, so many rows at a time."""
    for module in ("table", "formats.header_row", "shares"):
        monkeypatch.setattr(f"equimark.files.{module}.CHUNK_ROWS", rows)
    monkeypatch.setattr("equimark.files.formats.delimited._PLAIN_LINES", rows)
    monkeypatch.setattr("equimark.files.shares._SMALLEST_FILE", 0)
