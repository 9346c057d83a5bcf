"""Judge any system's scores against humans', by RSMTool's conventions. docs/methods.md defines each figure."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.errors import DataError, UsageError
from equimark.core.messages import Detail, Hint, Message, Use
from equimark.core.progress import Progress, silent, track
from equimark.core.reading import Reading
from equimark.core.scale import Scale
from equimark.core.score_table import ScoreTable
from equimark.core.wording import count
from equimark.metrics import agreement
from equimark.metrics.fairness import fairness_tests, standardised_differences
from equimark.metrics.prmse import prmse
from equimark.metrics.thresholds import SMALL_GROUP, Check, checks

HEADLINE = ("qwk", "pearson", "rmse", "smd", "prmse")
_COMPARED = ("qwk", "pearson", "kappa", "linear_kappa", "exact", "adjacent", "smd")
_MOST_GROUPS, _MOST_LEVELS = 1000, 201


@dataclass(frozen=True)
class EvaluationSettings:
    trim: float = 0.4998
    """How far beyond the scale, in steps, a trimmed score may lie."""
    drop_zeros: bool = False
    seed: int = 0
    resamples: int = 1000
    """For the bootstrap; large tables get fewer."""

    def __post_init__(self) -> None:
        if not 0 <= self.trim < math.inf:
            raise UsageError(Hint("trim"), " must be 0 or more")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well a system's scores agree with humans', in all and by group."""

    scale: Scale
    reading: Reading
    scores: pd.DataFrame
    """For each essay: `human`, then each form of the machine score. The last two are trimmed, and then rounded."""
    agreement: pd.DataFrame
    """By form."""
    humans: Mapping[str, float]
    """The first human column against the second; empty without double scoring."""
    intervals: Mapping[str, Mapping[str, tuple[float, float]]]
    """For the form as given and the judged one: 90% bootstrap intervals of `HEADLINE`."""
    groups: pd.DataFrame
    fairness: pd.DataFrame
    warnings: tuple[str, ...]

    @property
    def judged(self) -> str:
        """The form that the thresholds and the groups use."""
        return str(self.scores.columns[-2])

    @property
    def checks(self) -> list[Check]:
        return checks(self.agreement.to_dict("index")[self.judged], self.groups)

    @property
    def confusion(self) -> pd.DataFrame:
        """Essays by human level (rows) and machine level (columns)."""
        n, names = self.scale.n_levels, [self.scale.label(level) for level in self.scale.levels]
        cells = self.scale.index(self.scores["human"]) * n + self.scale.index(self.scores.iloc[:, -1])
        return pd.DataFrame(np.bincount(cells, minlength=n * n).reshape(n, n), pd.Index(names, name="human"), names)

    @property
    def undefined(self) -> dict[str, str]:
        """Why a figure of the machine column as given has no value."""
        given, constant = self.agreement.iloc[0], "human" if np.ptp(self.scores["human"]) == 0 else "machine"
        reasons = dict.fromkeys((*HEADLINE, "r2"), f"every {constant} score is the same")
        reasons |= dict.fromkeys(("kappa", "linear_kappa"), "every score is on the same level")
        reasons["prmse"] = (
            "the essays differ no more than the humans who score one essay do"
            if given["n_double_scored"]
            else "no essay has two human scores"
        )
        return {name: reason for name, reason in reasons.items() if math.isnan(given[name])}

    @property
    def summary(self) -> dict[str, Any]:
        forms = self.agreement.to_dict("index")
        return {
            **{str(name): value for name, value in forms["raw"].items()},
            "undefined": self.undefined,
            "judged": self.judged,
            "checks": [vars(check) for check in self.checks],
            "forms": forms,
            "intervals": self.intervals,
            "humans": self.humans,
            "groups": self.groups.to_dict("records"),
            "fairness": self.fairness.to_dict("records"),
            "scale": self.scale.to_json(),
            "left_out": len(self.reading.left_out),
            "warnings": [*self.reading.warnings, *self.warnings],
        }


def evaluate(
    table: ScoreTable, settings: EvaluationSettings, training: ScoreTable | None = None, progress: Progress = silent
) -> Evaluation:
    """The figures for a table. `training` holds the same system's scores on its training essays, for rescaling."""
    table, warnings = _without_zeros(table) if settings.drop_zeros else (table, [])
    scale, human = table.declared_scale or _guess_scale(table.humans), table.humans[:, 0]
    if scale.n_levels > 10 * _MOST_LEVELS:
        cause = Message(f"the scale {scale} has too many levels; ", Use("scale", form="MIN:MAX:STEP"))
        raise DataError(cause, table.reading.source)
    lowest, highest = scale.minimum - scale.step / 2, scale.maximum + scale.step / 2
    if beyond := int(((table.humans < lowest) | (table.humans > highest)).sum()):
        warnings.append(f"{count(beyond, 'human score lies', 'human scores lie')} outside the scale {scale}.")
    if table.declared_scale is None and scale.step < 1:
        warnings.append(
            f"The scale was taken as {scale}."
            + Detail(" If the human scores are means, state the rubric's with ", Hint("scale"), ".")
        )
    forms = {"raw": table.machine} | ({} if training is None else {"scale": _rescaled(table.machine, training)})
    scores = pd.DataFrame({"human": human})
    for name, values in forms.items():
        trimmed = np.clip(
            values, scale.minimum - settings.trim * scale.step, scale.maximum + settings.trim * scale.step
        )
        scores = scores.assign(**{name: values, f"{name}_trim": trimmed, f"{name}_trim_round": scale.nearest(trimmed)})

    second = table.humans[:, 1] if table.humans.shape[1] > 1 else np.full(len(human), np.nan)
    twice = ~np.isnan(second)
    humans = {}
    if twice.sum() > 1:
        humans = _figures(human[twice], second[twice], scale) | {"smd": agreement.smd(human, second, pooled=True)}
    rows = {form: _with_humans(table.humans, scores[form].to_numpy(), scale, humans) for form in scores.columns[1:]}
    intervals, judged = {"raw": _bootstrap(table.humans, table.machine, settings, progress)}, scores.columns[-2]
    same = np.array_equal(scores[judged], table.machine)
    intervals[judged] = (
        intervals["raw"] if same else _bootstrap(table.humans, scores[judged].to_numpy(), settings, progress)
    )
    by_form = pd.DataFrame.from_dict(rows, orient="index")
    return Evaluation(
        scale, table.reading, scores, by_form, humans, intervals, *_by_group(table, scores, scale), tuple(warnings)
    )


def _without_zeros(table: ScoreTable) -> tuple[ScoreTable, list[str]]:
    keep = table.humans[:, 0] != 0
    if keep.sum() < 2:
        raise DataError("fewer than two rows have a human score other than 0", table.reading.source)
    groups = table.groups[keep].reset_index(drop=True) if len(table.groups.columns) else table.groups
    humans = np.where(table.humans == 0, np.nan, table.humans)[keep]
    warnings = [] if keep.all() else [f"Left out {count(int((~keep).sum()), 'essay')} with a human score of 0."]
    return replace(table, machine=table.machine[keep], humans=humans, groups=groups), warnings


def _guess_scale(humans: Floats) -> Scale:
    """Human scores that are means, or all alike, get whole points around them."""
    try:
        if (scale := Scale.infer(humans)).n_levels <= _MOST_LEVELS:
            return scale
    except DataError:
        pass
    low = round(float(np.nanmin(humans)))
    return Scale(low, max(round(float(np.nanmax(humans))), low + 1))


def _rescaled(machine: Floats, training: ScoreTable) -> Floats:
    if np.ptp(training.machine) == 0:
        raise DataError("every machine score is the same, so it can't be used to rescale", training.reading.source)
    human = training.humans[:, 0]
    rescaled: Floats = (machine - training.machine.mean()) / training.machine.std() * human.std() + human.mean()
    return rescaled


def _figures(human: Floats, machine: Floats, scale: Scale) -> dict[str, float]:
    def level(values: Floats) -> Floats:
        """Rounded like `Scale.nearest`, but not held within the scale."""
        offset = scale.minimum % scale.step
        return np.round((values - offset) / scale.step)

    sides = {"human": pd.Series(human), "machine": pd.Series(machine)}
    return {
        "n": len(human),
        "qwk": agreement.qwk(human, machine),
        "pearson": agreement.pearson(human, machine),
        "rmse": agreement.rmse(human, machine),
        "smd": agreement.smd(human, machine),
        "r2": agreement.r2(human, machine),
        "kappa": agreement.kappa(level(human), level(machine)),
        "linear_kappa": agreement.linear_kappa(level(human), level(machine)),
        "exact": agreement.within(human, machine, 0),
        "adjacent": agreement.within(human, machine, scale.step),
        **{f"{side}_mean": values.mean() for side, values in sides.items()},
        **{f"{side}_sd": values.std() for side, values in sides.items()},
        **{f"{side}_min": values.min() for side, values in sides.items()},
        **{f"{side}_max": values.max() for side, values in sides.items()},
    }


def _with_humans(marks: Floats, machine: Floats, scale: Scale, humans: Mapping[str, float]) -> dict[str, float]:
    figures = _figures(marks[:, 0], machine, scale) | prmse(marks, machine)
    reliability = humans.get("pearson", math.nan)
    figures["disattenuated"] = figures["pearson"] / math.sqrt(reliability) if reliability > 0 else math.nan
    return figures | {f"degradation_{name}": figures[name] - humans.get(name, math.nan) for name in _COMPARED}


def _bootstrap(
    marks: Floats, machine: Floats, settings: EvaluationSettings, progress: Progress
) -> dict[str, tuple[float, float]]:
    rng, draws = np.random.default_rng(settings.seed), []
    for _ in track(range(int(np.clip(20_000_000 // len(machine), 100, settings.resamples))), "bootstrapping", progress):
        rows = rng.integers(len(machine), size=len(machine))
        humans, m = marks[rows], machine[rows]
        simple = [
            measure(humans[:, 0], m) for measure in (agreement.qwk, agreement.pearson, agreement.rmse, agreement.smd)
        ]
        draws.append([*simple, prmse(humans, m)["prmse"]])
    ends = pd.DataFrame(draws, columns=list(HEADLINE)).quantile([0.05, 0.95])
    return {name: (float(ends[name].iloc[0]), float(ends[name].iloc[1])) for name in HEADLINE}


def _by_group(table: ScoreTable, scores: pd.DataFrame, scale: Scale) -> tuple[pd.DataFrame, pd.DataFrame]:
    human, trimmed, rounded = (scores.iloc[:, column].to_numpy() for column in (0, -2, -1))
    differences, rows, tests = standardised_differences(human, trimmed), [], []
    for column, labels in table.groups.items():
        codes, names = pd.factorize(labels.replace("", "(blank)"), sort=True)
        if len(names) > _MOST_GROUPS:
            raise DataError(
                f"the column {column!r} has {len(names):,} values, too many for groups", table.reading.source
            )
        for code, name in enumerate(names):
            own = codes == code
            levels = _figures(human[own], rounded[own], scale)
            rows.append(
                {"column": column, "group": name, "small": bool(own.sum() < SMALL_GROUP)}
                | _figures(human[own], trimmed[own], scale)
                | {name: levels[name] for name in ("kappa", "linear_kappa", "exact", "adjacent")}
                | {"prmse": prmse(table.humans[own], trimmed[own])["prmse"]}
                | {"dsm": differences[own].mean(), "dsm_se": pd.Series(differences[own]).sem()}
            )
        found = fairness_tests(trimmed - human, codes, scale.index(human))
        tests += [{"column": column, "test": test, "r2": r2, "p": p} for test, (r2, p) in found.items()]
    return pd.DataFrame(rows), pd.DataFrame(tests)
