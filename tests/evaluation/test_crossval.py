from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import as_essays, essay_table
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import equimark as em
from equimark.core.scale import Scale
from equimark.evaluation import folds
from equimark.evaluation.crossval import FoldSettings, crossval
from equimark.evaluation.stability import _compare, _margins, stability
from equimark.report.card import leading_findings
from equimark.report.crossval import crossval_page
from equimark.runtime.workers import open_workers
from equimark.simulate.ratings import random_raters, simulate_ratings
from equimark.training import labels
from equimark.training.settings import TrainSettings

TABLE = essay_table(90).assign(fold=list("abc") * 30)
RATINGS = simulate_ratings(TABLE["theta"], 5, ids=TABLE["id"]).ratings
KERNEL, LINEAR = TrainSettings.make(), TrainSettings.make(scorer="linear")
MACHINE = ["score", "estimate", "low", "high"]


def fold_a(table, ratings=None):
    essays = replace(as_essays(table), kept=table[["fold"]].reset_index(drop=True))
    return crossval(essays, ratings, KERNEL, FoldSettings(fold_column="fold", only_folds=["a"])).predictions


def test_a_test_folds_scores_and_other_texts_shape_nothing():
    in_a = TABLE["fold"] == "a"
    changed = TABLE.assign(score=TABLE["score"].mask(in_a, 9), text=TABLE["text"].mask(in_a & (TABLE.index > 0), "x y"))
    pd.testing.assert_frame_equal(fold_a(changed)[MACHINE][:1], fold_a(TABLE)[MACHINE][:1], check_exact=True)


@pytest.mark.parametrize("prompts", [None, ["p"] * 45 + ["q"] * 45])
def test_a_test_folds_ratings_never_reach_the_rater_model(prompts):
    table, marks = TABLE.assign(prompt=prompts) if prompts else TABLE, RATINGS.table
    in_a = marks["id"].isin(TABLE["id"][TABLE["fold"] == "a"])
    plain, tested, trained = (
        fold_a(table, em.Ratings(marks.assign(score=marks["score"].mask(rows & (marks["rater"] == "R01"), 1))))
        for rows in (in_a & False, in_a, ~in_a)
    )
    pd.testing.assert_frame_equal(tested[MACHINE], plain[MACHINE], check_exact=True)
    assert not tested["human"].equals(plain["human"])
    assert not tested["human_adjusted"].equals(plain["human_adjusted"])
    assert not trained["estimate"].equals(plain["estimate"])


def test_the_figures_are_those_of_the_predictions():
    table = pd.concat([TABLE.assign(prompt="p"), essay_table(60, 1, 12, "W").assign(prompt="q")]).sample(
        frac=1, random_state=0
    )
    result = crossval(as_essays(table), None, LINEAR, FoldSettings(3))
    predictions = result.predictions
    assert predictions["id"].tolist() == table["id"].tolist()
    assert predictions["human"].tolist() == table["score"].tolist()
    kappas = predictions.groupby(["prompt", "fold"]).apply(
        lambda rows: cohen_kappa_score(rows["human"], rows["score"], weights="quadratic", labels=range(13))
    )
    assert result.folds.set_index(["prompt", "fold"])["qwk"].to_dict() == pytest.approx(kappas.to_dict())
    assert result.summary["qwk"] == pytest.approx(kappas.mean())
    assert sorted(result.folds["n"]) == [20, 20, 20, 30, 30, 30]


def test_a_writers_essays_and_copies_stay_in_one_fold():
    table = TABLE.assign(writer=[f"W{n // 3}" if n < 60 else "" for n in range(90)])
    table.loc[80:, "text"] = table["text"][0]
    predictions = crossval(as_essays(table), None, LINEAR, FoldSettings(3)).predictions
    assert predictions["fold"][:60].groupby(table["writer"]).nunique().max() == 1
    assert set(predictions["fold"][80:]) == {predictions["fold"][0]}
    assert predictions["fold"][60:80].nunique() == 3


def test_an_interrupted_run_repeats_no_finished_fold(tmp_path, monkeypatch):
    def interrupt(label, done, total):
        if (label, done) == ("cross-validating", 2):
            raise KeyboardInterrupt

    job = (as_essays(TABLE), None, LINEAR, FoldSettings(3))
    unbroken = crossval(*job)
    with pytest.raises(KeyboardInterrupt):
        crossval(*job, progress=interrupt, checkpoints=tmp_path)
    fits, train_on = [], folds.train_on
    monkeypatch.setattr(folds, "train_on", lambda *arguments: fits.append(1) or train_on(*arguments))
    pd.testing.assert_frame_equal(crossval(*job, checkpoints=tmp_path).predictions, unbroken.predictions)
    assert len(fits) == 1
    crossval(as_essays(TABLE.assign(score=6 - TABLE["score"])), *job[1:], checkpoints=tmp_path)
    assert len(fits) == 4


def test_workers_give_the_local_result_and_resume_a_local_run(tmp_path):
    def interrupt(label, done, total):
        if (label, done) == ("cross-validating", 1):
            raise KeyboardInterrupt

    job = (as_essays(TABLE), RATINGS, LINEAR, FoldSettings(3))
    local, sent = crossval(*job), []
    with pytest.raises(KeyboardInterrupt):
        crossval(*job, progress=interrupt, checkpoints=tmp_path)
    with open_workers(jobs=2) as pool:
        watched = replace(pool, submit=lambda *task: sent.append(task) or pool.submit(*task))
        apart = crossval(*job, checkpoints=tmp_path, workers=watched)
    pd.testing.assert_frame_equal(apart.predictions, local.predictions, check_exact=True)
    assert (apart.card, len(sent)) == (local.card, 2)


def test_raters_that_prompts_share_are_measured_once_for_each_fold(monkeypatch):
    fits, fit_raters = [], labels.fit_raters
    monkeypatch.setattr(labels, "fit_raters", lambda *given, **more: fits.append(1) or fit_raters(*given, **more))
    result = crossval(as_essays(TABLE.assign(prompt=TABLE["fold"])), RATINGS, LINEAR, FoldSettings(2))
    assert (len(result.folds), len(fits)) == (6, 2)


def test_predictions_are_flagged_and_sent_to_review_like_scores():
    table = essay_table(150).assign(fold=list("abc") * 50)
    table.loc[0, "text"] = " ".join([table["text"][0]] * 3)
    tested, known = table[table["fold"] == "a"], table[table["fold"] != "a"]
    scores, predictions = em.train(as_essays(known)).score(as_essays(tested)), fold_a(table)
    pd.testing.assert_frame_equal(predictions[scores.columns], scores, check_dtype=False)
    assert scores["flags"][0]
    assert scores["review"][0]


def test_stability_finds_that_adjusting_helps_where_raters_differ():
    table = essay_table(150)
    ratings = simulate_ratings(table["theta"], random_raters(6, severity_sd=1), per_essay=4, ids=table["id"]).ratings
    result = stability(as_essays(table), ratings, LINEAR, data_sets=4, folds=2)
    labels, predictions = result.summary["labels"], result.summary["predictions"]
    assert labels["moderated"]["sd"] > labels["adjusted"]["sd"]
    for variant, share in {"adjusted": 0.7, "adjusted_single": 0.7, "moderated": 0.9}.items():
        assert labels[variant]["rmse"] < share * labels["raw"]["rmse"]
        assert labels[variant]["held_out_pearson"] > labels["raw"]["held_out_pearson"] + 0.05
    assert predictions["adjusted"]["rmse"] < predictions["raw"]["rmse"]

    # Two random marks of an essay differ by twice its variance, on average.
    expected = np.sqrt(2 * ratings.table.groupby("id")["score"].var(ddof=0).mean())
    assert labels["raw"]["rmse"] == pytest.approx(expected, rel=0.1)
    pairs = result.pairs.query("stage == 'labels'").groupby("variant")["qwk"]
    test = stats.ttest_rel(pairs.get_group("adjusted"), pairs.get_group("raw"))
    assert (labels["adjusted"]["qwk_t"], labels["adjusted"]["qwk_p"], test.df) == pytest.approx((*test, 5))


def test_stabilitys_margin_is_what_a_difference_varies_by_between_experiments():
    def experiment(rng):
        truth = rng.normal(3, 1, 200)
        noise = {"adjusted": 0.4, "raw": 0.7}
        return {("labels", name): list(truth + rng.normal(0, sd, (4, 200))) for name, sd in noise.items()}, [truth] * 4

    def difference(scores, held_out):
        return -_compare(scores, held_out, Scale(1, 5))[0].groupby("variant")["qwk"].mean().diff().iloc[1]

    rng = np.random.default_rng(0)
    spread = np.std([difference(*experiment(rng)) for _ in range(40)]) * stats.t.ppf(0.95, 3)
    margins = [_margins(*experiment(rng), Scale(1, 5))["qwk"] for _ in range(3)]
    assert np.mean(margins, axis=0) == pytest.approx([1.3 * spread, 0], rel=0.35)


def test_stability_needs_double_marking():
    single = simulate_ratings(TABLE["theta"], 3, per_essay=1, ids=TABLE["id"]).ratings
    with pytest.raises(em.DataError, match="two or more people"):
        stability(as_essays(TABLE), single, LINEAR)


@pytest.mark.parametrize("shared", [False, True])
def test_a_fold_that_holds_a_whole_prompt_is_refused(shared):
    essays = replace(as_essays(TABLE.assign(prompt=TABLE["fold"])), kept=TABLE[["fold"]])
    with pytest.raises(em.DataError, match="fold a holds every essay on prompt a"):
        crossval(essays, None, TrainSettings.make(shared_scorer=shared), FoldSettings(fold_column="fold"))


def test_tiny_folds_are_pooled_for_the_headline():
    result = crossval(as_essays(TABLE[:24]), None, LINEAR, FoldSettings(24))
    pooled = cohen_kappa_score(
        *result.predictions[["human", "score"]].T.to_numpy(), weights="quadratic", labels=range(6)
    )
    first = crossval_page(result).findings[len(leading_findings(result.card))]
    assert f"QWK {pooled:.3f}" in first.headline
    assert pooled > 0.3
