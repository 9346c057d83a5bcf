"""All the guards of one prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from equimark.guards.finding import Finding
from equimark.guards.limits import upper_limit
from equimark.text.document import Document


@dataclass(frozen=True, eq=False)
class Guards:
    limits: Mapping[str, float]
    lengths: NDArray[Any]

    @classmethod
    def fit(cls, texts: Sequence[str], prompt_texts: Sequence[str] = (), seed: int = 0) -> Self:
        rows = np.random.default_rng(seed).permutation(len(texts))[:2000]
        logs = np.log1p([len(Document.of(texts[row]).word_hashes) for row in rows])
        limits = {"too_long": upper_limit(logs, 0.002), "too_short": -upper_limit(-logs, 0.002)}
        return cls(limits, np.array([np.expm1(np.median(logs))]))

    def inspect(self, texts: Sequence[str], prompt_texts: Sequence[str] | None = None) -> list[tuple[Finding, ...]]:
        found: list[tuple[Finding, ...]] = []
        for text in texts:
            n = len(Document.of(text).word_hashes)
            reason = f"It has {n:,} words, where a typical training essay has {self.lengths[0]:,.0f}."
            odd = {
                "too_long": np.log1p(n) > self.limits["too_long"],
                "too_short": np.log1p(n) < self.limits["too_short"],
            }
            found.append(tuple(Finding(flag, 0.5, reason) for flag, is_odd in odd.items() if is_odd and n))
        return found

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return {"limits": dict(self.limits)}, {"lengths": self.lengths}

    @classmethod
    def restore(cls, values: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(dict(values["limits"]), arrays["lengths"])
