"""`plan`: deal essays to raters, or list the extra ratings that help most."""

import os
from dataclasses import dataclass

from equimark.core.errors import UsageError
from equimark.core.essays import Essays
from equimark.core.messages import Hint, Use
from equimark.core.options import names
from equimark.core.wording import count
from equimark.files.output.gate import OutputKind
from equimark.files.rater_lists import conflicts_in, read_conflicts, read_names
from equimark.files.values.names import clean_name
from equimark.jobs.reader import Reader, grades_of
from equimark.jobs.requests import PlanRequest
from equimark.jobs.result import TableResult, claim
from equimark.moderation.plan import Plan, deal
from equimark.moderation.plan_extra import extra_ratings


def run(request: PlanRequest) -> "MarkingPlan":
    if request.ratings is None and request.near_boundary is not None:
        raise UsageError(Hint("near_boundary"), " needs the marks so far; ", Use("ratings"))
    if request.ratings is not None and request.per_essay is not None:
        instead = ("; with ", Hint("ratings"), ", use ", Hint("links"), " and ", Hint("near_boundary"))
        raise UsageError(Hint("per_essay"), " deals new essays", *instead)
    with claim(request, MarkingPlan.KIND) as (gate, inputs):
        given, reader = request.raters, Reader(request, request.essays, request.ratings)
        raters = (
            read_names(os.fspath(given))
            if isinstance(given, str | os.PathLike)
            else [clean_name(str(name)) for name in given]
        )
        also, grades, seed = names(request.not_by), grades_of(request), request.seed
        essays, ratings = (
            (reader.essays(also_keep=also), None) if request.ratings is None else reader.both(also_keep=also)
        )
        conflicts = _conflicts(request, essays)
        if ratings is None:
            each = request.per_essay or min(2, len(raters))
            plan = deal(essays, raters, per_essay=each, links=request.links or 1, conflicts=conflicts, seed=seed)
        else:
            plan = extra_ratings(
                essays,
                raters,
                ratings,
                links=request.links or 5,
                near_boundary=request.near_boundary,
                grades=grades,
                conflicts=conflicts,
                seed=seed,
                progress=request.progress,
            )
        return MarkingPlan(plan.table, plan.warnings, tuple(raters), inputs=inputs).through(gate)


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
        n_links = int(self.table["reason"].astype(str).str.startswith("link").sum())
        linking = f", {n_links:,} of them to link raters" if n_links else ""
        return [f"{count(len(self.table), 'rating')}: {loads.min():,} to {loads.max():,} for each rater{linking}."]
