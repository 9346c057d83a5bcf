"""What each part of `encoder` is worth: python benchmarks/encoder_parts.py

Each variant is trained on ASAP's folds 0 to 3 and tested on fold 4, the fold for making choices. The judge is the
correlation with the human scores, which is less noisy than QWK. Predictions are kept in benchmarks/work/encoder-parts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from command import WORK, data_folder, markdown

from equimark.core.arrays import Floats
from equimark.core.targets import Targets
from equimark.model.prompt_model import as_read
from equimark.scorers.encoder.kernels import PooledKernels
from equimark.scorers.encoder.scorer import EncoderSettings, choose_reader, mixed
from equimark.scorers.kernel import Kernel
from equimark.scorers.kernel_fit import MoreKernels, fit_kernel
from equimark.scorers.protocol import Run, TrainingSet
from equimark.scorers.state_cache import StateCache

Blocks = dict[str, Floats]
"""Essays × features, by kernel."""
SETTINGS = EncoderSettings()
DRAWS = 500


class Some:
    """The kernels of `encoder`, but for one."""

    def __init__(self, left_out: str, blocks: Blocks, rows: dict[str, int]) -> None:
        blocks = {name: block for name, block in blocks.items() if name != left_out}
        vectors, widths = np.hstack(list(blocks.values())), {name: block.shape[1] for name, block in blocks.items()}
        self.all = PooledKernels(lambda texts, _: vectors[[rows[text] for text in texts]], widths)
        self.usual_shares = {name: share for name, share in self.all.usual_shares.items() if name != left_out}

    def on_basis(self, texts: Sequence[str]) -> list[Floats]:
        return self.all.on_basis(texts)[: len(self.usual_shares)]

    def across(self, texts: Sequence[str]) -> list[Floats]:
        return self.all.across(texts)[: len(self.usual_shares)]


class Plain:
    """The plain dot products of each standardised block."""

    def __init__(self, blocks: Blocks, rows: dict[str, int]) -> None:
        self.blocks, self.rows, self.usual_shares = blocks, rows, dict.fromkeys(blocks, 0.1)

    def on_basis(self, texts: Sequence[str]) -> list[Floats]:
        self.basis = [self.rows[text] for text in texts]
        singles = (block.astype(np.float32) for block in self.blocks.values())
        self.x = [
            np.clip((x - x[self.basis].mean(axis=0)) / (x[self.basis].std(axis=0) + 1e-4), -5, 5) for x in singles
        ]
        return self.across(texts)

    def across(self, texts: Sequence[str]) -> list[Floats]:
        return [x[[self.rows[text] for text in texts]] @ x[self.basis].T / x.shape[1] for x in self.x]


Make = Callable[[Blocks, dict[str, int]], MoreKernels]

WHOLE = partial(Some, "")


@dataclass(frozen=True)
class Variant:
    make: Make = WHOLE
    step_share: float = SETTINGS.ordinal
    wording: bool = True


VARIANTS = {
    "Nothing": Variant(),
    "No classifiers for the steps": Variant(step_share=0.0),
    "No kernel on usual wording": Variant(wording=False),
    "Plain dot products, with no RBF kernel": Variant(Plain),
    "No RBF kernel": Variant(partial(Some, "encoder, curved")),
    **{
        f"No {name}": Variant(partial(Some, f"encoder, {name}"))
        for name in ("ending", "total units", "peak units", "mean units", "mean states")
    },
}


def predicted(essays: pd.DataFrame, variant: Variant) -> Floats:
    texts, training = np.array(as_read(list(essays["text"]), True), dtype=object), (essays["fold"] != 4).to_numpy()
    _, reader, widths = choose_reader(list(texts[training]), SETTINGS)
    vectors = np.array(list(reader.read(list(texts), StateCache(SETTINGS.cache_gb * 1e9))))
    blocks = dict(zip(widths, np.hsplit(vectors, np.cumsum(list(widths.values()))[:-1]), strict=True))
    more = [variant.make(blocks, {text: row for row, text in enumerate(texts)})]

    marks = essays[["score"]].to_numpy(float)[training]
    levels = (marks[:, 0] - marks.min()).astype(int)
    data = TrainingSet(
        list(texts[training]), Targets(marks, 0 * marks), levels, levels.max() + 1, np.arange(len(marks))
    )
    fitted, learned = fit_kernel(Kernel, data, SETTINGS, Run(), more, variant.step_share, variant.wording)
    test = list(texts[~training])
    kernels = [kernel for some in more for kernel in some.across(test)]
    own = sum(kernel @ dual for kernel, dual in zip(kernels, learned.duals, strict=True))
    return mixed(fitted.scorer.predict(test) + own, {"offsets": learned.offsets, "mix": learned.mix})[:, 0]


def correlations(essays: pd.DataFrame, variant: str) -> Floats:
    """One prompt's, on the test fold and then on each bootstrap draw of it."""
    path = WORK / "encoder-parts" / f"{variant} {essays['prompt'].iloc[0]}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, predicted(essays, VARIANTS[variant]))
    human, machine = essays.query("fold == 4")["score"].to_numpy(), np.load(path)
    draws = np.random.default_rng(int(essays["prompt"].iloc[0])).integers(len(human), size=(DRAWS, len(human)))
    return np.array([np.corrcoef(human[rows], machine[rows])[0, 1] for rows in [slice(None), *draws]])


def main() -> None:
    prompts = [own for _, own in pd.read_csv(data_folder() / "asap" / "essays.csv.gz").groupby("prompt")]
    means = {variant: np.mean([correlations(own, variant) for own in prompts], axis=0) for variant in VARIANTS}
    changes = {variant: r - means["Nothing"] for variant, r in means.items()}
    rows = [[name, f"{means[name][0]:.4f}", f"{c[0]:+.4f}", f"{c[1:].std():.4f}"] for name, c in changes.items()]
    print(markdown(["Changed", "r", "Difference", "Its standard error"], rows))


if __name__ == "__main__":
    main()
