"""What the scorers that fetch a pretrained encoder have in common."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Remedy, Use

_PINNED = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
}


def revision(name: str) -> str:
    """The hub's commit to fetch. A default encoder's is fixed, so that a change on the hub changes no one's scores."""
    return _PINNED.get(name, "main")


def is_pinned(name: str) -> bool:
    return name in _PINNED and not Path(name).is_dir()


def fingerprint(described: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> str:
    """A hash of an encoder's settings and weights."""
    digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
    for _, array in sorted(arrays.items()):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


@contextmanager
def loading(name: str, contents: str) -> Iterator[None]:
    """Turn a failure to load an encoder into a `UsageError`. `contents` is what a folder in its place must hold."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # the hub's client, transformers, tokenizers and safetensors share no base class
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UsageError(
            f"can't load the encoder {name!r}. Check the name and the network",
            Remedy(", or ", Use("encoder", form="FOLDER"), f" with {contents}"),
            Remedy(". ", Hint("scorer", "kernel"), " needs no download"),
            f". ({cause})",
        ) from error
