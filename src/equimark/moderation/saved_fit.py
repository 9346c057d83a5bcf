"""The saved fit, `fit.json`: each prompt's raters and items, and its standard of marking. It names no essay."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from equimark import files
from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.scale import Scale
from equimark.core.version import __version__
from equimark.files.inputs import at_home
from equimark.moderation.saved_standard import SavedRater, SavedStandard
from equimark.raters.coding import MOST_LEVELS, Coding
from equimark.raters.layout import USUAL_SPREADS, Anchor
from equimark.raters.parameters import Facet, Parameters, contrasts, level_moments, probabilities
from equimark.raters.settings import MODELS

FILE_NAME, FORMAT, VERSION = "fit.json", "equimark-rater-fit", 2


@dataclass(frozen=True)
class SavedFit:
    """By prompt: the rater model's anchor, and the standard of the marks issued, which format 1 lacks."""

    anchors: Mapping[str | None, Anchor]
    standards: Mapping[str | None, SavedStandard]

    def standard(self, prompt: str | None, total: Scale, points_per_mark: float) -> SavedStandard:
        """The saved standard; or else one made from the mean mark that the model expects of each saved rater."""
        if prompt in self.standards:
            return self.standards[prompt]
        anchor = self.anchors[prompt]
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        levels = level_moments(probabilities(anchor.parameters.raters.coordinates, nodes)[0])[0]
        marks, weights = levels * anchor.coding.scale.step * points_per_mark, weights / weights.sum()
        panel = marks[: anchor.n_reference_raters].mean(axis=0)
        sd = float(np.sqrt(np.cov(panel, aweights=weights, ddof=0))) or 1.0
        effects = (marks - panel) @ weights
        figures = zip(anchor.parameters.raters.names, effects.tolist(), (sd * anchor.severity_se).tolist(), strict=True)
        raters = {name: SavedRater(effect, se, 1.0) for name, effect, se in figures}
        return SavedStandard(total.minimum, total.maximum, total.minimum + float(panel @ weights), sd, None, 0, raters)


def save_fit(fit: SavedFit, folder: Path) -> None:
    fits = [{"prompt": prompt, **_to_json(anchor)} for prompt, anchor in fit.anchors.items()]
    for own in fits:
        if own["prompt"] in fit.standards:
            own["standard"] = fit.standards[own["prompt"]].to_json()
    document = {"format": FORMAT, "version": VERSION, "written_by": __version__, "sha256": _digest(fits), "fits": fits}
    files.write_text(json.dumps(document, allow_nan=False) + "\n", folder / FILE_NAME)


def load_fit(folder: str | PathLike[str]) -> SavedFit:
    """The fit, from a folder that `adjust` wrote or from the file itself."""
    path = at_home(folder) / FILE_NAME if at_home(folder).is_dir() else at_home(folder)
    if not path.is_file():
        raise DataError(
            Message("there is no saved fit here; name a folder that ", Hint(job="adjust"), " wrote"), str(folder)
        )
    try:
        document = json.loads(path.read_bytes())
        version = document["version"] if document["format"] == FORMAT else None
        if isinstance(version, int) and version > VERSION:
            cause = f"this fit has format {version}, and this Equimark reads up to {VERSION}; upgrade Equimark"
            raise DataError(cause, str(path))
        if version not in (1, VERSION) or not document["fits"] or document["sha256"] != _digest(document["fits"]):
            raise ValueError
        fits = {fit["prompt"]: fit for fit in document["fits"]}
        standards = {key: SavedStandard.from_json(fit["standard"]) for key, fit in fits.items() if "standard" in fit}
        return SavedFit({prompt: _from_json(fit) for prompt, fit in fits.items()}, standards)
    except DataError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, RecursionError):
        cause = "this is not a saved fit, or it is damaged or was edited; restore it"
        raise DataError(cause + Remedy(", or run ", Hint(job="adjust"), " again"), str(path)) from None


def _digest(fits: object) -> str:
    return hashlib.sha256(json.dumps(fits, sort_keys=True).encode()).hexdigest()


def _to_json(anchor: Anchor) -> dict[str, Any]:
    raters, items = anchor.parameters.raters, anchor.parameters.items
    return {
        "scale": anchor.coding.scale.to_json(),
        "n_levels": anchor.coding.n_levels,
        "criteria": {name: scale.to_json() for name, scale in anchor.coding.criteria.items()},
        "model": anchor.model,
        "spreads": list(anchor.spreads),
        "halo": anchor.halo,
        "raters": {
            "names": list(raters.names),
            "n_reference": anchor.n_reference_raters,
            "consistency": raters.slope.tolist(),
            "severity": raters.location.tolist(),
            "severity_se": anchor.severity_se.tolist(),
            "steps": raters.steps.tolist(),
        },
        "items": {
            "names": list(items.names),
            "n_reference": anchor.n_reference_items,
            "discrimination": items.slope.tolist(),
            "difficulty": items.location.tolist(),
            "steps": items.steps.tolist(),
        },
    }


def _from_json(fit: dict[str, Any]) -> Anchor:
    scale, raters, items = Scale.from_json(fit["scale"]), fit["raters"], fit["items"]
    criteria = {name: Scale.from_json(own) for name, own in dict(fit.get("criteria", {})).items()}
    coding = Coding(scale, int(fit.get("n_levels", scale.n_levels)), criteria)
    n_raters, n_items, n_steps = len(raters["names"]), len(items["names"]), coding.n_levels - 1
    spreads = _numbers(fit["spreads"], len(USUAL_SPREADS))
    if fit["model"] not in MODELS or spreads.min() <= 0 or not 2 <= coding.n_levels <= MOST_LEVELS:
        raise ValueError
    item_steps = _numbers(items.get("steps", np.zeros((n_items, n_steps))), n_items, n_steps)
    parameters = Parameters(
        _facet(raters, "consistency", "severity", _numbers(raters["steps"], n_raters, n_steps)),
        _facet(items, "discrimination", "difficulty", item_steps),
    )
    se, sizes = _numbers(raters["severity_se"], n_raters), (int(raters["n_reference"]), int(items["n_reference"]))
    halo = None if fit.get("halo") is None else abs(float(_numbers(fit["halo"])))
    return Anchor(coding, fit["model"], parameters, se, tuple(spreads.tolist()), *sizes, halo)


def _facet(data: dict[str, Any], slope: str, location: str, steps: Floats) -> Facet:
    names, n = tuple(map(str, data["names"])), len(data["names"])
    slopes = _numbers(data[slope], n)
    if len(set(names)) < n or not 1 <= data["n_reference"] <= n or slopes.min() <= 0:
        raise ValueError
    columns = [np.log(slopes), _numbers(data[location], n), steps @ contrasts(steps.shape[1]), np.zeros(n)]
    return Facet(names, np.column_stack(columns))


def _numbers(values: object, *shape: int) -> Floats:
    array = np.array(values, dtype=float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError
    return array
