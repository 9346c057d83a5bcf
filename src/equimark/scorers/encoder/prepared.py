"""An encoder's 8-bit weights, which take seconds to make, and so are kept on the disk from one run to the next."""

import hashlib
import json

import numpy as np
import safetensors.numpy
from huggingface_hub import constants
from numpy.typing import NDArray

from equimark.core.progress import Progress
from equimark.core.version import __version__
from equimark.scorers import hub
from equimark.scorers.encoder.quantise import quantise
from equimark.scorers.encoder.source import fetch, read_weights
from equimark.scorers.encoder.weights import Weights
from equimark.scorers.state_cache import StateCache, cache_folder

_MOST_BYTES = 2e9
_ELEMENTS = {"F32": np.float32, "I8": np.int8, "U8": np.uint8}
_LATEST: dict[str, Weights] = {}


def quantised(name: str, layers: int, progress: Progress) -> Weights:
    """Every prompt, fold and run gets the same, unless the encoder's files have changed."""
    # The files at a pinned commit never change, and importing the hub's client to find them is slow.
    files = [] if hub.is_pinned(name) else fetch(name, progress)
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    inputs = [__version__, constants.HF_HUB_CACHE, name, hub.revision(name), layers, stamps]
    key = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    if (weights := _LATEST.get(key)) is None:
        _LATEST.clear()
        cache = StateCache(_MOST_BYTES, cache_folder("encoders"))
        weights = _LATEST[key] = _unpacked(
            cache.get(key, lambda: _packed(quantise(read_weights(name, layers, progress))), mapped=True)
        )
    return weights


def _packed(weights: Weights) -> NDArray[np.uint8]:
    described = {"described": json.dumps(weights.described)}
    return np.frombuffer(safetensors.numpy.save(dict(weights.arrays), described), np.uint8)


def _unpacked(packed: NDArray[np.uint8]) -> Weights:
    """As views, where `safetensors` would copy it all twice."""
    start = 8 + int.from_bytes(packed[:8].tobytes(), "little")
    header, content = json.loads(packed[8:start].tobytes()), packed[start:]
    described = json.loads(header.pop("__metadata__")["described"])
    arrays = {
        name: content[slice(*own["data_offsets"])].view(_ELEMENTS[own["dtype"]]).reshape(own["shape"])
        for name, own in header.items()
    }
    return Weights(described, arrays)
