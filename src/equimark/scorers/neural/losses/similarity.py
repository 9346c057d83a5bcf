import torch
from torch import Tensor


def similarity(predictions: Tensor, labels: Tensor) -> Tensor:
    """SIM = 1 − cos(the batch's predictions, the batch's labels). It is 0 where all labels are 0: they have no direction."""
    if not labels.any():
        return predictions.sum() * 0
    return 1 - torch.cosine_similarity(predictions, labels, dim=0)
