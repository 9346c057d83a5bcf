import pickle

import numpy as np
import pandas as pd
import pytest
from samples import essay_table
from sklearn.base import clone, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import equimark as em

TABLE, NEW = essay_table(60), essay_table(12, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return em.EssayRegressor().fit(TABLE["text"], TABLE["score"])


def test_it_gives_the_librarys_scores(fitted):
    expected = em.train(TABLE[["id", "text", "score"]]).score(NEW[["id", "text"]])
    shuffled_index = NEW.set_axis(range(12, 0, -1))
    for essays in (NEW["text"].tolist(), NEW[["text"]].to_numpy(), shuffled_index, shuffled_index["text"]):
        np.testing.assert_array_equal(fitted.predict(essays), expected["estimate"])
    copy = pickle.loads(pickle.dumps(fitted)).set_params(output="score")
    np.testing.assert_array_equal(copy.predict(NEW), expected["score"])


def test_cross_val_score():
    qwk = make_scorer(cohen_kappa_score, weights="quadratic")
    estimator = em.EssayRegressor(output="score", scale="1:5")
    assert cross_val_score(estimator, TABLE["text"], TABLE["score"], cv=2, scoring=qwk, error_score="raise").min() > 0.5


def test_a_grid_search_reaches_the_settings_through_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(lambda table: table["essay"]), em.EssayRegressor())
    grid = {"essayregressor__config": [{"rescale": False}, {"rescale": True}]}
    search = GridSearchCV(pipeline, grid, cv=KFold(2), error_score="raise")
    search.fit(TABLE.rename(columns={"text": "essay"}), TABLE["score"])
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.score(NEW.rename(columns={"text": "essay"}), NEW["score"]) > 0.3


@pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")
def test_scores_need_not_be_levels_of_a_rubric():
    estimator = TransformedTargetRegressor(em.EssayRegressor(), transformer=StandardScaler())
    new = essay_table(100, seed=2)
    assert estimator.fit(TABLE[["text"]], TABLE["theta"]).score(new[["text"]], new["theta"]) > 0.5


def test_a_clone_has_the_parameters_and_no_model(fitted):
    given = em.EssayRegressor("svr", scale="1:5", output="score", config={"rescale": False}, random_state=3)
    assert clone(given).get_params() == given.get_params()
    assert is_regressor(given)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(["Some words."])


def test_each_prompt_keeps_its_scale():
    table = TABLE.assign(prompt=[1, 2] * 30)
    estimator = em.EssayRegressor().fit(table, table["score"] + 10 * (table["prompt"] == 2))
    assert (estimator.predict(NEW.assign(prompt=[1, 2] * 6)) > 8).tolist() == [False, True] * 6
    with pytest.raises(em.DataError, match="the prompt 3"):
        estimator.predict(NEW.assign(prompt=3))


def test_every_text_keeps_its_place(fitted):
    texts = [NEW["text"][0], "", None, "text", "Total", NEW["text"][0], " "]
    with pytest.warns(em.EquimarkWarning, match=r"3 essays without words \(at 1, 2 and 6\)"):
        estimates = fitted.predict(texts)
    assert estimates[[1, 2, 6]].tolist() == [1, 1, 1]
    assert estimates[0] == estimates[5] == fitted.predict(texts[:1])[0]


@pytest.mark.parametrize("essays", ["One essay.", np.ones((3, 2)), [1.5, 2.5], pd.DataFrame({"a": ["x"], "b": ["y"]})])
def test_what_is_not_a_list_of_texts_is_refused(fitted, essays):
    with pytest.raises(em.DataError, match="text"):
        fitted.predict(essays)


@pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")
def test_numbers_in_an_array_of_objects_are_numbers():
    table = essay_table(20)
    plain, objects = (
        em.EssayRegressor("linear").fit(table["text"], y).predict(table["text"])
        for y in (table["theta"], table["theta"].astype(object))
    )
    assert objects.tolist() == plain.tolist()
