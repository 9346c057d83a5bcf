"""The whole job on a simulation, judged against the truth that the simulation knows."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from equimark import files
from equimark.core.progress import Progress
from equimark.core.ratings import Ratings
from equimark.moderation.adjust import adjust
from equimark.moderation.adjustment import Panel
from equimark.raters import RaterSettings
from equimark.simulate.classes import simulate_classes
from equimark.simulate.essays import simulate_essays
from equimark.simulate.own_words import in_own_words
from equimark.simulate.ratings import SimulatedRater, random_raters, simulate_ratings
from equimark.training.settings import TrainSettings
from equimark.training.train import Training, train

MARKED, UNMARKED, RATERS = 400, 200, 10
CLASS_SIZE = 30
_TEACHERS = {"T1": -0.8, "T2": 0.3, "T3": -0.3, "T4": 0.0, "T5": 0.9, "T6": -0.1}
"""Their severities, from the weakest class to the strongest."""
_QUIRKS = {1: "lenient", 3: "erratic", 6: "harsh", 8: "hugs the middle"}
_ODD_ROWS = (7, 40, 90, 150)
_OFF_TOPIC = (
    "The night train left the harbour city an hour late. Its engine had failed twice during the winter, and the driver "
    "stopped at every bridge to listen to the brakes. Most passengers slept, while two sailors played cards until the "
    "border. At dawn a customs officer walked through the carriages, stamped each passport and wished them good luck."
)


@dataclass(frozen=True, eq=False)
class Demo:
    panel: Panel
    training: Training
    scores: pd.DataFrame
    """The unmarked essays, as `equimark score` gives them."""
    raters: pd.DataFrame
    """The simulated `severity` and `quirk`, with the `estimate`, its `se` and the `diagnosis`."""
    marked: pd.DataFrame
    """For the marked essays: the `simulated` score, the `raw_mean`, and the `adjusted` score from `low` to `high`."""
    unmarked: pd.DataFrame
    """For the others: the `simulated` score, the machine's `estimate`, `low` and `high`, and an unseen `human` mark."""
    school: Panel
    """A second simulation, in which each teacher marks only their own class, linked by text."""
    pupils: pd.DataFrame
    """Its `simulated` scores, the `raw_mean`, and the adjusted score without and with the link."""
    tampered: "pd.Series[str]"
    """By ID, what was done to a few of the unmarked essays. `unmarked` leaves them out."""


def demo(folder: Path, seed: int, progress: Progress) -> Demo:
    """Write the simulated inputs into a folder, and go on from those files as a user would."""
    theta = np.random.default_rng(seed).normal(size=MARKED + UNMARKED)
    raters = random_raters(RATERS, severity_sd=0.15, consistency_sd=0.1, step_sd=0.1, seed=seed)
    raters = [rater.with_quirk(_QUIRKS[n]) if n in _QUIRKS else rater for n, rater in enumerate(raters)]
    truth = simulate_ratings(theta, raters, per_essay=2, seed=seed)
    essays = pd.DataFrame({"id": truth.essays.index, "text": in_own_words(simulate_essays(theta, seed), seed)})
    marks = truth.ratings.table
    given = marks["id"].isin(essays["id"][:MARKED])
    files.write_table(marks[given], folder / "marks.csv")
    files.write_table(essays[:MARKED], folder / "essays.csv")
    pile, tampered = _tampered(essays[MARKED:], seed)
    files.write_table(pile, folder / "new_essays.csv")

    ratings = _simulated(files.read_ratings(folder / "marks.csv"), folder / "marks.csv")
    panel = adjust(ratings, RaterSettings(seed=seed), compare=False, progress=progress)
    training = train(
        files.read_essays(folder / "essays.csv"), ratings, TrainSettings.make(seed=seed), progress=progress
    )
    scores = training.model.score(folder / "new_essays.csv", progress=progress)

    simulated = truth.essays["adjusted"].rename("simulated")
    found = panel.raters.set_index("rater").rename(columns={"severity": "estimate", "severity_se": "se"})
    unseen = marks[~given].sample(frac=1, random_state=seed).groupby("id")["score"].first().rename("human")
    school, pupils = _six_teachers(folder, seed, progress)
    return Demo(
        panel,
        training,
        scores,
        raters=truth.raters[["severity", "quirk"]].join(found[["estimate", "se", "diagnosis"]]),
        marked=panel.scores.set_index("id")[["raw_mean", "adjusted", "low", "high"]].join(simulated),
        unmarked=scores.set_index("id")[["estimate", "low", "high"]].join([simulated, unseen]).drop(tampered.index),
        school=school,
        pupils=pupils,
        tampered=tampered,
    )


def _tampered(essays: pd.DataFrame, seed: int) -> "tuple[pd.DataFrame, pd.Series[str]]":
    """With a few essays that the guards should flag, and what was done to each."""
    rng, rows, pile = np.random.default_rng([seed, 6]), essays.index[list(_ODD_ROWS)], essays.copy()
    twice, _, shuffled, mashed = (text.split() for text in pile["text"][rows])
    changed = {
        "pasted twice": twice * 2,
        "replaced by another topic": _OFF_TOPIC.split(),
        "words shuffled": rng.permutation(shuffled).tolist(),
        "keyboard mash": ["".join(rng.choice(list("asdfghjkl"), len(word))) for word in mashed],
    }
    pile.loc[rows, "text"] = [" ".join(words) for words in changed.values()]
    return pile, pd.Series(list(changed), pile["id"][rows], name="done")


def _six_teachers(folder: Path, seed: int, progress: Progress) -> tuple[Panel, pd.DataFrame]:
    theta = np.random.default_rng([seed, 5]).normal(size=CLASS_SIZE * len(_TEACHERS))
    truth = simulate_classes(theta, [SimulatedRater(*teacher) for teacher in _TEACHERS.items()], seed=seed)
    path = folder / "classes.csv"
    files.write_table(truth.ratings.table.assign(text=simulate_essays(theta, seed + 1)), path)
    ratings, essays = _simulated(files.read_ratings(path), path), files.read_essays(path, scored=False)
    school = adjust(ratings, RaterSettings(seed=seed), essays=essays, progress=progress)
    pupils = school.scores.set_index("id")[["raw_mean", "adjusted_unlinked", "adjusted"]]
    return school, pupils.join(truth.essays["adjusted"].rename("simulated"))


def _simulated(ratings: Ratings, path: Path) -> Ratings:
    """So that their report, which may be forwarded alone, says so too."""
    return replace(ratings, reading=replace(ratings.reading, source=f"{path.name} (simulated)"))
