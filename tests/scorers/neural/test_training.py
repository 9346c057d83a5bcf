import json
import shutil
import socket
import subprocess
import sys
from importlib import resources

import numpy as np
import pandas as pd
import pytest
import torch
from samples import as_essays, essay_table, training_set

import equimark as em
from equimark.core.settings import settings_from
from equimark.metrics.agreement import pearson, qwk
from equimark.scorers import scorer_class
from equimark.scorers.neural import hardware
from equimark.scorers.neural.split import FrozenLayers
from equimark.scorers.protocol import Run
from equimark.simulate.ratings import simulate_ratings
from equimark.training.settings import TrainSettings, shipped_configs

NAMES = ["lstm", "bilstm", "bert", "multiscale"]
TRAIN, NEW = essay_table(90), essay_table(60, seed=1)


@pytest.fixture
def fit(tiny):
    def fit(name, data=None, run=None, **changes):
        kind = scorer_class(name)
        return kind.fit(data or training_set(TRAIN), settings_from(kind.Settings, tiny[name] | changes), run or Run())

    return fit


def predictions(fitted):
    return fitted.scorer.predict(NEW["text"].tolist()[:12])


@pytest.mark.parametrize("name", NAMES)
def test_it_learns_adjusted_targets_and_a_saved_model_scores_alike(name, tiny, tmp_path):
    ratings = simulate_ratings(TRAIN["theta"], 4, per_essay=3, ids=TRAIN["id"]).ratings
    model = em.train(as_essays(TRAIN), ratings, scorer=name, config=tiny[name] | {"epochs": 6})
    scores = model.score(as_essays(NEW))
    assert pearson(NEW["theta"], scores["estimate"]) > 0.4
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(em.load(tmp_path / "model").score(as_essays(NEW)), scores, check_exact=True)
    assert model.score(as_essays(NEW[3:4]))["estimate"][0] == scores["estimate"][3]


@pytest.mark.parametrize("name", NAMES)
def test_padding_reaches_no_score(name, fit, monkeypatch):
    network = fit(name, epochs=1).scorer.network
    for module in ("lstm", "multiscale"):  # one padded group, however unequal the lengths
        monkeypatch.setattr(f"equimark.scorers.neural.{module}.by_similar_length", lambda n, _: [list(range(len(n)))])
    essays = [network.read(text) for text in ["gardens", " ".join(NEW["text"][:3]), NEW["text"][4]]]
    with torch.no_grad():
        assert network(essays) == pytest.approx(torch.cat([network([essay]) for essay in essays]), abs=1e-5)


def test_a_model_folder_outlives_its_encoders_folder_and_caches_nothing(tiny, encoder, tmp_path, own_cache):
    copy = shutil.copytree(encoder, tmp_path / "encoder")
    table = pd.concat([essay_table(30).assign(prompt="a"), essay_table(30, 2, prefix="F").assign(prompt="b")])
    model = em.train(as_essays(table), scorer="bert", config=tiny["bert"], encoder=str(copy), epochs=1)
    model.save(tmp_path / "model")
    shutil.rmtree(copy)
    shutil.rmtree(own_cache)
    new = as_essays(NEW.assign(prompt="b"))
    pd.testing.assert_frame_equal(em.load(tmp_path / "model").score(new), model.score(new))
    assert len(list((tmp_path / "model").glob("encoder-*"))) == 1
    assert not own_cache.exists()


def test_the_cache_runs_frozen_layers_once_and_changes_nothing(fit, monkeypatch):
    uncached = fit("multiscale", cache_gb=0)
    calls, states = [], FrozenLayers.states
    monkeypatch.setattr(FrozenLayers, "states", lambda *arguments: calls.append(1) or states(*arguments))
    cached = fit("multiscale")
    probes = 2  # each branch checks its halves once
    assert len(TRAIN) * 2 < len(calls) <= len(TRAIN) * 3 + probes
    calls.clear()
    fit("multiscale", cl=0, epochs=1, run=Run(seed=1))
    assert len(calls) == probes
    assert cached.history == uncached.history
    assert (predictions(cached) == predictions(uncached)).all()


@pytest.mark.parametrize(("name", "steps"), [("multiscale", 7), ("multiscale", 12), ("lstm", 7)])
def test_an_interrupted_fit_resumes_to_the_same_result(name, steps, fit, tmp_path):
    seen = []

    def interrupt(label, done, total):
        if label == "training" and done == steps:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(name, run=Run(0, interrupt, tmp_path))
    resumed = fit(name, run=Run(0, lambda *report: seen.append(report), tmp_path))
    assert min(done for label, done, _ in seen if label == "training") == steps // 5 * 5
    assert any("roughly" in label and total == 0 for label, _, total in seen)
    unbroken = fit(name)
    assert resumed.history == unbroken.history
    assert (predictions(resumed) == predictions(unbroken)).all()
    assert fit(name, run=Run(1, checkpoints=tmp_path)).history != unbroken.history


@pytest.mark.parametrize("measure", [pearson, qwk])
def test_early_stopping_keeps_the_best_epoch(fit, measure):
    noise = np.random.default_rng(7).normal(size=(len(TRAIN), 1))
    fitted = fit("lstm", training_set(TRAIN, noise), Run(rescaled=measure is pearson), epochs=40, patience=2)
    dev_qwk = [row["dev_qwk"] for row in fitted.history]
    assert len(dev_qwk) == np.argmax(dev_qwk) + 3
    assert measure(noise[:, 0], fitted.held_out[:, 0]) == pytest.approx(max(dev_qwk), abs=1e-4)


def test_dev_essays_teach_nothing(fit):
    first = fit("multiscale", epochs=1)
    dev = ~np.isnan(first.held_out[:, 0])
    other = TRAIN.assign(text=TRAIN["text"].mask(dev, TRAIN["text"] + " zebra gardens"))
    assert (predictions(fit("multiscale", training_set(other), epochs=1)) == predictions(first)).all()
    assert "zebra" not in fit("lstm", training_set(other), epochs=1).scorer.network.numbers


def test_level_means_come_from_stage_1_and_stay_fixed(fit):
    short, long = fit("multiscale", epochs=1), fit("multiscale", epochs=3)
    assert [(row["stage"], sorted({"ce", "cl", "mse", "sim", "mr"} & set(row))) for row in short.history] == [
        (1, ["ce"]),
        (2, ["cl", "mr", "mse", "sim"]),
    ]
    assert short.scorer.network.level_means.abs().sum(dim=1).min() > 0
    assert torch.equal(short.scorer.network.level_means, long.scorer.network.level_means)


@pytest.mark.parametrize(
    "changes",
    [
        {"mse": 0, "sim": 0, "mr": 0, "ce": 1, "cl": 0.5},
        {"cl_form": "margin"},
        {"trained_layers": 0},
        {"trained_layers": 2, "optimiser": "adam", "schedule": "exponential", "decay": 0.95},
    ],
    ids=str,
)
def test_the_papers_variants_learn(fit, changes):
    fitted = fit("multiscale", epochs=5, **changes)
    assert pearson(NEW["theta"], fitted.scorer.predict(NEW["text"].tolist())[:, 0]) > 0.4


def test_mixed_precision_learns_and_scores_in_full_precision(fit, monkeypatch):
    monkeypatch.setattr(hardware, "has_bf16", lambda device: True)
    for name in ("multiscale", "lstm"):
        fitted = fit(name, precision="auto", epochs=4)
        scores = fitted.scorer.predict(NEW["text"].tolist())[:, 0]
        assert fitted.chosen["trained on"] == "cpu in bfloat16"
        assert pearson(NEW["theta"], scores) > 0.4
        assert len(set(scores)) == len(NEW)


def test_tuning_keeps_what_is_best_on_the_dev_split(fit):
    candidates = [[12, 30], [6], [50]]
    alone = [fit("multiscale", epochs=1, cl=0, segments=segments).history[0]["dev_qwk"] for segments in candidates]
    tuned = fit("multiscale", epochs=1, cl=0, tune={"segments": candidates})
    assert len(set(alone)) == 3
    assert tuned.history[0]["dev_qwk"] == max(alone)
    assert list(tuned.chosen["segments"]) == list(tuned.scorer.settings.segments) == candidates[np.argmax(alone)]


def test_two_traits_with_gaps(fit):
    values = np.column_stack([TRAIN["theta"], -10 * TRAIN["theta"]])
    values[::3, 1] = np.nan
    scores = fit("multiscale", training_set(TRAIN, values), epochs=5).scorer.predict(NEW["text"].tolist())
    assert pearson(NEW["theta"], scores[:, 0]) > 0.4
    assert pearson(NEW["theta"], scores[:, 1]) < -0.4


def test_pretrained_vectors_start_the_embedding(fit, tmp_path):
    (tmp_path / "vectors.txt").write_text("3 3\nGarden 9 9 9\ngarden 1 2 3\nquokka 4 5 6\n")
    network = fit("lstm", vectors=str(tmp_path / "vectors.txt"), epochs=1, learning_rate=1e-9).scorer.network
    assert network.embedding.weight[network.numbers["garden"]].tolist() == pytest.approx([1, 2, 3])
    (tmp_path / "vectors.txt").write_text("garden 1 2 3\nschool 1 x 3\n")
    with pytest.raises(em.DataError, match=r"vectors\.txt, row 2"):
        fit("lstm", vectors=str(tmp_path / "vectors.txt"))


def test_the_lstms_tokens():
    from equimark.scorers.neural.vocabulary import tokenise

    assert tokenise("Dear @CAPS1, 1,000 don't pay 3.5!") == [
        "dear",
        "@caps",
        ",",
        "<num>",
        "don't",
        "pay",
        "<num>",
        "!",
    ]


@pytest.mark.parametrize("name", shipped_configs())
def test_a_shipped_config_opens_by_name_or_as_a_file(name):
    path = resources.files("equimark.training") / "configs" / f"{name}.toml"
    assert TrainSettings.make(name) == TrainSettings.make(str(path)) != TrainSettings.make()


def test_two_processes_train_what_one_does(run, tiny, tmp_path):
    TRAIN.drop(columns="theta").to_csv(tmp_path / "essays.csv", index=False)
    settings = tiny["multiscale"] | {"scorer": "multiscale", "dropout": 0, "epochs": 2, "batch_size": 15}
    (tmp_path / "tiny.toml").write_text("\n".join(f"{name} = {json.dumps(value)}" for name, value in settings.items()))
    train = ["train", tmp_path / "essays.csv", "--config", tmp_path / "tiny.toml", "-o"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} -m equimark"
    two = subprocess.run([sys.executable, *launch.split(), *train, tmp_path / "two"], capture_output=True, text=True)
    assert two.returncode == 0, two.stderr
    assert "cpu × 2" in (tmp_path / "two" / "report.html").read_text()
    assert two.stdout.count("Start with") == 1
    run(*train, tmp_path / "one")
    one, both = (em.load(tmp_path / name).score(as_essays(NEW))["estimate"].tolist() for name in ("one", "two"))
    assert both == pytest.approx(one, abs=0.01)
    assert np.std(one) > 0.3
    assert not list(tmp_path.glob("*.resume"))
