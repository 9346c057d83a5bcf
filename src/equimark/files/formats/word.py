"""The text that a reader sees in a Word document."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from equimark.core.errors import DataError
from equimark.files.formats import seen
from equimark.files.formats.seen import BLACK, WHITE, Look, Seen, XmlCollector, hex_colour, local
from equimark.files.options import ReadOptions

# Deleted and moved-away text, ruby, the second copy of a text box, and formatting as it was before a change.
_NOT_TEXT = frozenset({"del", "moveFrom", "rt", "Fallback", "rPrChange", "pPrChange", "tcPrChange", "tblPrChange"})
_MARKS = {"br": "\n", "cr": "\n", "tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_OWNERS = {"rPr": "r", "pPr": "p", "tcPr": "tc", "tblPr": "tbl", "sdtPr": "sdt"}
_SHAPES = frozenset({"wsp", "shape", "rect", "roundrect", "oval"})
_OUTLINES = ("textOutline", "outline", "shadow", "emboss", "imprint", "glow")
_IN_STYLES = ("basedOn", "vanish", "shd", "highlight", "color", "sz", "w", *_OUTLINES)
_OFF = ("0", "false", "off")
_NAMED = {"white": WHITE, "bg1": WHITE, "lt1": WHITE, "window": WHITE, "black": BLACK}
_EMU_PER_POINT = 12_700
_UNKNOWN = "unknown"

Format = dict[str, str]
"""The settings that bear on whether text is seen, such as `vanish`, `color`, `sz` and `fill`."""


def _setting(name: str, attributes: Mapping[str, str]) -> Format:
    values = {local(key): value for key, value in attributes.items()}
    value = values.get("val", "")
    if name in ("vanish", "showingPlcHdr"):
        return {name: "" if value in _OFF else "on"}
    if name in ("pStyle", "rStyle", "tblStyle", "basedOn"):
        return {"style": value}
    if name == "shd":
        fill = values.get("fill", "auto") if value in ("clear", "nil", "") else _UNKNOWN
        fill = values.get("color", _UNKNOWN).replace("auto", "black") if value == "solid" else fill
        return {"fill": "" if fill == "auto" or value == "nil" else fill}
    if name == "highlight":
        return {name: "" if value == "none" else value}
    if name in _OUTLINES:
        return {"outlined": "" if value in _OFF or values.get("w") == "0" or values.get("rad") == "0" else "on"}
    return {name: value} if name in ("color", "sz", "w") else {}


@dataclass(frozen=True)
class Styles:
    """What styles.xml says of each style."""

    own: Mapping[str, Format]
    """By the style's ID; the document's defaults are under the empty one."""
    usual_paragraph: str = ""

    def format(self, style: str) -> Format:
        """With what the style inherits."""
        merged: Format = {}
        for _ in range(20):
            if not style or style not in self.own:
                break
            merged, style = self.own[style] | merged, self.own[style].get("style", "")
        return merged


@lru_cache(maxsize=4)
def styles_in(xml: bytes) -> Styles:
    """The styles in a styles.xml. A class's essays often share one, which takes longer to parse than they do."""
    from lxml import etree

    if not xml.strip():
        return Styles({})
    try:
        root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.LxmlError as error:
        raise DataError(f"its styles are damaged ({str(error)[:100]})") from None
    own, usual_paragraph = {}, ""
    for style in root.iterchildren("{*}style", "{*}docDefaults"):
        about = {local(str(key)): str(value) for key, value in style.items()}
        own[about.get("styleId", "")] = _format_of(style)
        if about.get("type") == "paragraph" and about.get("default", "0") not in _OFF:
            usual_paragraph = about.get("styleId", "")
    return Styles(own, usual_paragraph)


def _format_of(style: Any) -> Format:
    found: Format = {}
    for element in style.iter(*(f"{{*}}{name}" for name in _IN_STYLES)):
        name, is_for_some_rows = local(element.tag), next(element.iterancestors("{*}tblStylePr"), None) is not None
        if not is_for_some_rows:
            found |= _setting(name, element.attrib)
        elif name == "shd" and _setting(name, element.attrib)["fill"].upper() not in ("", "FFFFFF"):
            found["fill"] = _UNKNOWN  # such as a table's dark header
            break
    return found


@dataclass
class _Open:
    """An element that has begun and not ended."""

    name: str
    format: Format = field(default_factory=dict)


class Word(XmlCollector):
    """Collects document.xml. `embedded` reads the part that an `altChunk` points to, or gives None."""

    def __init__(self, styles: Styles, embedded: Callable[[str], Seen | None], options: ReadOptions, name: str) -> None:
        super().__init__(options, name)
        self._styles, self._embedded = styles, embedded
        self._path = [_Open(""), _Open("")]
        self._page, self._look, self._in_boxes, self._skipping = Look(), Look(), 0, 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name, owner, parent = local(tag), self._path[-2], self._path[-1]
        self._path.append(_Open(name))
        self.spend(2)
        self._skipping += name in _NOT_TEXT
        if self._skipping:
            return
        if _OWNERS.get(parent.name) == owner.name:
            owner.format.update(_setting(name, attributes))
        elif name == "t":
            self._look = self._current_look()
        elif name in _MARKS and parent.name == "r":
            self.add(_MARKS[name], self._current_look(), in_box=bool(self._in_boxes))
        elif name == "txbxContent":
            self._in_boxes += 1
        elif name == "background":
            self._page = Look(paper=hex_colour(_attribute(attributes, "color")) or WHITE)
        elif name == "altChunk":
            self.add_part(self._embedded(_attribute(attributes, "id")) or Seen("", "", seen.EMBEDDED), self._page)
        elif name == "relIds" or (name == "OLEObject" and "Equation" not in attributes.get("ProgID", "")):
            self.partly_read = seen.EMBEDDED
        elif parent.name in ("textFill", "textOutline") and self._path[-4].name == "r" and name == "noFill":
            self._path[-4].format.update({"unfilled": "on"} if parent.name == "textFill" else {"outlined": ""})
        else:
            self._drawing(name, attributes)

    def _drawing(self, name: str, attributes: Mapping[str, str]) -> None:
        """Note the size of a picture, the fill of a shape, and whether either may lie behind text."""
        frame, shape = self._nearest({"anchor", "inline"}), self._nearest(_SHAPES)
        if name == "anchor" and attributes.get("behindDoc", "0") not in _OFF:
            self._path[-1].format["behind"] = "on"
        elif name == "extent" and frame:
            sides = [seen.points(attributes.get(side, "") + "pt") or 0 for side in ("cx", "cy")]
            frame.format["large"] = "on" if sides[0] * sides[1] > seen.LARGE_PICTURE * _EMU_PER_POINT**2 else ""
        elif name == "docPr" and frame:
            frame.format["vanish"] = "" if attributes.get("hidden", "0") in _OFF else "on"
        elif name == "blip" and frame:
            self.has_backdrop |= "behind" in frame.format
            if frame.format.get("large") and "behind" not in frame.format:
                self.partly_read = seen.PICTURE
        elif name in _SHAPES and name != "wsp":
            style = attributes.get("style", "").replace(" ", "")
            self._path[-1].format["vanish"] = "on" if "visibility:hidden" in style else ""
            if attributes.get("filled", "t") not in ("f", "false"):
                self._path[-1].format["fill"] = attributes.get("fillcolor", "white").partition(" ")[0]
            self.has_backdrop |= "z-index:-" in style
        elif shape and shape.name == "wsp" and not self._in_boxes:
            self._fill(shape, name, attributes)
            self.has_backdrop |= bool(frame and "behind" in frame.format and name == "bodyPr" and _is_dark(shape))

    def _fill(self, shape: _Open, name: str, attributes: Mapping[str, str]) -> None:
        above = [element.name for element in self._path[-4:-1]]
        if above[-1] == "spPr" and name.endswith("Fill"):
            shape.format["fill"] = "" if name == "noFill" else _UNKNOWN
        elif above[-2:] == ["spPr", "solidFill"]:
            shape.format["fill"] = attributes.get("val", _UNKNOWN)
        elif above[:2] == ["spPr", "solidFill"]:  # made darker, or see-through
            shape.format["fill"] = _UNKNOWN
        elif name == "fillRef" and attributes.get("idx") != "0":
            shape.format.setdefault("fill", _UNKNOWN)

    def _nearest(self, names: Collection[str]) -> _Open | None:
        return next((element for element in reversed(self._path) if element.name in names), None)

    def _current_look(self) -> Look:
        self.spend(len(self._path) // 16)
        look, styles = self._page, self._styles
        by_paragraph = font = styles.own.get("", {})
        for element in self._path:
            own = element.format
            if element.name == "p":
                style = styles.format(own.get("style") or styles.usual_paragraph)
                font = by_paragraph = styles.own.get("", {}) | style
                look = _on_fill(look, (style | own).get("fill"))
            elif element.name == "r":
                style = styles.format(own.get("style", ""))
                # Where both of a run's styles hide it, Word shows it.
                toggled = {"vanish": "on" if bool(style.get("vanish")) != bool(by_paragraph.get("vanish")) else ""}
                font = by_paragraph | style | toggled | own
                look = _on_fill(_on_fill(look, (style | own).get("fill")), font.get("highlight"))
                look = replace(look, removed=look.removed or bool(font["vanish"]))
            elif element.name in _SHAPES and not own.get("fill"):  # it may float over anything
                look = replace(look, paper=None, removed=look.removed or bool(own.get("vanish")))
            elif own:
                look = _on_fill(look, (styles.format(own.get("style", "")) | own).get("fill"))
                is_text = look.is_text and not own.get("showingPlcHdr")
                look = replace(look, is_text=is_text, removed=look.removed or bool(own.get("vanish")))
        return _in_font(look, font)

    def end(self, tag: str) -> None:
        name = self._path.pop().name
        if name == "p" and not self._skipping:
            self.end_paragraph(self._page, in_box=bool(self._in_boxes))
        self._in_boxes -= name == "txbxContent" and not self._skipping
        self._skipping -= name in _NOT_TEXT

    def data(self, text: str) -> None:
        if self._path[-1].name == "t" and not self._skipping:
            self.add(text, self._look, in_box=bool(self._in_boxes))
        else:
            self.spend(len(text) // 64)


def _attribute(attributes: Mapping[str, str], name: str) -> str:
    return next((value for key, value in attributes.items() if local(key) == name), "")


def _is_dark(shape: _Open) -> bool:
    return _on_fill(Look(), shape.format.get("fill")).paper != WHITE


def _on_fill(look: Look, fill: str | None) -> Look:
    return replace(look, paper=_NAMED.get(fill) or hex_colour(fill), is_filled=True) if fill else look


def _in_font(look: Look, font: Format) -> Look:
    """`sz` is in half points, and `w` is the letters' width as a percentage."""
    size, width = (re.fullmatch(r"(\d{1,6})(?:\.\d+)?%?", font.get(name, "")) for name in ("sz", "w"))
    points = (int(size[1]) / 2 if size else 12) * min(2 * int(width[1]) / 100 if width else 1, 1)
    if font.get("outlined"):
        return replace(look, points=points)
    return replace(look, ink=hex_colour(font.get("color", "")), points=points, invisible="unfilled" in font)
