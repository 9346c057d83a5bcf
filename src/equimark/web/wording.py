"""How the app and the HTTP API put a message's hints: as the app's fields, or as a request's keys."""

from equimark.core.messages import Hint, Use, hints, worded

FIELDS = {
    "id": "Essay ID",
    "rater": "Rater",
    "score": "Mark",
    "item": "Criterion",
    "prompt": "Prompt",
    "time": "Date",
    "facet": "Further facet",
    "rubric": "Rubric",
    "text": "Essay text",
    "writer": "Writer",
    "prompt_text": "Prompt’s wording",
    "scale": "Scale",
    "grades": "Grade boundaries",
    "keep": "Columns to keep",
    "sheet": "Sheet",
    "header": "Header row",
    "top": "Upper header row",
    "encoding": "Encoding",
    "delimiter": "Separator",
    "rows": "Each row holds",
    "dates": "Date order",
    "missing": "Means no mark",
}
"""The label of each field on a file's preview."""

_KEYS = ("scale", "grades", "rubric", "standard", "observer", "resolve", "drop_self_marks")
_VALUES = {"none": "None", "item": "criterion", "sheet": "the sheet’s name"}
_LINK = "“Compare raters by the essays’ text”"
_CONTROLS = {
    Use("essays", form="ESSAYS"): "add the essays",
    Use("ratings"): "add a marks sheet",
    Hint("ratings"): "the marks sheet",
    Use("base", form="MODEL"): "choose it under “Start from” on the Train page",
    Hint("standard"): "“Standard”",
    Hint("observer"): "“Observers”",
    Hint("resolve", "closest"): "“The closest two count”",
    Hint("resolve", "last"): "“The last one decides”",
    Use("drop_self_marks", switch=True): "tick “Leave out self-marks”",
    Hint("text", "link"): f"tick {_LINK}",
    Use("target", "joint"): f"tick {_LINK}",
}


def in_the_app(hint: Hint) -> str | None:
    """`set “Date” to None`. The app lacks most options, and has no commands."""
    if (label := FIELDS.get(_field(hint))) is None:
        return _CONTROLS.get(hint)
    value = _VALUES.get(hint.value, hint.value)
    if isinstance(hint, Use):
        return f"set “{label}”" + (value and f" to {value}")
    return f"“{label}”" + (value and f" set to {value}")


def _field(hint: Hint) -> str:
    return hint.key or (hint.option if hint.option in ("scale", "keep", "grades", "rubric") else "")


def for_people(message: str) -> str:
    """A message as the app shows it."""
    return worded(message, in_the_app)


def fields_named(message: str) -> list[str]:
    """The fields that a message says would settle it."""
    return [name for name in dict.fromkeys(map(_field, hints(message))) if name in FIELDS]


def for_programs(message: str) -> str:
    """A message as the HTTP API gives it. A request has few keys, and no columns to name."""

    def key(hint: Hint) -> str | None:
        verb = "pass " if isinstance(hint, Use) else ""
        return f'{verb}"{hint.option}"' if hint.option in _KEYS and not hint.job else None

    return worded(message, key)
