"""The report of `equimark evaluate`."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from equimark.core.wording import count, listing
from equimark.metrics.evaluation import HEADLINE, Evaluation
from equimark.metrics.thresholds import MOST_DSM, SMALL_GROUP, Check, figure_beside_limits
from equimark.report.charts import chart
from equimark.report.page import Block, Chart, Finding, Page, Section, Table
from equimark.report.scorer_charts import machine_against_human
from equimark.report.scorer_findings import HEADINGS, span, warning_findings
from equimark.report.svg import AMBER, BLUE, GREY

_NAMES = HEADINGS | {
    "smd": "SMD",
    "prmse": "PRMSE",
    "kappa": "Kappa",
    "linear_kappa": "Linear kappa",
    "adjacent": "Within one level",
    "dsm": "DSM",
}
_FORMS = {"raw": "as given", "scale": "rescaled", "trim": "trimmed", "round": "rounded"}
_TESTS = {
    "accuracy": "The size of the errors",
    "difference": "The direction of the errors",
    "conditional": "The direction, at equal human scores",
}
_MOST_DRAWN = 40


def evaluation_page(result: Evaluation) -> Page:
    scores = pd.DataFrame({"human": result.scores["human"], "estimate": result.scores[result.judged]})
    plot = machine_against_human(
        {"": (scores.assign(score=result.scores.iloc[:, -1]), result.scale)}, "Human score", "an essay"
    )
    sections = [Section("Machine against human", (plot,))]
    if len(result.groups):
        sections.append(Section("Groups", (_dsm_chart(result.groups),)))
    checks = checks_table(pd.DataFrame(result.checks), f"the machine's scores {_in_words(result.judged)}")
    sections += [Section("The customary thresholds", (checks,)), Section("Agreement", _agreement(result))]
    if len(result.groups):
        sections.append(Section("Agreement and fairness by group", group_tables(result.groups, result.fairness)))
    if result.reading.left_out:
        rows = pd.DataFrame([vars(row) for row in result.reading.left_out]).rename(columns=str.capitalize)
        sections.append(Section("Left out", (Table(rows, max_rows=20),)))
    roles = "; ".join(f"{role}: {column}" for role, column in result.reading.columns.items())
    subtitle = f"{result.reading.source}: {count(len(scores), 'essay')} on a scale of {result.scale} ({roles})."
    findings = (*_findings(result), *warning_findings([*result.reading.warnings, *result.warnings]))
    return Page("Evaluation of machine scores", subtitle, findings, tuple(sections))


def thresholds_finding(checks: Sequence[Check]) -> Finding:
    failed = [
        f"{check.name} is {figure_beside_limits(check.value, 2)} (wanted: {check.threshold})"
        for check in checks
        if check.passed is False
    ]
    untested = [check.name for check in checks if check.passed is None and check.interval is None]
    undecided = [check.name for check in checks if check.passed is None and check.interval]
    n_tested = len(checks) - len(untested)
    caveat = f" These data can't test: {listing(untested, 3)}." if untested else ""
    if undecided:
        caveat = f" Too few essays to be sure of: {listing(undecided, 5)}.{caveat}"
    if failed:
        headline = f"The scores miss {len(failed)} of {n_tested} customary thresholds."
        return Finding(headline, f"{listing(failed)}.{caveat}", "warning")
    if undecided:
        headline = f"It takes more marked essays to decide {len(undecided)} of {n_tested} customary thresholds."
        return Finding(headline, f"One counts as met only if its whole interval does.{caveat}", "warning")
    if n_tested:
        headline = f"The scores meet all {n_tested} customary thresholds{' that could be tested' if untested else ''}."
        return Finding(headline, f"That shows agreement with humans, not that the scores are valid.{caveat}", "good")
    return Finding("These scores can't be judged.", caveat.strip(), "warning")


def _findings(result: Evaluation) -> list[Finding]:
    findings, figures = [thresholds_finding(result.checks)], result.agreement.to_dict("index")[result.judged]
    if not math.isnan(figures["qwk"]):
        low, high = result.intervals[result.judged]["qwk"]
        humans = result.humans.get("qwk", math.nan)
        beside = "" if math.isnan(humans) else f"; two humans reach {humans:z.3f}"
        shift = figures["machine_mean"] - figures["human_mean"]
        findings.append(
            Finding(
                f"Machine and human agree with a QWK of {figures['qwk']:z.3f}{beside}.",
                f"Its 90% interval is {low:z.2f} to {high:z.2f}. The machine scores {abs(shift):.2f} points "
                f"{'higher' if shift > 0 else 'lower'} on average, and gives the same level "
                f"{result.agreement['exact'].iloc[-1]:.0%} of the time.",
            )
        )
    if len(result.fairness):
        findings.append(fairness_finding(result.fairness, result.groups))
    return findings + [
        Finding(f"{_NAMES[name]} is undefined: {why}.") for name, why in result.undefined.items() if name in HEADLINE
    ]


def fairness_finding(fairness: pd.DataFrame, groups: pd.DataFrame) -> Finding:
    tests, small = fairness.dropna(subset="p"), int(groups["small"].sum())
    detail = (
        f"{count(small, 'group has', 'groups have')} under {SMALL_GROUP} essays, too few to judge." if small else ""
    )
    if tests.empty:
        return Finding("The fairness tests are undefined: they need two groups, and errors that vary.", detail)
    columns = tests["column"][tests["p"] < 0.05 / len(tests)].unique()
    level = f"At the 5% level, corrected for {len(tests)} tests. {detail}".strip()
    if len(columns):
        return Finding(f"The machine's errors differ by {listing(columns)}.", level, "warning")
    return Finding(f"No test finds that the machine's errors differ by {listing(tests['column'].unique())}.", level)


def _dsm_chart(groups: pd.DataFrame) -> Chart:
    shown = groups.nlargest(_MOST_DRAWN, "n").sort_index()

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvspan(-MOST_DSM, MOST_DSM, color="#eaf3ee")
        axes.axvline(0, color=GREY, linewidth=0.8)
        for place, row in enumerate(shown.to_dict("records")):
            colour = GREY if row["small"] else AMBER if abs(row["dsm"]) > MOST_DSM else BLUE
            axes.errorbar(row["dsm"], place, xerr=np.nan_to_num(1.645 * row["dsm_se"]), fmt="o", color=colour)
        names = [f"{str(row['column'])[:20]}: {row['group'][:30]} ({row['n']:,})" for row in shown.to_dict("records")]
        axes.set_yticks(range(len(shown)), names)
        axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel="DSM, in SDs (right: the machine is kinder than humans)")

    caption = "Each group, with its size and a 90% interval. The band is the customary limit; grey groups are small."
    largest = f" The {len(shown)} largest are shown." if len(groups) > len(shown) else ""
    return chart(draw, caption + largest, height=0.9 + 0.27 * len(shown))


def _in_words(form: str) -> str:
    return ", ".join(_FORMS[part] for part in form.replace("raw_", "").split("_"))


def checks_table(checks: pd.DataFrame, judged: str) -> Table:
    """`checks` has the fields of `Check`, perhaps after other columns."""
    outcomes = checks["passed"].map({True: "met", False: "missed"}).fillna("can't be tested")
    headings = {"name": "Check", "value": "Value", "threshold": "Threshold", "passed": "Outcome"}
    intervals, table = checks["interval"].map(span, na_action="ignore"), checks.drop(columns="interval")
    if intervals.notna().any():
        outcomes = outcomes.mask(checks["passed"].isna() & intervals.notna(), "undecided")
        table.insert(len(table.columns) - 2, "Interval", intervals.fillna(""))
    table = table.assign(passed=outcomes).rename(columns=headings)
    return Table(table, f"Of Williamson, Xi & Breyer (2012), for {judged}.", digits=3, max_rows=200)


def _agreement(result: Evaluation) -> tuple[Block, ...]:
    forms = result.agreement.rename(index=lambda form: f"Machine, {_in_words(form)}")
    forms.loc[~result.agreement.index.str.endswith("round"), ["exact", "adjacent"]] = np.nan
    if result.humans:
        forms = pd.concat([forms, pd.DataFrame([dict(result.humans)], index=["Second human"])])
    table = forms[["n", *HEADLINE, "kappa", "linear_kappa", "exact", "adjacent"]].rename(columns=_NAMES)
    ends = result.intervals[result.judged]
    intervals = {_NAMES[name]: ends[name] for name in HEADLINE}
    blocks: list[Block] = [
        Table(table.rename_axis("Against the first human").reset_index(), "PRMSE uses every human column.", digits=3),
        Table(
            pd.DataFrame({"90% interval": ["from", "to"], **intervals}),
            f"By bootstrap over the essays, for the machine's scores {_in_words(result.judged)}.",
            digits=3,
        ),
    ]
    if result.scale.n_levels <= 16:
        confusion = result.confusion.rename_axis("Human ↓  Machine →").reset_index()
        blocks.append(Table(confusion, "Essays at each pair of levels."))
    return tuple(blocks)


def group_tables(groups: pd.DataFrame, fairness: pd.DataFrame) -> tuple[Block, ...]:
    """From those tables of an `Evaluation`, perhaps with a column `Prompt`."""
    groups = groups.assign(group=groups["group"] + np.where(groups["small"], " (small)", ""))
    table = groups.filter(["Prompt", "column", "group", "n", "dsm", *HEADLINE, "exact"])
    headings = {"column": "Column", "group": "Group", "test": "Does the group predict", "r2": "Gain in adjusted R²"}
    tests = fairness.assign(test=fairness["test"].map(_TESTS))
    return (
        Table(table.rename(columns=_NAMES | headings), digits=3, max_rows=200),
        Table(tests.rename(columns=headings), "RSMTool's three fairness tests.", digits=3),
    )
