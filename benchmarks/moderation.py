"""Moderated marks against raw marks and a spreadsheet's shift. benchmarks/moderation.md has the method and figures.

python benchmarks/moderation.py [accuracy] [standard] [real] [precision] [drift] [observers] [alarms] [speed]

Each row is kept in the work folder as soon as it is done. Delete moderation.json there to start afresh.
"""

import json
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from command import WORK, data_folder, markdown
from moderation_designs import Sheet, classes, dealt, on_five_levels, one_lenient, peers, simulated, wind, with_halo

from equimark.moderation.moderated import moderate

SEEDS = range(1000, 1100)
"""The settings were chosen on seeds below 1000."""
BOUNDARIES = (11, 16, 21)
SCHOOLS = {
    "Real raters, 6 teachers": lambda rng: wind(rng, data_folder(), 180, 7),
    "Real raters, 12 teachers": lambda rng: wind(rng, data_folder(), 360, 13),
    "Simulated, severity SD 0.5, 6 teachers": lambda rng: simulated(rng, 180, 7, 0.5),
    "Simulated, severity SD 0.25, 6 teachers": lambda rng: simulated(rng, 180, 7, 0.25),
    "Simulated, all alike, 6 teachers": lambda rng: simulated(rng, 180, 7, 0),
    "Simulated, severity SD 0.5, 20 teachers": lambda rng: simulated(rng, 600, 21, 0.5),
    "Simulated, severity SD 0.3, spreads differ": lambda rng: simulated(rng, 180, 7, 0.3, 0.3),
    "Simulated, one lenient teacher of 6": lambda rng: one_lenient(rng, 180, 7),
    "Simulated, severity SD 0.5, marks 1 to 5": lambda rng: on_five_levels(simulated(rng, 180, 7, 0.5)),
}
SAMPLES = {f"{n} moderated": partial(classes, moderated=n) for n in (0, 2, 5)}
SAMPLES["5 as planned"] = partial(classes, moderated=5, spread=True)
CELLS = {f"{name}; {n}": (school, design) for name, school in SCHOOLS.items() for n, design in SAMPLES.items()}
CELLS |= {
    "Real raters, 7, double marking": (SCHOOLS["Real raters, 6 teachers"], partial(dealt, each=2)),
    "Simulated, spreads differ, double marking": (lambda rng: simulated(rng, 180, 7, 0.3, 0.3), partial(dealt, each=2)),
    "Simulated, 60 peers mark 3 each": (lambda rng: simulated(rng, 60, 60, 0.5, 0.2, 0.7), partial(peers, each=3)),
    "Simulated, 150 peers mark 5 each": (lambda rng: simulated(rng, 150, 150, 0.5, 0.2, 0.7), partial(peers, each=5)),
}
HALO_DESIGNS = {
    "2 raters mark all of 150": (150, 2, partial(dealt, each=2)),
    "4 raters, 200 double-marked": (200, 4, partial(dealt, each=2)),
    "30 raters, 300 double-marked": (300, 30, partial(dealt, each=2)),
    "6 classes, 2 of each moderated": (180, 7, partial(classes, moderated=2)),
    "6 classes, 5 of each moderated": (180, 7, partial(classes, moderated=5)),
    "6 classes, 5 of each as planned": (180, 7, SAMPLES["5 as planned"]),
    "20 classes, 5 of each moderated": (600, 21, partial(classes, moderated=5)),
    "100 peers mark 3 each": (100, 100, partial(peers, each=3)),
}


def plain_shift(markings: pd.DataFrame) -> pd.Series:
    """Each class moved by its mean gap to the moderator. Without one, each rater by their mean gap to the essay."""
    total, rater, essay = markings["total"], markings["rater"], markings["id"]
    marks = total.groupby(essay).transform("size")
    if marks.min() > 1:
        gaps = total - total.groupby(essay).transform("mean")
    else:
        gaps = total - essay.map(markings[(rater == rater.max()) & (marks > 1)].set_index("id")["total"])
    return (total - gaps.groupby(rater).transform("mean").fillna(0)).groupby(essay).mean()


def accuracy(cell: str, seed: int, standard: bool = False) -> list[float]:
    """r with the truth of raw, shifted and moderated marks; and moderated marks' SD over raw marks'."""
    rng, (school, design) = np.random.default_rng(seed), CELLS[cell]
    sheet = school(rng)
    markings = design(rng, sheet)
    last = markings["rater"].max() if standard else None
    essays = moderate(markings, sheet.low, sheet.high, standard=last).essays.sort_index()
    marks = essays["raw_total"], plain_shift(markings), essays["moderated"]
    return [*(np.corrcoef(mark, sheet.truth)[0, 1] for mark in marks), marks[2].std() / marks[0].std()]


def precision(design: str, seed: int) -> list[float]:
    """Stated and real accuracy, the intervals' coverage, and stated and real reliability."""
    rng, (essays, raters, deal) = np.random.default_rng(seed), HALO_DESIGNS[design]
    sheet = with_halo(rng, essays, raters)
    result = moderate(deal(rng, sheet), sheet.low, sheet.high)
    table = result.essays.sort_index()
    right = np.digitize(table["moderated"].round(2), BOUNDARIES) == np.digitize(sheet.truth.round(2), BOUNDARIES)
    held = (table["low"] <= sheet.truth) & (sheet.truth <= table["high"])
    real_reliability = np.corrcoef(table["moderated"], sheet.truth)[0, 1] ** 2
    return [result.classify(BOUNDARIES).accuracy, right.mean(), held.mean(), result.reliability, real_reliability]


def drift(levels: int, new_raters: bool, seed: int, by: float = 1.0) -> list[float]:
    """Simulated raters all mark `by` levels higher in year two. What is left of that in the mean mark without
    benchmarks and with 20, its size with them, and the share who reach the scale's middle: rightly, raw, moderated."""
    rng, middle = np.random.default_rng(seed), (1 + levels) / 2
    seen = middle + levels / 6 * (rng.normal(size=(300, 1)) + rng.normal(0, 0.3, 6) + rng.normal(0, 0.45, (2, 300, 6)))
    first, second = (Sheet(np.clip(np.round(year), 1, levels), year.mean(axis=1), 1, levels) for year in seen)
    last_year = moderate(dealt(rng, first, 2).query("id < 150"), 1, levels)
    steady = dealt(rng, second, 2).query("id >= 130")
    drifted = replace(second, totals=np.clip(np.round(seen[1] + by), 1, levels)).markings(steady["id"], steady["rater"])
    if new_raters:
        drifted["rater"] += 6
    options = {"earlier": last_year.saved}
    right = moderate(steady, 1, levels, **options).essays["moderated"].loc[150:]
    without = moderate(drifted, 1, levels, **options).essays["moderated"].loc[150:]
    marks = moderate(drifted, 1, levels, benchmarks=last_year.essays["moderated"], **options).essays["moderated"]
    marks, boundary = marks.loc[150:], middle + 0.25
    left = (marks - right).mean()
    return [(without - right).mean(), left, abs(left), *((m >= boundary).mean() for m in (right, without, marks))]


def real_totals(data: Path, name: str) -> tuple[pd.DataFrame, float, float]:
    """A public set as totals, with the ends of its scale."""
    if name == "ellipse":
        table = pd.read_csv(data / "ellipse" / "ratings.csv").set_index(["essay_id", "rater"])
        totals = table.sum(axis=1)[(table > 0).all(axis=1)]
    elif name == "uto":
        totals = pd.read_csv(data / "uto" / "ratings.csv").set_index(["essay_id", "rater"])["score"]
    elif name.startswith("llm"):
        table = pd.read_csv(data / "llm" / "asap_llm_ratings.csv.gz").query(f"prompt == {name[-1]}")
        totals = table.groupby(["essay_id", "rater"])["score"].sum()
    else:
        table = pd.read_csv(next((data / "ratings").glob(f"{name}.csv*")))
        totals = table.groupby(["person", "rater"])["score"].mean()
    return totals.rename_axis(["id", "rater"]).rename("total").reset_index(), totals.min(), totals.max()


def real(table: pd.DataFrame, low: float, high: float, seed: int) -> list[float]:
    """A quarter of the essays keep two markings and the rest one. Over the rest: r of raw and moderated marks with
    the markings left out, each less its rater's least-squares effect in the whole set; and the ratio of SDs."""
    rng, fair = np.random.default_rng(seed), table["total"].astype(float)
    for _ in range(30):
        fair -= (fair - fair.groupby(table["id"]).transform("mean")).groupby(table["rater"]).transform("mean")
    table = table.assign(fair=fair).sample(frac=1, random_state=rng)
    ids = table["id"].unique()
    twice = table["id"].isin(rng.choice(ids, len(ids) // 4, replace=False))
    kept = table.groupby("id").cumcount() <= twice
    truth = table[~kept & ~twice].groupby("id")["fair"].mean()
    essays = moderate(table[kept], low, high).essays.loc[truth.index]
    raw, marks = essays["raw_total"], essays["moderated"]
    return [raw.corr(truth), marks.corr(truth), marks.std() / raw.std()]


def observers(prompt: int) -> list[object]:
    """Marks changed by four language models as observers and as raters, and the range of their effects."""
    table, low, high = real_totals(data_folder(), f"llm {prompt}")
    models = [name for name in table["rater"].unique() if not name.startswith("human")]
    people = moderate(table[~table["rater"].isin(models)], low, high).essays["moderated"]
    watched, voted = moderate(table, low, high, observers=models), moderate(table, low, high)
    changed = [int((result.essays["moderated"] != people).sum()) for result in (watched, voted)]
    effects = watched.raters.loc[models, "effect"]
    return [len(people), *changed, f"{effects.min():+.2f} to {effects.max():+.2f}"]


def alarms(cell: str, seed: int) -> list[float]:
    """Whether a rater is called opposed, whether one is after the first has turned the scale upside down, and whether
    the held-out test finds that moderating doesn't help."""
    rng, (school, design) = np.random.default_rng(seed), CELLS[cell]
    sheet = school(rng)
    markings = design(rng, sheet)
    turned = markings["total"].mask(markings["rater"] == 0, sheet.low + sheet.high - markings["total"])
    plain, opposed = (moderate(table, sheet.low, sheet.high) for table in (markings, markings.assign(total=turned)))
    return [plain.raters["opposed"].any(), opposed.raters.loc[0, "opposed"], not plain.held_out.helps]


def cost(essays: int, raters: int, each: int) -> list[object]:
    """Processor seconds and peak MB for simulated raters who differ in leniency and spread, with text for names."""
    rng, essay = np.random.default_rng(0), np.repeat(np.arange(essays), each)
    first, step = (rng.integers(1, end, essays)[essay] for end in (raters + 1, raters // each))
    rater = (first + step * np.tile(np.arange(each), essays)) % raters
    seen = rng.normal(size=essays)[essay] * rng.lognormal(0, 0.2, raters)[rater] + rng.normal(0, 0.4, raters)[rater]
    total = np.clip(np.round(20 + 6 * rng.normal(seen, 0.5)), 0, 40)
    markings = pd.DataFrame({"id": essay.astype(str), "rater": rater.astype(str), "total": total})
    start = time.process_time()
    moderate(markings, 0, 40).classify(BOUNDARIES)
    seconds = time.process_time() - start
    tracemalloc.start()
    moderate(markings, 0, 40).classify(BOUNDARIES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [f"{len(markings):,}", f"{raters:,}", f"{seconds:.1f}", round(peak / 1e6)]


def mean_over(draw: Callable[[int], list[float]], seeds: Iterable[int]) -> list[float]:
    return np.mean([draw(seed) for seed in seeds], axis=0).tolist()


def kept_row(key: str, draw: Callable[[int], list[float]], seeds: range = SEEDS) -> list[float]:
    """The mean over the draws, from the work folder if it is there."""
    WORK.mkdir(exist_ok=True)
    path, key = WORK / "moderation.json", f"{key} {seeds}"
    done = json.loads(path.read_text()) if path.exists() else {}
    if key not in done:
        done[key] = mean_over(draw, seeds)
        path.write_text(json.dumps(done))
    return done[key]


def accuracy_table() -> str:
    rows = [[cell, *kept_row(cell, partial(accuracy, cell))] for cell in CELLS]
    rows.append(["Mean of all cells", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    rows = [[*row, f"{row[3] - max(row[1:3]):+.3f}"] for row in rows]
    return markdown(["Raters; design", "Raw", "Shift", "Moderated", "SD over raw's", "Against the better"], rows)


def standard_table() -> str:
    cells = [cell for cell in CELLS if cell.endswith("5 as planned")]
    rows = [[cell, *kept_row(f"standard {cell}", partial(accuracy, cell, standard=True))] for cell in cells]
    rows = [[row[0], *row[3:], f"{row[3] - max(row[1:3]):+.3f}"] for row in rows]
    return markdown(["Raters; design", "Moderated", "SD over raw's", "Against the better"], rows)


def real_table() -> str:
    names = ("ellipse", "uto", "uto_rubric", "uto_drift", "wind_writing", "immer_immer01a", "llm 1", "llm 5", "llm 8")
    rows = [[name, *kept_row(name, partial(real, *real_totals(data_folder(), name)), SEEDS[:20])] for name in names]
    return markdown(["Set", "Raw", "Moderated", "SD over raw's"], rows)


def precision_table() -> str:
    rows = [[name, *kept_row(name, partial(precision, name), SEEDS[:60])] for name in HALO_DESIGNS]
    return markdown(["Design", "Stated accuracy", "Real", "Intervals hold", "Stated reliability", "Real"], rows)


def drift_table() -> str:
    rows = []
    for levels, new, by in ((5, False, 1), (5, True, 1), (6, False, 1), (10, False, 1), (5, False, 0)):
        name = f"1 to {levels}, {'new' if new else 'the same'} raters, drift {by}"
        rows.append([name, *kept_row(name, partial(drift, levels, new, by=by), SEEDS[:60])])
    left = ["Left without benchmarks", "With 20", "Its mean size"]
    return markdown(["Scale", *left, "Should pass", "Pass without", "Pass with 20"], rows)


def observers_table() -> str:
    rows = [[prompt, *observers(prompt)] for prompt in (1, 5, 8)]
    return markdown(["Prompt", "Essays", "Changed by observers", "Changed if they vote", "Their effects"], rows)


def alarms_table() -> str:
    cells = [cell for cell in CELLS if ";" not in cell]
    cells += [f"Simulated, {raters}, 6 teachers; 5 moderated" for raters in ("severity SD 0.5", "all alike")]
    rows = [[cell, *(f"{share:.0%}" for share in kept_row(f"alarms {cell}", partial(alarms, cell)))] for cell in cells]
    return markdown(["Raters; design", "Wrongly called opposed", "Reversed rater found", "Held out: no help"], rows)


def speed_table() -> str:
    sizes = ((3000, 3000, 4), (50_000, 100, 2), (500_000, 100, 2), (500_000, 2000, 2))
    return markdown(["Markings", "Raters", "Seconds", "Peak MB"], [cost(*size) for size in sizes])


TABLES = {
    "accuracy": accuracy_table,
    "standard": standard_table,
    "real": real_table,
    "precision": precision_table,
    "drift": drift_table,
    "observers": observers_table,
    "alarms": alarms_table,
    "speed": speed_table,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or TABLES:
        print(TABLES[part](), end="\n\n", flush=True)
