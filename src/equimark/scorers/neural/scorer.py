"""The scorer protocol on top of a `Network`: the dev split, tuning, prediction and saving."""

import hashlib
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from accelerate import PartialState

from equimark.core.arrays import Bools, Floats
from equimark.core.messages import Detail, Message
from equimark.core.progress import within
from equimark.core.settings import settings_from
from equimark.core.splits import deal
from equimark.core.targets import Targets
from equimark.core.version import __version__
from equimark.scorers.neural.classes import Classes
from equimark.scorers.neural.hardware import Hardware
from equimark.scorers.neural.losses.marginal import MarginalLikelihood
from equimark.scorers.neural.network import Network, Shape
from equimark.scorers.neural.objective import Objective
from equimark.scorers.neural.settings import NeuralSettings
from equimark.scorers.neural.trainer import Trainer, best_epoch
from equimark.scorers.protocol import Fitted, Run, State, TrainingSet

_NOT_END_TO_END = Message(
    "The network learned the linked abilities, with the raters held fixed.",
    Detail(" To learn the raters too, it needs one process and the setting mse above 0."),
)
_LEAST_DEV_ESSAYS = 10
"""Fewer can't calibrate a 90% interval."""


@dataclass(frozen=True, eq=False)
class NeuralScorer(ABC):
    Settings: ClassVar[type]
    unless_saved: ClassVar[Mapping[str, Any]] = {"slow_cells": 0.0, "ridge_start": False}
    """What a model was trained with if it was saved before these settings existed."""

    network: Any
    settings: NeuralSettings
    _busy: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    @abstractmethod
    def new_network(cls, texts: Sequence[str], targets: Targets, shape: Shape, settings: Any) -> Network:
        """An untrained network for these training essays and their targets."""

    @classmethod
    @abstractmethod
    def saved_network(cls, state: State, shape: Shape, settings: Any) -> Network:
        """The network that `fixed_state` describes, ready for its learned weights."""

    @abstractmethod
    def fixed_state(self) -> State:
        """What the network is built on and training doesn't change: a vocabulary, an encoder."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: NeuralSettings, run: Run) -> Fitted:
        """Fit with the given settings, then try `settings.tune` one setting at a time."""
        for name, values in settings.tune.items():  # a mistake shows now, not after the first fit
            for value in values:
                _changed(settings, {name: value})
        parts = min(round(1 / settings.dev_share), max(len(np.unique(data.groups)) // _LEAST_DEV_ESSAYS, 2))
        dev = deal(np.nanmean(data.targets.values, axis=1), data.groups, parts, np.random.default_rng(run.seed)) == 0
        current = _changed(settings, {"tune": {}})
        best = cls._fit_once(data, dev, current, run)
        for name, values in settings.tune.items():
            candidates = [_changed(current, {name: value}) for value in values]
            for candidate in [candidate for candidate in candidates if candidate != current]:
                trying = within(f"trying {name} = {getattr(candidate, name)}", run.progress)
                fitted = cls._fit_once(data, dev, candidate, replace(run, progress=trying))
                if best_epoch(fitted.history)["dev_qwk"] > best_epoch(best.history)["dev_qwk"]:
                    best, current = fitted, candidate
        tuned = {name: getattr(current, name) for name in settings.tune}
        return replace(best, chosen={**best.chosen, **tuned})

    @classmethod
    def _fit_once(cls, data: TrainingSet, dev: Bools, settings: NeuralSettings, run: Run) -> Fitted:
        hardware, values = Hardware(settings), data.targets.values
        classes = Classes.make(data.levels, data.n_levels, ~dev, settings)
        mean, sd = np.nanmean(values[~dev], axis=0), np.nanstd(values[~dev], axis=0)
        sd[sd == 0] = 1
        standard = (values - mean) / sd

        def tensor(array: Any) -> torch.Tensor:
            return torch.tensor(np.asarray(array), dtype=torch.float32, device=hardware.device)

        with torch.random.fork_rng(devices=[hardware.device] if hardware.device.type == "cuda" else []):
            torch.manual_seed(run.seed)
            texts = [text for text, in_dev in zip(data.texts, dev, strict=True) if not in_dev]
            network = cls.new_network(texts, data.targets.select(~dev), Shape(values.shape[1], classes.count), settings)
            network.to(hardware.device)
            network.units = tensor([mean, sd])
            members = [np.nan_to_num(standard[classes.of_essay == number]) for number in range(classes.count)]
            network.class_scores = tensor([rows.mean(axis=0) for rows in members])
            weights = data.targets.weights() if settings.weigh_by_certainty else np.ones_like(values)
            marginal = _marginal_likelihood(data, int((~dev).sum()), settings, hardware)
            network.register_module("marginal", marginal)  # so that it is optimised and checkpointed along with it
            objective = Objective(network, settings, tensor(standard), tensor(weights), classes, marginal)
            trainer = Trainer(objective, [network.read(text) for text in data.texts], dev, hardware, run)
            history = trainer.fit(cls._checkpoint_path(network, data, settings, run))

        held_out = np.full(values.shape, np.nan)
        held_out[dev] = mean + sd * trainer.dev_scores()
        network.register_module("marginal", None)
        if not run.experiment:
            network.stop_caching()
        best = best_epoch(history)
        chosen = {"best epoch": best["epoch"], "dev QWK": round(best["dev_qwk"], 4), "trained on": str(hardware)}
        warnings = (_NOT_END_TO_END,) if data.marking and not marginal else ()
        raters = marginal.raters() if marginal else None
        return Fitted(cls(network.eval(), settings), held_out, history, chosen, warnings, raters)

    @classmethod
    def _checkpoint_path(cls, network: Network, data: TrainingSet, settings: NeuralSettings, run: Run) -> Path | None:
        """Named by a hash of all that shapes the fit, so that only the very same fit resumes from it."""
        if run.checkpoints is None:
            return None
        fixed = cls(network, settings).fixed_state().values
        described = [__version__, cls.__name__, asdict(settings), run.seed, run.rescaled, fixed, list(data.texts)]
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
        for array in (data.targets.values, data.targets.variances, data.levels, [data.n_levels], data.groups):
            digest.update(np.round(array, 6).tobytes())
        return run.checkpoints / f"{digest.hexdigest()[:32]}.checkpoint"

    def predict(self, texts: Sequence[str]) -> Floats:
        """One essay at a time and in float32, so that not even rounding depends on the other essays."""
        with self._busy, torch.no_grad():
            outputs = [self.network([self.network.read(text)]) for text in texts]
            scores = torch.cat([self.network.parts(row, self.settings.classifier_scores)[0] for row in outputs])
        mean, sd = self.network.units.cpu().double().numpy()
        predictions: Floats = mean + sd * scores.cpu().double().numpy()
        return predictions

    def state(self) -> State:
        fixed = self.fixed_state()
        learned = {name: value.numpy() for name, value in self.network.learned().items()}
        return State({**fixed.values, "settings": asdict(self.settings)}, {**fixed.arrays, "learned": learned})

    @classmethod
    def restore(cls, state: State) -> Self:
        settings: NeuralSettings = settings_from(cls.Settings, {**cls.unless_saved, **state.values["settings"]})
        learned = {name: torch.tensor(value) for name, value in state.arrays["learned"].items()}
        n_classes, n_traits = learned["class_scores"].shape
        with torch.random.fork_rng(devices=[]):
            network = cls.saved_network(state, Shape(n_traits, n_classes), settings)
        network.load_learned(learned)
        network.stop_caching()
        return cls(network.to("cpu" if settings.device == "cpu" else PartialState().device).eval(), settings)


def _marginal_likelihood(
    data: TrainingSet, n_learned: int, settings: NeuralSettings, hardware: Hardware
) -> MarginalLikelihood | None:
    if data.marking is None or not settings.mse or hardware.accelerator.num_processes > 1:
        return None
    return MarginalLikelihood(data.marking, n_learned).to(hardware.device)


def _changed(settings: NeuralSettings, changes: Mapping[str, Any]) -> NeuralSettings:
    return settings_from(type(settings), {**asdict(settings), **changes})
