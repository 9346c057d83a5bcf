"""One page for each candidate, which accounts for their mark. It names no other candidate."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.errors import UsageError
from equimark.core.wording import count
from equimark.files.values.headers import meaning
from equimark.moderation.adjustment import Adjustment
from equimark.moderation.issued import IssuedMarks, as_shown
from equimark.moderation.totals import facet_names
from equimark.report.file_names import with_file_names
from equimark.report.page import Block, Finding, Page, Section, Table

_Row = Mapping[Any, Any]
_Line = tuple[str, float, str]
"""A step on the way to the mark, its points, and its evidence."""
_NAMES = ("name", "given_name", "family_name", "writer")
_SAVED = "a saved panel lacks the single marks, so its statements are those in its folder, if any"


def statements(panel: Adjustment, *, name_raters: bool = False) -> Iterator[tuple[str, Page]]:
    """A file name and a page for each candidate who has a mark. Benchmark scripts get none."""
    pages = (
        (essay, prompt, page)
        for prompt, issued in panel.issued.items()
        for essay, page in _Statements(issued, prompt, name_raters).pages()
    )
    return with_file_names(pages, "essay")


def statement(panel: Adjustment, essay: str, prompt: str | None, *, name_raters: bool = False) -> Page:
    """One candidate's page, on the first prompt that has them unless one is named."""
    for own, issued in panel.issued.items():
        if prompt in (None, own):
            for _, page in _Statements(issued, own, name_raters).pages(only=essay):
                return page
    raise UsageError(f"there is no statement for {essay!r}: no such candidate has a mark" if panel.issued else _SAVED)


def _by_essay(table: pd.DataFrame) -> dict[str, list[_Row]]:
    rows = defaultdict(list)
    for row in table.to_dict("records"):
        rows[row["id"]].append(row)
    return dict(rows)


def _names_writer(header: str, cells: "pd.Series[str]", table: pd.DataFrame) -> bool:
    """Whether a kept column holds the candidates' names, and not their raters'."""
    by_essay, by_rater = (cells.groupby(table[key]).nunique().max() for key in ("id", "rater"))
    return meaning(header).kind in _NAMES and by_essay == 1 and by_rater > 1


def _shown(mark: float) -> float:
    return float(as_shown(np.array(mark)))


def _text(mark: float) -> str:
    return f"{_shown(mark):,.2f}".rstrip("0").rstrip(".")


@dataclass(frozen=True)
class _Statements:
    issued: IssuedMarks
    prompt: str | None
    name_raters: bool

    @cached_property
    def _set_aside(self) -> Mapping[Any, int]:
        """By essay: how many of its markings a third marker's rule left out."""
        return self.issued.markings.loc[~self.issued.markings["counts"], "id"].value_counts().to_dict()

    def pages(self, only: str | None = None) -> Iterator[tuple[str, Page]]:
        issued, ratings = self.issued, self.issued.ratings
        table, kept = ratings.table.filter(["id", "rater", "item", "score"]), ratings.kept
        if ratings.facets is not None:
            table = table.join(ratings.facets.set_axis(facet_names(ratings), axis=1).add_prefix("facet "))
        names = [] if kept is None else [name for name in kept if _names_writer(str(name), kept[name], table)]
        if kept is not None and names:
            table["name"] = kept[names].agg(" ".join, axis=1).str.strip()
        given, counted = (
            _by_essay(own if only is None else own[own["id"] == only])
            for own in (table, issued.moderation.markings.assign(part=issued.markings["part"]))
        )
        raters = issued.moderation.raters.to_dict("index")
        scores = issued.scores.join(issued.moderation.essays["group"]).dropna(subset="moderated")
        for essay, score in scores[scores.index.isin(counted)].to_dict("index").items():
            if not score.get("benchmark"):
                yield str(essay), self._page(str(essay), score, given[str(essay)], counted[str(essay)], raters)

    def _page(
        self, essay: str, score: _Row, given: list[_Row], counted: list[_Row], raters: Mapping[Any, _Row]
    ) -> Page:
        order = dict.fromkeys(row["rater"] for row in given)
        labels = {rater: rater if self.name_raters else f"Marker {at}" for at, rater in enumerate(order, 1)}
        lines = [
            self._start(score, labels, counted, self._set_aside.get(essay, 0)),
            *self._corrections(score, labels, counted, raters),
        ]
        lines = [(step, _shown(points), why) for step, points, why in lines]
        if rest := round(_shown(score["moderated"]) - sum(points for _, points, _ in lines), 2):
            lines.append(("Rounding", rest, "Each line, and the mark, is rounded to two decimals."))
        lines.append(("Your mark", _shown(score["moderated"]), "The sum of the lines above."))
        caption = (
            "Markers differ in how strict they are. A correction allows for that, and for nothing about you. Some of "
            "a gap between markers may be chance, so one with few shared scripts is taken to be partly "
            "like the average marker."
        )
        sections = (
            Section("The marks given", self._marks_given(given, labels)),
            Section(
                "From those marks to yours",
                (Table(pd.DataFrame(lines, columns=["Step", "Points", "Why"]), caption, max_rows=len(lines)),),
            ),
            Section("How sure this is", (self._how_sure(score),)),
        )
        about = [given[0].get("name", ""), f"Candidate {essay}", "" if self.prompt is None else f"Task {self.prompt}"]
        return Page("Statement of marks", " · ".join(filter(None, about)), (self._result(score),), sections)

    def _result(self, score: _Row) -> Finding:
        scale, grades, mark = self.issued.scale, self.issued.grades, score["moderated"]
        on = f" out of {scale.maximum:g}" if self.issued.scale_is_stated else ""
        if scale.labels:
            on = f" on a scale from 1 ({scale.labels[0]}) to {scale.maximum:g} ({scale.labels[-1]})"
            on += f", which is nearest to {score['label']}"
        elif scale.downward:
            on = f" on a scale from {scale.minimum:g} (best) to {scale.maximum:g}"
        if not grades:
            return Finding(f"Your mark is {_text(mark)}{on}.")
        rank, side = int(grades.ranks(mark)), "or less" if scale.downward else "or more"
        near = list(zip(grades.names[1:], grades.boundaries, strict=True))[max(rank - 1, 0) : rank + 1]
        needs = " ".join(f"The grade {name} needs {boundary:g} {side}." for name, boundary in near)
        return Finding(f"Your mark is {_text(mark)}{on}, and your grade is {score['grade']}.", needs)

    def _marks_given(self, given: list[_Row], labels: Mapping[str, str]) -> tuple[Block, ...]:
        """Criteria down, and markers across."""
        rubric, scale = self.issued.ratings.rubric, self.issued.ratings.scale
        cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for row in given:
            levels = ", ".join(level for key, level in row.items() if key.startswith("facet ") and level)
            cells[labels[row["rater"]] + (f" ({levels})" if levels else "")][row.get("item", "Mark")].append(
                row["score"]
            )
        items = rubric.names if rubric else tuple(dict.fromkeys(row.get("item", "Mark") for row in given))
        scales = [own.scale for own in rubric.criteria] if rubric else [scale] * len(items)
        rows: list[list[str]] = [
            [
                item,
                *(
                    " and ".join(own.label(mark) if own.labels else f"{mark:g}" for mark in marks.get(item, ()))
                    for marks in cells.values()
                ),
            ]
            for item, own in zip(items, scales, strict=True)
        ]
        if rubric:
            for row_, own in zip(rows, rubric.criteria, strict=True):
                row_[0] += f" ({own.scale})" + ("" if own.weight == 1 else f" × {own.weight:g}")
            whole = ({name: np.mean(marks.get(name, math.nan)) for name in items} for marks in cells.values())
            totals = (float(rubric.total(marks)) for marks in whole)
            shown = ["" if math.isnan(total) else _text(total) for total in totals]
            rows += [["Total", *shown]] if any(shown) else []
        return (Table(pd.DataFrame(rows, columns=["", *cells]), max_rows=len(rows)),)

    def _start(self, score: _Row, labels: Mapping[str, str], counted: list[_Row], n_set_aside: int) -> _Line:
        ratings, is_split = self.issued.ratings, any(row["part"] for row in counted)
        what = "total" if ratings.rubric else "mark"
        why = f"The average of the {what}s above." if len(counted) + n_set_aside > 1 else "As given."
        if not ratings.rubric and "item" in ratings.table:
            why = "The average of all the marks above."
        elif is_split:
            why = "The marks for each criterion are averaged, and those averages make the total."
        if n_set_aside:
            rule = {"last": "the last marker decides", "closest": "the closest two count"}[self.issued.settings.resolve]
            counting = " and ".join(dict.fromkeys(labels[row["rater"]] for row in counted))
            why = (
                f"{why} Where three markers or more gave one, {rule}."
                if is_split
                else f"With three markers or more, {rule}: {counting}."
            )
        return f"The {what} given", score["raw_total"], why

    def _corrections(
        self, score: _Row, labels: Mapping[str, str], counted: Sequence[_Row], raters: Mapping[Any, _Row]
    ) -> Iterator[_Line]:
        moderation = self.issued.moderation

        def points(line: str, rows: Sequence[_Row] = counted) -> float:
            return float(sum(row["share"] * row[f"{line}_correction"] for row in rows))

        for rater in dict.fromkeys(row["rater"] for row in counted):
            own = [row for row in counted if row["rater"] == rater]
            share, why = sum(row["share"] for row in own), self._evidence(rater, raters[rater])
            if share < 0.999 and _shown(points("rater", own)):
                why += f" Their marking is {share:.0%} of your mark."
            yield f"Correction for {labels[rater]}", points("rater", own), why
        for facet, levels in moderation.facets.items():
            for level in dict.fromkeys(row[facet] for row in counted if row[facet] in levels.index):
                shared, effect = int(levels["shared"][level]), float(levels["effect"][level])
                why = (
                    f"Judged by {count(shared, 'script')} that had another {facet} too, marks here run {_gap(effect)}."
                )
                yield (
                    f"Correction for {facet} {level}",
                    points(facet, [row for row in counted if row[facet] == level]),
                    why if shared else f"No script had both this and another {facet}, so there is no evidence.",
                )
        group = moderation.groups.iloc[int(score["group"]) - 1]
        if not math.isnan(group["text_se"]):
            why = (
                f"Nobody else marked this group's {count(int(group['essays']), 'script')}, so their texts were "
                "compared with other groups' by computer. That moves the whole group alike."
            )
            yield "Correction for the group's markers", points("text"), why
        if year := moderation.year:
            why = (
                f"{count(year.scripts, 'earlier script')} were marked again, and came out {_gap(year.gap)} than before."
            )
            yield "Correction to the earlier standard", points("year"), why
        if _shown(points("scale_end")):
            why = "Near an end of the scale a correction is smaller, so that no mark leaves it and the ends stay put."
            yield "End of the scale", points("scale_end"), why

    def _evidence(self, rater: str, about: _Row) -> str:
        standard = self.issued.settings.standard
        if rater == standard:
            return "This is the lead marker, who sets the standard."
        said = ["They were measured in an earlier round."] if about["saved"] else []
        if about["shared"]:
            scripts = count(about["shared"], "script")
            said.append(
                f"On {scripts} that others marked too, they marked {_gap(about['mean_gap'])} than those others."
            )
        if not said:
            return "Nobody else marked any of their scripts, so there is no evidence for a correction."
        whose = "the earlier standard" if self.issued.moderation.raters["saved"].any() else "the average marker"
        if self.issued.moderation.raters["group"].get(standard) == about["group"]:
            whose = str(standard) if self.name_raters else "the lead marker"
        said.append(f"With every marker's strictness allowed for, they mark {_gap(about['effect'])} than {whose}.")
        if abs(about["spread"] - 1) > 0.02:
            wide = "less" if about["spread"] < 1 else "more"
            said.append(
                f"That is for middling work: they use {wide} of the scale, so the correction varies with the mark."
            )
        return " ".join(said)

    def _how_sure(self, score: _Row) -> str:
        if math.isnan(score["moderated_low"]):
            return "Too few scripts were marked twice to say how far other markers would agree with this mark."
        said = (
            "No two markers agree exactly. If very many had marked your work, their average would probably (9 times "
            f"in 10) lie between {score['moderated_low']:.1f} and {score['moderated_high']:.1f}."
        )
        if self.issued.grades:
            chance = score["grade_chance"]
            percent = "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"about {chance:.0%}"
            said += f" The chance that it would earn the same grade is {percent}."
        return said


def _gap(points: float) -> str:
    return f"{abs(points):.2f} points {'lower' if points < 0 else 'higher'}"
