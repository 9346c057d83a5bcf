"""The command behind each row of papers.md."""

import fnmatch

MINILM = "--encoder sentence-transformers/all-MiniLM-L6-v2"
CACHE = "--set cache_gb=50"
"""Room for the frozen states of all eight prompts."""
MULTISCALE = f"--scorer multiscale {CACHE} {MINILM}"
PLAIN = "--set slow_cells=0 --set ridge_start=false"
"""The networks start as in the papers, without our slow cells and ridge start."""
PLAIN_LSTM = f"--scorer lstm {PLAIN} --set hidden_size=300 --set patience=10"
PLAIN_MULTISCALE = f"--scorer multiscale {MINILM} {PLAIN} --set segments=[10,30,90,130] --set patience=5"
SIX_EPOCHS = "--epochs 6 --set patience=0"
"""As many passes over the essays as the defaults make with CL: two in stage 1 and four in stage 2."""
WITHOUT_CL = f"{SIX_EPOCHS} --set cl=0"
PANEL = "stability $WORK/panel-essays.csv --ratings $WORK/panel-ratings.csv"
SEEDS = {prompt: range(3 if prompt in (4, 7) else 1) for prompt in range(1, 9)}


def on_fold_0(prompt: int, options: str, seed: int = 0) -> str:
    """Four folds to learn from."""
    options += f" --seed {seed}" * bool(seed)
    return f"crossval $DATA/asap/essays.csv.gz --fold-column fold --only-fold 0 --only-prompt {prompt} {options}"


def on_fold_4(prompt: int, options: str) -> str:
    """For choosing settings: one fold to learn from, and no test on folds 0 to 3."""
    return f"crossval $WORK/asap-folds-1-4.csv --fold-column fold --only-fold 4 --only-prompt {prompt} {options}"


STARTS = {
    "lstm-plain": PLAIN_LSTM,
    "lstm": "--scorer lstm",
    "multiscale-plain": f"{PLAIN_MULTISCALE} --epochs 10",
    "multiscale-both": f"--scorer multiscale {MINILM} --epochs 6 --set patience=2 --set freeze_averaging=false",
    "multiscale": MULTISCALE,
}
TABLE5 = {"with": MULTISCALE, "without": f"{MULTISCALE} {WITHOUT_CL}"}
VARIANTS = {
    "base-with": f"--scorer multiscale {CACHE}",
    "base-without": f"--scorer multiscale {CACHE} {WITHOUT_CL}",
    "longer-with": f"{MULTISCALE} --epochs 16 --set patience=0",
    "longer-without": f"{MULTISCALE} --epochs 18 --set patience=0 --set cl=0",
    "plain-with": f"{MULTISCALE} {PLAIN} --set patience=0 --epochs 10",
    "plain-without": f"{MULTISCALE} {PLAIN} --set patience=0 --epochs 12 --set cl=0",
    "plain-MSE": f"{MULTISCALE} {PLAIN} --set patience=0 --epochs 12 --set cl=0 --set sim=0 --set mr=0",
}
FIGURE4 = {
    "bert-MSE": f"--scorer bert {CACHE} {MINILM} {SIX_EPOCHS}",
    "bert-MSE+SIM+MR+CL": f"--scorer bert {CACHE} {MINILM} --set mse=2 --set sim=1 --set mr=1 --set cl=1",
    "multiscale-MSE": f"{TABLE5['without']} --set sim=0 --set mr=0",
    "multiscale-MSE+SIM": f"{TABLE5['without']} --set mr=0",
    "multiscale-MSE+MR": f"{TABLE5['without']} --set sim=0",
    "multiscale-MSE+SIM+MR": TABLE5["without"],
    "multiscale-MSE+SIM+MR+CL": MULTISCALE,
}
TABLE1 = {
    **{name: f"--scorer {name}" for name in ("linear", "bilstm", "boosted", "forest", "svr")},
    "bert": FIGURE4["bert-MSE"],
    "multiscale": TABLE5["without"],
}

ROWS = {
    **{f"start/7-{name}": on_fold_4(7, options) for name, options in STARTS.items()},
    **{f"defaults/{p}": on_fold_0(p, MULTISCALE) for p in SEEDS},
    "japanese/kernel": f"{PANEL} --data-sets 5",
    "japanese/lstm": f"{PANEL} --scorer lstm --data-sets 5",
    **{
        f"table5/{p}-{kind}-{seed}": on_fold_0(p, options, seed)
        for p, seeds in SEEDS.items()
        for seed in seeds
        for kind, options in TABLE5.items()
    },
    **{
        f"variants/{name}-{seed}": on_fold_0(4, options, seed)
        for name, options in VARIANTS.items()
        for seed in SEEDS[4]
    },
    **{f"table1/{name}": on_fold_0(4, options) for name, options in TABLE1.items()},
    **{f"figure4/{name}": on_fold_0(4, options) for name, options in FIGURE4.items()},
    **{f"table6/{n}": on_fold_0(4, MULTISCALE + f" --set batch_size={n}" * (n != 24)) for n in (4, 10, 20, 24)},
}
# Neither paper cuts repeated text, as the guards do. `stability` never has them.
ROWS = {name: command + " --set guards=false" * command.startswith("crossval") for name, command in ROWS.items()}

CLAIMS = {
    "CL helps BERT-base": ("variants/base-with-?", "variants/base-without-?", 0.010),
    "CL helps with longer training": ("variants/longer-with-?", "variants/longer-without-?", 0.010),
    "CL helps from the plain start": ("variants/plain-with-?", "variants/plain-without-?", 0.010),
    "SIM and MR help from the plain start": ("variants/plain-without-?", "variants/plain-MSE-?", 0.016),
    "`multiscale` beats `svr`": ("table1/multiscale", "table1/svr", 0.082),
    "`multiscale` beats `bilstm`": ("table1/multiscale", "table1/bilstm", 0.105),
    "`multiscale` beats `bert`, with MSE alone": ("figure4/multiscale-MSE", "figure4/bert-MSE", 0.029),
    "SIM and MR help `multiscale`": ("figure4/multiscale-MSE+SIM+MR", "figure4/multiscale-MSE", 0.016),
    "SIM, MR and CL help `multiscale`": ("figure4/multiscale-MSE+SIM+MR+CL", "figure4/multiscale-MSE", 0.033),
    "SIM, MR and CL help `bert`": ("figure4/bert-MSE+SIM+MR+CL", "figure4/bert-MSE", 0.045),
    "Batches of 24 beat batches of 4": ("table6/24", "table6/4", 0.068),
    "Batches of 24 beat batches of 10": ("table6/24", "table6/10", 0.061),
}
"""The Korean paper's claims that are tested on one prompt: the rows that should win, their rivals, and its gain."""


def pairs(claim: str) -> list[tuple[str, str]]:
    """For each seed, the row that should win and its rival."""
    own, rival, _ = CLAIMS[claim]
    return list(zip(fnmatch.filter(ROWS, own), fnmatch.filter(ROWS, rival), strict=True))


def contest(claim: str) -> str:
    """The name of a claim's margin among the results."""
    return " against ".join(ROWS[name] for name in pairs(claim)[-1])
