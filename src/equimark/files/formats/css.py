"""As much of CSS as it takes to tell whether a page's text is seen."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from equimark.files.formats.seen import BLACK, WHITE, Colour, Look, hex_colour, points

_NAMED = {"white": "ffffff", "black": "000000", "snow": "fffafa", "ivory": "fffff0", "whitesmoke": "f5f5f5"}
_NAMED |= {"ghostwhite": "f8f8ff", "azure": "f0ffff", "floralwhite": "fffaf0", "mintcream": "f5fffa"}
_NAMED |= {"red": "ff0000", "blue": "0000ff", "green": "008000", "yellow": "ffff00", "gray": "808080", "grey": "808080"}
_PART = re.compile(r"[.#]?[\w-]+|\[[\w-]+(?:=[^\]]*)?\]")
_COMPOUND = re.compile(rf"\*?(?:{_PART.pattern})*+")
_NO_FILL = ("none", "transparent", "inherit", "initial", "unset", "0 0")
_FAR_POINTS, _FAINTEST = 500, 0.1
_MOST_RULES = 5_000

Marks = frozenset[str]
"""What a selector can know an element by: `p`, `.note`, `#intro`, `[lang=en]`."""


def marks_of(tag: str, attributes: Mapping[str, str]) -> Marks:
    classes = (f".{name}" for name in attributes.get("class", "").split())
    others = (f"[{name}{ending}]" for name, value in attributes.items() for ending in ("", f"={value[:100]}"))
    return frozenset({tag, "#" + attributes.get("id", ""), *classes, *others})


def declarations(text: str) -> dict[str, str]:
    """`color: red; ...` by property, in lower case."""
    pairs = (part.partition(":") for part in _without_comments(text).lower().split(";"))
    return {name.strip(): " ".join(value.split()) for name, _, value in pairs if value.strip()}


def _without_comments(text: str) -> str:
    return re.sub(r"/\*.*?(?:\*/|\Z)|<!--|-->", " ", text, flags=re.DOTALL)


@dataclass(frozen=True)
class _Rule:
    steps: tuple[tuple[Marks, bool], ...]
    """From the element outward, each with whether the next must be its parent."""
    rank: tuple[int, ...]
    declared: dict[str, str]

    def fits(self, path: Sequence[Marks]) -> bool:
        at, is_next = len(path), True
        for needed, is_child in self.steps:
            places = range(at - 1, max(at - 2, -1) if is_next else -1, -1)
            if (at := next((place for place in places if needed <= path[place]), -1)) < 0:
                return False
            is_next = is_child
        return True


class StyleSheet:
    """The rules of a page's `<style>` elements that hold on every screen."""

    def __init__(self, text: str) -> None:
        self._rules: dict[str, list[_Rule]] = defaultdict(list)
        self.may_fill = False
        """Whether a rule that is not understood sets a background."""
        for order, (selector, declared, always) in enumerate(_blocks(_without_comments(text))):
            steps = _steps(selector) if always and order < _MOST_RULES else None
            if steps is None:
                self.may_fill |= any(name.startswith("background") for name in declared)
                continue
            kinds = [mark[0] for marks, _ in steps for mark in marks]
            rank = (kinds.count("#"), kinds.count(".") + kinds.count("["), len(kinds), order)
            self._rules[min(steps[0][0], default="")].append(_Rule(steps, rank, declared))

    def candidates(self, marks: Marks) -> list[_Rule]:
        return [rule for mark in ("", *marks) for rule in self._rules.get(mark, ())]

    def declared(self, path: Sequence[Marks], inline: str) -> dict[str, str]:
        """What holds for the last element of the path."""
        rules = sorted((rule for rule in self.candidates(path[-1]) if rule.fits(path)), key=lambda rule: rule.rank)
        pairs = [pair for own in (*(rule.declared for rule in rules), declarations(inline)) for pair in own.items()]
        pairs.sort(key=lambda pair: "!" in pair[1])  # `!important` outweighs all the rest
        return {name: value.partition("!")[0].strip() for name, value in pairs}


def _blocks(text: str) -> Iterator[tuple[str, dict[str, str], bool]]:
    """Each selector with its declarations, and whether it is under no condition."""
    heads: list[str] = []
    for found in re.finditer(r"([^{}]*+)([{}]|\Z)", text):
        if found[2] == "{":
            heads.append(found[1].rpartition(";")[2].strip())
        elif heads and not (head := heads.pop()).startswith("@"):
            always = len(heads) < 3 and all(re.fullmatch(r"@media (only )?(screen|all)", outer) for outer in heads)
            declared = declarations(found[1])
            yield from ((selector, declared, always) for selector in head.split(","))


def _steps(selector: str) -> tuple[tuple[Marks, bool], ...] | None:
    words = re.sub("[\"']", "", selector).replace(":root", "html").replace(">", " > ").split()
    if not 0 < len(words) < 20 or not all(word == ">" or _COMPOUND.fullmatch(word) for word in words):
        return None
    steps = [
        (frozenset(part.lower() if part[0].isalpha() else part for part in _PART.findall(word)), before == ">")
        for before, word in zip(["", *words], words, strict=False)
        if word != ">"
    ]
    return tuple(reversed(steps)) or None


def colour(value: str) -> tuple[Colour | None, float]:
    """A colour, or None if it is not understood; and how opaque it is."""
    value = _NAMED.get(value, value)
    if re.fullmatch(r"#[0-9a-f]{3,4}", value):
        value = "#" + "".join(2 * digit for digit in value[1:])
    if re.fullmatch(r"#[0-9a-f]{8}", value):
        return hex_colour(value[:7]), int(value[7:], 16) / 255
    if found := re.fullmatch(r"(rgb|hsl)a?\(([^()]*)\)", value):
        parts = re.split(r"[\s,/]+", found[2].strip())
        numbers = [_share(part, 255) for part in parts[:3]]
        opacity = _share(parts[3], 1) if len(parts) == 4 else 1
        if len(numbers) == 3 and found[1] == "hsl":
            return (WHITE if numbers[2] > 0.96 else BLACK if numbers[2] < 0.04 else None), opacity
        return (tuple(round(255 * number) for number in numbers) if len(numbers) == 3 else None), opacity
    return hex_colour(value), 0 if value == "transparent" else 1


def _share(number: str, whole: float) -> float:
    found = re.fullmatch(r"(\d{0,9}\.?\d{1,20})(%?)", number)
    return float(found[1]) / (100 if found[2] else whole) if found else 1


def styled(look: Look, declared: Mapping[str, str]) -> Look:
    """The look of an element, from its parent's and its own declarations."""
    fills = [
        value for name, value in declared.items() if name in ("background", "background-color", "background-image")
    ]
    for fill in (fill for fill in fills if fill not in _NO_FILL):
        paper, opacity = colour(fill)
        if opacity:
            look = replace(look, paper=paper if opacity > 0.9 else None, is_filled=True)
        if "url(" in fill or "gradient(" in fill:
            break
    if "visibility" in declared:
        look = replace(look, invisible=declared["visibility"] in ("hidden", "collapse"))
    if any(declared.get(name, "none") != "none" for name in ("text-shadow", "-webkit-text-stroke")):
        look = replace(look, paper=None)
    elif any(name.endswith("background-clip") for name in declared):
        look = replace(look, ink=None)
    elif declared.get("color", "inherit") not in ("inherit", "currentcolor"):
        ink, opacity = colour(declared["color"])
        look = replace(look, ink=ink if opacity > _FAINTEST else look.paper or look.ink)
    in_font = re.search(r"(?<![\w.])(?:[\d.]+(?:p[xt]|r?em|%)|0\b)", declared.get("font", ""))
    if (size := points(declared.get("font-size") or (in_font[0] if in_font else ""), look.points)) is not None:
        look = replace(look, points=size)
    elif "font-size" in declared and declared["font-size"] not in ("inherit", "smaller"):
        look = replace(look, points=Look.points)
    return replace(look, removed=True) if _is_removed(declared) else look


def _is_removed(declared: Mapping[str, str]) -> bool:
    """Not displayed, see-through, pushed off the page, or cut down to nothing."""

    def lengths(*names: str) -> list[float]:
        found = (points(declared.get(name, "").replace("%", "?")) for name in names)
        return [length for length in found if length is not None]

    is_placed = declared.get("position") in ("absolute", "fixed", "relative")
    offsets = lengths("text-indent", "margin-left", *(("left", "top") if is_placed else ()))
    is_cut = declared.get("overflow") in ("hidden", "clip")
    return (
        declared.get("display") == "none"
        or _share(declared.get("opacity", "1"), 1) <= _FAINTEST
        or any(offset < -_FAR_POINTS for offset in offsets)
        or (is_cut and any(side <= 1 for side in lengths("height", "width", "max-height", "max-width")))
        or bool(re.fullmatch(r"rect\(([01](px)?[, ]*){4}\)", declared.get("clip", "")))
        or bool(re.fullmatch(r"scale[xy]?\(0\)", declared.get("transform", "")))
    )
