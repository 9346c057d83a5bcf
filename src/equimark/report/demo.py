"""The report of `equimark demo`: how well the simulation's known values were recovered."""

import pandas as pd
from matplotlib.figure import Figure

from equimark.core.messages import Hint, Message
from equimark.core.wording import count
from equimark.evaluation.demo import CLASS_SIZE, DRIFT, MARKED, RATERS, SAMPLE_SIZE, TOLERANCE, UNMARKED, Cycle, Demo
from equimark.metrics.agreement import pearson, rmse
from equimark.report.card import card_section
from equimark.report.charts import chart
from equimark.report.page import Chart, Finding, Page, Section, Table
from equimark.report.svg import AMBER, BLUE, GREY

_FILES = {
    "cycle/": "The marking cycle above. Its rubric.toml and class_marks.csv serve as templates.",
    "marks.csv": "Input: one row per mark. Use it as a template.",
    "essays.csv": "Input: the marked essays.",
    "new_essays.csv": "Input: the essays to score.",
    "raters/": Message("From ", Hint(job="adjust"), " on marks.csv. Its report.html is the one to forward."),
    "model/": Message(
        "From ", Hint("ratings", "marks.csv", job="train"), " on essays.csv. Its report has the whole card."
    ),
    "scores.csv": Message("From ", Hint(job="score"), " on new_essays.csv."),
    "classes.csv": "Input: six teachers' marks for their own classes, with the essays.",
    "classes/": Message("From ", Hint("essays", "classes.csv", job="adjust"), " on classes.csv."),
}


def demo_page(demo: Demo, cycle: Cycle) -> Page:
    raters = demo.raters.reset_index()[["rater", "quirk", "diagnosis", "severity", "estimate", "se"]]
    headings = ["Rater", "Planted quirk", "Diagnosis", "Simulated severity", "Estimated severity", "Standard error"]
    sections = (
        Section("Were the raters recovered?", (_severity_chart(demo.raters),)),
        Section("Were the scores recovered?", (_score_chart(demo),)),
        Section("A department's marking cycle", (_cycle_steps(cycle),)),
        Section("The raters", (Table(raters.set_axis(headings, axis="columns")),)),
        Section("What the guards found", (_flagged(demo),)),
        card_section(demo.training.model.card),
        Section(
            "What is in this folder",
            (Table(pd.DataFrame(_FILES.items(), columns=["File", "What it is"], dtype=object)),),
        ),
    )
    subtitle = (
        f"{RATERS} simulated raters marked {MARKED} simulated essays, two to an essay; {UNMARKED} more were left."
    )
    return Page("Equimark on simulated data", subtitle, _findings(demo, cycle), sections)


def _findings(demo: Demo, cycle: Cycle) -> tuple[Finding, ...]:
    raters, marked, unmarked = demo.raters, demo.marked, demo.unmarked
    planted, diagnosed = raters[raters["quirk"] != ""], raters["diagnosis"].fillna("")
    named = [rater for rater, quirk in planted["quirk"].items() if quirk in diagnosed.to_dict()[rater]]
    raw, adjusted = (rmse(marked["simulated"], marked[column]) for column in ("raw_mean", "adjusted"))
    machine, human = (rmse(unmarked["simulated"], unmarked[column]) for column in ("estimate", "human"))
    held = marked["simulated"].between(marked["low"], marked["high"]).mean()
    covered = unmarked["human"].between(unmarked["low"], unmarked["high"]).mean()
    return (
        Finding(
            "All of this data is simulated, so the right answers are known.",
            "The essays are put together from stock phrases, unlike real ones. These figures show "
            "that the method works as meant, not how accurate it will be on your essays.",
            "warning",
        ),
        *_cycle_findings(cycle),
        Finding(
            f"Equimark named {len(named)} of the {len(planted)} planted quirks, and its severities correlate "
            f"{pearson(raters['severity'], raters['estimate']):.2f} with the simulated ones.",
            "Planted: " + "; ".join(f"{rater} {quirk}" for rater, quirk in planted["quirk"].items()) + ". Of the other "
            f"{len(raters) - len(planted)} raters, {(diagnosed.drop(planted.index) != '').sum()} got a diagnosis.",
        ),
        Finding(
            f"Raw means miss the simulated scores by {raw:.2f} points, and rater-adjusted scores by {adjusted:.2f}.",
            f"That is the root mean square. The 90% intervals hold {held:.0%} of the simulated scores.",
            "good" if adjusted < raw else "plain",
        ),
        Finding(
            f"On the {len(unmarked)} untouched, unmarked essays the scorer misses by {machine:.2f} points, and one "
            f"simulated rater by {human:.2f}.",
            f"The scorer's 90% intervals hold {covered:.0%} of that rater's marks, which it never saw.",
            "good" if machine < human else "plain",
        ),
        _guards_finding(demo),
        _school_finding(demo.pupils),
    )


def _cycle_findings(cycle: Cycle) -> tuple[Finding, Finding]:
    first, second = (panel.table("scores").set_index("id") for panel in (cycle.issued, cycle.next_year))
    raw, moderated = (rmse(cycle.simulated[first.index], first[name]) for name in ("raw_total", "moderated"))
    grades = cycle.issued.issued[None].grades
    right = first["grade"] == (grades.of(cycle.simulated[first.index]) if grades else "")
    second = second[~second["benchmark"].astype(bool)]
    before, after = ((second[name] - cycle.simulated[second.index]).mean() for name in ("raw_total", "moderated"))
    return (
        Finding(
            f"In a simulated department, raw totals miss by {raw:.1f} points out of 36, and moderated marks by "
            f"{moderated:.1f}.",
            f"Four teachers each marked a class, and a moderator {SAMPLE_SIZE} scripts of each. Equimark expected "
            f"{first['grade_chance'].mean():.0%} of the grades to be right, and {right.mean():.0%} are.",
            "good" if moderated < raw else "plain",
        ),
        Finding(
            f"A year later, raw totals run {before:+.1f} points from the first year's standard, and moderated marks "
            f"{after:+.1f}.",
            f"Every marker had grown {DRIFT:g} points kinder. {len(cycle.tables['benchmarks'])} benchmark scripts, "
            "marked again, showed it.",
            "good" if abs(after) < abs(before) else "plain",
        ),
    )


def _cycle_steps(cycle: Cycle) -> Table:
    n = {name: len(table) for name, table in cycle.tables.items()}
    issue = Hint("standard", "Moderator", job="adjust"), ", with ", Hint("observer", "Trainee"), ", "
    steps = [
        (f"Teachers mark their own classes, {n['class_marks']} scripts in all.", "", "class_marks.csv"),
        (
            f"A moderator marks {n['sample']} of them again, and so does a trainee.",
            Message(Hint("moderate", str(SAMPLE_SIZE), job="plan")),
            "sample.csv",
        ),
        (
            f"{count(n['third_markers'], 'script')} with totals over {TOLERANCE} points apart get a third marker.",
            Message(Hint("discrepancy", str(TOLERANCE), job="plan")),
            "third_markers.csv",
        ),
        (
            "The marks are issued, with a statement for each pupil.",
            Message(*issue, Hint("resolve", "closest"), " and ", Hint("statements", switch=True)),
            "issued/",
        ),
        (
            "The next year's marks are held to that standard.",
            Message(Hint("anchor", "issued", job="adjust"), ", with ", Hint("benchmarks", "benchmarks.csv")),
            "next_year/",
        ),
    ]
    table = pd.DataFrame(steps, columns=["Step", "Command", "In cycle/"], dtype=object)
    return Table(table, Message("Every command also takes ", Hint("rubric", "rubric.toml"), "."))


def _guards_finding(demo: Demo) -> Finding:
    scores = demo.scores.set_index("id")
    flagged = scores["flags"] != ""
    caught, others = flagged[demo.tampered.index], flagged.drop(demo.tampered.index)
    return Finding(
        f"The guards flagged {caught.sum()} of the {len(caught)} essays that were tampered with, and {others.sum()} of "
        f"the other {len(others)}.",
        f"Those, and the {(scores['review'] & ~flagged).sum()} whose scores are least certain, have “review” set in "
        "scores.csv, for a person to mark. The simulated essays share stock phrases, which can look like copying.",
        "good" if caught.all() else "plain",
    )


def _flagged(demo: Demo) -> Table:
    scores = demo.scores.join(demo.tampered, on="id").sort_values("done", kind="stable")
    table = scores[(scores["flags"] != "") | scores["done"].notna()].fillna({"done": "nothing"})
    headings = {"id": "Essay", "done": "What was done", "estimate": "Estimate", "flags": "Flags", "reasons": "Reasons"}
    return Table(
        table[list(headings)].rename(columns=headings), "A flag asks for a person; it doesn't change the score."
    )


def _school_finding(pupils: pd.DataFrame) -> Finding:
    raw, linked = (pearson(pupils["simulated"], pupils[name]) for name in ("raw_mean", "moderated"))
    return Finding(
        f"Where six teachers each mark only their own class, raw marks correlate {raw:.2f} with the simulated scores, "
        f"and marks moderated by the essays' text {linked:.2f}.",
        f"That is another simulation, with {CLASS_SIZE} pupils to a class and no script marked twice.",
        "good" if linked > raw else "plain",
    )


def _severity_chart(raters: pd.DataFrame) -> Chart:
    ranked = raters.sort_values("severity")

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        names = [f"{rater} ({quirk})" if quirk else str(rater) for rater, quirk in ranked["quirk"].items()]
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.errorbar(ranked["estimate"], names, xerr=1.645 * ranked["se"], fmt="o", color=BLUE, label="Estimated")
        axes.plot(ranked["severity"], names, "|", color=AMBER, markersize=14, markeredgewidth=2, label="Simulated")
        axes.set_xlabel("Severity (right is harsher)")
        axes.legend(loc="lower right")

    return chart(
        draw, "Each rater's estimated severity with its 90% interval, and the value that was planted.", height=3.3
    )


def _score_chart(demo: Demo) -> Chart:
    panels = {
        "Mean of two raw marks": (demo.marked, "raw_mean"),
        "Rater-adjusted": (demo.marked, "adjusted"),
        "Machine, on unmarked essays": (demo.unmarked, "estimate"),
    }

    def draw(figure: Figure) -> None:
        for axes, (title, (table, column)) in zip(figure.subplots(1, 3, sharey=True), panels.items(), strict=True):
            axes.plot((1, 5), (1, 5), color=GREY, linewidth=1)
            axes.scatter(table["simulated"], table[column], s=9, alpha=0.5, linewidths=0)
            axes.set(title=title, xlabel="Simulated score", xticks=range(1, 6), yticks=range(1, 6))

    return chart(
        draw, "An essay's simulated score is the mark that the whole panel would give it on average.", height=3.1
    )
