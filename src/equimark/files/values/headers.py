"""What a column's header says about the column."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

from equimark.files.values import vocabulary as v

_LONGEST = 120
_NUMBER = r"\d{1,6}(?:[.,]\d{1,3})?"
_UNIT = r"(?:points?|pts?|marks?|punkte|puntos|pontos|点満点|点|점 ?만점|점|分)"
_OUT_OF = r"(?:/|\b(?:out[ _]of|max(?:imum)?\.?:?|sur|sobre|von)|满分|満点|만점)"
_STATED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"[(\[] ?(?P<low>-?{_NUMBER}) ?(?:[-–—~〜]|\.\.+|to|bis|à|a) ?(?P<high>{_NUMBER}) ?{_UNIT}? ?[)\]]",
        rf"(?<=\D[ _])(?P<low>[01]) ?(?:[-–~〜]|to) ?(?P<high>{_NUMBER})$",
        rf"[(\[] ?{_OUT_OF} ?(?P<high>{_NUMBER}) ?{_UNIT}? ?[)\]]",
        rf"(?<![\d/]){_OUT_OF} ?(?P<high>{_NUMBER}) ?{_UNIT}?$",
        rf"[(\[] ?(?P<high>{_NUMBER}) ?{_UNIT} ?[)\]]",
    )
]
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|【[^【】]*】")
_ORDINALS = {word: str(n) for n, words in enumerate(v.ORDINALS, 1) for word in words}
_GLUED_ORDINAL = re.compile(r"^(erst|zweit|dritt)(?=[bgknp])|^(第[一二三])")
_ORDINAL_ENDING = re.compile(r"(?<=\d)(?:st|nd|rd|th|er|ere|eme|e|o|차|回目)\b")
_TOKEN = re.compile(r"\d+|[a-z]+|[^\W\d_a-z]+")

ID_ROLES = ("essay_id", "id", "writer_id", "number", "writer", "account", "name", "file", "essay", "counter")
"""The kinds of header that can name an essay, best first."""


@dataclass(frozen=True)
class Meaning:
    """What a header says of its column."""

    kind: str = ""
    """What the whole header is: a key of `_kinds`, or empty."""
    slot: str = ""
    """The 2 of `Rater 2`, `score_2` or `Second marker`."""
    names_rater: bool = False
    """Whether the slot belongs to a word for rater."""
    rest: str = ""
    """The header's words without the slot, and without that word for rater."""
    low: float | None = None
    high: float | None = None
    """The ends of the scale, as in `Mark /20` or `Score (1-6)`."""

    @property
    def rest_kind(self) -> str:
        return _kind_of(self.rest.split())


def fold(text: str) -> str:
    """Lower case, half width, no accents."""
    if text.isascii():
        return text.lower()
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()


def key(text: str) -> str:
    """What is left of a name when case, accents, spacing and punctuation are set aside."""
    is_plain = text.isascii() and text.isalpha()
    return text.lower() if is_plain else "".join(_TOKEN.findall(fold(text)))


def _tokens(text: str) -> list[str]:
    text = fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text))
    tokens = _TOKEN.findall(_ORDINAL_ENDING.sub("", _GLUED_ORDINAL.sub(r"\g<0> ", text)))
    # A last single letter is a slot, as in `Rater D`, whatever it means in French.
    return [token for token in tokens[:-1] if token not in v.FILLERS] + tokens[-1:]


@cache
def _kinds() -> dict[str, str]:
    keys: set[str] = set()

    def both(first: tuple[str, ...], second: tuple[str, ...]) -> list[str]:
        pairs = product(map(key, first), map(key, second))
        keys.update(found := [joined for a, b in pairs for joined in (a + b, b + a)])
        return found

    label = v.CODE + v.NAME
    peer_code = ("student number", "student no", "student id", "user id")
    groups = {
        "text": v.TEXT,
        "prompt_text": v.PROMPT_TEXT,
        "essay": v.ESSAY,
        "id": v.BARE_ID,
        "writer": v.WRITER,
        "writer_id": (*v.WRITER_CODE, *both(v.WRITER, v.CODE + peer_code)),
        "essay_id": ("text id kaggle", *both(v.ESSAY, v.CODE)),
        "number": v.CODE,
        "counter": v.COUNTER,
        "account": v.ACCOUNT,
        "given_name": v.GIVEN_NAME,
        "family_name": v.FAMILY_NAME,
        "name": (*v.NAME, *v.FULL_NAME, *both(v.WRITER, v.NAME)),
        "file": v.FILE,
        "rater": (*v.RATER, *both(v.RATER, v.CODE)),
        "rater_name": both(v.RATER, v.NAME + peer_code),
        "teacher": (*v.TEACHER, *both(v.TEACHER, label)),
        "score": (*v.SCORE, *both(v.SCORE, v.SCORE_KIND + v.TEACHER)),
        "overall": (*v.OVERALL, *both(v.OVERALL, (*v.SCORE, "grade", "band", "impression"))),
        "grade": v.GRADE,
        "summary": (*v.SUMMARY, *both(v.SUMMARY, (*v.SCORE, *v.SUMMARY_KIND, "grade"))),
        "maybe_summary": v.MAYBE_SUMMARY,
        "item": (*v.ITEM, *both(v.ITEM, label)),
        "task": (*v.TASK, *both(v.TASK, label)),
        "prompt": (*v.PROMPT, *both(v.PROMPT, label)),
        "time": v.TIME,
        "criterion": (*v.CRITERIA, *both(v.CRITERIA, v.SCORE)),
        "language": v.LANGUAGE,
        "remark": v.REMARKS,
        "background": (*v.BACKGROUND, *both(("class", "group", "school"), label)),
    }
    kinds: dict[str, str] = {}
    for kind, words in groups.items():
        for word in words:
            kinds.setdefault(word if word in keys else key(word), kind)
    return kinds


def _kind_of(tokens: list[str]) -> str:
    word, kinds = "".join(tokens), _kinds()
    singular = kinds.get(word.removesuffix("s"), "")
    return kinds.get(word, singular if singular in ("essay", "writer", "rater", "item", "task", "prompt") else "")


def without_scale(header: str) -> tuple[str, float | None, float | None]:
    """A header without its statement of the scale, and the ends that it states."""
    text = unicodedata.normalize("NFKC", header)
    for pattern in _STATED if len(text) <= _LONGEST else ():
        if found := pattern.search(text):
            ends = {end: float(number.replace(",", ".")) for end, number in found.groupdict().items()}
            rest = text[: found.start()] + text[found.end() :]
            if ends["high"] > ends.get("low", 0) and not re.fullmatch(r"(19|20)\d\d", found["high"]):
                return rest.strip(" _-:,"), ends.get("low"), ends["high"]
    return header, None, None


def meaning(header: str) -> Meaning:
    """What a header says of its column; nothing, if it is as long as a sentence."""
    return _meaning(header) if len(header) <= _LONGEST else Meaning()


@lru_cache(maxsize=4096)
def _meaning(header: str) -> Meaning:
    text, low, high = without_scale(header)
    tokens = _tokens(text)
    if text.strip() in ("#", "%"):
        return Meaning("counter" if text.strip() == "#" else "summary")
    if kind := _kind_of(tokens) or _kinds().get(key(text), ""):
        return Meaning(kind, rest=" ".join(tokens), low=low, high=high)
    slot, names_rater, rest = _slot([_ORDINALS.get(token, token) for token in tokens])
    if not slot:
        # `Score (final)`, `Rater [initials]`, and a header in two languages such as `得点 / Score`.
        halves = {_kind_of(_tokens(half)) for half in re.split(r"[/|\n]", text)}
        kind = _kind_of(_tokens(_BRACKETS.sub(" ", text))) or (halves.pop() if len(halves) == 1 else "")
    return Meaning(kind, slot, names_rater, " ".join(rest), low, high)


def _slot(tokens: list[str]) -> tuple[str, bool, list[str]]:
    for at, token in enumerate(tokens):
        is_rater = _kind_of([token]) in ("rater", "teacher")
        if at + 1 < len(tokens) and (is_rater or token == "r"):
            after = tokens[at + 1]
            if after.isdecimal() or (is_rater and len(after) == 1 and after.isascii()):
                return after, True, tokens[:at] + tokens[at + 2 :]
        if at and is_rater and tokens[at - 1].isdecimal():
            return tokens[at - 1], True, tokens[: at - 1] + tokens[at + 1 :]
    if len(tokens) > 1:
        if tokens[-1].isdecimal() or (len(tokens[-1]) == 1 and tokens[-1].isascii() and _kind_of(tokens[:-1])):
            return tokens[-1], False, tokens[:-1]
        if tokens[0].isdecimal():
            return tokens[0], False, tokens[1:]
    return "", False, tokens


def mentions_summary(label: str) -> bool:
    """Whether a label has a word such as total or mean among others."""
    tokens = _tokens(label) if len(label) <= _LONGEST else []
    return any(stem == token or (not stem.isascii() and stem in token) for stem in v.SUMMARY_STEMS for token in tokens)


def has_title(name: str) -> bool:
    """Whether a name begins with such as Mr or Dr."""
    return bool(re.match(r"(mr|mrs|ms|mx|miss|dr|herr|frau|mme|sr|sra|prof)(\b|_)", name, re.IGNORECASE))


def plain_name(header: str) -> str:
    """The rater or criterion that a column of marks is named for: `Ann` from `Ann's mark /20` or `score_Ann`."""
    text = without_scale(header)[0]
    if len(text) <= _LONGEST:
        first = re.fullmatch(r"([^\W_]+)[ _:.(\[-]+(.+?)[)\]]?", text)
        last = re.fullmatch(r"(.+?)(?:['’]s)?[ _:.(\[-]+([^\W_]+)[)\]]?", text)
        for found, word, name in ((first, 1, 2), (last, 2, 1)):
            # `Mark Twain` keeps his name, and `Score 1` its word.
            if found and meaning(found[word]).kind == "score" and not found[name].isdecimal():
                if word == 2 and has_title(text) and found[name].rstrip(".").isalpha():  # Mr Marks
                    break
                if word == 1 and re.match(r"Mark [A-Z]", text):
                    break
                return found[name]
    return text or header
