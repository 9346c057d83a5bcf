from typing import Literal

import torch
from torch import Tensor

Form = Literal["ratio", "margin"]


def contrastive(
    embeddings: Tensor, positives: Tensor, negatives: Tensor, form: Form, lambda1: float, lambda2: float
) -> Tensor:
    """CL, the mean over essays. d⁺ and d⁻ are the Euclidean distances from e to its positive and its negative e⁻.

    ratio:  λ1 · d⁺ / (d⁺ + d⁻) + λ2 · (1 + cos(e, e⁻))
    margin: max(0, d⁺ − d⁻ + λ1) + λ2 · cos(e, e⁻)

    Both are reconstructions from the paper's prose; our copy of the paper lacks the formula.
    """
    near, far = (embeddings - positives).norm(dim=1), (embeddings - negatives).norm(dim=1)
    cosine = torch.cosine_similarity(embeddings, negatives, dim=1)
    if form == "ratio":
        costs: Tensor = lambda1 * near / (near + far).clamp(min=1e-12) + lambda2 * (1 + cosine)
    else:
        costs = torch.relu(near - far + lambda1) + lambda2 * cosine
    return costs.mean()
