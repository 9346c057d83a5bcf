from torch import Tensor


def mse(predictions: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """MSE = mean of w_i (p_i − y_i)². The weights average 1 over the training set."""
    return (weights * (predictions - labels) ** 2).mean()
