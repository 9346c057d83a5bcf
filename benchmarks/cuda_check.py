"""Train each network on CUDA and on the CPU, compare the two and time them. It needs no network and no data.

    python benchmarks/cuda_check.py [--essays N] [--width N] [--stand-in]

The essays are simulated, and the encoder is a small BERT with random weights. Each network is trained three times:
in float32 without dropout on the CPU and on the GPU, which should end alike, and with its defaults on the GPU. The
exit status is 1 if a check fails. With --stand-in the CPU takes the GPU's place, which tests this script alone.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import transformers
from command import markdown
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from equimark.core.arrays import Floats
from equimark.core.settings import settings_from
from equimark.core.targets import Targets
from equimark.metrics.agreement import pearson
from equimark.scorers import scorer_class
from equimark.scorers.protocol import Fitted, Run, Scorer, TrainingSet
from equimark.simulate.essays import simulate_essays

NETWORKS = ("lstm", "bilstm", "bert", "multiscale")
EPOCHS, TEST_ESSAYS = 3, 60
MOST_TRAINING_GAP, MOST_SCORING_GAP, LEAST_R = 0.1, 0.01, 0.5
"""The gaps are root mean squares, in SDs of the CPU's scores. Rounding errors grow with each step of training."""


@dataclass(frozen=True)
class Comparison:
    name: str
    trained_on: str
    cpu_seconds: float
    gpu_seconds: float
    default_seconds: float
    training_gap: float
    """Between the networks trained on the two devices."""
    scoring_gap: float
    """Between the GPU's network and the same network restored on the CPU."""
    r: float
    """Between the default network's scores and the simulated abilities."""

    def faults(self, device: str) -> list[str]:
        checks = {
            f"it was trained on {self.trained_on}": self.trained_on.startswith(device),
            "the devices train different networks": self.training_gap <= MOST_TRAINING_GAP,
            "the devices give one network different scores": self.scoring_gap <= MOST_SCORING_GAP,
            "it didn't learn": self.r >= LEAST_R,
        }
        return [f"{self.name}: {fault}" for fault, passed in checks.items() if not passed]


def simulated(n: int, seed: int) -> TrainingSet:
    abilities = np.random.default_rng(seed).normal(size=(n, 1))
    levels = np.clip(np.round(abilities[:, 0] + 2), 0, 4).astype(int)
    texts = simulate_essays(abilities[:, 0], seed)
    return TrainingSet(texts, Targets(abilities, np.zeros_like(abilities)), levels, 5, np.arange(n))


def save_encoder(texts: list[str], width: int, folder: Path) -> None:
    """Three layers with random weights, over the words that the texts use more than once."""
    splitter = pre_tokenizers.Whitespace()
    uses = Counter(word for text in texts for word, _ in splitter.pre_tokenize_str(text.lower()))
    words = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", *(word for word in uses if uses[word] > 1)]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), splitter
    special = [("[CLS]", 1), ("[SEP]", 2)]
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=special)
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": 3, "num_attention_heads": 4}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), initializer_range=width**-0.5, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="[UNK]").save_pretrained(folder)


def timed_fit(name: str, data: TrainingSet, changes: dict) -> tuple[Fitted, float]:
    """Each fit fills a cache of its own, so that no device reads what another has computed."""
    kind = scorer_class(name)
    with tempfile.TemporaryDirectory() as os.environ["EQUIMARK_CACHE"]:
        start = time.perf_counter()
        fitted = kind.fit(data, settings_from(kind.Settings, {"epochs": EPOCHS, **changes}), Run())
        return fitted, time.perf_counter() - start


def on_cpu(scorer: Scorer) -> Scorer:
    state = scorer.state()
    settings = {**state.values["settings"], "device": "cpu"}
    return scorer.restore(replace(state, values={**state.values, "settings": settings}))


def gap(reference: Floats, other: Floats) -> float:
    return float(np.sqrt(np.mean((reference - other) ** 2)) / reference.std())


def compare(name: str, data: TrainingSet, test: TrainingSet, own: dict) -> Comparison:
    """Dropout draws other numbers on each device, so the two fits that are compared go without."""
    exact = own | {"precision": "fp32", "dropout": 0} | ({"embedding_dropout": 0} if "lstm" in name else {})
    default, default_seconds = timed_fit(name, data, own)  # first, so that it pays for starting the device
    cpu, cpu_seconds = timed_fit(name, data, exact | {"device": "cpu"})
    gpu, gpu_seconds = timed_fit(name, data, exact)
    scores = default.scorer.predict(test.texts)
    return Comparison(
        name,
        default.chosen["trained on"],
        cpu_seconds,
        gpu_seconds,
        default_seconds,
        training_gap=gap(cpu.scorer.predict(test.texts), gpu.scorer.predict(test.texts)),
        scoring_gap=gap(on_cpu(default.scorer).predict(test.texts), scores),
        r=pearson(test.targets.values[:, 0], scores[:, 0]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--essays", type=int, default=200)
    parser.add_argument("--width", type=int, default=128, help="of the encoder and the LSTMs; a multiple of 4")
    parser.add_argument("--stand-in", action="store_true")
    options = parser.parse_args()
    if not (options.stand_in or torch.cuda.is_available()):
        sys.exit("PyTorch finds no CUDA device. To try this script on the CPU, pass --stand-in.")

    data, test, found = simulated(options.essays, 0), simulated(TEST_ESSAYS, 1), []
    with tempfile.TemporaryDirectory() as encoder:
        save_encoder(list(data.texts), options.width, Path(encoder))
        for name in NETWORKS:
            print(f"training {name}", file=sys.stderr, flush=True)
            own = {"hidden_size": options.width} if "lstm" in name else {"encoder": encoder}
            found.append(compare(name, data, test, own | {"device": "cpu" if options.stand_in else "auto"}))

    print("The CPU stands in, so CUDA is still untested." if options.stand_in else torch.cuda.get_device_name())
    header = ["Network", "Defaults run on", "CPU, s", "GPU, s", "GPU, defaults, s", "Training gap", "Scoring gap", "r"]
    print(markdown(header, [list(vars(own).values()) for own in found]))
    if faults := [fault for own in found for fault in own.faults("cpu" if options.stand_in else "cuda")]:
        sys.exit("\n".join(faults))
    print("All checks passed.")


if __name__ == "__main__":
    main()
