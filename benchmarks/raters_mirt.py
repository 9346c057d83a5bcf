"""Called by raters_speed.py, where mirt is installed: raters_mirt.py RATINGS.csv GPCM|bare|MFRM OUTPUT_PREFIX.

With one item, the full model is a generalized partial credit model whose items are the raters, so that is mirt's
nearest. `bare` is that without standard errors. The time includes scoring the essays.
"""

import sys
import time

import mirt
import numpy as np
from mirt.estimation.mfrm_mml import fit_mfrm
from mirt.models.mfrm import Facet, PolytomousMFRM

path, model, prefix = sys.argv[1:]
essay, rater, level = np.loadtxt(path, str, delimiter=",", skiprows=1).T
essay, rater, level = essay.astype(int), np.unique(rater, return_inverse=True)[1], level.astype(int)
wide = np.full((essay.max() + 1, rater.max() + 1), -1)
wide[essay, rater] = level


def gpcm():
    fit = mirt.fit_mirt(wide, model="GPCM", n_categories=5, compute_standard_errors=model == "GPCM")
    parameters = fit.model.parameters
    theta = mirt.fscores(fit, wide).theta
    return {"severity": parameters["steps"].mean(axis=1), "consistency": parameters["discrimination"], "theta": theta}


def mfrm():
    facets = PolytomousMFRM(n_items=1, n_categories=5, facets=[Facet("rater", wide.shape[1])])
    raters = rater.reshape(len(wide), -1)
    fit = fit_mfrm(facets, level.reshape(raters.shape), {"rater": raters}, item_indices=np.zeros(raters.shape[1], int))
    return {"severity": fit.facet_parameters["rater"] / fit.sigma, "theta": fit.theta / fit.sigma}


seconds = []
while len(seconds) < 10 and sum(seconds) < 4:
    start = time.perf_counter()
    estimates = mfrm() if model == "MFRM" else gpcm()
    seconds.append(time.perf_counter() - start)
for name, values in {"seconds": [min(seconds)], **estimates}.items():
    np.savetxt(prefix + name, values)
