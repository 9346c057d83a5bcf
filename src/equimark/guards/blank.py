"""Essays that give a scorer nothing to read."""

from equimark.core.essays import Essays
from equimark.text.tokens import has_words

EMPTY, UNREADABLE = "empty", "unreadable"


def blank_flags(essays: Essays) -> list[str]:
    """For each essay `unreadable` if its file couldn't be read, `empty` if it has no word, and otherwise ""."""
    problems = essays.table["problem"] if "problem" in essays.table else [""] * len(essays)
    return [
        UNREADABLE if problem else "" if has_words(text) else EMPTY
        for text, problem in zip(essays.texts, problems, strict=True)
    ]
