import numpy as np
import pytest
import torch
from samples import essay_table, training_set
from sklearn.linear_model import RidgeCV

from equimark.core.settings import settings_from
from equimark.metrics.agreement import pearson
from equimark.scorers import scorer_class
from equimark.scorers.neural import start
from equimark.scorers.neural.multiscale import MultiscaleNetwork
from equimark.scorers.neural.pretrained import Pretrained
from equimark.scorers.neural.split import FrozenLayers, TopLayers, padding_mask
from equimark.scorers.protocol import Run, State
from equimark.training.settings import TrainSettings

TRAIN, NEW = essay_table(90), essay_table(60, seed=1)
UNTRAINED = {"epochs": 1, "learning_rate": 1e-12, "cl": 0}


def fit(name, data, settings):
    kind = scorer_class(name)
    if settings["learning_rate"] < 1e-9 and "encoder" in settings:
        settings = settings | {"encoder_learning_rate": 0}
    return kind.fit(data, settings_from(kind.Settings, settings), Run()).scorer


@pytest.mark.parametrize("width", [5, 80])
def test_the_ridge_is_scikit_learns_for_each_trait(width):
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, (50, width))
    y = x[:, :2] + rng.normal(size=(50, 2)) * [0.3, 2]
    y[::4, 1] = np.nan
    weights, biases = start.ridge(torch.tensor(x), torch.tensor(y))
    for trait, known in enumerate(~np.isnan(y.T)):
        penalties = start._PENALTIES * x[known].var(axis=0).sum() * known.sum()
        theirs = RidgeCV(penalties).fit(x[known], y[known, trait])
        assert weights[trait].numpy() == pytest.approx(theirs.coef_, abs=1e-6)
        assert float(biases[trait]) == pytest.approx(theirs.intercept_)


@pytest.mark.parametrize("name", ["bert", "multiscale"])
def test_a_ridge_start_scores_before_any_step(name, tiny):
    scorer = fit(name, training_set(TRAIN), tiny[name] | UNTRAINED)
    scores = scorer.predict(NEW["text"].tolist())[:, 0]
    assert pearson(NEW["theta"], scores) > 0.5
    assert scores.mean() == pytest.approx(NEW["score"].mean(), abs=0.3)
    plain = fit(name, training_set(TRAIN), tiny[name] | UNTRAINED | {"ridge_start": False})
    assert plain.predict(NEW["text"].tolist()).std() < 1e-6


@pytest.mark.parametrize("name", ["lstm", "multiscale"])
def test_essays_that_are_all_alike_start_at_their_mean(name, tiny):
    alike = TRAIN[:24].assign(text="gardens")
    scores = fit(name, training_set(alike), tiny[name] | UNTRAINED).predict(NEW["text"].tolist()[:5])
    assert scores == pytest.approx(alike["score"].mean(), abs=0.5)


@pytest.mark.parametrize("trained_layers", [0, 1, 2])
def test_the_last_layer_starts_as_the_mean_of_the_states_below(encoder, trained_layers):
    pretrained = Pretrained.fetch(encoder)
    frozen = FrozenLayers(pretrained, trained_layers)
    top = TopLayers(frozen, 0.1, 0).eval()
    top.start_as_mean()
    rows, lengths = pretrained.windows(list(range(6, 31)), 12)
    ids, mask = torch.tensor(rows), padding_mask(torch.tensor(lengths), 12)
    below = pretrained.model(input_ids=ids, attention_mask=mask.long(), output_hidden_states=True).hidden_states[-2]
    means = torch.stack([row[0] + row[:length].mean(dim=0) for row, length in zip(below, lengths, strict=True)])
    states = torch.tensor(frozen.states(rows, lengths)).float() if trained_layers else None
    pooled = top.pooler(top.first(ids, mask, states)).detach()
    assert pooled == pytest.approx(torch.nn.functional.layer_norm(means, means.shape[1:]).tanh(), abs=0.01)
    assert pretrained.model.encoder.layer[-1].attention.self.query.weight.any()


@pytest.mark.parametrize(
    ("name", "changes", "is_trained"),
    [
        ("multiscale", {}, False),
        ("multiscale", {"freeze_averaging": False}, True),
        ("multiscale", {"ridge_start": False}, True),
        ("multiscale", {"trained_layers": 0}, True),
        ("multiscale", {"trained_layers": 2}, True),
        ("bert", {}, True),
        ("bert", {"freeze_averaging": True}, False),
    ],
)
def test_only_a_lone_averaging_layer_is_frozen(name, changes, is_trained, tiny):
    data, settings = training_set(TRAIN[:30]), tiny[name] | {"epochs": 1, "stage1_epochs": 1} | changes
    before, after = (fit(name, data, own).network.learned() for own in (settings | UNTRAINED, settings))
    changed = {key.split(".")[0] for key in before if not torch.equal(before[key], after[key])}
    assert ("document" in changed) == is_trained
    assert ("segment" in changed) == (name == "multiscale")


def test_a_frozen_document_is_read_once_and_scored_alike_when_restored(tiny, monkeypatch, tmp_path):
    monkeypatch.setenv("EQUIMARK_CACHE", str(tmp_path))
    read, documents = [], MultiscaleNetwork._documents
    monkeypatch.setattr(MultiscaleNetwork, "_documents", lambda self, own: read.extend(own) or documents(self, own))
    data, texts = training_set(TRAIN[:30]), NEW["text"].tolist()[:5]
    scorer = fit("multiscale", data, tiny["multiscale"])
    assert len(read) == len({windows.key for windows in read}) > 20
    uncached = fit("multiscale", data, tiny["multiscale"] | {"cache_gb": 0})
    for other in (uncached, scorer.restore(scorer.state())):
        assert (other.predict(texts) == scorer.predict(texts)).all()


def test_an_lstm_knows_length_before_any_step():
    lengths = np.random.default_rng(0).integers(50, 300, 90)
    table = TRAIN.assign(text=["word " * length for length in lengths], score=lengths // 60)
    scores = fit("lstm", training_set(table), UNTRAINED).predict(["word " * length for length in (90, 150, 210)])
    assert scores[:, 0] == pytest.approx([1, 2, 3], abs=0.5)


def test_slow_cells_tell_long_essays_from_longer_ones():
    """One word over and over, so that length is all there is to learn."""
    lengths = np.random.default_rng(0).integers(100, 300, 60)
    table = TRAIN[:60].assign(text=["word " * length for length in lengths], score=(lengths - 60) // 40)
    settings = {"hidden_size": 32, "embedding_size": 4, "epochs": 1, "learning_rate": 1e-12}

    def spread(**changes):
        network = fit("lstm", training_set(table), settings | changes).network
        with torch.no_grad():
            means = network.encode([network.read("word " * length) for length in (150, 250)])[1]
        return float((means[0] - means[1]).abs().max())

    assert spread() > 5 * spread(slow_cells=0)


def test_a_model_from_before_these_settings_is_restored_without_them(tiny):
    plain = fit("multiscale", training_set(TRAIN), tiny["multiscale"] | {"ridge_start": False, "slow_cells": 0})
    state = plain.state()
    older = {key: value for key, value in state.values["settings"].items() if key not in ("ridge_start", "slow_cells")}
    restored = plain.restore(State({**state.values, "settings": older}, state.arrays))
    assert restored.settings == plain.settings
    assert (restored.predict(["gardens, gardens."]) == plain.predict(["gardens, gardens."])).all()


def test_the_papers_configs_start_as_the_papers_do():
    lstm, multiscale = (TrainSettings.make(name).scorer for name in ("irt-lstm", "multiscale-cl"))
    assert (lstm.slow_cells, lstm.ridge_start) == (multiscale.slow_cells, multiscale.ridge_start) == (0, False)
