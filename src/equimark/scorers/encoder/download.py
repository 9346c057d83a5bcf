"""Fetching one of an encoder's files from the hub, with progress, through which the download can be cancelled."""

from pathlib import Path
from typing import Any, Self

import huggingface_hub
from huggingface_hub import constants

from equimark.core.progress import Progress
from equimark.scorers import hub

_LABEL, _MB = "downloading the encoder, in MB", 1_000_000


def download(name: str, file: str, progress: Progress) -> Path:
    """The file's place in the hub's cache, once it is whole."""

    class Bar:
        """As much of a tqdm bar as the hub's client uses."""

        def __init__(self, total: int | None = None, initial: int = 0, **_: object) -> None:
            self.total, self.n = total, initial

        def update(self, n: int) -> None:
            self.n += n
            progress(_LABEL, self.n // _MB, (self.total or 0) // _MB or None)

        def __enter__(self) -> Self:
            self.update(0)
            return self

        def __exit__(self, *_: object) -> None:
            pass

    bar: Any = Bar
    progress(_LABEL, 0, None)
    # Xet downloads in native threads. Plain HTTP reports from this one, so raising stops it.
    usual, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        return Path(huggingface_hub.hf_hub_download(name, file, revision=hub.revision(name), tqdm_class=bar))
    finally:
        constants.HF_HUB_DISABLE_XET = usual
