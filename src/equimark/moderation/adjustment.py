"""The measured raters, the marks to issue and the rater-adjusted scores, as tables and a summary."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.errors import check_choice
from equimark.core.grades import Grades
from equimark.core.reading import Reading
from equimark.core.wording import about_prompt
from equimark.moderation.issued import IssuedMarks
from equimark.moderation.saved_fit import SavedFit
from equimark.moderation.saved_standard import SavedStandard
from equimark.moderation.text_link import Mode, TextLink
from equimark.raters.analysis import Analysis
from equimark.raters.layout import Anchor

TABLES = (
    "raters",
    "diagnoses",
    "scores",
    "items",
    "levels",
    "steps",
    "separation",
    "bias",
    "periods",
    "unexpected",
    "comparison",
    "boundaries",
    "facets",
    "mark_again",
)
RATER_COLUMNS = ("shared_scripts", "mean_gap", "moderation", "moderation_se", "observer")
"""What the table of raters gains from moderation."""
_SURE = ("accuracy", "consistency")


@dataclass(frozen=True, eq=False, repr=False)
class Adjustment:
    """The raters and the rater-adjusted scores. Each table is a fresh copy; with prompts, it starts with `prompt`."""

    analyses: Mapping[str | None, Analysis]
    """By prompt."""
    reading: Reading = field(default_factory=Reading)
    grades: Grades | None = None
    earlier: Mapping[str | None, Anchor] = field(default_factory=dict)
    """The fit that this one is anchored to."""
    text: Mode | None = None
    links: Mapping[str | None, TextLink] = field(default_factory=dict)
    """By prompt, where text was given."""
    issued: Mapping[str | None, IssuedMarks] = field(default_factory=dict)
    """By prompt."""
    observed: Mapping[str | None, Analysis] = field(default_factory=dict)
    """By prompt, where observers marked."""
    earlier_standards: Mapping[str | None, SavedStandard] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """Warnings that belong to no one prompt."""

    def table(self, name: str) -> pd.DataFrame:
        """One of `TABLES`, which are the sheets of the workbook."""
        check_choice("table", name, TABLES)
        parts = {prompt: self._part(name, prompt) for prompt in self.analyses}
        for prompt, part in parts.items():
            if prompt is not None:
                part.insert(0, "prompt", prompt)
        filled = [part for part in parts.values() if len(part)] or list(parts.values())[:1]
        # The widest scale has every step's column, and so gives the order.
        table: pd.DataFrame = pd.concat(filled, ignore_index=True)
        widest = max(filled, key=lambda part: sum(column.startswith("step_") for column in part.columns)).columns
        return table[[*widest, *table.columns.difference(widest, sort=False)]]

    def _part(self, name: str, prompt: str | None) -> pd.DataFrame:
        issued = self.issued[prompt]
        if name == "mark_again":
            return issued.mark_again()
        if name == "boundaries":
            return issued.classification.boundaries.reset_index() if issued.classification else pd.DataFrame()
        if name == "facets":
            facets = {facet: levels.rename_axis("level") for facet, levels in issued.moderation.facets.items()}
            return pd.concat(facets, names=["facet"]).reset_index() if facets else pd.DataFrame()
        part: pd.DataFrame = getattr(self.analyses[prompt], name).copy(deep=False)
        if prompt in self.links and name in ("raters", "scores"):  # the analysis sees linked panels as one
            design = self.links[prompt].unlinked.design
            part["panel"] = (design.rater_panel if name == "raters" else design.essay_panel).to_numpy()
        if prompt in self.observed and name in ("raters", "diagnoses"):
            theirs = getattr(self.observed[prompt], name).filter(part.columns)
            theirs = theirs[theirs["rater"].isin(issued.settings.observers)]
            part = pd.concat([own for own in (part, theirs) if len(own)] or [part], ignore_index=True)
        if name == "raters":
            own = issued.moderation.raters.reindex(part["rater"]).set_axis(part.index)
            shared, is_observer = own["shared"].fillna(0).astype(int), part["rater"].isin(issued.settings.observers)
            values = shared, own["mean_gap"], 0.0 - own["effect"], own["se"], is_observer
            part = part.join(pd.concat(values, axis=1, keys=RATER_COLUMNS))
            return part if issued.settings.observers else part.drop(columns="observer")
        return part

    @property
    def warnings(self) -> tuple[str, ...]:
        by_prompt = (
            about_prompt(prompt, warning)
            for prompt, analysis in self.analyses.items()
            for warning in (*analysis.warnings, *self.issued[prompt].warnings)
        )
        return (*self.notes, *by_prompt)

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds. With prompts, the totals come first and `prompts` holds each one's figures."""
        parts = {
            prompt: self._summary(analysis, self.issued[prompt]) | self._text_summary(prompt)
            for prompt, analysis in self.analyses.items()
        }
        warnings = [*self.reading.warnings, *self.warnings]
        if None in parts:
            return {**parts[None], "warnings": warnings}
        added = ("deviance", "panels", "n_ratings", "n_essays", "grades_changed")
        sure, sizes = [part.get("classification") for part in parts.values()], [p["n_essays"] for p in parts.values()]
        pooled = {
            key: float(np.average([own[key] for own in sure if own], weights=sizes)) for key in _SURE if all(sure)
        }
        return {
            "converged": all(part["converged"] for part in parts.values()),
            **{key: sum(part[key] for part in parts.values()) for key in added},
            "n_raters": self.table("raters")["rater"].nunique(),
            **({"classification": pooled} if pooled else {}),
            "prompts": parts,
            "warnings": warnings,
        }

    def _summary(self, analysis: Analysis, issued: IssuedMarks) -> dict[str, Any]:
        fit, draws = analysis.fit, analysis.fit.sample
        summary = {
            "converged": fit.converged,
            "deviance": fit.deviance,
            "panels": fit.design.n_panels,
            "n_ratings": fit.design.n_ratings,
            "n_essays": fit.design.n_essays,
            "n_raters": fit.design.n_raters,
            "n_items": fit.design.n_items,
            "model": fit.settings.model,
            "method": fit.settings.method,
            "priors": None if fit.settings.method == "ml" else fit.settings.priors,
            "anchored": fit.anchor is not None,
            "scale": fit.scale.to_json(),
            "reliability": issued.moderation.reliability,
            "agreement": float(analysis.agreement[0]),
            "agreement_expected": float(analysis.agreement[1]),
            "grades_changed": sum(issued.changes),
            "moderation": _about_moderation(issued),
        }
        if sure := issued.classification:
            boundaries = sure.boundaries.reset_index().to_dict("records")
            summary["classification"] = {key: getattr(sure, key) for key in _SURE} | {"boundaries": boundaries}
        if draws:
            summary |= {"max_rhat": draws.max_rhat, "min_ess": draws.min_ess, "divergences": draws.divergences}
        if len(analysis.comparison):
            summary["comparison"] = analysis.comparison.to_dict("records")
        return summary

    def _text_summary(self, prompt: str | None) -> dict[str, Any]:
        if prompt not in self.links:
            return {}
        link, share = self.links[prompt], float(self.analyses[prompt].scores["machine_share"].mean())
        text = {
            "mode": self.text,
            "used": link.joint is not None,
            "correlation": link.correlation,
            "machine_share": share,
        }
        return {"panels": link.unlinked.design.n_panels, "text": text}

    def anchors(self) -> dict[str | None, Anchor]:
        """The fit of each prompt, with the earlier fit's other prompts."""
        now = {prompt: analysis.as_anchor() for prompt, analysis in self.analyses.items()}
        return now if None in now else {**self.earlier, **now}

    def saved_fit(self) -> SavedFit:
        """What a later run needs in order to stay on this scale and this standard."""
        now = {prompt: issued.moderation.saved for prompt, issued in self.issued.items()}
        return SavedFit(self.anchors(), {**self.earlier_standards, **now})


def _about_moderation(issued: IssuedMarks) -> dict[str, Any]:
    moderation, rubric = issued.moderation, issued.ratings.rubric
    return {
        **asdict(issued.settings),
        "observers": list(issued.settings.observers),
        "scale": issued.scale.to_json(),
        "scale_stated": issued.scale_is_stated,
        "rubric": rubric and rubric.to_json(),
        "grades": issued.grades and issued.grades.text,
        "error_sd": moderation.error.sd,
        "held_out": moderation.held_out and asdict(moderation.held_out),
        "benchmarks": moderation.year and asdict(moderation.year),
    }
