"""A pretrained encoder with its tokenizer: fetched by name or folder, or restored from a model folder."""

import functools
import json
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
import transformers
from numpy.typing import NDArray

from equimark.core.arrays import Ints
from equimark.core.errors import DataError, UsageError
from equimark.core.messages import Remedy, Use
from equimark.core.wording import listing
from equimark.scorers import hub

_RESTORED: "weakref.WeakValueDictionary[str, Pretrained]" = weakref.WeakValueDictionary()
"""The scorers of a model's prompts share one encoder in memory."""


@dataclass(frozen=True, eq=False)
class Pretrained:
    name: str
    revision: str | None
    """The hub's commit, or None for a local folder."""
    model: Any
    """A transformers model: frozen, in evaluation mode."""
    tokenizer: tokenizers.Tokenizer

    def __post_init__(self) -> None:
        self.model.eval().requires_grad_(False)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in an essay is ordinary text

    @classmethod
    def fetch(cls, name: str) -> "Pretrained":
        return _read(name) if Path(name).is_dir() else _fetch(name)

    @classmethod
    def restore(cls, described: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Pretrained":
        """The inverse of `describe` and `arrays`. Only architectures built into transformers are made."""
        if known := _RESTORED.get(described["fingerprint"]):
            return known
        config = {key: value for key, value in described["config"].items() if key != "auto_map"}
        if config.get("model_type") not in transformers.CONFIG_MAPPING:
            raise DataError(f"this version of transformers has no {config.get('model_type')!r} encoder; upgrade it")
        with _quiet(), torch.random.fork_rng(devices=[]):
            config = {key: value for key, value in config.items() if "implementation" not in key}
            model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config))
        model.float().load_state_dict({key: torch.tensor(value) for key, value in arrays.items() if key != "tokenizer"})
        tokenizer = tokenizers.Tokenizer.from_str(arrays["tokenizer"].tobytes().decode())
        restored = _RESTORED[described["fingerprint"]] = cls(described["name"], described["revision"], model, tokenizer)
        return restored

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "revision": self.revision, "fingerprint": self.fingerprint, "config": self._config}

    def arrays(self) -> dict[str, NDArray[Any]]:
        weights = {key: value.cpu().numpy() for key, value in self.model.state_dict().items()}
        return {**weights, "tokenizer": np.frombuffer(self.tokenizer.to_str().encode(), dtype=np.uint8)}

    @property
    def _config(self) -> dict[str, Any]:
        config = json.loads(self.model.config.to_json_string(use_diff=False))
        incidental = ("_name_or_path", "architectures", "auto_map", "transformers_version", "dtype")
        return {key: value for key, value in config.items() if key not in incidental}

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of everything that the encoder's output depends on."""
        return hub.fingerprint(self._config, self.arrays())

    @functools.cached_property
    def max_tokens(self) -> int:
        positions = getattr(getattr(self.model, "embeddings", None), "position_embeddings", None)
        padding = getattr(positions, "padding_idx", None)  # RoBERTa counts positions from past this index
        return int(getattr(self.model.config, "max_position_embeddings", 512)) - (0 if padding is None else padding + 1)

    @functools.cached_property
    def _special_tokens(self) -> tuple[list[int], list[int]]:
        probe = self.tokenizer.encode("a")
        ordinary = [position for position, special in enumerate(probe.special_tokens_mask) if not special]
        return probe.ids[: ordinary[0]], probe.ids[ordinary[-1] + 1 :]

    def pieces(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def windows(self, pieces: list[int], size: int, most: int | None = None) -> tuple[Ints, Ints]:
        """Cut pieces into at least one row of `size` tokens, special ones included. Gives rows and lengths."""
        before, after = self._special_tokens
        room = min(size, self.max_tokens) - len(before) - len(after)
        rows = [before + pieces[start : start + room] + after for start in range(0, max(len(pieces), 1), room)[:most]]
        ids = np.full((len(rows), len(rows[0])), self.model.config.pad_token_id or 0, dtype=np.int64)
        for number, row in enumerate(rows):
            ids[number, : len(row)] = row
        return ids, np.array([len(row) for row in rows])


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep transformers' load reports and bars off the terminal."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _read(name: str, *, local_only: bool = False) -> Pretrained:
    options = {"local_files_only": local_only, "revision": hub.revision(name)}
    with hub.loading(name, "a model saved by save_pretrained"), _quiet(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # a pooler that the checkpoint lacks, as RoBERTa's does, starts alike each time
        config = Path(transformers.utils.cached_file(name, "config.json", **options))
        model, loaded = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False, **options
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, trust_remote_code=False, **options
        ).backend_tokenizer
    if model.config.is_encoder_decoder:
        example = Use("encoder", "google-bert/bert-base-uncased")
        raise UsageError(f"{name!r} is an encoder-decoder", Remedy("; ", example, " or another encoder"))
    if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith("pooler.")):
        raise UsageError(f"the weights of {name!r} lack {listing(missing, 2)}, so it would run partly at random")
    if tokenizer.get_vocab_size(with_added_tokens=False) <= len(tokenizer.get_added_tokens_decoder()):
        raise UsageError(f"{name!r} holds no vocabulary; save its tokenizer there too")
    return Pretrained(name, None if Path(name).is_dir() else config.parent.name, model, tokenizer)


@functools.lru_cache(maxsize=1)
def _fetch(name: str) -> Pretrained:
    """An encoder that was downloaded once is used without the network."""
    try:
        return _read(name, local_only=True)
    except UsageError:
        return _read(name)
