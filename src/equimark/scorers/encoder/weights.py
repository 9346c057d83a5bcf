"""An encoder's lower layers as plain values."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tokenizers
from numpy.typing import NDArray

from equimark.core.arrays import Floats, Ints
from equimark.scorers import hub


@dataclass(frozen=True, eq=False)
class Weights:
    described: Mapping[str, Any]
    """`name`, `revision` (the hub's commit), `layers`, `heads`, `epsilon` and `gelu` (its approximation)."""
    arrays: Mapping[str, NDArray[Any]]
    """The tokenizer's JSON as bytes, and the weights. A linear map X is inputs × outputs, and has `X.bias`."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickled tokenizer would forget `encode_special_tokens`."""
        return {"described": self.described, "arrays": self.arrays}

    def embedded(self, tokens: Ints) -> Floats:
        """A window's words and positions, as the first layer norm takes them."""
        words: Floats = self.arrays["words"][tokens].astype(np.float32)
        if "words.scale" in self.arrays:
            words *= self.arrays["words.scale"][tokens]
        words += self.arrays["positions"][: len(tokens)]
        return words

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of everything that the encoder's output depends on."""
        shape = {key: value for key, value in self.described.items() if key not in ("name", "revision")}
        return hub.fingerprint(shape, self.arrays)

    @functools.cached_property
    def tokenizer(self) -> tokenizers.Tokenizer:
        tokenizer = tokenizers.Tokenizer.from_str(self.arrays["tokenizer"].tobytes().decode())
        tokenizer.encode_special_tokens = True  # "[SEP]" in an essay is ordinary text
        return tokenizer
