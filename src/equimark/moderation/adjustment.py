"""The measured raters and the rater-adjusted scores, as tables and a summary."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools
from equimark.core.errors import check_choice
from equimark.core.grades import Grades
from equimark.core.reading import Reading
from equimark.core.wording import about_prompt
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
)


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

    def table(self, name: str) -> pd.DataFrame:
        """One of `TABLES`, which are the sheets of the workbook."""
        check_choice("table", name, TABLES)
        parts = {prompt: getattr(analysis, name).copy() for prompt, analysis in self.analyses.items()}
        for prompt, part in parts.items():
            if prompt in self.links and name in ("raters", "scores"):  # the analysis sees linked panels as one
                design = self.links[prompt].unlinked.design
                part["panel"] = (design.rater_panel if name == "raters" else design.essay_panel).to_numpy()
            if prompt is not None:
                part.insert(0, "prompt", prompt)
        filled = [part for part in parts.values() if len(part)] or list(parts.values())[:1]
        # The widest scale has every step's column, and so gives the order.
        table: pd.DataFrame = pd.concat(filled, ignore_index=True)
        widest = max(filled, key=lambda part: sum(column.startswith("step_") for column in part)).columns
        return table[[*widest, *table.columns.difference(widest, sort=False)]]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            about_prompt(prompt, warning) for prompt, analysis in self.analyses.items() for warning in analysis.warnings
        )

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds. With prompts, the totals come first and `prompts` holds each one's figures."""
        parts = {
            prompt: self._summary(analysis) | self._text_summary(prompt) for prompt, analysis in self.analyses.items()
        }
        warnings = [*self.reading.warnings, *self.warnings]
        if None in parts:
            return {**parts[None], "warnings": warnings}
        added = ("deviance", "panels", "n_ratings", "n_essays", "grades_changed")
        return {
            "converged": all(part["converged"] for part in parts.values()),
            **{key: sum(part[key] for part in parts.values()) for key in added},
            "n_raters": self.table("raters")["rater"].nunique(),
            "prompts": parts,
            "warnings": warnings,
        }

    def _summary(self, analysis: Analysis) -> dict[str, Any]:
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
            "reliability": float(analysis.separation["reliability"].iloc[0]),
            "agreement": float(analysis.agreement[0]),
            "agreement_expected": float(analysis.agreement[1]),
            "grades_changed": int(sum(moved.sum() for moved in grade_changes(analysis, self.grades))),
        }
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


def grade_changes(analysis: Analysis, grades: Grades | None) -> tuple[Bools, Bools]:
    """Which essays rise, and which fall. Without grades, levels count, and a mean between two levels earns either."""
    raw, adjusted = analysis.scores["raw_mean"].to_numpy(), analysis.scores["adjusted"].to_numpy()
    if grades is None:
        scale = analysis.fit.scale
        changed = np.abs(scale.nearest(adjusted) - raw) > scale.step * (0.5 + 1e-6)
    else:
        changed = (analysis.scores["raw_grade"] != analysis.scores["grade"]).to_numpy()
    return changed & (adjusted > raw), changed & (adjusted < raw)
