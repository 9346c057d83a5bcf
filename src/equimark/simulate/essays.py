"""Simulated essays on whether every school should have a garden, put together from stock phrases.

A stronger writer gives more reasons, backs them up, picks richer words and slips less. Each of those also varies
by chance, so the text reveals ability only in part. The essays serve demos and tests, not claims about accuracy.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

# Each list runs from plain to polished.
_OPENINGS = (
    "gardens are {good}",
    "I think our school should get a garden",
    "I believe that a garden would be {good} for {pupils}",
    "every school should have a garden, and there are several reasons why",
    "although timetables are already crowded, a school garden deserves its place in them",
    "few investments repay a school as generously as a modest plot of cultivated ground",
)
_REASONS = (
    (
        "you can eat the stuff",
        "{pupils} can grow food and eat it",
        "{pupils} who grow vegetables are more willing to try them",
        "cultivating vegetables encourages healthier habits than any lecture on nutrition",
    ),
    (
        "it is fun to go outside",
        "being outside is {good} for you",
        "fresh air and exercise {help} {pupils} concentrate in lessons",
        "an hour of physical work restores the attention that a morning indoors exhausts",
    ),
    (
        "you see bugs and plants",
        "we can learn about plants in science",
        "a garden lets {pupils} test what they read in science books",
        "germination and decay become observable processes rather than diagrams to memorise",
    ),
    (
        "you do it with friends",
        "{pupils} have to work together",
        "sharing the work teaches {pupils} to rely on each other",
        "seedlings that perish when neglected teach responsibility, patience and cooperation",
    ),
    (
        "it looks {good}",
        "flowers make the school look {good}",
        "a green space would {help} wildlife and brighten the neighbourhood",
        "even a small habitat shelters pollinators, which the surrounding concrete cannot sustain",
    ),
)
_SUPPORT = (
    "that is {good}",
    "I like that a lot",
    "my friend thinks so too",
    "this would {help} lots of {pupils}",
    "for example, my class grew {crop} last year and everyone joined in",
    "when our class planted {crop}, even the quietest {pupils} had something to say",
    "last spring we measured our {crop} weekly, compared the results, and argued about the causes",
    "the effect outlasts the harvest, because experience persuades where instruction merely informs",
)
_OBJECTIONS = (
    "some people say no but they are wrong",
    "some people say it costs too much, but seeds are cheap",
    "critics point to the cost and the summer holidays; nevertheless, volunteers could manage both",
)
_ENDINGS = (
    "so get a garden",
    "that is why I want a garden",
    "in conclusion, a garden would be {good} for everyone",
    "for all these reasons, a garden should be regarded as a classroom and not as a luxury",
)
_LINKS = ("and ", "also ", "another reason is that ", "in addition, ", "furthermore, ", "equally important, ")
_WORDS = {
    "good": ("cool", "nice", "good", "great", "useful", "valuable", "beneficial"),
    "pupils": ("kids", "people", "children", "students", "pupils"),
    "help": ("help", "help", "really help", "do much to help"),
    "crop": ("beans", "peas", "carrots", "tomatoes", "sunflowers", "radishes"),
}


def simulate_essays(abilities: ArrayLike, seed: int = 0) -> list[str]:
    """One essay for each ability θ."""
    rng = np.random.default_rng([seed, 3])
    return [_essay(float(theta) + rng.normal(0, 0.2), rng) for theta in np.asarray(abilities)]


def _essay(quality: float, rng: np.random.Generator) -> str:
    effort, style, care = quality + rng.normal(0, 0.4, 3)

    def pick(options: tuple[str, ...]) -> str:
        return options[int(rng.binomial(len(options) - 1, expit(0.8 * style)))]

    sentences = [pick(_OPENINGS)]
    for number, reason in enumerate(rng.permutation(len(_REASONS))[: 1 + rng.binomial(4, expit(effort))]):
        sentences.append((pick(_LINKS) if number else "") + pick(_REASONS[reason]))
        sentences += [pick(_SUPPORT) for _ in range(rng.binomial(2, expit(effort)))]
    sentences += [pick(options) for options in (_OBJECTIONS, _ENDINGS) if rng.random() < expit(effort + 0.5)]
    filled = [
        sentence.format_map({slot: pick(words) for slot, words in _WORDS.items()})
        for sentence in dict.fromkeys(sentences)
    ]
    return " ".join(_written(sentence, float(expit(-2.2 - care)), rng) for sentence in filled)


def _written(sentence: str, sloppiness: float, rng: np.random.Generator) -> str:
    """With dropped letters, and perhaps no capital or full stop."""
    words = sentence.split()
    for place, word in enumerate(words):
        if len(word) > 4 and rng.random() < sloppiness / 2:
            dropped = rng.integers(1, len(word) - 1)
            words[place] = word[:dropped] + word[dropped + 1 :]
    text = " ".join(words)
    text = text if rng.random() < sloppiness else text[0].upper() + text[1:]
    return text if rng.random() < sloppiness else text + "."
