"""The `encoder` scorer. torch is here only as the truth to compare with."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
import transformers
from samples import essay_table, training_set

import equimark as em
from equimark.core.errors import UsageError
from equimark.core.progress import silent
from equimark.metrics.agreement import pearson
from equimark.scorers.encoder import prepared, scorer
from equimark.scorers.encoder.quantise import quantise
from equimark.scorers.encoder.reader import EncoderReader
from equimark.scorers.encoder.scorer import Encoder, EncoderSettings
from equimark.scorers.encoder.source import read_weights
from equimark.scorers.protocol import Run

TRAIN, NEW = essay_table(90), essay_table(40, seed=1)
TEXTS = NEW["text"].tolist()
VIEWS = ("states.1.mean", "states.3.max", "units.2.mean", "units.3.max", "units.3.ending", "units.3.total")


def by_torch(folder, text, window):
    model, tokenizer = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    units, states = [], []
    for name, module in model.named_modules():
        if name.endswith(("intermediate", "ffn.activation")):
            module.register_forward_hook(lambda _, __, output: units.append(output[0, 1:-1]))
    pieces = tokenizer(text, add_special_tokens=False)["input_ids"]
    for part in np.array_split(pieces, -(-len(pieces) // (window - 2))):
        layers = model(torch.tensor([[0, *part, 2]]), output_hidden_states=True).hidden_states
        states += [layer[0, 1:-1] for layer in layers[1:]]
    first, _, third = (torch.cat(states[layer::3]) for layer in range(3))
    middle, top = torch.cat(units[1::3]), torch.cat(units[2::3])
    pooled = first.mean(0), third.amax(0), middle.mean(0), top.amax(0), top[-32:].amax(0), top.relu().sum(0).sqrt()
    return torch.cat(pooled).detach().numpy()


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("bert", {}),
        ("roberta", {}),
        ("xlm-roberta", {"hidden_act": "gelu_new"}),
        ("electra", {"embedding_size": 8}),
        ("distilbert", {"hidden_dim": 32}),
    ],
)
def test_onnx_gives_torchs_values(make_encoder, family, changes):
    folder, text = make_encoder(family, **changes), max(TEXTS, key=len)
    weights, truth = read_weights(folder, 7), by_torch(folder, text, 40)
    exact, rounded = (next(EncoderReader(own, VIEWS, 40).read([text])) for own in (weights, quantise(weights)))
    totals = -EncoderReader(weights, VIEWS, 40).width(VIEWS[-1:])
    assert exact[:totals] == pytest.approx(truth[:totals], abs=2e-3)  # half precision
    assert exact[totals:] == pytest.approx(truth[totals:], rel=1e-3, abs=2e-3)  # which is coarser for large values
    assert 0 < np.abs(rounded - exact).max() < 0.1


def test_a_later_run_takes_the_prepared_weights_unless_the_files_have_changed(make_encoder, monkeypatch):
    folder, readings = make_encoder(), []
    monkeypatch.setattr(prepared, "read_weights", lambda *given: readings.append(given) or read_weights(*given))

    def in_a_new_run(layers=2):
        monkeypatch.setattr(prepared, "_LATEST", {})
        own, truth = prepared.quantised(folder, layers, silent), quantise(read_weights(folder, layers))
        np.testing.assert_equal((own.described, own.arrays), (truth.described, truth.arrays))
        return len(readings)

    assert [in_a_new_run(), in_a_new_run(), in_a_new_run(layers=3)] == [1, 1, 2]
    file = Path(folder, "model.safetensors")
    halves = {name: own.bfloat16() for name, own in safetensors.torch.load(file.read_bytes()).items()}
    safetensors.torch.save_file(halves, file)
    assert [in_a_new_run(), in_a_new_run()] == [3, 3]


def test_the_end_of_a_very_long_essay_is_read(encoder):
    reader, long = EncoderReader(read_weights(encoder, 3), VIEWS, 256), "the " * 3000
    plain, longer = reader.read([long, long + TEXTS[0]])
    assert np.abs(plain - longer).max() > 0.1


@pytest.fixture
def fitted(encoder):
    return Encoder.fit(training_set(TRAIN), EncoderSettings(encoder=encoder), Run())


def test_it_learns_and_an_essay_alone_gets_its_score_in_a_batch(fitted):
    together = fitted.scorer.predict(TEXTS)
    assert pearson(NEW["theta"], together[:, 0]) > 0.75
    alone = np.vstack([fitted.scorer.predict([text]) for text in TEXTS])
    assert alone == pytest.approx(together, abs=1e-10)
    assert np.abs(together - fitted.scorer.kernel.predict(TEXTS)).max() > 0.01
    assert (pickle.loads(pickle.dumps(fitted.scorer)).predict(TEXTS) == together).all()


def test_the_factors_add_up(fitted):
    rest = fitted.scorer.predict(TEXTS)[:, 0] - sum(fitted.scorer.factors(TEXTS).values())
    assert np.ptp(rest) < 1e-5


def test_it_learns_marks_for_wording_that_no_other_essay_has(encoder):
    """Each invented word occurs once and is unknown to the encoder, so no weight on an n-gram can stand for it."""
    rng, letters = np.random.default_rng(0), list("bcdfghjklmnpqrstvwxz")

    def invented(n):
        return ["".join(word) for word in rng.choice(letters, (n, 6))]

    stock, marks = invented(60), rng.integers(31, size=140)
    texts = [" ".join(rng.permutation([*rng.choice(stock, 30 - n, replace=False), *invented(n)])) for n in marks]
    data = training_set(TRAIN.assign(text=texts[:90]), marks[:90, None] * 1.0)
    fitted = Encoder.fit(data, EncoderSettings(encoder=encoder), Run())
    weights = {name: weight for name, weight in fitted.chosen.items() if name.startswith("weight")}
    assert max(weights, key=weights.get) == "weight of usual wording"
    assert fitted.scorer.predict(texts[90:])[:, 0] == pytest.approx(marks[90:], abs=3)


def test_past_the_exact_size_it_still_learns(encoder):
    own = Encoder.fit(training_set(TRAIN), EncoderSettings(encoder=encoder, max_essays=40), Run()).scorer
    assert pearson(NEW["theta"], own.predict(TEXTS)[:, 0]) > 0.75


@pytest.mark.parametrize("different", [1, 2])
def test_copies_of_one_or_two_essays_give_scores_within_their_marks(encoder, different):
    table = TRAIN.head(20).assign(text=TEXTS[:different] * (20 // different))
    marks = np.tile([[1.0], [3.0]], (10, 1))
    predictions = Encoder.fit(training_set(table, marks), EncoderSettings(encoder=encoder), Run()).scorer.predict(TEXTS)
    assert predictions[:different, 0] == pytest.approx([2] if different == 1 else [1, 3], abs=0.2)
    assert np.abs(predictions - 2).max() < 3


def test_held_out_predictions_know_nothing_of_their_own_target(encoder):
    noise = np.random.default_rng(7).normal(size=(len(TRAIN), 1))
    fitted = Encoder.fit(training_set(TRAIN, noise), EncoderSettings(encoder=encoder), Run())
    assert pearson(noise[:, 0], fitted.held_out[:, 0]) < 0.2


def test_scored_essays_stay_out_of_the_cache(fitted, own_cache):
    before = set(own_cache.iterdir())
    fitted.scorer.predict(TEXTS)
    assert len(before) == len(TRAIN)
    assert set(own_cache.iterdir()) == before


def test_a_saved_model_scores_without_torch_or_the_encoders_folder(make_encoder, tmp_path):
    folder = make_encoder()
    model = em.train(em.read_essays(TRAIN[["id", "text", "score"]]), scorer="encoder", encoder=folder)
    model.save(tmp_path / "model")
    (tmp_path / folder).rename(tmp_path / "moved")
    NEW[["id", "text"]].to_csv(tmp_path / "new.csv", index=False)
    program = "import sys; sys.modules['torch'] = None; from equimark.cli.app import main; main()"
    line = [sys.executable, "-c", program, "score", "model", "new.csv", "-o", "scores.csv"]
    subprocess.run(line, cwd=tmp_path, check=True)
    expected = model.score(em.read_essays(NEW[["id", "text"]]))
    assert pd.read_csv(tmp_path / "scores.csv")["estimate"].tolist() == expected["estimate"].tolist()


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [("It is a fact that they have the time. ", scorer.ENGLISH), ("Das Wetter ist heute schön. ", scorer.MULTILINGUAL)],
)
def test_the_default_encoder_suits_the_language(monkeypatch, encoder, sentence, expected):
    monkeypatch.setattr(scorer, "quantised", lambda *_: read_weights(encoder, 3))
    table = TRAIN.assign(text=[sentence * (1 + row) for row in range(len(TRAIN))]).head(20)
    assert Encoder.fit(training_set(table), EncoderSettings(), Run()).chosen["encoder"] == expected


def test_an_encoder_that_it_cant_run_gets_advice(make_encoder, tmp_path):
    with pytest.raises(UsageError, match='scorer="multiscale" takes any'):
        read_weights(make_encoder("mpnet"), 7)
    with pytest.raises(UsageError, match='scorer="kernel" needs no download'):
        read_weights(str(tmp_path), 7)


@pytest.mark.parametrize("part", ["encoder", "word_embeddings", "token_type_embeddings", "layer.2.output.dense"])
def test_weights_under_other_names_are_refused(renamed, part):
    with pytest.raises(UsageError, match=f"lack .*{part}"):
        read_weights(renamed(part), 7)


@pytest.mark.parametrize("name", [scorer.ENGLISH, scorer.MULTILINGUAL])
def test_a_default_encoder_is_fetched_at_a_fixed_commit(monkeypatch, name):
    asked = []

    def absent(name, file, revision, **_):
        asked.append(revision)
        raise FileNotFoundError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", absent)
    with pytest.raises(UsageError):
        read_weights(name, 7)
    assert [len(bytes.fromhex(revision)) for revision in asked] == [20, 20]


@pytest.mark.parametrize("version", [2, 3])
def test_a_folder_of_each_format_still_gives_its_scores(version):
    """Each has a tiny encoder with random weights, and was trained on simulated essays. Never make them again."""
    fixtures = Path(__file__).parents[2] / "fixtures" / f"models-v{version}"
    expected = pd.read_csv(fixtures / "encoder.csv").filter(regex="^(estimate|low|high)")
    scores = em.load(fixtures / "encoder").score(fixtures.with_name("models-v2") / "essays.csv")
    pd.testing.assert_frame_equal(scores[expected.columns], expected, atol=0.01, rtol=0)
