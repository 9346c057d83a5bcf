"""What a function of the writing measures gives to length, vocabulary and sentences.

Most measures grow with length, so length comes first: it is credited with the difference between an average essay and
an average essay of this length. Vocabulary and sentences share what is left by their Shapley values.
"""

from collections.abc import Callable, Sequence

import numpy as np

from equimark.core.arrays import Floats

LENGTH = "characters"
"""The measure that stands for length."""
_OF_SENTENCES = ("sentence", "comma", "quotation", "question", "colon", "apostrophe")


def on_length(columns: Floats, length: Floats) -> Floats:
    """Each column's slope on the training essays' standardised length."""
    centred = length - length.mean()
    slopes: Floats = centred @ columns / max(float(centred @ centred), 1e-12)
    return slopes


def of_measures(
    predict: Callable[[Floats], Floats], x: Floats, names: Sequence[str], slopes: Floats
) -> dict[str, Floats]:
    """For standardised measures `x`, with their `slopes` on length. The three sum to predict(x) − predict(0)."""
    usual = np.outer(x[:, names.index(LENGTH)], slopes)
    of_sentences = np.array([any(word in name for word in _OF_SENTENCES) for name in names])
    both, neither = predict(x), predict(usual)
    lead = predict(np.where(of_sentences, usual, x)) - predict(np.where(of_sentences, x, usual))
    return {
        "length": neither - predict(np.zeros((1, len(names)))),
        "vocabulary": (both - neither + lead) / 2,
        "sentences": (both - neither - lead) / 2,
    }
