"""The conclusions and tables that every report on a scorer shares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.messages import Message
from equimark.core.wording import listing
from equimark.metrics import ranges
from equimark.metrics.thresholds import LEAST_AGREEMENT, figure_beside_limits
from equimark.report.page import Finding, Section, Table, warning_finding, with_prompts_if_any
from equimark.training.settings import TrainSettings

HEADINGS = {
    "prompt": "Prompt",
    "trait": "Trait",
    "fold": "Fold",
    "n": "Essays",
    "qwk": "QWK",
    "pearson": "Pearson",
    "rmse": "RMSE",
    "exact": "Same level",
    "coverage": "Within interval",
    "qwk_adjusted": "QWK, adjusted",
    "pearson_adjusted": "Pearson, adjusted",
    "rmse_adjusted": "RMSE, adjusted",
}


def span(interval: Sequence[float | None]) -> str:
    """An interval in words; nothing if it is undefined."""
    low, high = (np.nan if end is None else end for end in interval)
    return "" if np.isnan(low + high) else f"{low:z.2f} to {high:z.2f}"


def agreement_finding(by_prompt: pd.DataFrame, human: str) -> Finding:
    """From each prompt's `n`, `qwk` and `exact`."""
    kappas, weak = by_prompt["qwk"].fillna(0), by_prompt["prompt"][~(by_prompt["qwk"] >= LEAST_AGREEMENT)]
    ends = np.array([ranges.of_correlation(kappa, n) for kappa, n in zip(kappas, by_prompt["n"], strict=True)])
    mean = kappas.mean()
    low, high = mean + np.linalg.norm(ends - kappas.to_numpy()[:, None], axis=0) * (-1, 1) / len(kappas)
    how = "agrees only moderately" if mean >= 0.5 else "agrees poorly"
    if mean >= LEAST_AGREEMENT:
        how = "agrees well" if low >= LEAST_AGREEMENT else "may agree well"
    qwk = figure_beside_limits(mean, 3)
    figure = f"QWK {qwk}" if len(by_prompt) == 1 else f"mean QWK {qwk} over {len(by_prompt)} prompts"
    detail = (
        "The range is where the figure would lie, nine times in ten, on as many new essays. "
        f"It gives the very same level {by_prompt['exact'].mean():.0%} of the time. QWK is 0 for guessing and 1 for "
        f"perfect agreement; testing agencies customarily ask for {LEAST_AGREEMENT:.2f}."
    )
    if len(by_prompt) > 1 and len(weak):
        detail += f" Below that: prompt {listing(weak)}."
    headline = f"On essays that it didn't learn from, the scorer {how} with {human}: {figure} ({span((low, high))})."
    return Finding(headline, detail, "good" if low >= LEAST_AGREEMENT else "warning")


def warning_findings(warnings: Iterable[str], most: int = 8) -> list[Finding]:
    findings = [warning_finding(warning) for warning in warnings]
    if len(findings) > most:
        rest = Message(*(finding.headline + " " for finding in findings[most:]))
        findings[most:] = [Finding(f"{len(findings) - most} more warnings.", rest, "warning")]
    return findings


def accuracy_table(frame: pd.DataFrame, caption: str, with_intervals: Sequence[str] = ("qwk",)) -> Table:
    """From rows of figures, each on `n` essays."""
    frame, rows = frame.copy(), frame.to_dict("records")
    for name in with_intervals:
        intervals = [span(*ranges.of_accuracy({name: row[name]}, row["n"]).values()) for row in rows]
        frame.insert(list(frame).index(name) + 1, f"{HEADINGS[name]}: interval", intervals)
    return Table(with_prompts_if_any(frame).rename(columns=HEADINGS), caption, digits=3, max_rows=200)


def settings_section(settings: TrainSettings, chosen: Iterable[Mapping[str, Any]] = ()) -> Section:
    """`chosen` has a row for each fit."""
    values = {**asdict(settings.pipeline), **asdict(settings.scorer)}
    given = ", ".join(f"{name} = {value}" for name, value in values.items() if value not in (None, (), {}))
    fits = pd.DataFrame(list(chosen)).dropna(axis="columns", how="all")
    fits = fits.rename(columns=lambda name: HEADINGS.get(name, name[:1].upper() + name[1:]))
    tables = [Table(fits, "What each fit chose for itself.", digits=3)] if set(fits) - {"Prompt", "Fold"} else []
    return Section("Settings", (given + ".", *tables))
