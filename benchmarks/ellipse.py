"""`kernel` and `encoder` on learners' essays, with their defaults: python benchmarks/ellipse.py

The judge is the overall score of ELLIPSE: the mean of an essay's two marks, in half points.
"""

import pandas as pd
from asap import interval, resampled_qwk
from command import WORK, data_folder, kept_run, markdown


def main() -> None:
    source = data_folder() / "ellipse"
    scores = pd.read_csv(source / "ratings.csv").groupby("essay_id")["overall"].mean().rename("score")
    WORK.mkdir(exist_ok=True)
    pd.read_csv(source / "essays.csv.gz", index_col="essay_id").join(scores).to_csv(WORK / "ellipse-scores.csv")
    rows, draws = [], {}
    for scorer in ("kernel", "encoder"):
        folder = WORK / f"ellipse-{scorer}"
        summary = kept_run(f"crossval $WORK/ellipse-scores.csv --folds 3 --scale 1:5:0.5 --scorer {scorer}", folder)
        draws[scorer] = resampled_qwk(pd.read_csv(folder / "predictions.csv").assign(prompt=""))
        rows.append([f"`{scorer}`", summary["qwk"], interval(draws[scorer]), summary["pearson"]])
    gain = ["Gain", rows[1][1] - rows[0][1], interval(draws["encoder"] - draws["kernel"]), rows[1][3] - rows[0][3]]
    print(markdown(["Scorer", "QWK", "90% interval", "Pearson"], [*rows, gain]))


if __name__ == "__main__":
    main()
