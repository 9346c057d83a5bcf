"""What a notebook shows of each job's result."""

from typing import TYPE_CHECKING

import pandas as pd

from equimark.core.notebook import notebook_html
from equimark.core.wording import count

if TYPE_CHECKING:
    from equimark.evaluation.crossval import CrossValidation
    from equimark.metrics.evaluation import Evaluation
    from equimark.model.trained import Model
    from equimark.moderation.adjustment import Panel

_OF_RATERS = ("prompt", "rater", "n_ratings", "offset", "severity", "consistency", "infit", "panel", "diagnosis")
_OF_SCORES = ("prompt", "id", "n_ratings", "raw_mean", "adjusted", "low", "high", "grade", "panel")
_AGREEMENT = ("n", "qwk", "pearson", "rmse", "smd", "prmse")


def panel_html(panel: "Panel") -> str:
    summary = panel.summary
    facts = [count(summary[f"n_{name}s"], name) for name in ("rating", "essay", "rater")]
    facts += [
        count(summary["panels"], "panel"),
        f"reliability {summary['reliability']:.2f}" if "reliability" in summary else "",
        f"adjusting changes {count(summary['grades_changed'], 'grade' if panel.grades else 'rounded score')}",
    ]
    tables = {
        ".raters  # harshest first": panel.raters.sort_values("offset").filter(_OF_RATERS),
        ".scores": panel.scores.filter(_OF_SCORES),
    }
    return notebook_html("Raters and rater-adjusted scores", facts, tables, summary["warnings"])


def model_html(model: "Model") -> str:
    card, scales = model.card, model.scales
    rows = [
        {"prompt": own["prompt"], "scale": str(scales[own["prompt"]]), "essays": own["essays"], "target": own["target"]}
        | {name: own["accuracy"].get(name) for name in ("qwk", "pearson", "rmse")}
        for own in card["prompts"]
    ]
    facts = ["Accuracy on training essays that were held out", "more in .card"]
    return notebook_html(f"Model: {card['scorer']} scorer", facts, {"": with_prompts_if_any(pd.DataFrame(rows))})


def crossval_html(result: "CrossValidation") -> str:
    folds, prompts = result.folds, result.prompts
    facts = [count(int(folds["n"].sum()), "essay"), count(folds["fold"].nunique(), "fold")]
    facts.append(f"mean QWK {prompts['qwk'].mean():z.3f}")
    tables = {".prompts": prompts} if len(prompts) > 1 else {".folds": with_prompts_if_any(folds)}
    title = f"Cross-validation: {result.settings.pipeline.scorer} scorer"
    return notebook_html(title, facts, tables | {".traits": result.traits}, result.warnings)


def evaluation_html(result: "Evaluation") -> str:
    checks = pd.DataFrame(map(vars, result.checks))
    facts = [count(len(result.scores), "essay"), f"scale {result.scale}"]
    facts.append(f"{checks['passed'].eq(True).sum()} of {checks['passed'].count()} tested thresholds met")
    tables = {
        ".agreement": result.agreement.filter(_AGREEMENT).reset_index(names="form"),
        ".checks": checks,
        ".groups": result.groups.filter(["column", "group", *_AGREEMENT, "dsm"]),
    }
    return notebook_html("Evaluation of machine scores", facts, tables, result.summary["warnings"])


def with_prompts_if_any(table: pd.DataFrame) -> pd.DataFrame:
    """For showing a table of figures, here or elsewhere."""
    return table if "prompt" not in table or table["prompt"].any() else table.drop(columns="prompt")
