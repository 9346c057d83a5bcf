"""A trained model: scorers, and for each prompt the way from a scorer's output to the rubric."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from equimark.core.errors import DataError
from equimark.core.essays import OVERALL, Essays
from equimark.core.messages import Remedy, Use
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.model.card import Card, card_of
from equimark.model.folder import MANIFEST, Prompts, read_model, write_model
from equimark.scorers import runs_network


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """What scoring needs, and what a model folder holds."""

    scorer_name: str
    prompts: Prompts
    """The one key is None for a model trained without prompts."""
    about: Mapping[str, Any]
    """Settings and out-of-sample accuracy, for the manifest."""
    digest: str = ""
    """The manifest's checksum, if the model was read from a folder."""

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> Self:
        return cls(*read_model(folder))

    def write(self, folder: Path) -> None:
        write_model(folder, self.scorer_name, self.prompts, self.about)

    @property
    def scales(self) -> dict[str | None, Scale]:
        """The overall score's scale by prompt. The one key is None for a model trained without prompts."""
        return {prompt: model.traits[OVERALL].scale for prompt, model in self.prompts.items()}

    @property
    def rubric(self) -> Rubric | None:
        """The criteria, weights, descriptors and grades that it was trained with, if any."""
        return next(iter(self.prompts.values())).rubric

    @property
    def card(self) -> Card:
        """The model card, as JSON values: its data, out-of-sample accuracy and limits."""
        return card_of(self.scorer_name, self.about)

    @property
    def is_slow(self) -> bool:
        """Whether it runs a network, which takes far longer per essay and uses every core by itself."""
        return runs_network(self.scorer_name)

    @functools.cached_property
    def identity(self) -> str:
        """Text that changes whenever the model does."""
        return self.digest or hashlib.sha256(self.__reduce__()[1][0][MANIFEST]).hexdigest()

    def prompts_of(self, essays: Essays) -> NDArray[Any]:
        """Each essay's key to `prompts`."""
        if "prompt" in essays.table and None not in self.prompts:
            return essays.table["prompt"].to_numpy(dtype=object)
        if len(self.prompts) > 1 and len(essays):
            cause = (
                f"the model has a scale for each prompt ({listing(self.prompts)}), so the essays need a prompt column"
            )
            raise DataError(cause + Remedy("; ", Use("columns", key="prompt", form="NAME")), essays.reading.source)
        return np.full(len(essays), next(iter(self.prompts)), dtype=object)

    def __reduce__(self) -> tuple[Callable[[dict[str, bytes]], Self], tuple[dict[str, bytes]]]:
        """A model travels to another process as the files of its folder."""
        with tempfile.TemporaryDirectory() as folder:
            self.write(Path(folder))
            return self._unpacked, ({path.name: path.read_bytes() for path in Path(folder).iterdir()},)

    @classmethod
    def _unpacked(cls, contents: dict[str, bytes]) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in contents.items():
                Path(folder, name).write_bytes(content)
            return cls(*read_model(folder))

    def __repr__(self) -> str:
        scales = [("" if prompt is None else f"{prompt}: ") + str(scale) for prompt, scale in self.scales.items()]
        return f"<Model: {self.scorer_name} scorer; {listing(scales)}>"
