"""The rater model beside TAM and mirt, on simulated ratings: seconds (the best of up to 10 fits) and recovery (RMSE).

    python benchmarks/raters_speed.py --rscript TAM_ENV/bin/Rscript --python MIRT_ENV/bin/python

TAM is conda-forge's r-tam, and mirt is the PyPI package. Both run with their defaults, and start-up is not timed.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from command import markdown

from equimark.raters import RaterSettings, fit_raters
from equimark.simulate.ratings import random_raters, simulate_ratings

HERE = Path(__file__).parent
RATERS = {"mfrm": {"consistency_sd": 0, "step_sd": 0}, "steps": {"consistency_sd": 0}, "gmfrm": {}}


def ours(ratings, model, errors):
    """Against TAM, maximum likelihood. Against mirt, the default fit. With standard errors where they give some."""
    seconds = []
    while len(seconds) < 10 and sum(seconds) < 3:
        start = time.perf_counter()
        fit = fit_raters(ratings, RaterSettings(model, "map" if model == "gmfrm" else "ml"))
        if errors:
            fit.uncertainty.sd(fit.estimate.layout.to_facets)
        theta, raters = fit.abilities["theta"].to_numpy(), fit.parameters.raters
        seconds.append(time.perf_counter() - start)
    estimates = {"seconds": min(seconds), "severity": raters.location, "theta": theta}
    return estimates | ({"consistency": raters.slope} if model == "gmfrm" else {})


def theirs(ratings, program, script, model, limit):
    """None if it ran out of time."""
    table = ratings.table
    columns = {"essay": pd.factorize(table["id"])[0], "rater": table["rater"], "level": table["score"].astype(int) - 1}
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(columns).to_csv(f"{folder}/ratings.csv", index=False)
        try:
            subprocess.run(
                [program, HERE / script, f"{folder}/ratings.csv", model, f"{folder}/out_"], check=True, timeout=limit
            )
        except subprocess.TimeoutExpired:
            return None
        return {path.name.removeprefix("out_"): np.loadtxt(path) for path in Path(folder).glob("out_*")}


def recovery(estimates, truth):
    """Severity is centred, since the programs put its origin in different places."""
    errors = [np.std(estimates["severity"] - truth.raters["severity"].to_numpy())]
    errors.append(np.sqrt(np.mean((estimates["theta"] - truth.essays["theta"].to_numpy()) ** 2)))
    if "consistency" in estimates:
        return [*errors, np.sqrt(np.mean(np.log(estimates["consistency"] / truth.raters["consistency"]) ** 2))]
    return [*errors, ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rscript", required=True)
    parser.add_argument("--python", required=True)
    parser.add_argument("--limit", type=float, default=20, help="seconds after which another program is stopped")
    parser.add_argument("--sizes", nargs="+", default=["1805x37", "18050x37"], metavar="ESSAYSxRATERS")
    arguments = parser.parse_args()
    rivals = {
        ("mfrm", True): [("TAM", arguments.rscript, "raters_tam.R", "~rater+step")],
        ("steps", True): [("TAM", arguments.rscript, "raters_tam.R", "~rater*step")],
        ("gmfrm", True): [(f"mirt {name}", arguments.python, "raters_mirt.py", name) for name in ("GPCM", "MFRM")],
        ("gmfrm", False): [("mirt GPCM", arguments.python, "raters_mirt.py", "bare")],
    }
    rows = []
    for size in arguments.sizes:
        n_essays, n_raters = map(int, size.split("x"))
        for (model, errors), programs in rivals.items():
            truth = simulate_ratings(n_essays, random_raters(n_raters, **RATERS[model]), per_essay=4)
            label, own = f"{n_essays:,} × {n_raters}", ours(truth.ratings, model, errors)
            model += "" if errors else ", no SEs"
            rows.append([label, model, "Equimark", own["seconds"], "", *recovery(own, truth)])
            for name, *call in programs:
                if (other := theirs(truth.ratings, *call, arguments.limit)) is None:
                    rows.append([label, model, name, f"stopped at {arguments.limit:g}", "", "", "", ""])
                else:
                    seconds = float(other["seconds"])
                    rows.append(
                        [label, model, name, seconds, f"{seconds / own['seconds']:.1f}", *recovery(other, truth)]
                    )
    print(markdown(["Essays × raters", "Model", "Program", "Seconds", "Ratio", "Severity", "θ", "log α"], rows))


if __name__ == "__main__":
    main()
