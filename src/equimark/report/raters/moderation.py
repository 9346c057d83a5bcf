"""The part of the rater report that leads: the marks to issue, their corrections, and how sure the grades are."""

import numpy as np
import pandas as pd

from equimark.core.grades import Grades
from equimark.core.messages import Hint, Message, Remedy, Use
from equimark.core.wording import count, listing
from equimark.moderation.issued import IssuedMarks
from equimark.report.page import Block, Finding, Section, Table
from equimark.report.raters import figures
from equimark.report.raters.findings import changes, named, points


def moderation_findings(issued: IssuedMarks) -> list[Finding]:
    """What moderating did, to whose marks, and how far the result can be trusted."""
    found = [
        _outcome(issued),
        _corrections(issued),
        _year(issued),
        *_facets(issued),
        _observers(issued),
        _precision(issued),
    ]
    return [finding for finding in found if finding]


def moderation_changes(n_changed: int, n_essays: int, grades: Grades | None) -> str:
    return changes("Moderating", n_changed, n_essays, grades)


def _outcome(issued: IssuedMarks) -> Finding:
    (up, down), scores, scale = issued.changes, issued.scores, issued.scale
    headline = moderation_changes(up + down, int(scores["moderated"].count()), issued.grades)
    whose = "the panel's standard"
    if issued.settings.standard in issued.moderation.raters.index:
        whose = f"{issued.settings.standard}'s standard"
    elif issued.moderation.year or issued.moderation.raters["saved"].any():
        whose = "the earlier standard"
    what = f"totals of {listing(rubric.names)}" if (rubric := issued.ratings.rubric) else "marks"
    detail = Message(
        f"The mark to issue is “moderated”: the {what}, corrected for who gave them, on {whose}. A mark moves by "
        f"{points(scores['correction'].abs().mean())} on average. The scale is {scale}",
        "." if scale.downward or scale.labels else ", and higher is taken to be better.",
    )
    if not (rubric or scale.downward or scale.labels):
        detail += Remedy(" If lower is, ", Use("scale", f"{scale.maximum:g}:{scale.minimum:g}"), ".")
    if not issued.grades:
        detail += Remedy(" With ", Hint("grades"), ", this counts the essays that cross your own boundaries.")
    return Finding(headline + (f": {up:,} up, {down:,} down." if up + down else "."), detail)


def _voters(issued: IssuedMarks) -> pd.DataFrame:
    return issued.moderation.raters[~issued.moderation.raters["observer"]]


def _corrections(issued: IssuedMarks) -> Finding | None:
    raters = _voters(issued)
    if len(raters) < 2 or not raters["shared"].any():
        return None
    if not issued.scores["correction"].any():
        if (raters["scripts"] == issued.scores["moderated"].count()).all():
            return Finding("Every rater marked every essay, so their differences cancel, and no mark is corrected.")
        return Finding("The shared scripts show no difference between raters that would change a mark.")
    ranked = raters[raters["effect"].abs() >= 0.005].sort_values("effect")
    ends = pd.concat([ranked[ranked["effect"] < 0][:1], ranked[ranked["effect"] > 0][-1:]])
    if ends.empty:
        return None
    moves = (
        f"{named(str(rater))}'s marks go {'up' if effect < 0 else 'down'} by {points(effect)}"
        for rater, effect in ends["effect"].items()
    )
    detail = (
        f"Nobody's move further. The corrections rest on {count(issued.n_shared, 'script')} that two or more raters "
        "marked, and not on how good anyone's class is. Where the evidence is thin, only part of a gap is corrected."
    )
    return Finding("; ".join(moves) + ".", detail)


def _year(issued: IssuedMarks) -> Finding | None:
    if not (year := issued.moderation.year):
        return None
    return Finding(
        f"The benchmark scripts got {points(year.gap)} {'less' if year.gap < 0 else 'more'} than before, so every "
        f"mark goes {'up' if year.shift > 0 else 'down'} by {points(year.shift)}.",
        f"That rests on {count(year.scripts, 'script')}; the gap's standard error is {year.se:.2f}. Near the ends of "
        "the scale a mark moves less.",
    )


def _facets(issued: IssuedMarks) -> list[Finding]:
    found = []
    for name, levels in issued.moderation.facets.items():
        if not levels["shared"].any():
            detail = f"A harsh {name} can't be told from weak work until some scripts are marked in two."
            found.append(
                Finding(f"No script has more than one {name}, so that facet changes no mark.", detail, "warning")
            )
        else:
            low, high = levels["effect"].idxmin(), levels["effect"].idxmax()
            headline = f"Marks in {name} {low} run {points(np.ptp(levels['effect']))} below those in {name} {high}."
            found.append(Finding(headline, "The moderated marks allow for that."))
    return found


def _observers(issued: IssuedMarks) -> Finding | None:
    observers = issued.moderation.raters[issued.moderation.raters["observer"]]
    if observers.empty:
        return None
    standing = (
        f"{rater} marks {points(own['effect'])} {'lower' if own['effect'] < 0 else 'higher'}"
        + ("" if np.isnan(own["correlation"]) else f" (r = {own['correlation']:.2f})")
        for rater, own in observers.dropna(subset="effect")[:8].iterrows()
    )
    headline = f"{count(len(observers), 'observer')} had no vote: {listing(observers.index)}."
    return Finding(headline, f"Against the marks issued: {'; '.join(standing) or 'no shared script'}.")


def _precision(issued: IssuedMarks) -> Finding | None:
    scores, sure, reliability = issued.scores, issued.classification, issued.moderation.reliability
    if scores["moderated_low"].isna().all():
        return None
    margin = points((scores["moderated_high"] - scores["moderated_low"]).median() / 2)
    within = f"A typical mark is known to within {margin} either way (90% interval)."
    detail = "" if np.isnan(reliability) else f"The marks' reliability is {reliability:.2f}, from the raters' totals."
    if is_poor := reliability < 0.5:
        detail += " Essays differ less than their marks do by chance, so don't rank them by these marks."
    headline = within
    if sure is not None:
        headline = f"About {sure.accuracy:.0%} of the grades are those that very many raters would agree on."
        detail = f"A second marking like this one would give {sure.consistency:.0%} the same grade. {within} {detail}"
    return Finding(headline, detail, "warning" if is_poor else "plain")


def moderation_sections(issued: IssuedMarks) -> list[Section]:
    """The chart and the tables behind those findings."""
    parts = {
        "Scripts to mark again": _mark_again(issued),
        "Raw against moderated marks": _chart(issued),
        "The corrections": _correction_tables(issued),
        "Grades": _grades(issued),
    }
    return [Section(title, tuple(blocks)) for title, blocks in parts.items() if blocks]


def _mark_again(issued: IssuedMarks) -> list[Block]:
    table = issued.mark_again()
    if table.empty:
        return []
    lists = table.groupby(["group", "marked_by"], sort=False)["id"].agg(", ".join).reset_index()
    caption = "Have one moderator mark these too. They span each group's range of marks, and would link all the groups."
    return [Table(lists.set_axis(["Group", "Marked by", "Scripts"], axis=1), caption, max_rows=30)]


def _chart(issued: IssuedMarks) -> list[Block]:
    scores = issued.scores
    scores = scores.dropna(subset="moderated") if scores["moderated"].hasnans else scores
    if not scores["correction"].any():
        return []
    return [figures.before_and_after(scores["raw_total"], scores["moderated"], issued.scale, "moderated mark")]


def _correction_tables(issued: IssuedMarks) -> list[Block]:
    raters = _voters(issued).sort_values("effect", key=np.abs, ascending=False)
    blocks: list[Block] = []
    if raters["shared"].any() or raters["saved"].any():
        table = raters.assign(correction=-raters["effect"]).reset_index()
        columns = {"rater": "Rater", "scripts": "Scripts", "shared": "Shared", "mean_gap": "Mean gap"}
        columns |= {"correlation": "Correlation", "correction": "Correction", "se": "Standard error"}
        columns |= {"spread": "Spread"} if (raters["spread"] != 1).any() else {}
        columns |= {"group": "Group"} if raters["group"].nunique() > 1 else {}
        caption = (
            "The gap and the correlation compare a rater with the others who marked the same scripts. The correction "
            "is added to a middling mark of theirs."
        )
        caption += " A spread below 1 is stretched, and one above 1 is narrowed." if "spread" in columns else ""
        blocks.append(Table(table[list(columns)].rename(columns=columns), caption, max_rows=40))
    for name, levels in issued.moderation.facets.items():
        blocks.append(Table(levels.reset_index(allow_duplicates=True), f"How much higher marks run in each {name}."))
    return blocks


def _grades(issued: IssuedMarks) -> list[Block]:
    grades, sure, scores = issued.grades, issued.classification, issued.scores
    if grades is None or sure is None:
        return []
    table = pd.DataFrame({"Grade": grades.names, "Boundary": [np.nan, *grades.boundaries]})
    for heading, column in (("Raw", "raw_grade"), ("Moderated", "grade")):
        table[heading] = scores[column].value_counts().reindex(grades.names, fill_value=0).to_numpy()
    caption = "How many essays get each grade."
    if not np.isnan(sure.accuracy):
        table["Accuracy"], table["Consistency"] = (
            [np.nan, *sure.boundaries[name]] for name in ("accuracy", "consistency")
        )
        caption += (
            " Accuracy is the share on the right side of that boundary, and consistency the share that a second "
            "marking would leave on the same side."
        )
    blocks: list[Block] = [Table(table[::-1], caption)]
    moved = scores[scores["raw_grade"] != scores["grade"]].sort_values("grade_chance").reset_index()
    if len(moved):
        columns = {"id": "Essay", "raw_total": "Raw", "correction": "Correction", "moderated": "Moderated"}
        columns |= {"raw_grade": "Raw grade", "grade": "Grade", "grade_chance": "Grade chance"}
        caption = "The essays whose grade changes, the least sure first."
        blocks.append(Table(moved[list(columns)].rename(columns=columns), caption, max_rows=15))
    return blocks
