"""QWK against the share of ASAP that is sent to review, beside random review: python benchmarks/review.py

The model learns from folds 3 and 4 and scores folds 0 to 2. A reviewed essay takes a human's mark.
"""

import numpy as np
import pandas as pd
from command import data_folder, markdown

import equimark as em
from equimark.metrics.agreement import qwk

SHARES = (0, 0.1, 0.2, 0.3, 0.5, 1)
FIRST, SECOND = "rater1_domain1", "rater2_domain1"
DRAWS = 200


def essays() -> pd.DataFrame:
    folder = data_folder() / "asap"
    marks = pd.read_csv(folder / "human_scores.csv", usecols=["essay_id", FIRST, SECOND])
    return pd.read_csv(folder / "essays.csv.gz").merge(marks)


def piles(table: pd.DataFrame, mark: str, graded: bool = False) -> list[pd.DataFrame]:
    """Each prompt's test essays in the order of review, with `machine` and `human`; if `graded`, as pass or fail."""
    found = []
    for _, own in table.groupby("prompt"):
        known, new = own[own["fold"] >= 3], own[own["fold"] < 3].reset_index(drop=True)
        model, boundary = em.train(known[["text"]].assign(score=known[mark])), known[mark].quantile(0.25, "lower") + 0.5
        pile = new.assign(human=new[mark])
        scores = model.score(new[["text"]], review_budget="100%")
        pile = pile.assign(machine=scores["score"], rank=scores["review_rank"])
        if graded:
            scores = model.score(new[["text"]], review_budget="100%", grades=f"pass={boundary}")
            wrong = (scores["grade"] == "pass") != (new[mark] > boundary)
            pile = pile.assign(wrong=wrong, rank_by_grade=scores["review_rank"])
        found.append(pile)
    return found


def curve(pile: np.ndarray, rank: np.ndarray) -> list[float]:
    """`pile` holds the machine's scores, the reviewer's and the judge's."""
    (machine, reviewer, judge), place = pile, np.argsort(np.argsort(rank, kind="stable"))
    return [qwk(judge, np.where(place < round(share * len(rank)), reviewer, machine)) for share in SHARES]


def compared(name: str, found: list[pd.DataFrame], judge: str) -> list[list[object]]:
    """Means over the prompts. The gain's interval comes from drawing each prompt's essays again."""
    rng = np.random.default_rng(0)
    ranked, random, gains = [], [], []
    for table in found:
        pile, rank, n = table[["machine", "human", judge]].to_numpy(float).T, table["rank"].to_numpy(), len(table)
        ranked.append(curve(pile, rank))
        random.append(np.mean([curve(pile, rng.permutation(n)) for _ in range(DRAWS)], axis=0))
        again = [rng.integers(n, size=n) for _ in range(DRAWS)]
        by_chance = [np.mean([curve(pile[:, at], rng.permutation(n)) for _ in range(4)], axis=0) for at in again]
        gains.append(np.subtract([curve(pile[:, at], rank[at]) for at in again], by_chance))
    low, high = np.percentile(np.mean(gains, axis=0), [2.5, 97.5], axis=0)[:, 1:-1]
    return [
        [name, "ranked", *np.mean(ranked, axis=0)],
        ["", "random", *np.mean(random, axis=0)],
        ["", "gain, 95% interval", "", *(f"{a:.3f} to {b:.3f}" for a, b in zip(low, high, strict=True)), ""],
    ]


def wrong_grades(found: list[pd.DataFrame]) -> list[list[object]]:
    def left(table: pd.DataFrame, rank: str) -> list[float]:
        return [(table["wrong"] & (table[rank] > round(share * len(table)))).mean() for share in SHARES]

    rows = {
        "ranked with `--grades`": np.mean([left(table, "rank_by_grade") for table in found], axis=0),
        "ranked without": np.mean([left(table, "rank") for table in found], axis=0),
        "random": np.mean([table["wrong"].mean() for table in found]) * (1 - np.array(SHARES)),
    }
    return [[name, *(f"{value:.1%}" for value in values)] for name, values in rows.items()]


def main() -> None:
    table, shares = essays(), [f"{share:.0%}" for share in SHARES]
    resolved, first = piles(table, "score", graded=True), piles(table, FIRST)
    rows = [
        *compared("Resolved score, judged by itself", resolved, "human"),
        *compared("First rater, judged by the second", first, SECOND),
    ]
    print(markdown(["Review by", "Choice", *shares], rows), end="\n\n")
    print(markdown(["Wrong side of the pass mark", *shares], wrong_grades(resolved)))
    print(f"\n{sum(map(len, resolved)):,} essays scored")


if __name__ == "__main__":
    main()
