"""The protocol, for every scorer of the core."""

import numpy as np
import pytest
import wordfreq
from samples import essay_table, training_set
from sklearn import ensemble, svm

from equimark.metrics.agreement import pearson
from equimark.scorers import SCORERS, character_pairs, runs_network, scorer_class
from equimark.scorers.classic import svr, trees
from equimark.scorers.kernel import Kernel, KernelSettings
from equimark.scorers.main_directions import MainDirections
from equimark.scorers.protocol import Run

CORE = [name for name in SCORERS if not runs_network(name)]
TRAIN, NEW = essay_table(120), essay_table(80, seed=1)


def fit(name, data):
    kind = scorer_class(name)
    few_trees = {"trees": 40} if name in ("forest", "boosted") else {}
    return kind.fit(data, kind.Settings(**few_trees), Run())


@pytest.mark.parametrize("name", CORE)
def test_it_learns_two_traits_with_gaps_and_restores(name):
    values = np.column_stack([TRAIN["score"], 50 - 10 * TRAIN["theta"]])
    values[::3, 1] = np.nan
    fitted, texts = fit(name, training_set(TRAIN, values)), NEW["text"].tolist()
    predictions = fitted.scorer.predict(texts)
    assert pearson(NEW["theta"], predictions[:, 0]) > 0.75
    assert pearson(NEW["theta"], predictions[:, 1]) < -0.75
    assert predictions[:, 1].mean() == pytest.approx(50 - 10 * NEW["theta"].mean(), abs=2)
    assert (np.isnan(fitted.held_out) == np.isnan(values)).all()
    assert (type(fitted.scorer).restore(fitted.scorer.state()).predict(texts) == predictions).all()
    assert fitted.scorer.predict(texts[5:6])[0] == pytest.approx(predictions[5], abs=1e-10)


@pytest.mark.parametrize("name", CORE)
def test_held_out_predictions_know_nothing_of_their_own_target(name):
    noise = np.random.default_rng(7).normal(size=(len(TRAIN), 1))
    assert pearson(noise[:, 0], fit(name, training_set(TRAIN, noise)).held_out[:, 0]) < 0.2


@pytest.mark.parametrize("name", CORE)
def test_an_uncertain_target_counts_for_less(name):
    variances = np.tile([[0.0], [16.0]], (len(TRAIN) // 2, 1))
    values = TRAIN[["theta"]].to_numpy() + np.random.default_rng(7).normal(0, np.sqrt(variances))
    weighted, plain = (fit(name, training_set(TRAIN, values, v)).scorer for v in (variances, None))
    errors = [np.std(scorer.predict(NEW["text"].tolist())[:, 0] - NEW["theta"]) for scorer in (weighted, plain)]
    assert errors[0] < errors[1]


def test_saved_values_predict_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 80, 6))
    y = x[:, 0] + np.sin(x[:, 1])
    forest = ensemble.RandomForestRegressor(9, random_state=0).fit(x, y)
    boosted = ensemble.GradientBoostingRegressor(n_estimators=9, init="zero", random_state=0).fit(x, y)
    assert trees.Forest.apply(trees.flatten(forest.estimators_, 1 / 9), new) == pytest.approx(forest.predict(new))
    assert trees.Boosted.apply(trees.flatten(boosted.estimators_[:, 0], 0.1), new) == pytest.approx(
        boosted.predict(new)
    )
    ours = svr.Svr.apply(svr.Svr.learn(x, y, np.ones(80), svr.SvrSettings(gamma=0.2), 0), new)
    assert ours == pytest.approx(svm.SVR(epsilon=0.2, gamma=0.2).fit(x, y).predict(new))


@pytest.mark.parametrize(
    ("alphabet", "joiner"), [(0x4E00, ""), (0x3042, ""), (0x0E01, ""), (0xAC00, " "), (0x0430, " ")]
)
def test_kernel_learns_content_in_any_script(alphabet, joiner):
    """Simulated essays of equal length: only the choice of words tells good from bad."""
    rng = np.random.default_rng(0)
    words = ["".join(chr(alphabet + k) for k in rng.integers(0, 30, 3)) for _ in range(60)]
    table = essay_table(150)
    shares = 1 / (1 + np.exp(-table["theta"]))
    table["text"] = [joiner.join(words[k] for k in rng.integers(0, 30, 40) + 30 * (rng.random(40) < s)) for s in shares]
    scorer = fit("kernel", training_set(table[:100])).scorer
    assert not scorer.measures.in_english
    assert pearson(table["theta"][100:], scorer.predict(table["text"][100:].tolist())[:, 0]) > 0.8


def test_kernel_learns_japanese_vocabulary_that_no_training_essay_has():
    """Simulated essays of equal length. The test essays share no word with the others, but better ones use rarer."""
    rng, bands = np.random.default_rng(0), wordfreq.get_frequency_list("ja", "small")
    nouns = [word for band in bands for word in band if len(word) == 2 and min(word) >= "一"]
    table = essay_table(100)
    picks = 2 * rng.integers(300, size=(100, 20)) + 6000 * (rng.normal(size=(100, 20)) < table[["theta"]].to_numpy())
    picks[60:] += 1
    table["text"] = ["".join(f"{nouns[k]}{'はのをにが。'[k // 2 % 6]}" for k in own) for own in picks]
    fitted, new = fit("kernel", training_set(table[:60])), table["text"][60:].tolist()
    scorer, state = fitted.scorer, fitted.scorer.state()
    assert scorer.measures.language == "ja"
    predictions = Kernel.restore(state).predict(new)[:, 0]
    assert pearson(table["theta"][60:], predictions) > 0.75
    assert np.ptp(predictions - sum(scorer.factors(new).values())) < 1e-6


def test_kernel_learns_a_mark_scheme_for_short_answers():
    """Simulated answers: a point for either word of the first pair, and then one more for either of the second."""
    rng, filler = np.random.default_rng(0), ["the", "of", "and", "water", "cell", "move", "because", "membrane"]
    said = rng.random((400, 4)) < 0.4
    keys = np.array(["osmosis", "diffusion", "pump", "energy"])
    texts = [" ".join(rng.permutation([*keys[own], *rng.choice(filler, rng.integers(3, 20))])) for own in said]
    marks = said[:, :2].any(axis=1) * (1.0 + said[:, 2:].any(axis=1))
    values = np.column_stack([marks, rng.normal(size=400)])[:240]
    values[::8, 1] = np.nan
    fitted, new = fit("kernel", training_set(essay_table(240).assign(text=texts[:240]), values)), texts[240:]
    scorer = Kernel.restore(fitted.scorer.state())
    error, without_trees = (np.std(own(new)[:, 0] - marks[240:]) for own in (scorer.predict, scorer.outputs))
    assert error < 0.85 * without_trees
    assert np.std(fitted.held_out[:, 0] - marks[:240]) == pytest.approx(error, rel=0.2)
    assert (np.isnan(fitted.held_out) == np.isnan(values)).all()
    assert pearson(*(own[np.arange(240) % 8 > 0, 1] for own in (values, fitted.held_out))) < 0.15
    assert scorer.predict(["", *new])[1:] == pytest.approx(fitted.scorer.predict(new), abs=1e-10)
    assert np.ptp(scorer.predict(new)[:, 0] - sum(scorer.factors(new).values())) < 1e-6


def test_the_main_directions_collapse_into_the_plain_kernel():
    rng = np.random.default_rng(0)
    (basis, new), dual = rng.random((2, 30, 50)), rng.normal(size=(30, 2))
    directions = MainDirections(basis @ basis.T)
    plain, intercept = directions.as_plain(dual)
    assert new @ basis.T @ plain + intercept == pytest.approx(directions.across(new @ basis.T) @ dual)


def test_the_character_pairs_collapse_into_weights():
    kernel, dual = character_pairs.PairKernel(), np.random.default_rng(0).normal(size=(40, 2))
    kernel.on_basis(TRAIN["text"][:40].tolist())
    new = ["", "字", *NEW["text"][:20]]
    expected = kernel.across(new)[0] @ dual
    assert character_pairs.part_of_outputs(new, kernel.collapsed(dual)) == pytest.approx(expected, abs=1e-4)


def test_past_max_essays_another_language_is_still_learned():
    cyrillic = {ord("a") + k: ord("а") + k for k in range(26)}
    old, new = (own["text"].str.translate(cyrillic) for own in (TRAIN, NEW))
    fitted = Kernel.fit(training_set(TRAIN.assign(text=old)), KernelSettings(max_essays=40), Run())
    assert "pairs" in fitted.scorer.added
    assert pearson(NEW["theta"], fitted.scorer.predict(new.tolist())[:, 0]) > 0.75


def test_kernel_copes_with_essays_that_share_nothing():
    table = essay_table(12).assign(text=[chr(0x4E00 + k) * (k + 1) for k in range(12)])
    assert np.isfinite(fit("kernel", training_set(table)).scorer.predict(["new", "字"])).all()


def test_past_max_essays_kernel_still_learns_from_every_essay():
    table = essay_table(400, seed=2)
    values = np.column_stack([table["theta"] + np.random.default_rng(0).normal(0, 1.5, 400), table["score"]])
    values[::2, 1] = np.nan
    every = Kernel.fit(training_set(table, values), KernelSettings(max_essays=40), Run())
    few = fit("kernel", training_set(table[:40], values[:40, :1]))
    errors = [np.std(own.scorer.predict(NEW["text"].tolist())[:, 0] - NEW["theta"]) for own in (every, few)]
    assert errors[0] < 0.9 * errors[1]
    assert len(every.scorer.arrays["anchors"]) == 40
    assert (np.isnan(every.held_out) == np.isnan(values)).all()
    assert list(every.learning_curve) == [10, 20, 40, 400]


def test_the_learning_curve_rises():
    curve = fit("kernel", training_set(TRAIN)).learning_curve
    errors = [np.std(curve[size] - TRAIN["theta"]) for size in (30, 60, 120)]
    assert errors == sorted(errors, reverse=True)


@pytest.mark.parametrize("name", CORE)
def test_factors_add_up_and_find_what_the_marks_follow(name):
    """The marks are made to follow length alone."""
    lengths = np.log(TRAIN[["text"]].map(len).to_numpy())
    scorer, texts = fit(name, training_set(TRAIN, lengths)).scorer, NEW["text"].tolist()
    parts = scorer.factors(texts)
    rest = scorer.predict(texts)[:, 0] - sum(parts.values())
    assert rest == pytest.approx(np.full(len(texts), rest[0]))
    assert rest[0] == pytest.approx(lengths.mean(), abs=0.3 * lengths.std())
    assert parts.pop("length").std() > 3 * max(part.std() for part in parts.values())


def test_only_the_scorers_of_an_extra_run_a_network():
    assert CORE == ["kernel", "linear", "svr", "forest", "boosted"]
