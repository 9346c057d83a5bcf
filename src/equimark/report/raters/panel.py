"""The whole report of `adjust`."""

from dataclasses import replace

import pandas as pd

from equimark.core.messages import Grave
from equimark.core.reading import Reading
from equimark.core.wording import count
from equimark.moderation.adjustment import Adjustment
from equimark.report.page import Block, Finding, Page, Section, Table, warning_finding
from equimark.report.raters.findings import findings
from equimark.report.raters.moderation import moderation_changes, moderation_findings, moderation_sections
from equimark.report.raters.sections import chart_sections, table_sections
from equimark.report.raters.text_link import link_findings, link_sections

_TITLE, _MOST_PROMPTS = "Moderated marks and their raters", 8


def panel_page(panel: Adjustment) -> Page:
    """With several prompts, a table of them all comes first, and the largest get their own charts and tables."""
    summary, analyses = panel.summary, panel.analyses
    sizes = (count(summary[f"n_{name}s"], name) for name in ("rating", "essay", "rater"))
    subtitle = "{}: {} of {} by {}".format(panel.reading.source, *sizes)
    notes = tuple(map(warning_finding, panel.notes))
    if len(analyses) == 1:
        ((prompt, analysis),) = analyses.items()
        sections = (*_charts(panel, prompt), *table_sections(analysis), *_reading(panel.reading))
        return Page(_TITLE, subtitle, (*_findings(panel, prompt), *notes), sections)
    largest = sorted(analyses, key=lambda prompt: -analyses[prompt].fit.design.n_ratings)[:_MOST_PROMPTS]
    changed = moderation_changes(summary["grades_changed"], summary["n_essays"], panel.grades) + "."
    found = [Finding(changed, f"Each of the {len(analyses):,} prompts was fitted on its own.")]
    charts, tables = [_overview(panel)], []
    for prompt in filter(largest.__contains__, analyses):
        own = _findings(panel, prompt)
        chosen = [finding for rank, finding in enumerate(own) if rank < 2 or finding.tone == "warning"]
        found += [replace(finding, headline=f"Prompt {prompt}: " + finding.headline) for finding in chosen]
        charts += _of_prompt(prompt, _charts(panel, prompt))
        tables += _of_prompt(prompt, table_sections(analyses[prompt]))
    unlinked = sum(analysis.fit.design.n_panels > 1 and not analysis.fit.anchor for analysis in analyses.values())
    if unlinked:
        headline = f"In {count(unlinked, 'prompt')} the raters form unlinked panels, which the model can't compare."
        found.insert(0, Finding(headline, "Compare raters and scores within a panel only.", "warning"))
    return Page(_TITLE, subtitle, (*found, *notes), (*charts, *tables, *_reading(panel.reading)))


def _findings(panel: Adjustment, prompt: str | None) -> list[Finding]:
    """What voids a comparison comes first, then the marks to issue, the raters, and the other warnings."""
    issued, analysis = panel.issued[prompt], panel.analyses[prompt]
    about_text = link_findings(panel.links[prompt], panel.text) if panel.text else []
    warnings = (*issued.warnings, *analysis.warnings)
    raters = issued.moderation.raters[~issued.moderation.raters["observer"]]
    differ = bool((raters["effect"].abs() > 2 * raters["se"] + 0.05 * issued.moderation.saved.sd).any())
    return [
        *(warning_finding(warning) for warning in warnings if isinstance(warning, Grave)),
        *moderation_findings(issued),
        *about_text,
        *findings(analysis, known_to_differ=differ),
        *(warning_finding(warning) for warning in warnings if not isinstance(warning, Grave)),
    ]


def _charts(panel: Adjustment, prompt: str | None) -> list[Section]:
    about_text = link_sections(panel.links[prompt], panel.analyses[prompt]) if panel.text else []
    return moderation_sections(panel.issued[prompt]) + about_text + chart_sections(panel.analyses[prompt])


def _of_prompt(prompt: str | None, sections: list[Section]) -> list[Section]:
    return [replace(section, title=f"Prompt {prompt}: {section.title}") for section in sections]


def _overview(panel: Adjustment) -> Section:
    keys = ["n_essays", "n_raters", "panels", "reliability", "grades_changed", "converged"]
    table = pd.DataFrame([{"prompt": prompt} | part for prompt, part in panel.summary["prompts"].items()])
    table = table[["prompt", *keys]].rename(columns=lambda key: key.removeprefix("n_").replace("_", " "))
    table = table if panel.grades else table.rename(columns={"grades changed": "rounded scores changed"})
    more = (
        f"The {_MOST_PROMPTS} largest prompts follow; tables.xlsx has them all." if len(table) > _MOST_PROMPTS else ""
    )
    return Section("Prompts", (Table(table, more),))


def _reading(reading: Reading) -> list[Section]:
    blocks: list[Block] = list(reading.warnings)
    if reading.columns:
        roles = ", ".join(f"{role} = {column}" for role, column in reading.columns.items())
        blocks.insert(0, f"{reading.source}{f' ({reading.form})' if reading.form else ''}: {roles}.")
    if reading.left_out:
        rows = pd.DataFrame([(left.row, left.reason) for left in reading.left_out], columns=["row", "reason"])
        blocks.append(Table(rows.astype({"row": "Int64"}), "Left out.", max_rows=20))
    return [Section("What was read", tuple(blocks))] if blocks else []
