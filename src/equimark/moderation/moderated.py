"""Marks to issue: the marks given, corrected for who gave them and for nothing else."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from equimark.core.arrays import Bools, Floats
from equimark.core.errors import UsageError
from equimark.core.messages import Detail, Hint, Message, Remedy, Use
from equimark.core.threads import one_blas_thread
from equimark.core.wording import count, listing
from equimark.moderation.corrections import MarkCorrections, Reference, correct, effect_errors, mark_errors
from equimark.moderation.markings import LINES, Markings, check_markings, indicators, means, weights
from equimark.moderation.precision import Classification, MarkingError, classify, reliability
from equimark.moderation.rater_effects import RaterEffects
from equimark.moderation.rater_evidence import HeldOutTest, compared, held_out_test, opposed_raters, rater_evidence
from equimark.moderation.saved_standard import SavedRater, SavedStandard
from equimark.moderation.standards import YearShift

_FEW_SHARED = 10
"""Degrees of freedom below which the error of marking is called rough."""
_NOTICEABLE = 0.05
"""A root mean square correction, in SDs of the marks, that is worth a warning if it doesn't help."""


@dataclass(frozen=True, eq=False)
class Moderation:
    """Marks to issue, with every correction and its evidence. All figures are in the total's units."""

    essays: pd.DataFrame
    """By `id`: `raw_total`, `moderated`, `correction`, `se`, `low` and `high` (90%), `raters` and `group`.
    An essay that only observers marked has no raters, group 0 and NaN elsewhere."""
    tabulate: Callable[[], pd.DataFrame]
    """It makes `markings`, which only statements need."""
    lines: tuple[str, ...]
    """`rater`, each further facet, `text`, `year` and `scale_end`."""
    raters: pd.DataFrame
    """By `rater`: `effect` (positive is lenient), `se`, `spread`, `scripts`, `shared`, `mean_gap` and `correlation`
    (with the others' mean on the shared scripts), `group`, `observer`, `saved` and `opposed`."""
    facets: dict[str, pd.DataFrame]
    """For each further facet, by level: `effect`, `se`, `scripts` and `shared`."""
    groups: pd.DataFrame
    """By linked `group`, from 1: `raters`, `essays`, `text_correction` and `text_se` (NaN if no text places it)."""
    reliability: float
    error: MarkingError
    year: YearShift | None
    held_out: HeldOutTest | None
    saved: SavedStandard
    """This standard, for a later `earlier`."""
    warnings: tuple[Message, ...]

    @cached_property
    def markings(self) -> pd.DataFrame:
        """The rows that count, under their own index, with `id`, `rater`, the facets, `total` and `share`.

        Then a `<line>_correction` for each of `lines`, and their sum with the total, `corrected`. Over an essay,
        share × corrected adds up to `moderated`.
        """
        return self.tabulate()

    def classify(self, boundaries: Sequence[float], downward: bool = False) -> Classification:
        """How sure the grades are. A boundary is a grade's lowest mark, or its highest on a `downward` scale."""
        return classify(self.essays["moderated"], self.essays["se"], boundaries, downward)


@one_blas_thread()
def moderate(
    markings: pd.DataFrame,
    low: float,
    high: float,
    *,
    standard: Hashable | None = None,
    observers: Collection[Hashable] = (),
    facets: Sequence[str] = (),
    earlier: SavedStandard | None = None,
    benchmarks: pd.Series | None = None,
    text_evidence: pd.DataFrame | None = None,
    raw_benchmarks: bool = False,
) -> Moderation:
    """The moderated marks of a table with `id`, `rater` and `total`, on a scale from `low` to `high`.

    An optional `weight` is the part of a whole marking that a row covers; its total is still on the whole scale.
    Where an optional `counts` is false, a row helps to measure its rater, but is no part of the essay's mark.
    `facets` names further columns. `benchmarks` holds last year's moderated marks by ID, for scripts marked again.
    If they are `raw_benchmarks`, which still hold their raters' harshness, only their mean is used.
    `text_evidence` has, by ID, the mark `expected` from the text and the `panel_se` of its panel's mean.
    """
    check_markings(markings, low, high, facets, observers)
    _check_raters(markings["rater"], standard, observers)
    watching = markings["rater"].isin(list(observers)).to_numpy()
    voting = markings[~watching] if watching.any() else markings
    counts = voting["counts"].to_numpy(bool) if "counts" in voting else np.ones(len(voting), dtype=bool)
    counted = Markings.of(voting, facets)
    reference = _reference(counted, low, high, standard, earlier, benchmarks, text_evidence)
    reference = replace(reference, raw_benchmarks=raw_benchmarks)
    found, issued = correct(counted, counts, reference), counted.select(counts)

    marks, se = found.raw + found.correction, mark_errors(issued, reference, found)
    found = replace(found, effects=replace(found.effects, design=found.effects.design[:0]))  # which frees its memory
    raters = _rater_table(counted, reference, found)
    raters["opposed"], opposed = opposed_raters(counted, raters)
    held_out, saved = held_out_test(counted, earlier), _saved_standard(raters, reference, found)
    warnings = (*opposed, *_link_warnings(counted, reference, found), *_precision_warnings(found, held_out))
    essays = _essay_table(issued, reference, found, se)
    if watching.any():
        raters = pd.concat([raters, _observer_table(markings[watching], counted, found)])
        essays = essays.reindex(pd.Index(markings["id"].unique(), name="id"))
        essays[["raters", "group"]] = essays[["raters", "group"]].fillna(0).astype(int)
    return Moderation(
        essays=essays,
        tabulate=partial(_marking_table, voting, counts, found.effects, found.text_shift, found.year, found.scale_end),
        lines=("rater", *facets, *LINES[1:]),
        raters=raters.astype({"shared": int}).rename_axis("rater"),
        facets=_facet_tables(counted, found),
        groups=_group_table(found),
        reliability=reliability(marks, se),
        error=found.error,
        year=found.year,
        held_out=held_out,
        saved=saved,
        warnings=warnings,
    )


def _check_raters(raters: pd.Series, standard: Hashable | None, observers: Collection[Hashable]) -> None:
    names = list(raters.unique())
    for option, given in (("standard", [] if standard is None else [standard]), ("observer", observers)):
        if unknown := [name for name in given if name not in names]:
            missing = listing(map(repr, unknown))
            raise UsageError(Hint(option), f" names {missing}, who marked nothing; the raters are {listing(names, 12)}")
    if standard is not None and standard in observers:
        raise UsageError(f"{standard} can't be both the standard and an observer, since an observer changes no mark")
    if not set(names) - set(observers):
        raise UsageError("there are no marks to moderate" + (": every rater is an observer" if names else ""))


def _reference(
    counted: Markings,
    low: float,
    high: float,
    standard: Hashable | None,
    earlier: SavedStandard | None,
    benchmarks: pd.Series | None,
    text: pd.DataFrame | None,
) -> Reference:
    """The options, checked and set out by essay."""
    if earlier and not np.allclose((earlier.low, earlier.high), (low, high)):
        raise UsageError(
            f"the saved standard is for marks from {earlier.low:g} to {earlier.high:g}, not from {low:g} to {high:g}"
        )
    last_year = None
    if benchmarks is not None:
        if standard is not None:
            raise UsageError(Hint("standard"), " and ", Hint("benchmarks"), " each set the standard; give only one")
        last_year = benchmarks.groupby(level=0).mean().reindex(counted.ids).to_numpy(float)
        if np.isnan(last_year).all():
            raise UsageError("none of the benchmark scripts has both an earlier mark and a new one")
    number = None if standard is None else list(counted.raters).index(standard)
    return Reference(low, high, number, earlier, last_year, None if text is None else text.reindex(counted.ids))


def _essay_table(counted: Markings, reference: Reference, found: MarkCorrections, se: Floats) -> pd.DataFrame:
    marks, margin = found.raw + found.correction, se * stdtrit(max(found.error.freedom, 1), 0.95)
    low, high = np.maximum(marks - margin, reference.low), np.minimum(marks + margin, reference.high)
    figures = {"raw_total": found.raw, "moderated": marks, "correction": found.correction, "se": se}
    counts = {"raters": np.bincount(counted.cells[1]), "group": found.group + 1}
    return pd.DataFrame({**figures, "low": low, "high": high, **counts}, counted.ids.rename("id"), copy=False)


def _marking_table(
    voting: pd.DataFrame, counts: Bools, effects: RaterEffects, text: Floats, year: YearShift | None, scale_end: Floats
) -> pd.DataFrame:
    """`text` is the correction by group, and `scale_end` by essay."""
    counted = Markings.of(voting, list(effects.facets)).select(counts)
    lines = {"rater": effects.rater_line(counted), **effects.facet_lines(counted)}
    lines["text"] = text[effects.group[counted.rater]]
    lines["year"] = np.full(len(counted.total), year.shift if year else 0.0)
    lines["scale_end"] = scale_end[counted.essay]
    corrections = {f"{name}_correction": line + 0.0 for name, line in lines.items()}
    rows = voting.loc[counts, ["id", "rater", *effects.facets, "total"]]
    return rows.assign(share=counted.share, **corrections, corrected=counted.total + sum(lines.values()))


def _rater_table(counted: Markings, reference: Reference, found: MarkCorrections) -> pd.DataFrame:
    effects = found.effects
    se = effect_errors(counted, reference, effects) if np.isfinite(found.error.sd) else np.nan
    table = pd.DataFrame({"effect": effects.effect, "se": se, "spread": effects.spread}, counted.raters)
    table = pd.concat([table, rater_evidence(counted)], axis=1)
    return table.assign(group=effects.group + 1, observer=False, saved=effects.saved)


def _observer_table(rows: pd.DataFrame, counted: Markings, found: MarkCorrections) -> pd.DataFrame:
    """The raters' columns for observers. The effect is the mean gap to the marks issued, and is not shrunk."""
    watched, total = Markings.of(rows), rows["total"].to_numpy(float)
    cell, essay, rater = watched.cells
    levelled = total.copy()
    for name, effects in found.effects.facets.items():
        levelled -= np.append(effects, 0)[counted.levels[name].get_indexer(pd.Index(rows[name]))]
    at, size = counted.ids.get_indexer(watched.ids)[essay], len(watched.raters)
    total, levelled = (means(cell, values, weights(rows))[at >= 0] for values in (total, levelled))
    scripts, rater, at = np.bincount(rater), rater[at >= 0], at[at >= 0]
    marks = (found.raw + found.correction)[at]
    pairs = pd.DataFrame({"own": levelled, "issued": marks, "gap": levelled - marks}).groupby(rater)
    sds = pairs.std()
    spread = sds["own"] / sds["issued"].where(sds["issued"] > 1e-9)
    table = pd.DataFrame({"effect": pairs["gap"].mean(), "se": pairs["gap"].sem(), "spread": spread})
    table = table.reindex(range(size)).set_axis(watched.raters)
    evidence = compared(rater, size, total, found.raw[at])
    return table.assign(scripts=scripts, **evidence, group=0, observer=True, saved=False, opposed=False)


def _facet_tables(counted: Markings, found: MarkCorrections) -> dict[str, pd.DataFrame]:
    tables, effects, first = {}, found.effects, len(counted.raters) + 1
    for name, codes in counted.facets.items():
        size, given = len(counted.levels[name]), codes >= 0
        origin = np.zeros(len(effects.fit.effects))
        origin[first : first + size] = np.bincount(codes[given], counted.share[given]) / counted.share[given].sum()
        variance = effects.fit.variance_of(indicators(first + np.arange(size), len(origin)), origin)
        essay, level = np.unique([counted.essay[given], codes[given]], axis=1)
        columns = {
            "effect": effects.facets[name],
            "se": effects.sd * np.sqrt(variance),
            "scripts": np.bincount(level, minlength=size),
            "shared": np.bincount(level[np.bincount(essay)[essay] > 1], minlength=size),
        }
        tables[name] = pd.DataFrame(columns, counted.levels[name].rename(name))
        first += size
    return tables


def _group_table(found: MarkCorrections) -> pd.DataFrame:
    columns = {
        "raters": np.bincount(found.effects.group),
        "essays": np.bincount(found.group),
        "text_correction": found.text_shift,
        "text_se": np.where(found.text_placed, np.sqrt(found.text_variance), np.nan),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(found.text_shift) + 1, name="group"))


def _saved_standard(raters: pd.DataFrame, reference: Reference, found: MarkCorrections) -> SavedStandard:
    """The raters on whom there is evidence, as they stand to the marks issued. Saved raters who were away stay."""
    effects, year = found.effects, found.year
    shift = found.text_shift[effects.group] + (year.shift if year else 0)
    effect = effects.effect - effects.spread * shift
    se = np.hypot(raters["se"].fillna(0), year.se if year else effects.saved_se)
    known = (raters["shared"].to_numpy() > 0) | effects.saved | (shift != 0)
    kept = dict(reference.earlier.raters) if reference.earlier else {}
    for name, *figures in zip(raters.index[known], effect[known], se[known], effects.spread[known], strict=True):
        kept[str(name)] = SavedRater(*map(float, figures))
    error_sd = None if np.isnan(found.error.sd) else found.error.sd
    ends = float(reference.low), float(reference.high)
    return SavedStandard(*ends, effects.centre, effects.sd, error_sd, float(found.error.freedom), kept)


def _link_warnings(counted: Markings, reference: Reference, found: MarkCorrections) -> Iterator[Message]:
    """Who is not on the standard that was asked for. Where none was, the design's own warning says it."""
    group, placed = found.effects.group, found.text_placed
    plan = Remedy(" To choose scripts to mark again, run ", Hint("moderate", form="N", job="plan"), ".")
    if reference.standard is not None:
        own, name = group[reference.standard], counted.raters[reference.standard]
        if (apart := (group != own) & ~(placed[group] & placed[own])).any():
            detail = Detail(f" Their marks stay on their own standard, and are not on {name}'s.", plan)
            yield Message(f"No shared script links {listing(counted.raters[apart])} to {name}.", detail)
    elif reference.benchmarks is not None:
        if (apart := ~np.isin(group, found.group[~np.isnan(reference.benchmarks)])).any():
            detail = Detail(" They are taken to have drifted as the other raters have.")
            yield Message(f"No shared script links {listing(counted.raters[apart])} to the benchmark scripts.", detail)
    elif (
        len(placed) > 1
        and (reference.earlier or placed.any())
        and not (placed | (np.bincount(group, found.effects.saved) > 0)).all()
    ):
        detail = Detail(" Marks don't move between them: a strong class can't be told from a lenient rater.", plan)
        yield Message(f"The raters fall into {len(placed):,} groups that share no script.", detail)
    if reference.earlier and reference.benchmarks is None and reference.standard is None:
        advice = Remedy(" Have some earlier scripts marked again, and ", Use("benchmarks", form="FILE"), ".")
        if found.effects.saved.any():
            detail = Detail(" If they have all grown more lenient, or harsher, these marks don't show it.", advice)
            yield Message("The raters are taken to mark as they did when the standard was saved.", detail)
        else:
            yield Message("None of these raters is in the saved standard, so it changes no mark.", Detail(advice))


def _precision_warnings(found: MarkCorrections, held_out: HeldOutTest | None) -> Iterator[Message]:
    """What the shared scripts are too few to show, and whether the corrections fail on held-out ones."""
    if np.isnan(found.error.sd):
        detail = Detail(" So the marks have no standard errors, and the reliability and grade chances are unknown.")
        yield Message("Too few scripts were marked twice to measure the error of marking.", detail)
    elif found.error_is_saved:
        detail = Detail(" It is taken to be what it was when the standard was saved.")
        yield Message("Too few scripts were marked twice to measure the error of marking.", detail)
    elif found.error.freedom < _FEW_SHARED:
        yield Message("Few scripts were marked twice, so standard errors and grade chances are rough.")
    moved = np.sqrt(np.mean(found.correction**2)) > _NOTICEABLE * found.effects.sd
    if held_out and moved and not held_out.helps and not found.year and not found.text_placed.any():
        detail = Detail(
            f" On {count(held_out.scripts, 'shared script')}, each left out of the fit, two raters' marks typically"
            f" differ by {held_out.moderated_gap:.2f} with the corrections and by {held_out.raw_gap:.2f} without."
            " The raw marks may serve as well."
        )
        yield Message("In a held-out test, moderating does not bring the raters closer.", detail)
