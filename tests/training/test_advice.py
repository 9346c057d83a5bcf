import numpy as np
import pandas as pd
import pytest
from samples import essay_table

import equimark as em
from equimark.training.advice import more_marks

TABLE = essay_table(140)


@pytest.mark.parametrize(("noise", "answer"), [((0.9, 0.7, 0.5), "yes"), ((0.52, 0.51, 0.505), "little")])
def test_the_advice_follows_the_curve(noise, answer):
    y, errors = np.random.default_rng(0).normal(size=(2, 2000))
    advice = more_marks(y, {size: y + sd * errors for size, sd in zip((500, 1000, 2000), noise, strict=True)})
    assert advice["would_help"] == answer
    assert [point["pearson"] for point in advice["curve"]] == pytest.approx(
        [(1 + sd**2) ** -0.5 for sd in noise], abs=0.02
    )


def test_train_lists_essays_to_mark_beside_the_model_and_spares_that_list(run, tmp_path):
    table = TABLE[["id", "text", "score"]].assign(score=TABLE["score"].mask(TABLE.index >= 60))
    table.loc[60:99, "text"] = table["text"][60]
    table.loc[139, "text"] = ""
    table.to_csv(tmp_path / "essays.csv", index=False)
    shown = run("train", tmp_path / "essays.csv", "-o", tmp_path / "model").out
    listed = pd.read_csv(path := tmp_path / "model-mark-next.csv")
    assert listed["rank"].tolist() == list(range(1, 31))
    assert set(listed["id"]) <= set(table["id"][60:139])
    assert listed["id"].is_unique
    assert (listed["row"] - 2).tolist() == [int(name[1:]) for name in listed["id"]]
    assert listed["id"].isin(table["id"][60:100]).sum() <= 1
    assert "More marks" in shown
    assert listed["id"][0] in shown
    assert not any(listed["id"][0].encode() in own.read_bytes() for own in (tmp_path / "model").iterdir())
    assert em.load(tmp_path / "model").mark_next(table[60:], 5)["id"].tolist() == listed["id"][:5].tolist()

    again = ("train", tmp_path / "essays.csv", "-o", tmp_path / "model", "--force")
    assert "Wrote that list" in run(*again).out
    listed.assign(mark=3).to_csv(path, index=False)
    assert "perhaps your marks" in run(*again).err
    assert set(pd.read_csv(path)["mark"]) == {3}


def test_a_scorer_that_cannot_advise_says_so():
    with pytest.raises(em.UsageError, match="kernel and encoder can"):
        em.train(TABLE[:30], scorer="linear").mark_next(TABLE[30:])
