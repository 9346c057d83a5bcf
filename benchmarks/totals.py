"""Three ways to make a rubric's criteria add up to its total, on ELLIPSE's six criteria and on ASAP++."""

import warnings

import numpy as np
import pandas as pd
from command import data_folder, markdown

import equimark as em
from equimark.metrics.agreement import qwk, rmse
from equimark.model.totals import apportion

ELLIPSE = ["cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions"]
ASAP = ["content", "organization", "word_choice", "sentence_fluency", "conventions"]


def compare(name: str, model: em.Model, essays: pd.DataFrame, marks: pd.DataFrame) -> list[list[object]]:
    """A row with each way's agreement with single markings of essays that the model didn't learn from."""
    (own,), rubric = model.prompts.values(), model.rubric
    shown = model.score(essays[["essay_id", "text"]])
    outputs = own.scorer.predict(own.as_read(essays["text"].tolist()))
    apart = {each: own.traits[each].estimate(outputs) for each in rubric.names}
    ways = {
        "Round each, and add": {each.name: each.scale.nearest(apart[each.name]) for each in rubric.criteria},
        "Add, round and apportion": apportion(rubric, apart),
        "Predict the total, and apportion": {each: shown[f"score_{each}"].to_numpy() for each in rubric.names},
    }
    rows, human = pd.Index(essays["essay_id"]).get_indexer(marks["essay_id"]), rubric.total(marks)
    table: list[list[object]] = []
    for way, scores in ways.items():
        total = rubric.total(scores)[rows]
        criteria = np.mean([qwk(marks[each], scores[each][rows]) for each in rubric.names])
        table.append([name, way, qwk(human, total), rmse(human, total), criteria])
    held = (shown["low"].to_numpy()[rows] <= human) & (human <= shown["high"].to_numpy()[rows])
    print(f"{name}: the total's interval held {held.mean():.1%} of {len(held):,} markings")
    return table


def rubric_of(names: list[str], scale: str) -> dict[str, object]:
    return {"criteria": [{"name": name, "scale": scale} for name in names]}


def main() -> None:
    data = data_folder()
    warnings.simplefilter("ignore", em.EquimarkWarning)
    essays = pd.read_csv(data / "ellipse/essays.csv.gz").sample(frac=1, random_state=0)
    marks = pd.read_csv(data / "ellipse/ratings.csv").drop(columns="overall")
    marks, learn, test = marks[(marks[ELLIPSE] > 0).all(axis=1)], essays[:1000], essays[1000:2500]
    known, unseen = (marks[marks["essay_id"].isin(part["essay_id"])] for part in (learn, test))
    rows = compare("ELLIPSE", em.train(learn, known, rubric=rubric_of(ELLIPSE, "1:5")), test, unseen)

    traits = pd.read_csv(data / "asap/traits.csv").drop_duplicates("essay_id", keep=False)[["essay_id", *ASAP]]
    essays = pd.read_csv(data / "asap/essays.csv.gz").query("prompt == 1").merge(traits, on="essay_id")
    learn, test = essays.query("fold != 4")[["essay_id", "text", *ASAP]], essays.query("fold == 4")
    rows += compare("ASAP++, prompt 1", em.train(learn, rubric=rubric_of(ASAP, "1:6")), test, test)
    print(markdown(["Data", "Way", "QWK of the total", "Its RMSE", "Mean QWK of the criteria"], rows))


if __name__ == "__main__":
    main()
