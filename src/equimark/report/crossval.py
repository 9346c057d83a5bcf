"""The report of `equimark crossval`."""

from equimark.core.wording import count
from equimark.evaluation.crossval import CrossValidation
from equimark.report.card import card_findings, card_sections, leading_findings
from equimark.report.page import Finding, Page, Section
from equimark.report.scorer_charts import loss_curves, machine_against_human
from equimark.report.scorer_findings import accuracy_table, agreement_finding, settings_section, warning_findings

_SMALL_FOLD = 15


def crossval_page(result: CrossValidation) -> Page:
    prompts, folds = result.prompts, result.folds
    scored = dict(list(result.predictions.groupby("prompt")))
    panels = {p and f"Prompt {p}": (scored[p], scale) for p, scale in result.scales.items() if p in scored}
    sections = [Section("Machine against human", (machine_against_human(panels, "Human score"),))]
    if histories := [fit["history"] for fit in result.fits if fit["history"]]:
        sections.append(Section("Training", (loss_curves(histories),)))

    definitions = (
        "QWK and “same level” compare rounded scores; Pearson and RMSE use the unrounded estimate. "
        "“Within interval” is the share of single human scores inside the 90% interval."
    )
    if "qwk_adjusted" in folds:
        definitions += " The “adjusted” columns compare with rater-adjusted scores, the others with the mean raw mark."
    by_fold = accuracy_table(folds, definitions)
    by_prompt = accuracy_table(prompts, "Each prompt's mean over its folds.")
    tables = [by_prompt, by_fold] if len(folds) > len(prompts) else [by_fold]
    if len(result.trait_folds):
        tables.insert(1, accuracy_table(result.traits, "Each trait's mean over its folds, and then over its prompts."))
    sections += [*card_sections(result.card), Section("Accuracy", tuple(tables))]
    chosen = [{"prompt": fit["prompt"], "fold": fit["fold"], **fit["chosen"]} for fit in result.fits]
    sections.append(settings_section(result.settings, chosen))

    subtitle = (
        f"The {result.settings.pipeline.scorer} scorer on {count(int(folds['n'].sum()), 'essay')} in "
        f"{count(folds['fold'].nunique(), 'test fold')}. Each was scored by a model trained on the other folds."
    )
    findings = (*_findings(result), *warning_findings(result.warnings))
    return Page("Cross-validation", subtitle, findings, tuple(sections))


def _findings(result: CrossValidation) -> list[Finding]:
    prompts, small = result.prompts, result.folds["n"].min() < _SMALL_FOLD
    findings = [agreement_finding(result.pooled if small else prompts, "the human scores")]
    if small:
        headline = f"Some folds have under {_SMALL_FOLD} essays, so that figure pools all folds."
        findings.append(
            Finding(headline, "The tables' figures for single folds, and their means, are erratic.", "warning")
        )
    if "qwk_adjusted" in prompts:
        findings.append(
            Finding(
                f"Against the same marks after rater adjustment, QWK is {prompts['qwk_adjusted'].mean():z.3f}.",
                "The raters were measured on the training folds alone. Adjusted marks lack the raters' harshness, but "
                "are drawn toward the average, which can lower QWK; Pearson's r is the fairer comparison.",
            )
        )
    if len(prompts) > 1 and prompts["qwk"].notna().any():
        ranked = prompts.dropna(subset="qwk").sort_values("qwk")
        worst, best = ranked.iloc[0], ranked.iloc[-1]
        findings.append(
            Finding(
                f"It does best on prompt {best['prompt']} (QWK {best['qwk']:z.3f}) and worst on prompt "
                f"{worst['prompt']} ({worst['qwk']:z.3f})."
            )
        )
    return [*leading_findings(result.card), *findings, *card_findings(result.card)]
