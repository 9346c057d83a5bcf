"""The sections of the rater report for one prompt: charts first, then tables."""

import numpy as np
import pandas as pd

from equimark.core.messages import Hint, Remedy
from equimark.core.wording import listing
from equimark.raters.analysis import Analysis
from equimark.report.page import Block, Section, Table
from equimark.report.raters import figures

_METHODS = {"map": "marginal posterior mode", "ml": "marginal maximum likelihood", "nuts": "posterior means from NUTS"}


def chart_sections(analysis: Analysis) -> list[Section]:
    n_raters, sections = len(analysis.raters), []
    if n_raters > 1:
        many = [figures.severity_spread(analysis)] if n_raters > figures.MOST_RATERS else []
        sections.append(Section("Who is harsh, and who is lenient", (*many, figures.severity(analysis))))
    sections.append(Section("How each rater uses the scale", (figures.scale_use(analysis),)))
    if len(analysis.periods):
        sections.append(Section("Change over time", (figures.drift(analysis),)))
    sections.append(Section("The measurement scale", (figures.wright_map(analysis), figures.level_curves(analysis))))
    return sections


def table_sections(analysis: Analysis) -> list[Section]:
    parts = {
        "Diagnoses": _diagnoses(analysis),
        "Raters": _raters(analysis),
        "Items": _table(analysis.items, "A higher difficulty means worse marks.", max_rows=40),
        "Levels of the scale": _levels(analysis),
        "Reliability and agreement": _reliability(analysis),
        "Bias by item or group": _bias(analysis),
        "The most unexpected ratings": _table(
            analysis.unexpected, "Worth a second look. z is the distance from the expected mark, in SDs.", max_rows=15
        ),
        "Does the rater model help?": _comparison(analysis),
        "How this was computed": _method(analysis),
    }
    return [Section(title, tuple(blocks)) for title, blocks in parts.items() if blocks]


def _table(frame: pd.DataFrame, caption: str, max_rows: int = 60) -> list[Block]:
    frame = frame.rename(columns={"n_ratings": "ratings"}).rename(columns=lambda name: name.replace("_", " "))
    return [Table(frame, caption, max_rows=max_rows)] if len(frame) else []


def _diagnoses(analysis: Analysis) -> list[Block]:
    caption = "The most marked first. A habit is named only if it is both large and clear, given the number of raters."
    return _table(analysis.diagnoses[["rater", "diagnosis", "evidence"]], caption, 30)


def _raters(analysis: Analysis) -> list[Block]:
    raters = analysis.raters
    columns = ["rater", "n_ratings", "raw_mean", "fair_average", "offset", "severity", "severity_se", "consistency"]
    columns += ["infit", "outfit", *(name for name in ("drift", "displacement") if name in raters)]
    caption = (
        "The fair average is the mark expected for an average essay; the offset is in points from the panel, and "
        "negative if harsh. Severity is in SDs of ability. Infit and outfit are near 1 where the model describes a "
        "rater well."
    )
    if len(raters) > 60:
        raters = raters.sort_values("offset", key=np.abs, ascending=False)
        caption += " The furthest from the panel come first; raters.csv has them all."
    panel = ["panel"] if analysis.fit.design.n_panels > 1 else []
    return _table(raters[columns + panel], caption, 60 if len(raters) <= 60 else 30)


def _levels(analysis: Analysis) -> list[Block]:
    levels = analysis.levels.assign(level=[analysis.fit.scale.label(level) for level in analysis.levels["level"]])
    caption = (
        "The average measure should rise with the level. A disordered step means that the level below it is never "
        "the likeliest mark."
    )
    blocks = _table(levels.drop(columns="label", errors="ignore"), caption)
    disordered = analysis.raters.loc[analysis.raters["disordered_steps"], "rater"]
    return [*blocks, *([f"Raters with disordered steps: {listing(disordered, 10)}."] if len(disordered) else [])]


def _reliability(analysis: Analysis) -> list[Block]:
    caption = "High separation is good for essays. For raters it means that they differ in severity."
    observed, expected = analysis.agreement
    agreement = (
        f"Two raters of the same work agree exactly {observed:.1%} of the time; the model expects {expected:.1%} of "
        "independent raters."
    )
    return [*_table(analysis.separation, caption), *([] if np.isnan(observed) else [agreement])]


def _bias(analysis: Analysis) -> list[Block]:
    if analysis.bias.empty:
        return []
    flagged = analysis.bias[analysis.bias["flagged"]].drop(columns="flagged")
    caption = (
        "Points better (+) or worse (−) than what the rater's usual severity and the other raters lead one to expect."
    )
    return _table(flagged, caption, 20) or [
        f"No rater shows a clear bias by {listing(analysis.bias['facet'].unique())}."
    ]


def _comparison(analysis: Analysis) -> list[Block]:
    if analysis.comparison.empty:
        return [
            "The models were not compared."
            + Remedy(" With ", Hint("compare", switch=True), ", they are tested against the plain mean.")
        ]
    table = analysis.comparison.astype({"parameters": "Int64"})
    names = {"aic": "AIC", "bic": "BIC", "held_out_rmse": "held-out RMSE", "gain_se": "SE of gain"}
    caption = (
        "Lower is better throughout. AIC and BIC come from maximum likelihood fits. The RMSE, in points, is that of "
        "marks held out from a fit with the default priors, and needs essays that two raters marked. The last column "
        "is the standard error of its difference from the plain mean's."
    )
    return [Table(table.rename(columns=names), caption, digits=3)]


def _method(analysis: Analysis) -> list[Block]:
    fit, settings = analysis.fit, analysis.fit.settings
    priors = "" if settings.method == "ml" else f", {settings.priors} priors"
    blocks: list[Block] = [
        f"Model {settings.model}; {_METHODS[settings.method]}{priors}. Scale {fit.marks.coding}. "
        f"Deviance {fit.deviance:,.1f}. The fit {'converged' if fit.converged else 'did not converge'}. An adjusted "
        "score is the mark expected for the essay, averaged over all raters and items. Offsets and diagnoses always "
        "come from the full model with the default priors."
    ]
    if fit.sample:
        blocks.append(
            f"NUTS: {settings.chains} chains of {settings.draws:,} draws. Largest R-hat {fit.sample.max_rhat:.3f}; "
            f"smallest effective sample size {fit.sample.min_ess:,.0f}; divergences {fit.sample.divergences:,}."
        )
    return blocks
