"""Where a fit stands after an epoch, in one safetensors file that is replaced atomically."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import safetensors
import safetensors.torch
from torch import Tensor

_PARTS = ("current", "best", "optimiser")


@dataclass
class Checkpoint:
    history: list[dict[str, float]] = field(default_factory=list)
    current: dict[str, Tensor] = field(default_factory=dict)
    best: dict[str, Tensor] = field(default_factory=dict)
    optimiser: dict[str, Tensor] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path | None) -> Self:
        """An empty checkpoint where there is no whole one to read."""
        checkpoint = cls()
        if path is None:
            return checkpoint
        try:
            with safetensors.safe_open(path, "pt") as file:
                checkpoint.history = json.loads(file.metadata()["history"])
                for key in file.keys():  # noqa: SIM118 (not a mapping)
                    part, _, name = key.partition("/")
                    getattr(checkpoint, part)[name] = file.get_tensor(key).clone()
        except (OSError, safetensors.SafetensorError):
            return cls()
        return checkpoint

    def write(self, path: Path) -> None:
        tensors = {
            f"{part}/{name}": value.cpu().clone().contiguous()
            for part in _PARTS
            for name, value in getattr(self, part).items()
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_bytes(safetensors.torch.save(tensors, {"history": json.dumps(self.history)}))
        draft.replace(path)
