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
    assert model._prompts[None].traits["score"].weights[0] == 0
    assert "dev split" in model.card["tested_by"]
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(em.load(tmp_path / "model").score(new), scores)
