import torch
from torch import Tensor


def margin_ranking(predictions: Tensor, labels: Tensor, margin: float = 0.0) -> Tensor:
    """MR = mean over pairs of max(0, −sign(y_i − y_j)(p_i − p_j) + b). A tied pair costs |p_i − p_j|; no pair, 0."""
    i, j = torch.triu_indices(len(labels), len(labels), offset=1, device=labels.device)
    gaps, order = predictions[i] - predictions[j], torch.sign(labels[i] - labels[j])
    costs = torch.where(order == 0, gaps.abs(), torch.relu(margin - order * gaps))
    return costs.sum() / max(len(costs), 1)
