"""The lower layers of a BERT-like encoder, read from the hub or a folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import safetensors
import tokenizers

from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Remedy
from equimark.core.progress import Progress, silent
from equimark.core.wording import listing
from equimark.scorers import hub
from equimark.scorers.encoder.download import download
from equimark.scorers.encoder.weights import Weights
from equimark.scorers.protocol import Arrays

_LAYER_PARTS = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "mix": ("attention.output.dense", "attention.out_lin"),
    "mix_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "up": ("intermediate.dense", "ffn.lin1"),
    "down": ("output.dense", "ffn.lin2"),
    "down_norm": ("output.LayerNorm", "output_layer_norm"),
}
"""Each part's name in BERT's checkpoints, and in DistilBERT's."""
_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
"""They count positions from past the padding token's number."""
_FAMILIES = ("bert", "electra", *_ROBERTAS, "distilbert")
_ACTIVATIONS = {"gelu": "none", "gelu_new": "tanh", "gelu_pytorch_tanh": "tanh"}
_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def fetch(name: str, progress: Progress = silent) -> list[Path]:
    """The `_FILES` of an encoder that can be run. One that was downloaded once is used without the network."""
    with hub.loading(name, listing(_FILES)):
        config = _file(name, _FILES[0], progress)
        _check(name, json.loads(config.read_bytes()))
        return [config, *(_file(name, file, progress) for file in _FILES[1:])]


def read_weights(name: str, layers: int, progress: Progress = silent) -> Weights:
    """At most this many layers."""
    with hub.loading(name, listing(_FILES)):
        return _from_files(name, layers, *fetch(name, progress))


def _file(name: str, file: str, progress: Progress) -> Path:
    if Path(name).is_dir():
        return (Path(name) / file).resolve(strict=True)
    try:
        return Path(huggingface_hub.hf_hub_download(name, file, revision=hub.revision(name), local_files_only=True))
    except FileNotFoundError:
        return download(name, file, progress)


def _activation(config: dict[str, Any]) -> Any:
    return config.get("hidden_act", config.get("activation"))


def _check(name: str, config: dict[str, Any]) -> None:
    family, activation = config.get("model_type"), _activation(config)
    usual = config.get("position_embedding_type", "absolute") == "absolute" and not config.get("is_decoder")
    if family not in _FAMILIES or activation not in _ACTIVATIONS or not usual:
        raise UsageError(
            f"the encoder scorer can't run {name!r} ({family}, {activation}). It takes the standard forms of "
            f"{', '.join(_FAMILIES)}",
            Remedy("; ", Hint("scorer", "multiscale"), " takes any encoder"),
        )


def _from_files(name: str, layers: int, config_file: Path, tokenizer_file: Path, weights_file: Path) -> Weights:
    config = json.loads(config_file.read_bytes())
    family, layers = config["model_type"], min(layers, config.get("num_hidden_layers") or config["n_layers"])
    tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    arrays: Arrays = {"tokenizer": np.frombuffer(tokenizer.to_str().encode(), dtype=np.uint8)}
    with safetensors.safe_open(weights_file, "np") as file:
        keys = {_plain(key, family): key for key in file.keys()}  # noqa: SIM118 (it is no dictionary)

        def read(key: str) -> Any:
            if key not in keys:
                raise UsageError(f"the weights of {name!r} lack {key}")
            if file.get_slice(keys[key]).get_dtype() == "BF16":
                import ml_dtypes  # noqa: F401 (teaches NumPy that type, and takes a second)
            return file.get_tensor(keys[key]).astype(np.float32, copy=False)

        arrays |= _embeddings(read, config)
        for layer in range(layers):
            for part, (bert, distilbert) in _LAYER_PARTS.items():
                stack, theirs = ("transformer", distilbert) if family == "distilbert" else ("encoder", bert)
                arrays |= _part(read, f"{stack}.layer.{layer}.{theirs}", f"{layer}.{part}")
            for suffix in ("", ".bias"):
                three = [arrays.pop(f"{layer}.{part}{suffix}") for part in ("query", "key", "value")]
                arrays[f"{layer}.attend{suffix}"] = np.concatenate(three, axis=-1)
    described = {
        "name": name,
        "revision": None if Path(name).is_dir() else config_file.parent.name,
        "layers": layers,
        "heads": config.get("num_attention_heads") or config["n_heads"],
        "epsilon": config.get("layer_norm_eps", 1e-12),
        "gelu": _ACTIVATIONS[_activation(config)],
    }
    return Weights(described, arrays)


def _plain(key: str, family: str) -> str:
    """Without the prefix of a model that has a head, and with today's names for a layer norm's weights."""
    key = key.removeprefix("roberta." if family in _ROBERTAS else f"{family}.")
    return key.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _embeddings(read: Callable[[str], Any], config: dict[str, Any]) -> Arrays:
    family, words = config["model_type"], read("embeddings.word_embeddings.weight")
    first = config["pad_token_id"] + 1 if family in _ROBERTAS else 0
    positions = read("embeddings.position_embeddings.weight")[first:]
    if family != "distilbert":
        positions = positions + read("embeddings.token_type_embeddings.weight")[0]
    arrays = {"words": words, "positions": positions, **_part(read, "embeddings.LayerNorm", "first_norm")}
    if family == "electra" and words.shape[1] != config["hidden_size"]:
        arrays |= _part(read, "embeddings_project", "projection")
    return arrays


def _part(read: Callable[[str], Any], theirs: str, ours: str) -> Arrays:
    """A layer norm, or a linear map as inputs × outputs."""
    return {ours: read(f"{theirs}.weight").T, f"{ours}.bias": read(f"{theirs}.bias")}
