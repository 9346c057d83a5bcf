"""The whole job on a simulation, judged against the truth that the simulation knows."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from equimark import files
from equimark.core.progress import Progress
from equimark.core.ratings import Ratings
from equimark.files.formats.sources import Named
from equimark.moderation.adjust import adjust
from equimark.moderation.adjustment import Adjustment
from equimark.raters import RaterSettings
from equimark.scoring.rows import Extras, score_rows
from equimark.simulate.classes import simulate_classes
from equimark.simulate.essays import simulate_essays
from equimark.simulate.own_words import in_own_words
from equimark.simulate.ratings import SimulatedRater, random_raters, simulate_ratings
from equimark.training.settings import TrainSettings
from equimark.training.train import Training, train

MARKED, UNMARKED, RATERS = 400, 200, 10
CLASS_SIZE = 30
SAMPLE_SIZE, TOLERANCE, DRIFT = 5, 4, 3.0
"""In the marking cycle: scripts moderated in each class, and points between two totals, and between the years."""
TEMPLATES = ("marks.csv", "essays.csv", "new_essays.csv", "classes.csv")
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
    templates: Mapping[str, bytes]
    """The input files, by name."""
    adjustment: Adjustment
    training: Training
    scores: pd.DataFrame
    """The unmarked essays, as `score` gives them."""
    raters: pd.DataFrame
    """The simulated `severity` and `quirk`, with the `estimate`, its `se` and the `diagnosis`."""
    marked: pd.DataFrame
    """For the marked essays: the `simulated` score, the `raw_mean`, and the `adjusted` score from `low` to `high`."""
    unmarked: pd.DataFrame
    """For the others: the `simulated` score, the machine's `estimate`, `low` and `high`, and an unseen `human` mark."""
    school: Adjustment
    """A second simulation, in which each teacher marks only their own class, linked by text."""
    pupils: pd.DataFrame
    """Its `simulated` scores, the `raw_mean`, and the `moderated` mark."""
    tampered: "pd.Series[str]"
    """By ID, what was done to a few of the unmarked essays. `unmarked` leaves them out."""


@dataclass(frozen=True, eq=False)
class Cycle:
    """A simulated department's marking, over two years."""

    tables: Mapping[str, pd.DataFrame]
    """The marks sheets and the plans, by name."""
    issued: Adjustment
    next_year: Adjustment
    simulated: "pd.Series[float]"
    """By ID: the total that the first year's moderator would give on average."""


def demo(seed: int, progress: Progress) -> Demo:
    """The results of simulated inputs, which are written to files and read as a user's would be."""
    with tempfile.TemporaryDirectory() as folder:
        return _in_folder(Path(folder), seed, progress)


def _in_folder(folder: Path, seed: int, progress: Progress) -> Demo:
    theta = np.random.default_rng(seed).normal(size=MARKED + UNMARKED)
    raters = random_raters(RATERS, severity_sd=0.15, consistency_sd=0.1, step_sd=0.1, seed=seed)
    raters = [rater.with_quirk(_QUIRKS[n]) if n in _QUIRKS else rater for n, rater in enumerate(raters)]
    truth = simulate_ratings(theta, raters, per_essay=2, seed=seed)
    essays = pd.DataFrame({"id": truth.essays.index, "text": in_own_words(simulate_essays(theta, seed), seed)})
    marks = truth.ratings.table
    given = marks["id"].isin(essays["id"][:MARKED])
    files.write_table(marks[given], folder / "marks.csv")
    files.write_table(essays[:MARKED], folder / "essays.csv")
    unmarked, tampered = _tampered(essays[MARKED:], seed)
    files.write_table(unmarked, folder / "new_essays.csv")

    ratings = _simulated(folder / "marks.csv")
    panel = adjust(ratings, RaterSettings(seed=seed), compare=False, progress=progress)
    training = train(
        files.read_essays(folder / "essays.csv"), ratings, TrainSettings.make(seed=seed), progress=progress
    )
    scores = score_rows(training.model, files.read_essays(folder / "new_essays.csv"), Extras(), progress).table

    simulated = truth.essays["adjusted"].rename("simulated")
    found = panel.table("raters").set_index("rater").rename(columns={"severity": "estimate", "severity_se": "se"})
    unseen = marks[~given].sample(frac=1, random_state=seed).groupby("id")["score"].first().rename("human")
    school, pupils = _six_teachers(folder, seed, progress)
    return Demo(
        {name: (folder / name).read_bytes() for name in TEMPLATES},
        panel,
        training,
        scores,
        raters=truth.raters[["severity", "quirk"]].join(found[["estimate", "se", "diagnosis"]]),
        marked=panel.table("scores").set_index("id")[["raw_mean", "adjusted", "low", "high"]].join(simulated),
        unmarked=scores.set_index("id")[["estimate", "low", "high"]].join([simulated, unseen]).drop(tampered.index),
        school=school,
        pupils=pupils,
        tampered=tampered,
    )


def _tampered(essays: pd.DataFrame, seed: int) -> "tuple[pd.DataFrame, pd.Series[str]]":
    """With a few essays that the guards should flag, and what was done to each."""
    rng, rows, unmarked = np.random.default_rng([seed, 6]), essays.index[list(_ODD_ROWS)], essays.copy()
    twice, _, shuffled, mashed = (text.split() for text in unmarked["text"][rows])
    changed = {
        "pasted twice": twice * 2,
        "replaced by another topic": _OFF_TOPIC.split(),
        "words shuffled": rng.permutation(shuffled).tolist(),
        "keyboard mash": ["".join(rng.choice(list("asdfghjkl"), len(word))) for word in mashed],
    }
    unmarked.loc[rows, "text"] = [" ".join(words) for words in changed.values()]
    return unmarked, pd.Series(list(changed), unmarked["id"][rows], name="done")


def _six_teachers(folder: Path, seed: int, progress: Progress) -> tuple[Adjustment, pd.DataFrame]:
    theta = np.random.default_rng([seed, 5]).normal(size=CLASS_SIZE * len(_TEACHERS))
    truth = simulate_classes(theta, [SimulatedRater(*teacher) for teacher in _TEACHERS.items()], seed=seed)
    path = folder / "classes.csv"
    files.write_table(truth.ratings.table.assign(text=simulate_essays(theta, seed + 1)), path)
    ratings, essays = _simulated(path), files.read_essays(path, scored=False)
    school = adjust(ratings, RaterSettings(seed=seed), essays=essays, progress=progress)
    pupils = school.table("scores").set_index("id")[["raw_mean", "moderated"]]
    return school, pupils.join(truth.essays["adjusted"].rename("simulated"))


def _simulated(path: Path) -> Ratings:
    """Ratings that are called simulated, so that their report, which may be forwarded alone, says so too."""
    return files.read_ratings(Named(path, f"{path.name} (simulated)"))
