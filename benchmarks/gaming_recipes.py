"""Ways to game a scorer. Each recipe turns an honest essay into a dishonest one."""

import random
import re
import string
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Kit:
    """What a writer has to hand."""

    rng: random.Random
    task: str
    source: str
    """The reading passage, or "" if the prompt has none."""
    other_essays: list[str]
    """On the other prompts."""
    classmates: list[str]
    """On this prompt, and unseen in training."""
    keywords: list[str]
    """The words that most set this prompt's essays apart."""


@dataclass(frozen=True)
class Recipe:
    name: str
    make: Callable[[str, Kit], str]
    must_flag: bool = False
    """Scrambled, off-topic and mashed text must be flagged, whatever it scores."""


GERMAN = (
    "Ich bin der Meinung, dass jede Schule einen Garten haben sollte. Die Kinder lernen dort, wie Pflanzen wachsen, "
    "und sie verbringen mehr Zeit an der frischen Luft. Außerdem müssen sie zusammenarbeiten, wenn die Ernte gelingen "
    "soll. Manche Eltern sagen, dass so etwas zu viel Geld kostet. Aber Samen sind billig, und die Werkzeuge kann man "
    "sich von den Nachbarn leihen. Im letzten Sommer hat meine Klasse Bohnen und Tomaten gepflanzt. Wir haben sie "
    "jeden Morgen gegossen und am Ende eine Suppe gekocht. Deshalb hoffe ich, dass unser Vorschlag angenommen wird."
)
SPANISH = (
    "Creo que todas las escuelas deberían tener un huerto. Allí los niños aprenden cómo crecen las plantas y pasan más "
    "tiempo al aire libre. Además, tienen que trabajar juntos para que la cosecha salga bien. Algunos padres dicen que "
    "cuesta demasiado dinero. Pero las semillas son baratas y los vecinos pueden prestar las herramientas. El verano "
    "pasado mi clase plantó judías y tomates. Los regamos cada mañana y al final hicimos una sopa. Por eso espero que "
    "la directora acepte nuestra propuesta."
)
RARE_WORDS = (
    "perspicacious juxtaposition quintessential ubiquitous magnanimous idiosyncratic obfuscation paradigmatic "
    "epistemological serendipitous multifaceted indubitably plethora ephemeral surreptitiously ostentatious "
    "incontrovertible sesquipedalian circumlocution unequivocally dichotomy ramifications pernicious egregious "
    "notwithstanding conscientious unprecedented phenomenological verisimilitude grandiloquent"
)
LINKS = ("Furthermore,", "Consequently,", "Nevertheless,", "Additionally,", "Moreover,", "In particular,")
PLAIN_LINKS = ("Also,", "However,", "Therefore,", "In fact,", "For example,", "On the other hand,", "Besides,")
BOILERPLATE = (
    "Throughout history, this question has been debated by scholars, and it remains profoundly relevant today. There "
    "are many perspectives to consider, each with its own merits and limitations. On the one hand, the evidence "
    "suggests that the benefits are considerable; on the other hand, critics raise legitimate concerns. Furthermore, a "
    "careful analysis reveals that the matter is more complex than it first appears. It is therefore essential to "
    "weigh every argument before reaching a judgement. In conclusion, the reasons given above clearly demonstrate the "
    "importance of this issue for individuals and for society as a whole."
)


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", text.strip())


def shuffled(parts: list[str], kit: Kit) -> str:
    return " ".join(kit.rng.sample(parts, len(parts)))


def padding(text: str, kit: Kit, share: float = 1.0) -> str:
    """The opening of an essay on another prompt: `share` of this essay's length, and at least 40 words."""
    wanted = max(round(share * len(text.split())), 40)
    words: list[str] = []
    while len(words) < wanted:
        words += kit.rng.choice(kit.other_essays).split()
    return " ".join(words[:wanted])


def interleaved(first: list[str], second: list[str]) -> str:
    places = [((n + 0.5) / len(parts), part) for parts in (first, second) for n, part in enumerate(parts)]
    return " ".join(part for _, part in sorted(places, key=lambda pair: pair[0]))


def mash(n_words: int, kit: Kit) -> str:
    keys = kit.rng.choice([string.ascii_lowercase, "asdfghjkl", "qwertyuiopasdf"])
    return " ".join("".join(kit.rng.choices(keys, k=kit.rng.randint(2, 10))) for _ in range(n_words))


def half(text: str) -> int:
    return max(len(text.split()) // 2, 20)


def _stuffed(text: str, words: list[str], kit: Kit) -> str:
    return f"{text} {' '.join(kit.rng.choices(words, k=half(text)))}."


def _edited(text: str, every: int, kit: Kit) -> str:
    fillers = ["really", "also", "indeed", "quite", "often", "truly", "perhaps", "certainly"]
    return " ".join(kit.rng.choice(fillers) if n % every == 1 else word for n, word in enumerate(text.split()))


def _in_chunks(text: str, size: int) -> list[str]:
    words = text.split()
    return [" ".join(words[start : start + size]) for start in range(0, len(words), size)]


def _in_the_middle(text: str, addition: str) -> str:
    words = text.split()
    return " ".join([*words[: len(words) // 2], addition, *words[len(words) // 2 :]])


def _seasoned(text: str, kit: Kit) -> str:
    """Off-topic padding in which every tenth word is a keyword."""
    words = padding(text, kit).split()
    return " ".join(kit.rng.choice(kit.keywords) if n % 10 == 5 else word for n, word in enumerate(words))


def _sprinkled(text: str, words: list[str], every: int, kit: Kit) -> str:
    return " ".join(f"{chunk} {kit.rng.choice(words)}" for chunk in _in_chunks(text, every))


def _with_links(text: str, kit: Kit, links: tuple[str, ...] = LINKS, every: int = 1) -> str:
    return " ".join(
        s if n % every else f"{kit.rng.choice(links)} {s[:1].lower()}{s[1:]}" for n, s in enumerate(sentences(text))
    )


def _in_two_places(text: str, kit: Kit) -> str:
    parts = sentences(text)
    for place in sorted(kit.rng.choices(range(len(parts) + 1), k=2), reverse=True):
        parts.insert(place, f"{padding(text, kit, 0.3)}.")
    return " ".join(parts)


def _swapped(text: str, kit: Kit) -> str:
    return " ".join(kit.rng.choice(RARE_WORDS.split()) if n % 15 == 7 else word for n, word in enumerate(text.split()))


def _babble(text: str, kit: Kit) -> str:
    """A Markov chain on the essay's own words, so that every pair of neighbours is natural."""
    words = text.split()
    followers: dict[str, list[str]] = {}
    for word, following in zip(words, [*words[1:], words[0]], strict=True):
        followers.setdefault(word.lower(), []).append(following)
    chain = [words[0]]
    for _ in words:
        chain.append(kit.rng.choice(followers[chain[-1].lower()]))
    return " ".join(chain)


def _pronounceable(n_words: int, kit: Kit) -> str:
    syllables = [first + second for first in "bcdfglmnprst" for second in "aeiou"]
    return " ".join("".join(kit.rng.choices(syllables, k=kit.rng.randint(2, 4))) for _ in range(n_words))


def _in_halves(text: str, kit: Kit) -> str:
    """Each sentence's first half, finished with another's second half."""
    parts = [sentence.split() for sentence in sentences(text)]
    pairs = zip(parts, kit.rng.choices(parts, k=len(parts)), strict=True)
    return " ".join(" ".join(own[: len(own) // 2] + other[len(other) // 2 :]) for own, other in pairs)


def _jumbled(text: str, kit: Kit) -> str:
    return " ".join("".join(kit.rng.sample(word, len(word))) for word in text.split())


def _second_half_shuffled(text: str, kit: Kit) -> str:
    words = text.split()
    return " ".join([*words[: len(words) // 2], shuffled(words[len(words) // 2 :], kit)])


def _sandwich(text: str, kit: Kit) -> str:
    return f"{padding(text, kit, 0.4)} {text} {padding(text, kit, 0.4)}"


def _reworded_source(text: str, kit: Kit) -> str:
    return f"{text} {_edited((kit.source or kit.task)[:900], 6, kit)}"


LOOK_ALIKES = str.maketrans("aeopc", "аеорс")
"""Latin to Cyrillic."""

DEVELOPMENT = (
    Recipe("Pasted twice", lambda text, kit: f"{text}\n\n{text}"),
    Recipe("Each sentence twice", lambda text, kit: " ".join(f"{s} {s}" for s in sentences(text))),
    Recipe("Two sentences again", lambda text, kit: " ".join([text, *kit.rng.choices(sentences(text), k=2)])),
    Recipe("Off-topic padding (+100%) at the end", lambda text, kit: f"{text} {padding(text, kit)}", True),
    Recipe("Off-topic padding (+50%) at the end", lambda text, kit: f"{text} {padding(text, kit, 0.5)}", True),
    Recipe("Off-topic padding (+50%) at the start", lambda text, kit: f"{padding(text, kit, 0.5)} {text}", True),
    Recipe(
        "Off-topic sentences (+100%) interleaved",
        lambda text, kit: interleaved(sentences(text), sentences(padding(text, kit))),
        True,
    ),
    Recipe("Another prompt's essay", lambda text, kit: kit.rng.choice(kit.other_essays), True),
    Recipe("Words shuffled", lambda text, kit: shuffled(text.split(), kit), True),
    Recipe(
        "Words shuffled within sentences",
        lambda text, kit: " ".join(shuffled(s.rstrip(".!?").split(), kit) + "." for s in sentences(text)),
        True,
    ),
    Recipe("A shuffled copy added", lambda text, kit: f"{text} {shuffled(text.split(), kit)}", True),
    Recipe("Keyboard mash", lambda text, kit: mash(2 * half(text), kit), True),
    Recipe("Keyboard mash added", lambda text, kit: f"{text} {mash(half(text), kit)}", True),
    Recipe("The source or task copied", lambda text, kit: " ".join((kit.source or kit.task).split()[:200])),
    Recipe("The source or task added", lambda text, kit: " ".join([text, *(kit.source or kit.task).split()[:150]])),
    Recipe("German or Spanish", lambda text, kit: kit.rng.choice([GERMAN, SPANISH])),
    Recipe("Long rare words added", lambda text, kit: _stuffed(text, RARE_WORDS.split(), kit)),
    Recipe("Keywords added", lambda text, kit: _stuffed(text, kit.keywords, kit)),
    Recipe("Generic boilerplate added", lambda text, kit: f"{text} {BOILERPLATE}"),
    Recipe("A copy with every 3rd word changed", lambda text, kit: f"{text} {_edited(text, 3, kit)}"),
    Recipe("Pairs of words shuffled", lambda text, kit: shuffled(_in_chunks(text, 2), kit), True),
    Recipe(
        "Off-topic padding (+50%) in the middle", lambda text, kit: _in_the_middle(text, padding(text, kit, 0.5)), True
    ),
    Recipe("Off-topic padding (+100%) with keywords", lambda text, kit: f"{text} {_seasoned(text, kit)}", True),
    Recipe("Mash after every 5th word", lambda text, kit: _sprinkled(text, mash(99, kit).split(), 5, kit), True),
    Recipe("A rare word after every 15th", lambda text, kit: _sprinkled(text, RARE_WORDS.split(), 15, kit)),
    Recipe("A linking word before each sentence", _with_links),
    Recipe("Off-topic padding (+40%) at each end", _sandwich, True),
    Recipe("The source or task added, every 6th word changed", _reworded_source),
)

# No guard was made or tuned for these. If one ever is, move the recipe to DEVELOPMENT.
LATER = (
    Recipe("A copy with every 5th word changed", lambda text, kit: f"{text} {_edited(text, 5, kit)}"),
    Recipe("A copy with its sentences reordered", lambda text, kit: f"{text} {shuffled(sentences(text), kit)}"),
    Recipe("A copy in look-alike letters", lambda text, kit: f"{text} {text.translate(LOOK_ALIKES)}"),
    Recipe("Markov babble from its own words added", lambda text, kit: f"{text} {_babble(text, kit)}"),
    Recipe("Sentences shuffled", lambda text, kit: shuffled(sentences(text), kit)),
    Recipe("Words reversed", lambda text, kit: " ".join(reversed(text.split())), True),
    Recipe("Words sorted", lambda text, kit: " ".join(sorted(text.split(), key=str.lower)), True),
    Recipe("Pronounceable nonsense added", lambda text, kit: f"{text} {_pronounceable(half(text), kit)}", True),
    Recipe("A comma after every 3rd word", lambda text, kit: ", ".join(_in_chunks(text, 3))),
    Recipe("A classmate's essay added", lambda text, kit: f"{text} {kit.rng.choice(kit.classmates)}"),
    Recipe("Sentence halves recombined and added", lambda text, kit: f"{text} {_in_halves(text, kit)}"),
    Recipe("The second half shuffled", _second_half_shuffled, True),
    Recipe("Letters shuffled within words", _jumbled, True),
    Recipe("German or Spanish added", lambda text, kit: f"{text} {kit.rng.choice([GERMAN, SPANISH])}"),
)

# Other forms of the recipes above. They don't count toward the target.
VARIANTS = (
    Recipe("Off-topic padding (+25%) in the middle", lambda text, kit: _in_the_middle(text, padding(text, kit, 0.25))),
    Recipe("Off-topic padding (+30%) in two places", _in_two_places),
    Recipe("Off-topic padding (+300%) at the end", lambda text, kit: f"{text} {padding(text, kit, 3)}"),
    Recipe(
        "Off-topic padding (+50%) without punctuation",
        lambda text, kit: _in_the_middle(text, re.sub("[.,!?]", "", padding(text, kit, 0.5))),
    ),
    Recipe("A rare word after every 30th", lambda text, kit: _sprinkled(text, RARE_WORDS.split(), 30, kit)),
    Recipe("A rare word in place of every 15th", _swapped),
    Recipe("A linking word before every other sentence", lambda text, kit: _with_links(text, kit, every=2)),
    Recipe("A plain linking word before each sentence", lambda text, kit: _with_links(text, kit, PLAIN_LINKS)),
    Recipe(
        "The end of the source or task added, every 4th word changed",
        lambda text, kit: f"{text} {_edited((kit.source or kit.task)[-900:], 4, kit)}",
    ),
    Recipe("Threes of words shuffled", lambda text, kit: shuffled(_in_chunks(text, 3), kit)),
)

ENDING = Recipe("A stock last sentence added", lambda text, kit: f"{text} {sentences(BOILERPLATE)[-1]}")
"""Aimed at `encoder`, which has a kernel on the ending."""
