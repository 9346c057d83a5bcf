"""The model card in a report: its conclusions and its tables, for `train` and `crossval` alike."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from equimark.core.wording import count, listing
from equimark.metrics.thresholds import SMALL_GROUP, Check
from equimark.model.card import LIMITS, Card, below_length
from equimark.model.interval import COVERAGE
from equimark.report.charts import chart
from equimark.report.evaluation import checks_table, fairness_finding, group_tables, thresholds_finding
from equimark.report.page import Block, Chart, Finding, Section, Table
from equimark.report.scorer_findings import span
from equimark.report.svg import AMBER, BLUE, GREY
from equimark.training.card import FEW_TESTED

_CLEAR_LEAD = 0.02
_MOST_PANELS = 8
_MOST_ROWS = 200


def _tested(card: Card) -> Card:
    return card | {"prompts": [own for own in card["prompts"] if own["accuracy"]["n"]]}


def card_findings(card: Card) -> list[Finding]:
    card = _tested(card)
    if not (prompts := card["prompts"]):
        return []
    checks = [
        Check(**check | {"name": check["name"] + _on(own, card), "value": _number(check["value"])})
        for own in prompts
        for check in own["checks"]
    ]
    thresholds = thresholds_finding(checks)
    compared = "These compare the unrounded estimate with one human's mark, so their QWK isn't that of the scores."
    thresholds = replace(thresholds, detail=f"{thresholds.detail} {compared}")
    findings = [thresholds, *_human_findings(prompts), *_grade_findings(prompts), *_length_findings(prompts)]
    findings += [*_trait_findings(card), _interval_finding(card)]
    if len(tests := _stacked(card, "fairness")):
        findings.append(fairness_finding(tests, _stacked(card, "groups")))
    return findings


def leading_findings(card: Card) -> list[Finding]:
    """What a report must say before anything else."""
    detail = "Try more marked essays or another scorer. A network may also need more epochs."
    return [Finding(headline, detail, "warning") for headline in below_length(card["prompts"])]


def limits_finding() -> Finding:
    return Finding("The scorer doesn't understand essays, so a person should check any score that matters.", LIMITS[1])


def card_section(card: Card) -> Section:
    return Section("Model card", (_overview(card), *_traits(card), *card["limits"]))


def card_sections(card: Card) -> list[Section]:
    if not (whole := card)["prompts"]:
        return []
    if not (card := _tested(whole))["prompts"]:
        return [Section("Model card", tuple(whole["limits"]))]
    checks = _stacked(card, "checks")
    caption = "the unrounded estimate against one human's mark, drawn at random where an essay has several"
    sections = [
        card_section(card),
        Section("The customary thresholds", (checks_table(checks, caption),)),
        Section("Do the intervals hold?", _intervals(card)),
    ]
    if len(groups := _stacked(card, "groups")):
        sections.append(Section("Agreement and fairness by group", group_tables(groups, _stacked(card, "fairness"))))
    return sections


def _number(value: float | None) -> float:
    return np.nan if value is None else value


def _on(own: Card, card: Card) -> str:
    return f" on prompt {own['prompt']}" * (len(card["prompts"]) > 1)


def _stacked(card: Card, key: str, inside: str | None = None) -> pd.DataFrame:
    """A list of every prompt's as one table, led by `Prompt` if there are several."""
    return _table(card, ((own, row) for own in card["prompts"] for row in (own[inside] if inside else own)[key]))


def _table(card: Card, rows: Iterable[tuple[Card, dict[str, Any]]]) -> pd.DataFrame:
    several = len(card["prompts"]) > 1
    table = pd.DataFrame([({"Prompt": own["prompt"]} if several else {}) | row for own, row in rows])
    return table.astype({name: float for name in table if table[name].isna().all()})


def _mean(prompts: Iterable[Card], part: str, figure: str) -> float:
    return float(np.mean([own[part][figure] or 0 for own in prompts]))


def _human_findings(prompts: list[Card]) -> list[Finding]:
    twice = [own for own in prompts if own["against_one_human"]["n_double_scored"] >= SMALL_GROUP]
    if not twice:
        return []
    machine, human = (_mean(twice, "against_one_human", figure) for figure in ("qwk", "qwk_of_two_humans"))
    how = "better than" if machine > human + 0.03 else "worse than" if machine < human - 0.03 else "about as well as"
    headline = f"It agrees with one rater {how} another rater does: QWK {machine:z.2f} against {human:z.2f}."
    detail = (
        "The raters' figure is from the essays that two people marked. The machine's is of its unrounded estimate, "
        "which tends to agree better than its rounded score."
    )
    return [Finding(headline, detail, "warning" if machine < human - 0.1 else "plain")]


def _grade_findings(prompts: list[Card]) -> list[Finding]:
    if "grades" not in prompts[0]:
        return []
    headline = f"Its score earns the same grade as one rater's mark {_mean(prompts, 'grades', 'same_as_one_human'):.0%}"
    detail = f"The grades are {prompts[0]['grades']['boundaries'].replace(',', ', ')}."
    if twice := [own for own in prompts if own["grades"]["same_for_two_humans"] is not None]:
        detail += f" Two raters give the same grade {_mean(twice, 'grades', 'same_for_two_humans'):.0%} of the time."
    return [Finding(f"{headline} of the time.", detail)]


def _length_findings(prompts: list[Card]) -> list[Finding]:
    if below_length(prompts):  # among the leading findings
        return []
    machine, length = (_mean(prompts, part, "qwk") for part in ("accuracy", "length_only"))
    figures = f"QWK {machine:z.2f} against {length:z.2f}"
    if machine >= length + _CLEAR_LEAD:
        if sum(own["accuracy"]["n"] for own in prompts) < FEW_TESTED:
            return [Finding(f"It may beat scoring by length alone: {figures}.", "So few essays can't settle that.")]
        return [
            Finding(f"It beats scoring by length alone: {figures}.", "The gap is what it has learned beyond length.")
        ]
    detail = "So far it has learned little else, and a longer essay will tend to score higher whatever it says."
    return [Finding(f"It does little or no better than scoring by length alone: {figures}.", detail, "warning")]


def _trait_findings(card: Card) -> list[Finding]:
    kappas = pd.DataFrame(
        [{name: t["accuracy"]["qwk"] or 0.0 for name, t in own["traits"].items()} for own in card["prompts"]]
    )
    if kappas.empty:
        return []
    ranked = kappas.mean().sort_values(ascending=False)
    each = listing((f"{name} {value:z.2f}" for name, value in ranked.items()), 12)
    headline = f"It also scores {count(len(ranked), 'trait')}, with a mean QWK of {ranked.mean():z.2f}."
    if weights := card["prompts"][0].get("weights"):
        headline = f"It scores the rubric's criteria too, with a mean QWK of {ranked.mean():z.2f}."
        total = " + ".join(name if weight == 1 else f"{weight:g} × {name}" for name, weight in weights.items())
        return [Finding(headline, f"The score is always {total}. By criterion: {each}.")]
    return [Finding(headline, f"By trait: {each}.")]


def _interval_finding(card: Card) -> Finding:
    prompts = card["prompts"]
    widths = [own["intervals"]["width"] for own in prompts]
    span = " to ".join(dict.fromkeys(f"{w:.2g}" if w < 10 else f"{w:.0f}" for w in (min(widths), max(widths))))
    headline = (
        f"The 90% intervals are about {span} points wide, and held {_mean(prompts, 'intervals', 'coverage'):.0%} of "
        "the human scores."
    )
    short = [
        f"{name}{_on(own, card)} ({row['coverage']:.0%})"
        for own in prompts
        for name, row in (
            ("all essays", own["intervals"]),
            *((f"a score of {row['score']}", row) for row in own["intervals"]["by_score"]),
            *((f"{row['column']} = {row['group']}", row) for row in own["intervals"]["by_group"]),
        )
        if row["too_narrow"]
    ]
    detail = "An interval is meant for the score that one human would give."
    if short:
        return Finding(f"{headline} They are too narrow for {listing(short, 3)}.", detail, "warning")
    return Finding(headline, f"{detail} No score level or group with enough essays to judge falls clearly short.")


def _figures(own: Card) -> dict[str, Any]:
    return {
        "Essays": own["essays"],
        "Scale": own["scale"],
        "Target": own["target"] + (f", {count(own['raters'], 'rater')}" if own["raters"] else ""),
        "Weight of the base": own.get("base_share"),
        "Tested": own["accuracy"]["n"],
        "QWK": own["accuracy"]["qwk"],
        "Its interval": span(own["accuracy"]["qwk_interval"]),
        "QWK by length alone": own["length_only"]["qwk"],
        "Within interval": own["intervals"]["coverage"],
    }


def _overview(card: Card) -> Table:
    def row(own: Card) -> dict[str, Any]:
        short, _, long = own["characters"]
        return _figures(own) | {"PRMSE": own["against_one_human"]["prmse"], "Characters": f"{short:,} to {long:,}"}

    table = _table(card, ((own, row(own)) for own in card["prompts"])).dropna(axis="columns", how="all")
    return Table(table, f"{card['tested_by']} Nine essays in ten have that many characters.", 3, _MOST_ROWS)


def _traits(card: Card) -> list[Table]:
    rows = (
        (own, {"Trait": name, **_figures(trait)}) for own in card["prompts"] for name, trait in own["traits"].items()
    )
    table = _table(card, rows).dropna(axis="columns", how="all")
    return [Table(table, "The same for each trait.", 3, _MOST_ROWS)] if len(table) else []


def _intervals(card: Card) -> tuple[Block, ...]:
    blocks: list[Block] = [_coverage_chart(card)]
    if len(groups := _stacked(card, "by_group", "intervals")):
        groups["too_narrow"] = groups["too_narrow"].map({True: "too narrow", False: "holds"}).fillna("too few to judge")
        headings = {"column": "Column", "group": "Group", "n": "Essays", "coverage": "Within interval"}
        headings |= {"width": "Mean width", "too_narrow": "Outcome"}
        blocks.append(Table(groups.rename(columns=headings), "The same by group.", 3, _MOST_ROWS))
    return tuple(blocks)


def _coverage_chart(card: Card) -> Chart:
    shown = card["prompts"][:_MOST_PANELS]
    columns = min(len(shown), 2)
    rows = -(-len(shown) // columns)

    def draw(figure: Figure) -> None:
        panels = figure.subplots(rows, columns, squeeze=False, sharey=True).ravel()
        for axes, own in zip(panels, shown, strict=False):
            bands = own["intervals"]["by_score"]
            axes.axhline(100 * COVERAGE, color=GREY, linewidth=1)
            colours = [{True: AMBER, False: BLUE, None: GREY}[band["too_narrow"]] for band in bands]
            axes.scatter(range(len(bands)), [100 * band["coverage"] for band in bands], c=colours, clip_on=False)
            names = [f"{band['score'].replace(' to ', '–')[:12]}\n({band['n']:,})" for band in bands]
            axes.set_xticks(range(len(bands)), names, fontsize=8)
            axes.set(title=f"Prompt {own['prompt']}" * (len(card["prompts"]) > 1), xlim=(-0.5, len(bands) - 0.5))
        panels[0].set_ylim(min(panels[0].get_ylim()[0], 70), 101)
        figure.supylabel("Within the interval, %", fontsize=9.5)
        for axes in panels[len(shown) :]:
            axes.remove()

    caption = (
        "The share of human scores within the 90% interval, by the machine's score, with the number of essays. Orange "
        f"is clearly too low; grey rests on under {SMALL_GROUP} essays."
    )
    more = f" The first {len(shown)} prompts are shown." * (len(card["prompts"]) > len(shown))
    return chart(draw, caption + more, height=0.6 + 1.8 * rows)
