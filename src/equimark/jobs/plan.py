"""`plan`: deal essays to raters, or list the extra ratings that help most."""

import os
from dataclasses import dataclass

import pandas as pd

from equimark.core.errors import UsageError
from equimark.core.essays import Essays
from equimark.core.messages import Hint, Use
from equimark.core.options import names
from equimark.core.ratings import Ratings
from equimark.core.wording import count
from equimark.files.inputs import at_home
from equimark.files.output.gate import OutputKind
from equimark.files.rater_lists import conflicts_in, read_conflicts, read_names
from equimark.files.values.names import clean_name
from equimark.jobs.reader import Reader, grades_of
from equimark.jobs.requests import PlanRequest
from equimark.jobs.result import TableResult, claim
from equimark.moderation.plan import Plan, deal
from equimark.moderation.plan_discrepancy import DISCREPANCY
from equimark.moderation.plan_extra import Wanted, extra_ratings
from equimark.moderation.plan_sample import SAMPLE
from equimark.moderation.voters import without_observers


def run(request: PlanRequest) -> "MarkingPlan":
    for name in ("near_boundary", "observer", "moderate", "discrepancy"):
        if request.ratings is None and getattr(request, name) is not None:
            raise UsageError(Hint(name), " needs the marks so far; ", Use("ratings"))
    if request.ratings is not None and request.per_essay is not None:
        instead = ("; with ", Hint("ratings"), ", use ", Hint("links"), " and ", Hint("near_boundary"))
        raise UsageError(Hint("per_essay"), " deals new essays", *instead)
    with claim(request, MarkingPlan.KIND) as (gate, inputs):
        given, grades, seed = request.raters, grades_of(request), request.seed
        raters = (
            read_names(os.fspath(given))
            if isinstance(given, str | os.PathLike)
            else [clean_name(str(name)) for name in given]
        )
        essays, ratings = _read(request)
        conflicts = _conflicts(request, essays)
        if ratings is None:
            each = request.per_essay or min(2, len(raters))
            plan = deal(essays, raters, per_essay=each, links=request.links or 1, conflicts=conflicts, seed=seed)
        else:
            ratings = without_observers(ratings, names(request.observer))
            plan = extra_ratings(essays, raters, ratings, _wanted(request), grades, conflicts, seed)
        return MarkingPlan(plan.table, plan.warnings, tuple(raters), inputs=inputs).through(gate)


def _is_targeted(request: PlanRequest) -> bool:
    return request.moderate is not None or request.discrepancy is not None


def _wanted(request: PlanRequest) -> Wanted:
    """Beside samples or third markings, links and doubtful essays come only when asked for."""
    if _is_targeted(request):
        return Wanted(request.links or 0, request.near_boundary or 0, request.moderate or 0, request.discrepancy)
    return Wanted(request.links or 5, request.near_boundary)


def _read(request: PlanRequest) -> tuple[Essays, Ratings | None]:
    """For samples and third markings the marks may stand for the essays too, as when the scripts are on paper."""
    reader, also = Reader(request, request.essays, request.ratings), names(request.not_by)
    if request.ratings is None:
        return reader.essays(also_keep=also), None
    paths = [given for given in (request.essays, request.ratings) if isinstance(given, str | os.PathLike)]
    same = at_home(paths[0]) == at_home(paths[1]) if len(paths) == 2 else request.essays is request.ratings
    if not (same and _is_targeted(request)):
        return reader.both(also_keep=also)
    reader.for_ratings.keep.extend(also)
    ratings = reader.ratings()
    ids = ratings.table["id"]
    table, kept = ids.drop_duplicates().to_frame().assign(text="").reset_index(drop=True), ratings.kept
    if kept is not None:
        kept = kept.groupby(ids, sort=False).agg(_joined).reset_index(drop=True)
    return Essays(table, kept=kept, reading=ratings.reading), ratings


def _joined(cells: "pd.Series[str]") -> str:
    return ";".join(filter(None, cells.unique()))


def _conflicts(request: PlanRequest, essays: Essays) -> list[tuple[str, str]]:
    found, column = [] if request.conflicts is None else read_conflicts(request.conflicts), request.not_by
    if column:
        if essays.kept is None or column not in essays.kept:
            raise UsageError(f"the essays were read without the column {column!r}; read them with keep=[{column!r}]")
        for essay, cell in zip(essays.ids, essays.kept[column], strict=True):
            found += conflicts_in(essay, cell)
    return found


@dataclass(frozen=True, eq=False, repr=False)
class MarkingPlan(Plan, TableResult):
    """One row of `table` for each rating to be made."""

    KIND = OutputKind.PLAN
    raters: tuple[str, ...] = ()

    def outcome(self) -> list[str]:
        loads = self.table["rater"].value_counts().reindex(self.raters, fill_value=0)
        reasons = self.table["reason"].astype(str)
        purposes = {"link": "to link raters", DISCREPANCY: "third marks", SAMPLE: "in moderation samples"}
        counts = {words: int(reasons.str.startswith(start).sum()) for start, words in purposes.items()}
        parts = "".join(f", {n:,} of them {words}" for words, n in counts.items() if n)
        each = f"{loads.min():,}" if loads.min() == loads.max() else f"{loads.min():,} to {loads.max():,}"
        return [f"{count(len(self.table), 'rating')}: {each} for each rater{parts}."]
