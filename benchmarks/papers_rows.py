"""The command behind each row of papers.md."""

MINILM = "--encoder sentence-transformers/all-MiniLM-L6-v2"
PLAIN = "--set slow_cells=0 --set ridge_start=false"
"""The networks start as in the papers, without our slow cells and ridge start."""
PLAIN_LSTM = f"{PLAIN} --set hidden_size=300 --set patience=10"
PLAIN_MULTISCALE = f"--scorer multiscale {MINILM} {PLAIN} --set segments=[10,30,90,130] --set patience=5"
SMALL = f"{MINILM} --epochs 3 {PLAIN}"
MULTISCALE = f"--scorer multiscale {SMALL} --set segments=[30,90]"
PANEL = "stability $WORK/panel-essays.csv --ratings $WORK/panel-ratings.csv"
LOSSES = ("MSE", "MSE+SIM", "MSE+MR", "MSE+SIM+MR", "MSE+SIM+MR+CL")


def asap(prompt: int, options: str) -> str:
    """The costly rows, with many long essays or with BERT-base, learn from two folds instead of four."""
    costly = prompt in (1, 2, 7) or ("multiscale" in options and MINILM not in options)
    essays = "$WORK/asap-three-folds.csv" if costly else "$DATA/asap/essays.csv.gz"
    options += " --set document_tokens=256" * (prompt in (1, 7, 8))
    return f"crossval {essays} --fold-column fold --only-fold 0 --only-prompt {prompt} {options}"


def with_losses(scorer: str, losses: str) -> str:
    """The options that leave exactly these losses, at the paper's weights."""
    weights = {name: int(name.upper() in losses.split("+")) for name in ("sim", "mr", "cl")}
    if scorer == "bert":
        return f"--scorer bert {SMALL} --set mse=2" + "".join(f" --set {name}=1" for name in weights if weights[name])
    return MULTISCALE + "".join(f" --set {name}=0" for name in weights if not weights[name])


def on_fold_4(prompt: int, options: str) -> str:
    """For choosing settings: one fold to learn from, and no test on folds 0 to 3."""
    return f"crossval $WORK/asap-folds-1-4.csv --fold-column fold --only-fold 4 --only-prompt {prompt} {options}"


def at_full_strength(prompt: int, options: str) -> str:
    """The defaults, on four folds. 50 GB hold the frozen states of all eight prompts."""
    split = f"$DATA/asap/essays.csv.gz --fold-column fold --only-fold 0 --only-prompt {prompt}"
    return f"crossval {split} --scorer multiscale --set cache_gb=50 {options}"


STARTS = {
    "lstm-plain": f"--scorer lstm {PLAIN_LSTM}",
    "lstm": "--scorer lstm",
    "multiscale-plain": f"{PLAIN_MULTISCALE} --epochs 10",
    "multiscale": f"--scorer multiscale {MINILM}",
}
# Stage 1 gives CL two more passes over the essays, so its rival gets two more epochs.
WITH_CL = {"with": "--epochs 4 --set patience=0", "without": "--epochs 6 --set patience=0 --set cl=0"}
FULL = {
    **{f"full/defaults/{p}": at_full_strength(p, MINILM) for p in (7, 8, 1, 2, 3, 4, 5, 6)},
    "full/japanese": f"{PANEL} --config irt-lstm --data-sets 5",
    **{
        f"full/table5/{p}-{kind}-{seed}": at_full_strength(p, f"{MINILM} {options} --seed {seed}")
        for p in range(1, 9)
        for seed in range(3 if p in (4, 7) else 1)
        for kind, options in WITH_CL.items()
    },
    "full/base": at_full_strength(4, WITH_CL["with"]),
}

ROWS = {
    **{f"start/7-{name}": on_fold_4(7, options) for name, options in STARTS.items()},
    "longer/lstm": asap(5, f"--scorer lstm {PLAIN_LSTM}"),
    "longer/multiscale": asap(5, f"{PLAIN_MULTISCALE} --epochs 8"),
    "japanese/kernel": f"{PANEL} --data-sets 5",
    "japanese/lstm": f"{PANEL} --scorer lstm --data-sets 5",
    **{f"table1/{name}": asap(5, f"--scorer {name}") for name in ("linear", "boosted", "forest", "svr")},
    "table1/bilstm": asap(5, f"--scorer bilstm {PLAIN_LSTM}"),
    "table1/bert": asap(5, f"--scorer bert {SMALL}"),
    "table1/multiscale": asap(5, with_losses("multiscale", "MSE+SIM+MR")),
    **{f"table5/{p}-without": asap(p, with_losses("multiscale", "MSE+SIM+MR")) for p in range(1, 9)},
    **{f"table5/{p}-with": asap(p, MULTISCALE) for p in range(1, 9)},
    **{f"table5/{p}-tuned": asap(p, f"{MULTISCALE} --set tune.bins=[10]") for p in (7, 8)},
    **{f"seeds/{seed}": asap(4, MULTISCALE + (f" --seed {seed}" if seed else "")) for seed in range(3)},
    **{f"figure4/{s}-{losses}": asap(2, with_losses(s, losses)) for s in ("bert", "multiscale") for losses in LOSSES},
    **{f"table6/{n}": asap(2, MULTISCALE + (f" --set batch_size={n}" if n != 24 else "")) for n in (4, 10, 20, 24)},
    "base/multiscale": asap(4, f"--scorer multiscale --epochs 2 --set segments=[90] --set stage1_epochs=1 {PLAIN}"),
    **FULL,
}
# Neither paper cuts repeated text, as the guards do. `stability` never has them.
ROWS = {name: command + " --set guards=false" * command.startswith("crossval") for name, command in ROWS.items()}
