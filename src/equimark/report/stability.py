"""The report of `equimark stability`."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from equimark.core.wording import count
from equimark.evaluation.stability import VARIANTS, Stability
from equimark.report.charts import chart
from equimark.report.page import Chart, Finding, Page, Section, Table
from equimark.report.scorer_findings import settings_section, warning_findings
from equimark.report.svg import AMBER, BLUE, GREY

_STAGES = {"labels": "Labels", "predictions": "Machine scores"}


def stability_page(result: Stability) -> Page:
    summary = result.summary
    findings = [finding for stage in _STAGES for finding in _findings(stage, summary[stage])]
    sections = (
        Section("Stability and accuracy", (_chart(result),)),
        Section("Labels", _tables(result.table, "labels")),
        Section("Machine scores", _tables(result.table, "predictions")),
        Section(
            "How to read this",
            (
                "Shrinking scores toward the mean lowers the RMSE between data sets by itself, and a constant would be "
                "perfectly stable. So look at the SD and at the accuracy too.",
                "The t-tests are paired, over all pairs of data sets. Those pairs share data sets, so they aren't "
                "independent and the p-values are too small. Go by the ± figures instead: the 90% margin of the "
                "difference from raw marks, which allows for other draws and other essays.",
                "The first variant follows Okano and Uto: the raters are measured on all ratings, including the marks "
                "that judge accuracy. In the second they are measured on each data set's single marks alone, which is "
                "all that someone with one mark per essay has. Moderated marks are corrected as in the first, but "
                "not shrunk.",
            ),
        ),
        settings_section(result.settings),
    )
    subtitle = (
        f"{count(result.n_essays, 'essay')}; {result.data_sets} data sets that each keep one random rater per essay; "
        f"the {result.settings.pipeline.scorer} scorer in {result.folds} folds."
    )
    return Page("Does it matter who marked?", subtitle, (*findings, *warning_findings(result.warnings)), sections)


def _findings(stage: str, rows: dict[Any, Any]) -> list[Finding]:
    adjusted, single, raw = rows["adjusted"], rows["adjusted_single"], rows["raw"]
    subject = "labels" if stage == "labels" else "machine scores"
    gain = adjusted["held_out_pearson"] - raw["held_out_pearson"]
    clear = np.fmax(0.01, adjusted["held_out_pearson_margin"])
    how = "more accurate" if gain >= clear else "less accurate" if gain <= -clear else "about as accurate"
    is_steadier = adjusted["rmse"] / max(adjusted["sd"], 1e-9) < raw["rmse"] / max(raw["sd"], 1e-9)
    is_clear = not raw["rmse"] - adjusted["rmse"] <= adjusted["rmse_margin"]
    return [
        Finding(
            f"With another rater, rater-adjusted {subject} move by {adjusted['rmse']:.2f} points and raw ones by "
            f"{raw['rmse']:.2f}.",
            f"That is the RMSE between data sets; QWK is {adjusted['qwk']:z.3f} against {raw['qwk']:z.3f}. "
            f"The adjusted {subject} have an SD of {adjusted['sd']:.2f} and the raw ones {raw['sd']:.2f}.",
            "good" if is_steadier and is_clear else "plain",
        ),
        Finding(
            f"Judged by the other raters' marks, the adjusted {subject} are {how}: r = "
            f"{adjusted['held_out_pearson']:z.3f} against {raw['held_out_pearson']:z.3f}.",
            f"With the raters measured from single marks alone, r = {single['held_out_pearson']:z.3f}.",
            "good" if gain >= clear else "warning" if gain <= -clear else "plain",
        ),
    ]


def _chart(result: Stability) -> Chart:
    def draw(figure: Figure) -> None:
        panels = figure.subplots(2, 2, sharey="row")
        for row, (stage, title) in zip(panels, _STAGES.items(), strict=True):
            names = {name: VARIANTS[name] for name in result.summary[stage]}
            measures = (
                (result.pairs, "rmse", "RMSE between data sets (lower is steadier)"),
                (result.accuracy, "held_out_pearson", "r with the other raters' marks (higher is better)"),
            )
            for axes, (frame, column, label) in zip(row, measures, strict=True):
                for place, (variant, colour) in enumerate(zip(names, (BLUE, AMBER, GREY, BLUE), strict=False)):
                    values = frame[column][(frame["stage"] == stage) & (frame["variant"] == variant)]
                    heights = place + np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
                    axes.scatter(values, heights, s=14, color=colour, alpha=0.7, linewidths=0)
                axes.set(title=title, xlabel=label, ylim=(len(names) - 0.4, -0.6))
                axes.set_yticks(range(len(names)), [name.replace(", ", ",\n") for name in names.values()])
                axes.locator_params(axis="x", nbins=5)
                axes.grid(axis="x")

    return chart(draw, "Left, each dot is a pair of data sets; right, one data set.", height=4.8)


def _tables(table: pd.DataFrame, stage: str) -> tuple[Table, Table]:
    rows = table[table["stage"] == stage]
    names = {"Trained on" if stage == "predictions" else "Labels": rows["variant"].map(VARIANTS)}
    margins = rows.filter(like="_margin").mask(rows["variant"] == "raw")
    steadiness: dict[str, Any] = dict(names)
    for name in ("rmse", "qwk"):
        p_values = ["" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" for p in rows[f"{name}_p"]]
        label = name.upper()
        steadiness |= {label: rows[name], f"±, {label}": margins[f"{name}_margin"]}
        steadiness |= {f"t, {label}": rows[f"{name}_t"], f"p, {label}": p_values}
    accuracy = {**names, "SD": rows["sd"], "Pearson": rows["held_out_pearson"], "±": margins["held_out_pearson_margin"]}
    accuracy |= {"RMSE": rows["held_out_rmse"], "QWK": rows["held_out_qwk"]}
    return (
        Table(pd.DataFrame(steadiness), "Agreement between data sets, with t-tests against raw marks.", digits=3),
        Table(pd.DataFrame(accuracy), "Accuracy against the mean of the marks that weren't drawn.", digits=3),
    )
