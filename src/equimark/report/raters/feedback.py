"""One page for each rater, which names no colleague."""

import math
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.scale import Scale
from equimark.core.wording import count
from equimark.moderation.adjustment import Adjustment
from equimark.raters.analysis import Analysis
from equimark.raters.coding import Coding, change, direction
from equimark.raters.intervals import Z90
from equimark.raters.marks import ScaleUse
from equimark.report.file_names import with_file_names
from equimark.report.page import Block, Chart, Finding, Page, Section, Table
from equimark.report.raters.findings import points
from equimark.report.svg import BLUE, GREY, INK

_ADVICE = {
    "harsh": ("You mark more harshly than the panel.", "Compare a few of your marks with the rubric's sample essays."),
    "lenient": (
        "You mark more leniently than the panel.",
        "Compare a few of your marks with the rubric's sample essays.",
    ),
    "erratic": ("Your marks follow the essays' quality less closely than most.", "Check each mark against the rubric."),
    "hugs the middle": ("You seldom use the ends of the scale.", "Read again what the top and bottom levels ask for."),
    "halo": ("You tend to give all the criteria the same mark.", "Try judging one criterion at a time."),
    "drifting": ("Your standard moved over time.", "Go back to the sample essays at the start of each sitting."),
}


def feedback_sheets(panel: Adjustment) -> Iterator[tuple[str, Page]]:
    """A file name and a page for each rater of each prompt, and each observer."""
    raters = ((name, prompt, page) for prompt, own in panel.analyses.items() for name, page in _sheets(own, prompt))
    observers = (
        (name, prompt, page)
        for prompt, own in panel.observed.items()
        for name, page in _sheets(own, prompt)
        if name in panel.issued[prompt].settings.observers
    )
    return with_file_names(chain(raters, observers), "rater")


def _sheets(analysis: Analysis, prompt: str | None) -> Iterator[tuple[str, Page]]:
    coding, sizes = analysis.fit.marks.coding, np.bincount(analysis.raters["panel"])
    scales = [_Bars(use) for use in analysis.fit.marks.scales]
    bias = analysis.bias[analysis.bias["flagged"].astype(bool)]
    diagnoses, biases, unexpected = (_by_rater(table) for table in (analysis.diagnoses, bias, analysis.unexpected))
    on_scale = f"over {coding}" if coding.criteria else f"on the scale {coding}"
    for number, row in enumerate(analysis.raters.to_dict("records")):
        name, alone = row["rater"], sizes[row["panel"]] == 1
        found = [_standing(row, alone, coding), *map(_diagnosis, diagnoses[name])]
        found += [_bias(own, coding.scale) for own in biases[name][:2]]
        if not diagnoses[name] and not biases[name] and not alone:
            enough = row["n_ratings"] >= 20
            found.append(
                Finding("Nothing in your marking stands out.", tone="good")
                if enough
                else Finding("There are too few ratings to say more about your marking.")
            )
        blocks: list[Block] = [bars.of(number) for bars in scales if bars.use.counts[number].any()]
        if unexpected[name]:
            blocks.append(_second_look(unexpected[name][:3], coding))
        subtitle = count(row["n_ratings"], "rating") + ("" if prompt is None else f" on prompt {prompt}")
        subtitle += f"; your average mark is {row['raw_mean']:.2f} {on_scale}"
        yield name, Page(f"Feedback for {name}", subtitle, tuple(found), (Section("Your marks", tuple(blocks)),))


def _by_rater(table: pd.DataFrame) -> dict[str, list[dict[Any, Any]]]:
    rows = defaultdict(list)
    for row in table.to_dict("records"):
        rows[row["rater"]].append(row)
    return rows


def _second_look(rows: list[dict[Any, Any]], coding: Coding) -> Table:
    columns = {"essay": [row["id"] for row in rows]}
    if "item" in rows[0]:
        columns["item"] = [row["item"] for row in rows]
    columns["your mark"] = [coding.scale_of(row.get("item", "")).label(row["score"]) for row in rows]
    return Table(pd.DataFrame(columns | {"expected": [row["expected"] for row in rows]}), "Worth a second look.")


def _standing(row: dict[Any, Any], alone: bool, coding: Coding) -> Finding:
    if alone:
        return Finding("Nobody else marked your essays, so your severity can't be compared with anyone's.")
    offset, margin = row["offset"], Z90 * row["offset_se"]
    detail = f"90% interval: {offset - margin:+z.2f} to {offset + margin:+z.2f} points."
    if coding.scale.downward:
        detail = detail.removesuffix(".") + ", where + is lenient."
    if not math.isnan(row["agreement"]) and not coding.is_rounded:
        detail += f" A colleague gave exactly your mark {row['agreement']:.0%} of the time."
    if abs(offset) <= margin:
        return Finding("You are neither clearly harsher nor clearly more lenient than the panel.", detail)
    side = direction(coding.scale, offset)
    return Finding(f"On the same essays, you would mark {points(offset)} {side} the panel's average.", detail)


def _diagnosis(row: dict[Any, Any]) -> Finding:
    headline, advice = _ADVICE[row["diagnosis"]]
    evidence = row["evidence"].replace("their ", "your ")
    if row["diagnosis"] in ("harsh", "lenient"):
        return Finding(headline, advice, "warning")
    return Finding(headline, f"{evidence[0].upper()}{evidence[1:]}. {advice}", "warning")


def _bias(row: dict[Any, Any], scale: Scale) -> Finding:
    # A kept column's values may be colleagues' names, such as each essay's teacher.
    where = f"on the item {row['value']}" if row["facet"] == "item" else f"for one group by {row['facet']}"
    side = change(scale, row["bias"])
    return Finding(
        f"You mark {points(row['bias'])} {side} than usual {where}.", f"Give or take {Z90 * row['se']:.2f}.", "warning"
    )


class _Bars:
    """Charts of the shares of one rater's marks and of everyone's, by level. What they all have is made once."""

    def __init__(self, use: ScaleUse) -> None:
        self.use, self._slot, every = use, 760 / use.scale.n_levels, -(-use.scale.n_levels // 16)
        self._everyone = (use.counts.sum(axis=0) / use.counts.sum()).tolist()
        self._grey = self._path(self._everyone, 1)
        labels = list(enumerate(use.labels))[::every]
        self._axis = "".join(
            f'<text x="{self._slot * (k + 0.5):.1f}" y="146">{escape(own)}</text>' for k, own in labels
        )

    def of(self, rater: int) -> Chart:
        use, shares = self.use, (self.use.counts[rater] / self.use.counts[rater].sum()).tolist()
        unit = 110 / max(*shares, *self._everyone)
        bars = f'<g transform="matrix(1 0 0 {-unit:.1f} 0 128)">{self._path(shares, 0)}{self._grey}</g>'
        figures = "".join(
            f'<text x="{self._slot * (k + 0.315 + 0.35 * side):.1f}" y="{123 - unit * share:.1f}">{share:.0%}</text>'
            for side, own in enumerate((shares, self._everyone) if len(shares) <= 8 else ())
            for k, share in enumerate(own)
        )
        style = f'font-size="12" text-anchor="middle" fill="{INK}"'
        svg = (
            f'<svg role="img" width="760" height="152" viewBox="0 0 760 152" {style}>{bars}{figures}{self._axis}</svg>'
        )
        mark = f"mark for {use.name}" if use.name else "mark"
        best = " The best mark is on the right." if use.scale.downward else ""
        return Chart(svg, f"How often you gave each {mark} (blue), and how often all raters did (grey).{best}")

    def _path(self, shares: list[float], side: int) -> str:
        slot = self._slot
        starts = ((slot * (k + 0.15 + 0.35 * side), share) for k, share in enumerate(shares) if share)
        path = "".join(f"M{x:.1f} 0V{share:.4f}h{0.33 * slot:.1f}V0z" for x, share in starts)
        return f'<path d="{path}" fill="{(BLUE, GREY)[side]}"/>'
