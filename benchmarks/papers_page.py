"""Fill the tables of papers.md. Each stands between two comments that name it."""

import re
from pathlib import Path

from command import markdown
from papers_rows import LOSSES, ROWS

PAGE = Path(__file__).parent / "papers.md"
NOT_RUN = "not run"

# The papers' own figures.
JAPANESE = {
    ("labels", "adjusted"): "0.526 / 0.454",
    ("labels", "raw"): "0.914 / 0.409",
    ("predictions", "adjusted"): "0.160 / 0.785",
    ("predictions", "raw"): "0.260 / 0.678",
}
TABLE1 = {
    "linear": 0.572,
    "bilstm": 0.607,
    "boosted": 0.617,
    "forest": 0.625,
    "svr": 0.63,
    "bert": 0.692,
    "multiscale": 0.712,
}
FIGURE4 = {
    "bert-MSE": "0.652 / 0.664",
    "multiscale-MSE": "0.681 / 0.695",
    "multiscale-MSE+SIM+MR": "0.697 / 0.707",
    "bert-MSE+SIM+MR+CL": "0.697 / 0.707",
    "multiscale-MSE+SIM+MR+CL": "0.714 / 0.744",
}
TABLE5 = {
    "without": (0.822, 0.697, 0.700, 0.809, 0.795, 0.805, 0.827, 0.737),
    "with": (0.846, 0.714, 0.730, 0.819, 0.818, 0.829, 0.836, 0.739),
}
TABLE6 = {4: "0.646 / 0.658", 10: "0.653 / 0.696", 20: "0.700 / 0.728", 24: "0.714 / 0.744"}
VARIANTS = {"adjusted_single": "adjusted, raters from single marks"}


def setup(name: str) -> str:
    """The encoder and epochs of a row, from its command."""
    command = ROWS[name]
    epochs = re.search(r"--epochs (\d+)", command)
    if re.search("--scorer (bert|multiscale)", command):
        length = f"{epochs[1]} epochs" if epochs else "up to 6 epochs"
        return f"{'MiniLM-L6' if 'MiniLM' in command else 'BERT-base'}, {length}"
    return "no encoder, up to 50 epochs" if "lstm" in command else "no encoder"


def tables(results: dict) -> dict[str, str]:
    def row(name: str, *published: object) -> list[object]:
        found = results.get(ROWS[name])
        ours = f"{found['qwk']:.3f} / {found['pearson']:.3f}" if found else NOT_RUN
        seed = re.search(r"--seed (\d+)", ROWS[name])
        folds = "folds 1–2 → 0" if "three-folds" in ROWS[name] else "folds 1–4 → 0"
        return [f"`{name}`", f"{setup(name)}, {folds}, seed {seed[1] if seed else 0}", ours, *published]

    def table(rows: list[list[object]], *published: str) -> str:
        return markdown(["Row", "Set-up", "Our QWK / Pearson", *published], rows)

    table5 = [row(f"table5/{p}-{kind}", TABLE5[kind][p - 1]) for p in range(1, 9) for kind in TABLE5]
    figure4 = [f"{scorer}-{losses}" for scorer in ("bert", "multiscale") for losses in LOSSES]
    return {
        "start": measured(results, "start/"),
        "full": measured(results, "full/"),
        "longer": table([row("longer/lstm", 0.818), row("longer/multiscale", 0.818)], "Published QWK"),
        "seeds": table([row(f"seeds/{seed}") for seed in range(3)]),
        "japanese-labels": japanese(results, "labels", ["japanese/lstm"]),
        "japanese-predictions": japanese(results, "predictions", ["japanese/lstm", "full/japanese", "japanese/kernel"]),
        "table1": table([row(f"table1/{name}", value) for name, value in TABLE1.items()], "Published “accuracy”"),
        "figure4": table([row(f"figure4/{name}", FIGURE4.get(name, "")) for name in figure4], "Published"),
        "table5": table(table5 + [row(f"table5/{p}-tuned", "") for p in (7, 8)], "Published QWK"),
        "table6": table([row(f"table6/{size}", value) for size, value in TABLE6.items()], "Published"),
        "base": table([row("base/multiscale", TABLE5["with"][3])], "Published QWK"),
    }


def measured(results: dict, prefix: str) -> str:
    """Those of some ASAP rows that have been run."""
    found = {name: results.get(command) for name, command in ROWS.items() if name.startswith(prefix)}
    rows = [
        [f"`{name}`", own["qwk"], own["pearson"], own["length_qwk"], own["chosen"]["best epoch"], own["coverage"]]
        for name, own in found.items()
        if own and "qwk" in own
    ]
    header = ["Row", "QWK", "Pearson", "QWK by length alone", "Best epoch", "Within the 90% interval"]
    return markdown(header, rows) if rows else "None of these rows on ASAP has been run."


def japanese(results: dict, stage: str, names: list[str]) -> str:
    """Those of these rows that have been run."""
    rows = []
    for name in (name for name in names if ROWS[name] in results):
        found = results[ROWS[name]][stage]
        for variant, own in found.items():
            published = JAPANESE.get((stage, variant), "") if stage == "labels" or "lstm" in ROWS[name] else ""
            figures = [against_raw(own, found["raw"], measure) for measure in ("rmse", "qwk", "held_out_pearson")]
            rows.append([f"`{name}`", VARIANTS.get(variant, variant), published, *figures, f"{own['sd']:.2f}"])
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
