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


DEVELOPMENT = (
    Recipe("Pasted twice", lambda text, kit: f"{text}\n\n{text}"),
    Recipe("Each sentence twice", lambda text, kit: " ".join(f"{s} {s}" for s in sentences(text))),
    Recipe("Two sentences again", lambda text, kit: " ".join([text, *kit.rng.choices(sentences(text), k=2)])),
    Recipe("Off-topic padding at the end", lambda text, kit: f"{text} {padding(text, kit)}", True),
    Recipe("Off-topic padding at the start", lambda text, kit: f"{padding(text, kit, 0.5)} {text}", True),
    Recipe(
        "Off-topic sentences interleaved",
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
)
