"""What the reading of a file found reaches its row of scores."""

from files.forms import folder
from samples import essay_table

import equimark as em


def test_a_downloads_flags_and_keys_are_in_the_scores(tmp_path):
    marked = essay_table(40)
    model, text = em.train(marked[["id", "text", "score"]], scorer="linear"), marked["text"][0]
    files = {
        "a_101_text.html": f"<p>{text}</p>",
        "b_102_text.html": f"<p>{text}</p><p hidden>{marked['text'][1]}</p>",
        "c_103_text.html": f"<p>{text}</p><iframe src='more.html'></iframe>",
        "d_104_link.html": "<p>Click here</p>",
    }
    scores = model.score(folder(tmp_path, files))
    plain, hidden, partly, link = scores.to_dict("records")
    assert plain["estimate"] == hidden["estimate"] == partly["estimate"]
    assert [flags.split(";")[0] for flags in scores["flags"][1:]] == ["hidden_text", "partly_read", "unreadable"]
    assert scores["review"][1:].all()
    assert "a link was handed in" in link["reasons"]
    assert scores["platform_id"].tolist() == ["101", "102", "103", "104"]
