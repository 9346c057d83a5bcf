"""8-bit weights: a quarter of the size, and twice the speed.

A few of a transformer's state dimensions are far larger than the rest, and would use up the eight bits. So a probe text
is run first. A linear map then gets (x − centre) · damping, and its weights and bias make up for both exactly.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from equimark.scorers.encoder.graph import session
from equimark.scorers.encoder.weights import Weights

_LARGEST_WEIGHT = 63
"""One bit is given up so that no CPU's integer products overflow."""
_WORDS_AT_ONCE = 256
_PROBE = (
    "Some people say that school should start later in the morning. I agree, because students who sleep well learn "
    "more and argue less. Last year my brother missed the bus 14 times! Was he lazy? No, he was tired. In the story, "
    'the author writes, "Nothing grows in the dark," which shows how much she needed her family. However, there are '
    "also reasons to keep things as they are: parents must work, and sports would end after sunset. In conclusion, "
    "we should try it for a term and see what happens."
)


def quantise(weights: Weights) -> Weights:
    words = weights.arrays["words"]
    blocks = [_integers(words[at : at + _WORDS_AT_ONCE].T, 127) for at in range(0, len(words), _WORDS_AT_ONCE)]
    words, scales = (np.concatenate([block.T for block in own]) for own in zip(*blocks, strict=True))
    arrays = {**weights.arrays, "words": words, "words.scale": scales[:, None]}
    parts = [name for name, array in arrays.items() if f"{name}.bias" in arrays and array.ndim == 2]
    tokens = np.array(weights.tokenizer.encode(_PROBE).ids[: len(arrays["positions"])])
    inputs = session(Weights(weights.described, arrays), [f"{part}.input" for part in parts])(tokens)
    for part, seen in zip(parts, inputs, strict=True):
        matrix = arrays[part]
        if not part.endswith("down"):  # its inputs are mostly near 0 already, and there are four times as many
            # Rounded coarsely, so that the last digits of a CPU's arithmetic make no difference.
            centre, spread = np.round(np.median(seen, axis=0) * 2) / 2, seen[1:-1].std(axis=0) + 1e-6
            damping = 2 ** -np.round(np.log2(np.maximum(spread / np.median(spread), 1)) / 2)
            arrays[f"{part}.centre"], arrays[f"{part}.damping"] = centre + 0, damping
            arrays[f"{part}.bias"] = arrays[f"{part}.bias"] + (centre[:, None] * matrix).sum(axis=0)
            matrix = matrix / damping[:, None]
        arrays[part], arrays[f"{part}.scale"] = _integers(matrix, _LARGEST_WEIGHT)
    return Weights(weights.described, {name: np.ascontiguousarray(array) for name, array in arrays.items()})


def _integers(matrix: NDArray[Any], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """And the scale of each column."""
    scales = np.maximum(np.maximum(matrix.max(axis=0), -matrix.min(axis=0)), 1e-12) / np.float32(largest)
    scaled = matrix / scales
    return np.rint(scaled, out=scaled).astype(np.int8), scales
