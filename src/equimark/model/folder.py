"""The model folder: manifest.json and safetensors files. CONTRIBUTING.md describes the format."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from equimark import files
from equimark.core.errors import DataError, EquimarkError
from equimark.core.messages import Hint, Remedy
from equimark.core.rubric import Rubric
from equimark.core.version import __version__
from equimark.files.inputs import at_home, note_read
from equimark.guards.screen import Guards
from equimark.model.calibration import Calibration
from equimark.model.prompt_model import PromptModel
from equimark.scorers import SCORERS, scorer_class
from equimark.scorers.protocol import State

FORMAT = "equimark-model"
FORMAT_VERSION = 4
MANIFEST = "manifest.json"

Prompts = Mapping[str | None, PromptModel]
ModelParts = tuple[str, Prompts, Mapping[str, Any], str]
"""The scorer's name, each prompt's model, the settings and accuracy, and the manifest's checksum."""


def write_model(folder: Path, scorer: str, prompts: Prompts, about: Mapping[str, Any]) -> None:
    """Fill an empty folder. An array file is named by its hash, so equal ones are stored once."""
    hashes: dict[str, str] = {}

    def store(group: str, arrays: Mapping[str, NDArray[Any]]) -> str:
        content = safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        digest = hashlib.sha256(content).hexdigest()
        name = f"{group}-{digest[:12]}.safetensors"
        if name not in hashes:
            (folder / name).write_bytes(content)
        hashes[name] = digest
        return name

    def trait(name: str, calibration: Calibration) -> dict[str, Any]:
        curve = None if calibration.curve is None else store("curve", {"curve": calibration.curve})
        return {"trait": name, "calibration": calibration.describe(), "curve": curve}

    def guards(own: Guards) -> dict[str, Any]:
        values, arrays = own.state()
        return {"values": values, "arrays": store("guards", arrays)}

    scorers = list(dict.fromkeys(prompt.scorer for prompt in prompts.values()))
    states = (own.state() for own in scorers)
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": f"equimark {__version__}",
        "scorer": scorer,
        "about": about,
        "prompts": [
            {
                "prompt": name,
                "scorer": scorers.index(prompt.scorer),
                "traits": [trait(*pair) for pair in prompt.traits.items()],
                "guards": prompt.guards and guards(prompt.guards),
                **({"rubric": prompt.rubric.to_json()} if prompt.rubric else {}),
            }
            for name, prompt in prompts.items()
        ],
        "scorers": [
            {"values": state.values, "arrays": {group: store(group, part) for group, part in state.arrays.items()}}
            for state in states
        ],
        "files": hashes,
    }
    files.write_json(manifest | {"checksum": _checksum(manifest)}, folder / MANIFEST)


def _checksum(manifest: Mapping[str, Any]) -> str:
    """Of the parts that scores depend on, however the file is laid out."""
    parts = {name: manifest[name] for name in ("scorer", "prompts", "scorers", "files")}
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def read_model(folder: str | os.PathLike[str]) -> ModelParts:
    """What a model folder holds. Nothing in it is run or imported, and nothing outside it is read."""
    path, remedy = at_home(folder), Remedy("; ", Hint(job="train"), " makes one")
    note_read(path, path / MANIFEST)
    if not (path / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}, so it isn't a model folder" if path.exists() else "there is no such folder"
        raise DataError(cause + remedy, str(path))
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise DataError("it isn't a model folder" + remedy, str(path))
        if manifest["format_version"] > FORMAT_VERSION or manifest["scorer"] not in SCORERS:
            raise DataError(
                f"it is in format version {manifest['format_version']} with the scorer {manifest['scorer']!r}, which "
                f"is newer than Equimark {__version__} can open; upgrade Equimark",
                str(path),
            )
        if manifest["checksum"] != _checksum(manifest):
            raise ValueError("it has changed since it was saved")
        return _assemble(
            manifest, {name: _read_arrays(path, name, digest) for name, digest in manifest["files"].items()}
        )
    except EquimarkError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, safetensors.SafetensorError) as error:
        cause = f"the model is damaged ({type(error).__name__}: {error}); copy or train it again"
        raise DataError(cause, str(path / MANIFEST)) from error


def _read_arrays(folder: Path, name: str, digest: str) -> dict[str, NDArray[Any]]:
    path = folder / name
    if path.name != name or not path.is_file():
        raise DataError(f"the model is damaged: its file {name} is missing; copy or train it again", str(folder))
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise DataError("the file has changed since it was saved; copy or train the model again", str(path))
    return safetensors.numpy.load(content)


def _assemble(manifest: dict[str, Any], arrays: dict[str, dict[str, NDArray[Any]]]) -> ModelParts:
    kind = scorer_class(manifest["scorer"])
    scorers = [
        kind.restore(State(entry["values"], {group: arrays[name] for group, name in entry["arrays"].items()}))
        for entry in manifest["scorers"]
    ]
    prompts = {}
    for entry in manifest["prompts"]:
        traits = {
            trait["trait"]: Calibration.restore(
                trait["calibration"], trait["curve"] and arrays[trait["curve"]]["curve"]
            )
            for trait in entry["traits"]
        }
        saved = entry.get("guards")
        guards = Guards.restore(saved["values"], arrays[saved["arrays"]]) if saved else None
        rubric = Rubric.from_json(entry["rubric"]) if "rubric" in entry else None
        prompts[entry["prompt"]] = PromptModel(scorers[entry["scorer"]], traits, guards, rubric)
    return manifest["scorer"], prompts, manifest["about"], manifest["checksum"]
