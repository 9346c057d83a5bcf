import pandas as pd
import pytest
from samples import TRAITS, trait_table

import equimark as em
from equimark.metrics.agreement import pearson


@pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")
def test_multiscale_gives_traits_and_derives_the_overall_score(tiny, tmp_path):
    table, new = trait_table(130), trait_table(60, seed=1)
    table["content"] = table["content"].mask(table.index % 9 == 0)
    config = tiny["multiscale"] | {"overall_from_traits": True, "dev_share": 0.25}
    model = em.train(table, traits=TRAITS, scorer="multiscale", config=config)
    scores = model.score(new)
    assert pearson(new["theta"], scores["estimate_language"]) > 0.5
    assert new["content"].between(scores["low_content"], scores["high_content"]).mean() > 0.87
    assert model.prompts[None].traits["score"].weights[0] == 0
    assert "dev split" in model.card["tested_by"]
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(em.load(tmp_path / "model").score(new), scores)


@pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")
@pytest.mark.parametrize("scorer", ["encoder", "multiscale"])
def test_a_shared_scorer_takes_rated_traits_with_gaps_on_few_essays(tiny, encoder, scorer):
    table = trait_table(60).assign(prompt=["a", "b"] * 30)
    table["content"] = table["content"].where(table["prompt"] == "a")
    ratings = pd.concat(
        table[["id"]].assign(rater=rater, item=item, score=table[column])[start:]
        for item, start in (("overall", 8), ("language", 0))
        for rater, column in (("A", "score"), ("B", "language"))
    )
    config = tiny.get(scorer, {"encoder": encoder}) | {"shared_scorer": True}
    model = em.train(table[["id", "text", "prompt", "content"]], ratings, traits=TRAITS, scorer=scorer, config=config)
    scores = model.score(table[["id", "text", "prompt"]])
    assert scores[["score", "score_language"]].isin(range(1, 6)).all(axis=None)
    assert (scores["score_content"].notna() == (table["prompt"] == "a")).all()
