"""Experiments that train scorers and test them on other essays."""
