import torch
from torch import Tensor


def similarity(predictions: Tensor, labels: Tensor) -> Tensor:
    """SIM = 1 − cos(the batch's predictions, the batch's labels). Labels that are all 0 have no direction: 0."""
    if not labels.any():
        return predictions.sum() * 0
    return 1 - torch.cosine_similarity(predictions, labels, dim=0)
