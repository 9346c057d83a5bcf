"""The library's messages name command-line flags. Here those become the app's fields, or a request's keys."""

import re
from dataclasses import replace

from equimark.report.page import Block, Page

FIELDS = {
    "id": "Essay ID",
    "rater": "Rater",
    "score": "Mark",
    "item": "Criterion",
    "prompt": "Prompt",
    "time": "Date",
    "text": "Essay text",
    "writer": "Writer",
    "prompt_text": "Prompt’s wording",
    "scale": "Scale",
    "keep": "Columns to keep",
    "sheet": "Sheet",
    "header": "Header row",
    "top": "Upper header row",
    "encoding": "Encoding",
    "delimiter": "Separator",
    "dates": "Date order",
    "missing": "Means no mark",
}
"""The label of each field on a file's preview."""

_VALUE = r"('[^']*'|[^\s;)]*[^\s;,.)])"
_FLAG = re.compile(
    rf"(?:\b([Pp]ass|with) )?--(?:(?:column|read) (?:\w+\.)?(\w+)(?:={_VALUE})?|(scale|keep)(?: MIN:\S*[X\]P])?)"
)
_VALUES = {
    "A+B+C": "several columns",
    "A+B": "several columns",
    "none": "None",
    "item": "criterion",
    "sheet": "the sheet’s name",
}
_LINK = "tick “Compare raters by the essays’ text”"
_PHRASES = {
    r"; if that is right, pass --read max_\w+=N": "",
    r"column, score=A\+B\+C": "column, set “Mark” to several columns",
    r", or score=(\S+) if they are criteria": r", or to \1 if they are criteria",
    r"as in --scale (\S+,)": r"under “Named levels”, as in \1",
    r"dates=dmy or dates=mdy": "dates",
    r" or (text=#N|sheet=A\+B)": "",
    r"\b(or|such as) (?:id|score)=": r"\1 ",
    r" \(id=none numbers": " (None numbers",
    r"pass --essays ESSAYS --text link to adjust, or --target joint to train": f"add the essays, and {_LINK}",
    r"Pass --target joint to compare the raters by the text, or --target adjusted [^.]*": f"To adjust, {_LINK}",
    r" Pass --target adjusted to leave the text out\.": "",
    r"pass (it|this table|the single marks) (as|with) --ratings": r"add \1 as the marks sheet",
    r"pass --ratings": "add a marks sheet",
    r"--grades sets your own boundaries": "you can set your own boundaries in the rater report’s settings",
    r"; `equimark train` makes one": "",
    r"listed beside the model": "listed on the app’s Train page",
    r"(?:(?<=\. )|^)[^.`]*`equimark [^`]*`[^.]*\.": "",
}


def for_people(message: str) -> str:
    """`pass --column time=none` becomes `set “Date” to None`."""
    for pattern, words in _PHRASES.items():
        message = re.sub(pattern, words, message)
    return _without_flags(_FLAG.sub(_field, message)).strip()


def _without_flags(message: str) -> str:
    """Drops each clause after the first that advises a flag."""
    return re.sub(r"[;.] (?:(?!\. |; ).)*(?<= )--[a-z](?:(?!\. |; ).)*?(?=\. |; |\.?$)", "", message)


def _field(flag: re.Match[str]) -> str:
    verb, value, name = flag[1], flag[3], flag[2] or flag[4]
    words = f"“{FIELDS.get(name, name)}”"
    if value and value not in ("NAME", "ROW", "X"):
        words = f"{words} {'set to' if verb == 'with' else 'to'} {_VALUES.get(value, value)}"
        return {"Pass": "Set ", "with": "with "}.get(verb, "set ") + words
    return {"Pass": "Set ", "pass": "set ", "with": "under "}.get(verb, "") + words


def fields_named(message: str) -> list[str]:
    """The fields that a message says would settle it."""
    return list(dict.fromkeys(flag[2] or flag[4] for flag in _FLAG.finditer(message)))


def page_for_people(page: Page) -> Page:
    def reworded(block: Block) -> Block:
        return for_people(block) if isinstance(block, str) else replace(block, caption=for_people(block.caption))

    findings = (replace(f, headline=for_people(f.headline), detail=for_people(f.detail)) for f in page.findings)
    sections = (
        replace(section, blocks=tuple(filter(None, map(reworded, section.blocks)))) for section in page.sections
    )
    return replace(page, findings=tuple(findings), sections=tuple(sections))


def for_programs(message: str) -> str:
    """A request has a key `scale`, but no columns to name, so advice about those goes."""
    message = re.sub(r"(pass |with )?--scale( MIN:\S*[X\]P])?", r'\1"scale"', message)
    return _without_flags(message)
