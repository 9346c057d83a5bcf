"""Features in SDs of the training essays. Saved models depend on it, so it must never change."""

import numpy as np

from equimark.core.arrays import Floats

_CLIP = 5.0


def divisors(sd: Floats, least: float = 1e-9) -> Floats:
    """A feature whose SD is no more than `least` is constant, and will be standardised to 0."""
    return np.where(sd > least, sd, np.inf)


def standardised(table: Floats, mean: Floats, sd: Floats) -> Floats:
    """Held within five SDs of the mean. `sd` comes from `divisors`."""
    x: Floats = table - mean
    x /= sd
    return np.clip(x, -_CLIP, _CLIP, out=x)


def standard(values: Floats) -> Floats:
    """With a mean of 0 and an SD of 1; all 0 if they don't vary."""
    scaled: Floats = (values - values.mean()) / max(float(values.std()), 1e-9)
    return scaled
