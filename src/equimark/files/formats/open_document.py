"""The text that a reader sees in an OpenDocument text."""

from collections.abc import Mapping
from dataclasses import replace

from equimark.files.formats import seen
from equimark.files.formats.seen import Look, XmlCollector, hex_colour, local, points
from equimark.files.options import ReadOptions

_NOT_TEXT = frozenset(
    {"annotation", "note", "tracked-changes", "ruby-text", "placeholder", "binary-data", "script", "forms"}
    | {"automatic-styles", "styles", "master-styles", "object", "table-of-content-source"}
)
_MARKS = {"line-break": "\n", "tab": " ", "s": " "}
_BOXES = frozenset({"frame", "custom-shape", "rect", "ellipse", "caption"})
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text", "section": "section", "table": "table"}
_FAMILIES |= {"table-row": "table-row", "table-cell": "table-cell", **dict.fromkeys(_BOXES, "graphic")}
_UNKNOWN = "unknown"

Format = dict[str, str]


class OpenDocument(XmlCollector):
    """Collects content.xml, after it has been fed styles.xml."""

    def __init__(self, options: ReadOptions, name: str) -> None:
        super().__init__(options, name)
        self._styles: dict[tuple[str, str], Format] = {}
        self._style: Format = {}
        """The one being defined."""
        self._path, self._looks = [""], [Look()]
        self._frames: list[Format] = []
        self._in_paragraphs = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name, values, look = local(tag), {local(key): value for key, value in attributes.items()}, self._looks[-1]
        self.spend(2)
        self._define(name, values)
        if name in _NOT_TEXT or (name in ("title", "desc") and "svg" in tag):
            look = replace(look, is_text=False)
        elif name in _FAMILIES:
            style = self._format(_FAMILIES[name], values.get("style-name", ""))
            if name in _BOXES:
                self._frames.append(style | values)
                look = replace(look, paper=None)  # without a fill, it may float over anything
            look = _styled(look, style)
        if values.get("display" if name == "section" else "is-hidden") in ("none", "true"):
            look = replace(look, removed=True)
            if name == "hidden-paragraph":
                self._looks[-1] = replace(self._looks[-1], removed=True)
        if name in _MARKS:
            self.add(_MARKS[name], look, in_box=bool(self._frames))
        self._note_drawing(name)
        self._in_paragraphs += name in ("p", "h")
        self._path.append(name)
        self._looks.append(look)

    def _define(self, name: str, values: Format) -> None:
        if name in ("style", "default-style", "page-layout"):
            self._style = {"parent": values.get("parent-style-name", "")}
            self._styles[values.get("family", ""), values.get("name", "")] = self._style
        elif name.endswith("-properties"):
            fill = values.get("background-color", "")
            if "fill" in values:
                fill = {"none": "transparent", "solid": values.get("fill-color", _UNKNOWN)}.get(
                    values["fill"], _UNKNOWN
                )
            kept = ("display", "color", "font-size", "use-window-font-color", "run-through", "text-outline")
            self._style |= {key: values[key] for key in kept if key in values}
            if fill and not (fill == "transparent" and name == "text-properties" and "fill" in self._style):
                self._style["fill"] = fill
            if name == "text-properties" and "opacity" in values:
                self._style["opacity"] = values["opacity"]
            self.has_backdrop |= name == "page-layout-properties" and fill not in ("", "transparent", "#ffffff")
        elif name == "background-image" and "href" in values:
            self._style["fill"] = _UNKNOWN

    def _format(self, family: str, name: str) -> Format:
        merged: Format = {}
        for _ in range(20):
            style = self._styles.get((family, name), {})
            merged = style | merged
            if not name:
                break
            name = style.get("parent", "")
        return merged

    def _note_drawing(self, name: str) -> None:
        frame = self._frames[-1] if self._frames else {}
        is_behind = frame.get("run-through") == "background"
        self.has_backdrop |= is_behind and (name == "image" or frame.get("fill", "transparent") != "transparent")
        if name == "image" and not is_behind and self._looks[-1].is_text:
            width, height = (points(frame.get(side, "")) or 0 for side in ("width", "height"))
            self.partly_read = seen.PICTURE if width * height > seen.LARGE_PICTURE else self.partly_read
        elif name == "object-ole":
            self.partly_read = seen.EMBEDDED

    def end(self, tag: str) -> None:
        name, look = self._path.pop(), self._looks.pop()
        if name in ("p", "h"):
            self._in_paragraphs -= 1
            self.end_paragraph(look, in_box=bool(self._frames))
        elif name in _BOXES:
            self._frames.pop()

    def data(self, text: str) -> None:
        if self._in_paragraphs and self._path[-1] not in _BOXES:
            self.add(text.replace("\n", " "), self._looks[-1], in_box=bool(self._frames))


def _styled(look: Look, style: Format) -> Look:
    if style.get("use-window-font-color") == "true" or style.get("text-outline") == "true":
        look = replace(look, ink=None)
    elif "color" in style:
        look = replace(look, ink=hex_colour(style["color"]))
    if style.get("fill", "transparent") != "transparent":
        look = replace(look, paper=hex_colour(style["fill"]), is_filled=True)
    if (size := points(style.get("font-size", ""), look.points)) is not None:
        look = replace(look, points=size)
    if "display" in style:
        look = replace(look, removed=style["display"] == "none")
    return replace(look, invisible=style["opacity"] == "0%") if "opacity" in style else look
