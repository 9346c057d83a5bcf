"""A whole essay as a few vectors: the encoder reads it window by window, and its tokens' values are pooled."""

import functools
import hashlib
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.core.threads import allowed_threads
from equimark.scorers.encoder.graph import session
from equimark.scorers.encoder.pooling import Pool
from equimark.scorers.encoder.weights import Weights
from equimark.scorers.state_cache import StateCache
from equimark.text.document import Document


@dataclass(frozen=True, eq=False)
class EncoderReader:
    weights: Weights
    views: tuple[str, ...]
    """Each is an output of the graph and a kind of `Pool`, such as `states.3.mean` or `units.6.max`."""
    window: int
    """The most tokens read at once, the special ones included."""

    @staticmethod
    def shared(
        described: Mapping[str, Any], arrays: Mapping[str, Any], views: Sequence[str], window: int
    ) -> "EncoderReader":
        """The scorers of all prompts get one reader, and so one copy of the graph, for the same `arrays` object."""
        reader = EncoderReader(Weights(described, arrays), tuple(views), window)
        return _in_use.setdefault((id(arrays), reader.views, window), reader)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    def width(self, views: Sequence[str]) -> int:
        parts = {"states": "0.down.bias", "units": "0.up.bias"}
        return sum(len(self.weights.arrays[parts[view.partition(".")[0]]]) for view in views)

    def read(self, texts: Sequence[str], cache: StateCache | None = None) -> Iterator[Floats]:
        """Each text's views, end to end."""
        pool = ThreadPoolExecutor(allowed_threads())
        try:
            if cache is not None:
                pool.submit(lambda: self.weights.fingerprint)  # A second's work, while the rest is loaded.
            pooled = functools.partial(self._pooled, self._session)
            run = pooled if cache is None else functools.partial(self._cached, cache, pooled)
            yield from pool.map(run, map(self._pieces, texts))
        finally:
            pool.shutdown(cancel_futures=True)

    @functools.cached_property
    def _outputs(self) -> list[str]:
        return sorted({view.rpartition(".")[0] for view in self.views})

    @functools.cached_property
    def _session(self) -> Callable[[Ints], list[Floats]]:
        return session(self.weights, self._outputs)

    @functools.cached_property
    def _ends(self) -> tuple[Ints, Ints]:
        """The special tokens before and after a window."""
        probe = self.weights.tokenizer.encode("a")
        own = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        return np.array(probe.ids[: own[0]], dtype=np.int64), np.array(probe.ids[own[-1] + 1 :], dtype=np.int64)

    def _pieces(self, text: str) -> Ints:
        encode = functools.partial(self.weights.tokenizer.encode, add_special_tokens=False)
        return np.array(encode(Document.of(text).text).ids or encode(".").ids, dtype=np.int64)

    def _cached(self, cache: StateCache, compute: Callable[[Ints], Floats], pieces: Ints) -> Floats:
        about = f"{self.weights.fingerprint} {self.views} {self.window}".encode()
        return cache.get(hashlib.sha256(about + pieces.tobytes()).hexdigest(), lambda: compute(pieces))

    def _pooled(self, encoder: Callable[[Ints], list[Floats]], pieces: Ints) -> Floats:
        before, after = self._ends
        room = min(self.window, len(self.weights.arrays["positions"])) - len(before) - len(after)
        views = [view.rpartition(".") for view in self.views]
        pools = [(self._outputs.index(output), Pool(kind, len(pieces))) for output, _, kind in views]
        for part in np.array_split(pieces, -(-len(pieces) // room)):
            values = encoder(np.concatenate([before, part, after]))
            for number, pool in pools:
                pool.add(values[number][len(before) : len(before) + len(part)])
        return np.concatenate([pool.vector() for _, pool in pools]).astype(np.float16)


_in_use: weakref.WeakValueDictionary[tuple[int, tuple[str, ...], int], EncoderReader] = weakref.WeakValueDictionary()
