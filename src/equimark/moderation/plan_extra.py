"""Given the marks so far, the further ratings that help most."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import DataError
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.wording import count, listing
from equimark.moderation.plan import Conflicts, Plan, dealer_for, plan_table
from equimark.raters import RaterFit, fit_raters
from equimark.raters.allocation import Dealer

_LEAST_DOUBT = 0.1


def extra_ratings(
    essays: Essays,
    raters: Sequence[str],
    ratings: Ratings,
    *,
    links: int = 5,
    near_boundary: int | None = None,
    grades: Grades | None = None,
    conflicts: Conflicts = (),
    seed: int = 0,
    progress: Progress = silent,
) -> Plan:
    """First `links` ratings for each panel to be joined, then one for each of the essays whose grade is most in doubt.

    `near_boundary` is how many of those; by default a tenth of the marked essays. Without `grades`, the boundaries lie
    halfway between the levels. `doubt` is the chance that the essay belongs in another grade.
    """
    dealer, warnings = dealer_for(essays, raters, conflicts, seed)
    ids, names = pd.Index(essays.ids), pd.Index(raters)
    essay_at, rater_at = (
        ids.get_indexer(pd.Index(ratings.table["id"])),
        names.get_indexer(pd.Index(ratings.table["rater"])),
    )
    if (essay_at < 0).all():
        raise DataError(f"none of its essays is in {essays.reading.source}; check the IDs", ratings.reading.source)
    known = (essay_at >= 0) & (rater_at >= 0)
    for essay, rater in zip(essay_at[known].tolist(), rater_at[known].tolist(), strict=True):
        dealer.readers.setdefault(essay, []).append(rater)
    rows: list[tuple[int, str, str, float]] = []
    doubt = np.zeros(len(ids))
    for prompt, part in ratings.by_prompt().items():
        fit = fit_raters(part, progress=progress)
        at = ids.get_indexer(fit.marks.essays)
        np.maximum.at(doubt, at[at >= 0], _doubt(fit, grades)[at >= 0])
        rater_panel = fit.design.rater_panel.reindex(names, fill_value=0).to_numpy()
        joined = {1}
        for essay, rater, reason in _links(fit, dealer, at, rater_panel, links, joined):
            rows.append((essay, raters[rater], reason, doubt[essay]))
        if apart := sorted(set(range(1, fit.design.n_panels + 1)) - joined):
            where = "" if prompt is None else f" of prompt {prompt}"
            warnings.append(f"None of the raters named can link panel {listing(apart)}{where} to panel 1.")
    n_marked = len(set(essay_at[essay_at >= 0].tolist()))
    doubt_left = np.where(np.isin(np.arange(len(ids)), [row[0] for row in rows]), 0, doubt)
    last = len(rows) + (-(-n_marked // 10) if near_boundary is None else near_boundary)
    for essay in np.argsort(-doubt_left, kind="stable")[: np.count_nonzero(doubt_left >= _LEAST_DOUBT)].tolist():
        if len(rows) < last and (chosen := dealer.pick(dealer.allowed(essay))) is not None:
            dealer.give(essay, chosen)
            rows.append((essay, raters[chosen], "near a grade boundary", doubt[essay]))
    if n_marked < len(ids):
        warnings.append(f"This plan leaves out {count(len(ids) - n_marked, 'essay')} with no mark yet.")
    table = pd.DataFrame(rows, columns=["essay", "rater", "reason", "doubt"]).round({"doubt": 3})
    return Plan(plan_table(essays, table), tuple(warnings))


def _doubt(fit: RaterFit, grades: Grades | None) -> Floats:
    levels, sign, nodes = fit.scale.levels, fit.scale.sign, np.linspace(-8, 8, 801)
    boundaries = np.array(grades.boundaries) if grades else (levels[1:] + levels[:-1]) / 2
    cuts = np.r_[-np.inf, np.interp(np.sort(sign * boundaries), sign * fit.expected_score(nodes), nodes), np.inf]
    theta, se = fit.abilities.to_numpy().T
    above = np.searchsorted(cuts, theta)
    doubt: Floats = ndtr((cuts[above - 1] - theta) / se) + ndtr((theta - cuts[above]) / se)
    return doubt


def _links(
    fit: RaterFit, dealer: Dealer, at: Ints, rater_panel: Ints, links: int, joined: set[int]
) -> Iterator[tuple[int, int, str]]:
    """Join each panel to those in `joined`, which grows, by sending essays both ways.

    Essays of middling quality come first, since a mark at the end of the scale says little about severity.
    """
    essay_panel = fit.design.essay_panel.to_numpy()
    order = np.argsort(np.abs(fit.abilities["theta"].to_numpy()) + dealer.rng.random(len(at)), kind="stable")
    order = order[at[order] >= 0]
    waiting = list(range(2, fit.design.n_panels + 1))
    # A panel with none of the raters named may have to wait for one that has some.
    for panel in waiting * 2:
        if panel in joined:
            continue
        theirs, ours = np.isin(rater_panel, list(joined)), rater_panel == panel
        queues = [
            (iter(order[essay_panel[order] == panel]), theirs),
            (iter(order[np.isin(essay_panel[order], list(joined))]), ours),
        ]
        made = 0
        while made < links and queues:
            queue, takers = queues[made % len(queues)]
            found = next((j for j in queue if (takers & dealer.allowed(int(at[j]))).any()), None)
            if found is None:
                del queues[made % len(queues)]
                continue
            essay = int(at[found])
            rater = dealer.pick(takers & dealer.allowed(essay))
            if rater is not None:
                dealer.give(essay, rater)
                order, made = order[order != found], made + 1
                joined.add(panel)
                yield essay, rater, f"links panels {essay_panel[found]} and {rater_panel[rater]}"
