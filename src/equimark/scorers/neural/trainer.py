"""The training loop: an optional stage 1 for the contrastive loss, then stage 2 with early stopping."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.progress import track
from equimark.metrics.agreement import pearson, qwk
from equimark.scorers.neural.checkpoint import Checkpoint
from equimark.scorers.neural.hardware import Hardware
from equimark.scorers.neural.objective import Objective
from equimark.scorers.protocol import Run

_LOWER_RATE = Remedy("; lower the learning rate with ", Hint("changes", key="learning_rate", form="RATE"))
_PROBE_ESSAYS = 8


class Trainer:
    """Fits `objective.network` in place. Each epoch is seeded on its own, so a resumed fit ends as an unbroken one."""

    def __init__(self, objective: Objective, essays: Sequence[Any], dev: Bools, hardware: Hardware, run: Run) -> None:
        self.objective, self.essays, self.hardware, self.run = objective, essays, hardware, run
        self.network, self.settings = objective.network, objective.settings
        self.rows, self.dev = np.flatnonzero(~dev), np.flatnonzero(dev)
        self.steps = math.ceil(len(self.rows) / self.settings.batch_size)
        self.epochs = {1: self.settings.stage1_epochs if self.settings.cl else 0, 2: self.settings.epochs}

    def fit(self, checkpoint_path: Path | None) -> list[dict[str, float]]:
        """Leave the network at its best epoch, and give the history."""
        state = Checkpoint.read(checkpoint_path)
        if state.history:
            self.run.progress(f"resuming after {len(state.history)} finished epochs", 0, 0)
            self.network.load_learned(state.current)
        plan = [(stage, epoch) for stage, epochs in self.epochs.items() for epoch in range(epochs)]
        plan = [] if self._out_of_patience(state.history) else plan[len(state.history) :]
        if plan:
            self._estimate_time(len(plan))
            self._prepare()
        wrapped, optimiser = self.hardware.wrap(self.network), self._optimiser(state.optimiser)
        for stage, epoch in plan:
            if epoch == 0:
                optimiser = self._optimiser({})
                self._begin(stage)
            losses, weights = self._epoch(wrapped, optimiser, stage, epoch)
            state.current = self.network.learned()
            judged = self._judge_on_dev(weights, state.current) if stage == 2 else {}
            state.history.append({"stage": stage, "epoch": epoch + 1, **losses, **judged})
            if stage == 2 and best_epoch(state.history) is state.history[-1]:
                state.best = weights
            if checkpoint_path and self.hardware.accelerator.is_main_process:
                moments = optimiser.state_dict()["state"].items()
                state.optimiser = {f"{index}/{name}": value for index, each in moments for name, value in each.items()}
                state.write(checkpoint_path)
            if self._out_of_patience(state.history):
                break
        self.run.progress("training", self._total_steps, self._total_steps)
        self.network.load_learned(state.best)
        return state.history

    def dev_scores(self) -> Floats:
        """Standardised, dev essays × traits."""
        return self._evaluate(self.dev)[0].cpu().double().numpy()

    @property
    def _total_steps(self) -> int:
        return self.steps * sum(self.epochs.values())

    def _out_of_patience(self, history: list[dict[str, float]]) -> bool:
        if not history or history[-1]["stage"] == 1:
            return False
        return 0 < self.settings.patience <= history[-1]["epoch"] - best_epoch(history)["epoch"]

    def _begin(self, stage: int) -> None:
        if self.settings.ridge_start:
            torch.manual_seed(self.run.seed)
            self.network.start(partial(self._in_batches, rows=self.rows), self.objective.targets[self.rows.tolist()])
        if stage == 2 and self.settings.cl:
            self._fix_level_means()

    def _epoch(
        self, wrapped: Any, optimiser: torch.optim.Optimizer, stage: int, epoch: int
    ) -> tuple[dict[str, float], dict[str, Tensor]]:
        """One pass over the training essays. Gives the mean losses, and the weights that stand for this epoch."""
        rng = np.random.default_rng([self.run.seed, stage, epoch])
        torch.manual_seed(int(rng.integers(2**31)) + self.hardware.accelerator.process_index)
        self.network.train()
        size, order = self.settings.batch_size, rng.permutation(self.rows)
        done = self.steps * (epoch + (self.epochs[1] if stage == 2 else 0))
        losses: dict[str, float] = defaultdict(float)
        weights: dict[str, Tensor] = {}
        for step in range(self.steps):
            self.run.progress("training", done + step, self._total_steps)
            rows = order[step * size : (step + 1) * size]
            with self.hardware.autocast():
                outputs = self.hardware.together(lambda share: wrapped([self.essays[row] for row in share]), rows)
            terms = self.objective.terms(outputs, rows, stage, rng)
            loss = torch.stack(list(terms.values())).sum()
            if not loss.isfinite():
                raise DataError(Message(f"training diverged in epoch {epoch + 1}", _LOWER_RATE))
            optimiser.zero_grad()
            self.hardware.backward(loss)
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.settings.clip)
            for group in optimiser.param_groups:
                group["lr"] = group["full_lr"] * self._rate(stage, epoch, step)
            optimiser.step()
            for name, term in {"loss": loss, **terms}.items():
                losses[name] += term.item() * len(rows) / len(order)
            if self.settings.average_weights:
                latest = self.network.learned().items()
                weights = {name: _running_mean(weights.get(name, value), value, step) for name, value in latest}
        return losses, weights or self.network.learned()

    def _rate(self, stage: int, epoch: int, step: int) -> float:
        if self.settings.schedule == "exponential":
            return self.settings.decay**epoch
        done = (epoch * self.steps + step + 0.5) / (self.epochs[stage] * self.steps)
        return min(done / 0.1, (1 - done) / 0.9)

    def _optimiser(self, moments: dict[str, Tensor]) -> torch.optim.Optimizer:
        s = self.settings
        groups = [group | {"full_lr": group.get("lr", s.learning_rate)} for group in self.network.parameter_groups()]
        optimiser: torch.optim.Optimizer
        if s.optimiser == "rmsprop":
            optimiser = torch.optim.RMSprop(groups, alpha=0.9, eps=1e-6, weight_decay=s.weight_decay)  # as Keras
        else:
            kind = torch.optim.AdamW if s.optimiser == "adamw" else torch.optim.Adam
            optimiser = kind(groups, weight_decay=s.weight_decay, fused=self.hardware.device.type in ("cpu", "cuda"))
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in moments.items():
            index, _, name = key.partition("/")
            state[int(index)][name] = value
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        return optimiser

    @torch.no_grad()
    def _in_batches(self, function: Callable[[Sequence[Any]], Tensor], rows: Ints) -> Tensor:
        def compute(share: Ints) -> Tensor:
            batches = np.array_split(share, math.ceil(len(share) / 64))
            return torch.cat([function([self.essays[row] for row in batch]) for batch in batches])

        self.network.eval()
        return self.hardware.together(compute, rows)

    def _evaluate(self, rows: Ints) -> tuple[Tensor, Tensor, Tensor]:
        return self.network.parts(self._in_batches(self.network, rows), self.settings.classifier_scores)

    def _judge_on_dev(self, weights: dict[str, Tensor], current: dict[str, Tensor]) -> dict[str, float]:
        """By unrounded QWK. For predictions that will be rescaled to the targets' mean and SD, that is Pearson's r."""
        measure = pearson if self.run.rescaled else qwk
        self.network.load_learned(weights)
        scores, targets = self.dev_scores(), self.objective.targets[self.dev.tolist()].cpu().numpy()
        self.network.load_learned(current)
        agreement = np.nan_to_num([measure(y, p) for y, p in zip(targets.T, scores.T, strict=True)]).mean()
        return {"dev_mse": float(np.nanmean((scores - targets) ** 2)), "dev_qwk": float(agreement)}

    def _fix_level_means(self) -> None:
        embeddings, classes = self._evaluate(self.rows)[2], self.objective.classes
        for number in range(classes.count):
            members = np.flatnonzero(classes.of_essay[self.rows] == number)
            self.network.level_means[number] = embeddings[members.tolist()].mean(dim=0)

    def _prepare(self) -> None:
        waiting = [self.essays[row] for row in self.hardware.share(np.arange(len(self.essays)))]
        waiting = list(filter(self.network.unprepared, waiting))
        for essay in track(waiting, "running the frozen layers", self.run.progress):
            self.network.prepare(essay)
            if self.network.unprepared(essay):  # the cache is full
                self.run.progress("the cache is full, so epochs will be slower: raise the setting cache_gb", 0, 0)
                self.run.progress("running the frozen layers", len(waiting), len(waiting))
                break

    def _estimate_time(self, epochs: int) -> None:
        """Time a few essays, so that the user learns at once what they are in for."""
        waiting = list(filter(self.network.unprepared, self.essays))
        probe = [self.essays[row] for row in self.rows[:: math.ceil(len(self.rows) / _PROBE_ESSAYS)]]
        seconds, fresh = time.perf_counter(), sum(map(self.network.unprepared, probe))
        for essay in probe:
            self.network.prepare(essay)
        seconds = (time.perf_counter() - seconds) / max(fresh, 1) * len(waiting)
        self.network.train()
        for essays in (probe[:1], probe):  # the first pass only warms up
            start = time.perf_counter()
            with self.hardware.autocast():
                outputs = self.network(essays)
            outputs.sum().backward()
            outputs.sum().item()  # waits for the device
        per_essay = (time.perf_counter() - start) / len(probe)
        seconds += per_essay * epochs * (len(self.rows) + len(self.dev) / 3)
        minutes = math.ceil(seconds / self.hardware.accelerator.num_processes / 60)
        duration = f"{minutes} min" if minutes < 120 else f"{minutes / 60:.0f} hours"
        self.run.progress(f"up to {epochs} epochs on {self.hardware}: roughly {duration}", 0, 0)


def _running_mean(mean: Tensor, value: Tensor, seen: int) -> Tensor:
    return mean.lerp(value, 1 / (seen + 1)) if value.is_floating_point() else value


def best_epoch(history: Sequence[Mapping[str, float]]) -> Mapping[str, float]:
    """The earliest epoch of stage 2 with the highest dev QWK."""
    return max((row for row in history if row["stage"] == 2), key=lambda row: row["dev_qwk"])
