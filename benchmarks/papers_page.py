"""Fill the tables of papers.md. Each stands between two comments that name it."""

import re
from pathlib import Path

import numpy as np
from command import markdown
from papers_rows import CLAIMS, ROWS, SEEDS, VARIANTS, contest, pairs
from scipy import stats

PAGE = Path(__file__).parent / "papers.md"
NOT_RUN = "not run"

# The papers' own figures.
JAPANESE = {
    ("labels", "adjusted"): "0.526 / 0.454",
    ("labels", "raw"): "0.914 / 0.409",
    ("predictions", "adjusted"): "0.160 / 0.785",
    ("predictions", "raw"): "0.260 / 0.678",
}
ON_ONE_PROMPT = {
    "table1/linear": 0.572,
    "table1/bilstm": 0.607,
    "table1/boosted": 0.617,
    "table1/forest": 0.625,
    "table1/svr": 0.63,
    "table1/bert": 0.692,
    "table1/multiscale": 0.712,
    "figure4/bert-MSE": 0.652,
    "figure4/bert-MSE+SIM+MR+CL": 0.697,
    "figure4/multiscale-MSE": 0.681,
    "figure4/multiscale-MSE+SIM+MR": 0.697,
    "figure4/multiscale-MSE+SIM+MR+CL": 0.714,
    "table6/4": 0.646,
    "table6/10": 0.653,
    "table6/20": 0.700,
    "table6/24": 0.714,
}
TABLE5 = {
    "without": (0.822, 0.697, 0.700, 0.809, 0.795, 0.805, 0.827, 0.737),
    "with": (0.846, 0.714, 0.730, 0.819, 0.818, 0.829, 0.836, 0.739),
}
LABELS = {"adjusted_single": "adjusted, raters from single marks"}


def tables(results: dict) -> dict[str, str]:
    found = {name: results[command] for name, command in ROWS.items() if command in results}
    return {
        "start": starts(found),
        "defaults": defaults(found),
        "japanese-labels": japanese(results, "labels", ["japanese/lstm"]),
        "japanese-predictions": japanese(results, "predictions", ["japanese/lstm", "japanese/kernel"]),
        "table5": table5(found),
        "variants": variants(found),
        "one-prompt": on_one_prompt(found),
        "claims": claims(found, results),
    }


def starts(found: dict) -> str:
    rows = [
        [f"`{name}`", own["qwk"], own["pearson"], own["length_qwk"], own["chosen"]["best epoch"], own["coverage"]]
        for name, own in found.items()
        if name.startswith("start/")
    ]
    return markdown(["Row", "QWK", "Pearson", "QWK by length alone", "Best epoch", "Within the 90% interval"], rows)


def defaults(found: dict) -> str:
    runs = [found.get(f"defaults/{prompt}") for prompt in SEEDS]
    if not all(runs):
        return NOT_RUN
    qwks, by_length, coverages, sizes = ([run[key] for run in runs] for key in ("qwk", "length_qwk", "coverage", "n"))
    rows = [
        ["QWK", *qwks, np.mean(qwks)],
        ["The paper's QWK", *TABLE5["with"], np.mean(TABLE5["with"])],
        ["QWK by length alone", *by_length, np.mean(by_length)],
        ["Within the 90% interval", *coverages, np.average(coverages, weights=sizes)],
        ["Best epoch", *(run["chosen"]["best epoch"] for run in runs), ""],
    ]
    costs = [
        f"\n\nPrompt {prompt} takes {run['minutes']:.0f} minutes and {run['gb']:.1f} GB."
        for prompt, run in zip(SEEDS, runs, strict=True)
        if "minutes" in run
    ]
    return markdown(["Prompt", *map(str, SEEDS), "All"], rows) + "".join(costs)


def table5_qwks(found: dict) -> dict[int, np.ndarray]:
    """Seeds × (without, with) for each prompt; none until all have been run."""
    if any(name.startswith("table5/") and name not in found for name in ROWS):
        return {}
    return {
        prompt: np.array([[found[f"table5/{prompt}-{kind}-{seed}"]["qwk"] for kind in TABLE5] for seed in seeds])
        for prompt, seeds in SEEDS.items()
    }


def table5(found: dict) -> str:
    if not (qwks := table5_qwks(found)):
        return NOT_RUN
    published = np.column_stack(list(TABLE5.values()))
    means = np.array([own.mean(axis=0) for own in qwks.values()])
    labelled = [
        *zip(SEEDS, qwks.values(), published, strict=True),
        ("Mean", [means.mean(axis=0)], published.mean(axis=0)),
    ]
    rows = []
    for label, ours, theirs in labelled:
        cells = [", ".join(f"{value:.3f}" for value in column) for column in np.transpose(ours)]
        rows.append([label, *cells, f"{np.diff(ours).mean():+z.3f}", f"{theirs[0]:.3f} → {theirs[1]:.3f}"])
    return markdown(["Prompt", "Without CL", "With CL", "Gain", "The paper"], rows)


def variants(found: dict) -> str:
    rows = []
    for name in VARIANTS:
        if all(runs := [found.get(f"variants/{name}-{seed}") for seed in SEEDS[4]]):
            qwks = ", ".join(f"{run['qwk']:.3f}" for run in runs)
            epochs = ", ".join(str(run["chosen"]["best epoch"]) for run in runs)
            rows.append([f"`variants/{name}`", qwks, np.mean([run["pearson"] for run in runs]), epochs])
    return markdown(["Rows", "QWK", "Mean Pearson", "Best epoch"], rows)


def on_one_prompt(found: dict) -> str:
    rows = [
        [f"`{name}`", own["qwk"], own["pearson"], own["chosen"].get("best epoch", ""), ON_ONE_PROMPT.get(name, "")]
        for name, own in found.items()
        if name.startswith(("table1/", "figure4/", "table6/"))
    ]
    return markdown(["Row", "QWK", "Pearson", "Best epoch", "The paper"], rows)


def claims(found: dict, results: dict) -> str:
    tested = {}
    if gains := [np.diff(own).mean() for own in table5_qwks(found).values()]:
        margin = stats.t.ppf(0.95, len(gains) - 1) * stats.sem(gains)
        published = np.mean(TABLE5["with"]) - np.mean(TABLE5["without"])
        tested["CL helps, over the eight prompts"] = (published, np.mean(gains), margin)
    for claim, (*_, published) in CLAIMS.items():
        if contest(claim) in results:
            gain = np.mean([found[own]["qwk"] - found[rival]["qwk"] for own, rival in pairs(claim)])
            tested[claim] = (published, gain, results[contest(claim)]["margin"])
    rows = [
        [claim, f"{published:+.3f}", f"{gain:+z.3f} ± {margin:.3f}", verdict(published, gain, margin)]
        for claim, (published, gain, margin) in tested.items()
    ]
    return markdown(["The paper's claim", "Its gain", "Ours", "Verdict"], rows)


def verdict(published: float, gain: float, margin: float) -> str:
    is_smaller = gain + margin < published
    if gain > margin:
        return "Reproduced, but smaller" if is_smaller else "Reproduced"
    return "Not reproduced" if is_smaller else "Too noisy to tell"


def japanese(results: dict, stage: str, names: list[str]) -> str:
    """Those of these rows that have been run."""
    rows = []
    for name in (name for name in names if ROWS[name] in results):
        found = results[ROWS[name]][stage]
        for variant, own in found.items():
            published = JAPANESE.get((stage, variant), "") if stage == "labels" or "lstm" in ROWS[name] else ""
            figures = [against_raw(own, found["raw"], measure) for measure in ("rmse", "qwk", "held_out_pearson")]
            rows.append([f"`{name}`", LABELS.get(variant, variant), published, *figures, f"{own['sd']:.2f}"])
    return markdown(["Row", "Labels", "Published RMSE / QWK", "RMSE", "QWK", "Held-out r", "SD"], rows)


def against_raw(own: dict, raw: dict, measure: str) -> str:
    change = f" ({own[measure] - raw[measure]:+.3f} ± {own[f'{measure}_margin']:.3f})"
    return f"{own[measure]:.3f}" + change * (own is not raw)


def write_page(results: dict) -> None:
    made = tables(results)
    text = PAGE.read_text(encoding="utf-8")
    filled = re.sub(
        r"(<!-- ([\w-]+) -->\n).*?(<!-- end -->)", lambda m: f"{m[1]}{made[m[2]]}\n{m[3]}", text, flags=re.S
    )
    PAGE.write_text(filled, encoding="utf-8")
