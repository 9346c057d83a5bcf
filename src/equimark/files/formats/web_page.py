"""The text that a reader sees on a web page."""

import re
from collections.abc import Mapping
from dataclasses import replace

from equimark.core.errors import DataError
from equimark.files.formats import css, seen
from equimark.files.formats.seen import Collector, Look, Seen, in_blocks
from equimark.files.options import ReadOptions
from equimark.files.platforms.download import LINK

_BLOCK = re.compile(
    "p|div|br|li|[uod]l|d[td]|h[1-6r]|t[rdh]|table|blockquote|pre|section|article|header|footer|(fig)?caption|summary"
)
_NOT_TEXT = re.compile("head|title|script|style|template|noscript|rt|rp|desc|metadata|datalist|noembed|noframes")
_EMBEDS = re.compile("iframe|object|video|audio|canvas")
_AS_STYLE = {"color": "color", "text": "color", "bgcolor": "background-color", "background": "background-image"}
_STYLE = re.compile(r"<style\b([^<>]*+)>(.*?)(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
_LONGEST_NOTICE = 500


def read_page(html: str, name: str, options: ReadOptions, *, verbatim: bool = False) -> Seen:
    """What is seen of a page, or of a part of one. If `verbatim`, its line breaks are kept."""
    # Pictures pasted into a page are megabytes of attribute.
    html = re.sub(r"data:[\w/+.-]{1,50};base64,[\w+/=\s]*+", "", html)
    sheet = css.StyleSheet(" ".join(found[2] for found in _STYLE.finditer(html) if "print" not in found[1]))
    page = _Page(sheet, verbatim, options, name)
    found = page.read(in_blocks(html.encode("utf-8", "replace")), is_html=True) if html.strip() else Seen("")
    if page.leads_away and len(found.text) < _LONGEST_NOTICE:
        raise DataError(LINK, name)
    if not found.text.strip() and "<img" in html.lower():
        raise DataError(seen.ONLY_PICTURES, name)
    return found


class _Page(Collector):
    def __init__(self, sheet: css.StyleSheet, verbatim: bool, options: ReadOptions, name: str) -> None:
        super().__init__(options, name)
        self._sheet, self._verbatim = sheet, int(verbatim)
        self._path: list[css.Marks] = []
        self._looks = [Look()]
        self.has_backdrop, self.leads_away = sheet.may_fill, False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._path.append(marks := css.marks_of(tag, attributes))
        self.spend(2 + len(self._sheet.candidates(marks)) * (1 + len(self._path) // 8))
        declared = {css_name: attributes[own].lower() for own, css_name in _AS_STYLE.items() if attributes.get(own)}
        if "hidden" in attributes or (tag == "dialog" and "open" not in attributes):
            declared["display"] = "none"
        declared |= self._sheet.declared(self._path, attributes.get("style", ""))
        look = self._looks[-1]
        if tag == "a" and "href" in attributes:  # a link has a colour of its own
            look = replace(look, ink=None)
        look = css.styled(look, declared) if declared else look
        self._note(tag, attributes, declared)
        if _NOT_TEXT.fullmatch(tag) or _EMBEDS.fullmatch(tag):
            look = replace(look, is_text=False)
        self._looks.append(look)
        self._verbatim += tag == "pre"
        if _BLOCK.fullmatch(tag):
            self.add("\n", look)

    def _note(self, tag: str, attributes: Mapping[str, str], declared: Mapping[str, str]) -> None:
        if tag == "meta" and attributes.get("http-equiv", "").lower() == "refresh":
            self.leads_away = "url" in attributes.get("content", "").lower()
        elif tag == "link" and "stylesheet" in attributes.get("rel", "").lower():
            self.has_backdrop = True
        elif tag in ("iframe", "object", "embed"):
            self.partly_read = seen.EMBEDDED
        elif tag == "img":
            sides = [seen.points(declared.get(side) or attributes.get(side, "")) or 0 for side in ("width", "height")]
            self.partly_read = seen.PICTURE if sides[0] * sides[1] > seen.LARGE_PICTURE else self.partly_read

    def end(self, tag: str) -> None:
        self._verbatim -= tag == "pre"
        if _BLOCK.fullmatch(tag):
            self.add("\n", self._looks[-1])
        if self._path:
            self._path.pop()
            self._looks.pop()

    def data(self, text: str) -> None:
        self.add(text if self._verbatim else text.replace("\n", " "), self._looks[-1])
