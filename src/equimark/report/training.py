"""The report of `equimark train`. It lies in the model folder, so it names no essay."""

from dataclasses import replace

import pandas as pd

from equimark.core.grades import Grades
from equimark.core.messages import Hint, Remedy
from equimark.core.wording import count
from equimark.raters import RaterFit
from equimark.raters.analysis import analyse_fit
from equimark.report.advice import advice_findings, advice_sections
from equimark.report.card import card_findings, card_sections, leading_findings, limits_finding
from equimark.report.page import Finding, Page, Section
from equimark.report.raters import figures
from equimark.report.raters.findings import adjusting, severity
from equimark.report.raters.text_link import link_findings
from equimark.report.scorer_charts import loss_curves, machine_against_human
from equimark.report.scorer_findings import accuracy_table, agreement_finding, settings_section, warning_findings
from equimark.training.train import Training

_MOST_RATER_MODELS = 4


def training_page(training: Training, grades: Grades | None = None) -> Page:
    prompts, scorer, card = training.prompts, training.settings.pipeline.scorer, training.model.card
    kinds = {own.labels.kind for own in prompts.values()}
    human = "Rater-adjusted score" if "raw" not in kinds else "Human score"
    tested = {prompt: own for prompt, own in prompts.items() if len(own.held_out)}
    accuracy = pd.DataFrame([{"prompt": p or "", "n": len(own.held_out), **own.accuracy} for p, own in tested.items()])
    about_raters, rater_sections = _raters(training, grades)

    panels = {"" if p is None else f"Prompt {p}": (own.held_out, own.labels.scale) for p, own in tested.items()}
    sections = [Section("Machine against human", (machine_against_human(panels, human),))] if tested else []
    sections += rater_sections
    fits = {id(own.fitted): (prompt, own.fitted) for prompt, own in prompts.items()}.values()
    if histories := [fitted.history for _, fitted in fits if fitted.history]:
        sections.append(Section("Training", (loss_curves(histories),)))
    sections += [*advice_sections(training), *card_sections(card)]
    if tested:
        stricter = Remedy(Hint(job="crossval"), " is the stricter test.")
        sections.append(Section("Accuracy", (accuracy_table(accuracy, stricter, ("qwk", "pearson", "rmse", "exact")),)))
    sections.append(settings_section(training.settings, [{"prompt": p, **fitted.chosen} for p, fitted in fits]))

    findings = [
        *leading_findings(card),
        *([agreement_finding(accuracy, f"the {human.lower()}s")] if tested else []),
        *warning_findings(warning for warning in training.warnings if warning not in training.naming_essays),
        *card_findings(card),
        *advice_findings(training),
        *about_raters,
        limits_finding(),
    ]
    first = next(iter(prompts.values())).labels
    essays = count(sum(own.n_marked for own in prompts.values()), "essay")
    scales = f"on a scale of {first.scale}" if len(prompts) == 1 else f"on {len(prompts)} prompts"
    subtitle = f"The {scorer} scorer, trained on {essays} {scales}."
    if any(own.base_share is not None for own in prompts.values()):
        subtitle = f"The {scorer} scorer, started from a base, with marks for {essays} {scales}."
    if training.n_left_out:
        subtitle += f" {count(training.n_left_out, 'more essay')} had no mark or no text."
    return Page("Trained scorer", subtitle, tuple(findings), tuple(sections))


def _raters(training: Training, grades: Grades | None) -> tuple[list[Finding], list[Section]]:
    """The main conclusions and charts of each rater model. Its warnings are already among the training's."""
    models: dict[RaterFit, str | None] = {}
    findings, sections = [], []
    for prompt, own in training.prompts.items():
        if own.labels.fit:
            models.setdefault(own.labels.fit, prompt)
    for fit, prompt in list(models.items())[:_MOST_RATER_MODELS]:
        prefix, ratings = f"Prompt {prompt}: " if len(models) > 1 else "", training.prompts[prompt].labels.ratings
        if ratings is None or fit.design.n_raters < 2:
            continue
        analysis = analyse_fit(fit, replace(ratings, kept=None))
        found = [finding for finding in (severity(analysis), adjusting(analysis, grades)) if finding]
        if link := training.prompts[prompt].labels.link:
            found = [*link_findings(link, "link"), *found]
        findings += [replace(finding, headline=prefix + finding.headline) for finding in found]
        charts = (figures.severity(analysis), figures.scale_use(analysis), figures.raw_against_adjusted(analysis))
        sections.append(
            Section(f"{prefix}The raters", (*charts, Remedy(Hint(job="adjust"), " gives the full analysis.")))
        )
    return findings, sections
