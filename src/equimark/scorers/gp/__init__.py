"""Gaussian process regression on a weighted sum of kernels. It knows nothing of text."""
