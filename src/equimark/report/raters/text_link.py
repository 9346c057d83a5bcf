"""What linking by text changed, what it assumes, and how well the text predicts."""

import numpy as np
import pandas as pd

from equimark.core.messages import Hint, Remedy
from equimark.core.wording import count, listing
from equimark.moderation.text_link import Mode, TextLink
from equimark.raters.analysis import Analysis
from equimark.report.page import Finding, Section, Table
from equimark.report.svg import AMBER, BLUE, GREY, Axis, as_chart, side_by_side

_MOST_PANELS = 30
_MEANS = {
    "raw_mean": "Raw marks",
    "adjusted_unlinked": "Adjusted without the text",
    "adjusted": "Adjusted with the text",
}


def link_findings(link: TextLink, mode: Mode) -> list[Finding]:
    """Empty where the text wasn't used: a warning says why."""
    if link.joint is None:
        return []
    design, fit, columns = link.unlinked.design, link.fit(mode), link.columns(mode)
    scores = pd.Series(fit.expected_score(fit.abilities["theta"]))
    moved = (scores - columns["adjusted_unlinked"]).abs().mean()
    quality = (
        f"Among essays marked by the same {'person' if design.every_rater_alone else 'people'}, a scorer that hadn't "
        f"seen an essay predicts its marks with r = {link.correlation:.2f}. Scores move by {moved:.2f} points on "
        "average, against adjusting without the text."
    )
    headline = "The essays' text was used to measure the raters."
    if design.n_panels > 1:
        who = count(design.n_panels, "rater" if design.every_rater_alone else "panel")
        gap = np.ptp(scores.groupby(design.essay_panel.to_numpy()).mean())
        headline = f"The essays' text links {who} that share no essay; their classes differ by up to {gap:.1f} points."
    assumes = Finding(
        "The link assumes that equal text deserves equal marks from every rater, and that there is one prompt.",
        "Text shows only part of a real gap between classes, so the gaps that it shows are widened a little. If a "
        "group had more time, more help or another task, its raters are misjudged. Marking some essays twice is surer.",
        "warning",
    )
    source = Finding(
        "Each score still comes from its human marks.", "The text measures only the raters and the classes."
    )
    if mode == "score":
        share = columns["machine_share"].mean()
        source = Finding(
            f"These scores are part machine: on average {share:.0%} of a score comes from its text.",
            "scores.csv gives each essay's machine_share. A longer essay can gain, whatever its marks"
            + Remedy("; with ", Hint("text", "link"), " none can")
            + ".",
            "warning",
        )
    return [Finding(headline, quality), assumes, source]


def link_sections(link: TextLink, analysis: Analysis) -> list[Section]:
    design = link.unlinked.design
    if link.joint is None or design.n_panels == 1:
        return []
    by_panel = analysis.scores.groupby(design.essay_panel.to_numpy())
    table = by_panel[list(_MEANS)].mean().rename(columns=_MEANS)
    table.insert(0, "Essays", by_panel.size())
    table.insert(0, "Marked by", [listing(own.index, 2) for _, own in design.rater_panel.groupby(design.rater_panel)])
    table = table.sort_values(_MEANS["adjusted"], ascending=False)
    shown = table.loc[table.index.isin(table["Essays"].nlargest(_MOST_PANELS).index)]

    means = shown[list(_MEANS.values())].to_numpy()
    x = Axis.over(means, "mean score of the essays that they marked")
    rows = Axis.of_rows(["", *(name[:40] for name in shown["Marked by"])])
    (plot,) = side_by_side([(x, rows)], 27 * len(shown) + 40)
    for row, (raw, _, linked) in enumerate(means, 1):
        plot.line((raw, linked), row, GREY, 1)
    for at, (label, colour) in enumerate(zip(_MEANS.values(), (AMBER, GREY, BLUE), strict=True)):
        plot.dots(means[:, at], np.arange(len(shown)) + 1, colour, 3 if colour == GREY else 4.5)
        plot.text(x.start + (x.end - x.start) * (0.1, 0.42, 0.82)[at], 0, f"● {label}", colour, size=13)
    caption = (
        "Raw means mix the essays' quality with their raters' harshness. Without the text, all classes are made alike."
    )
    return [Section("What the text changed", (as_chart([plot], caption), Table(table)))]
