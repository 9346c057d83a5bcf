"""Small pieces of English for messages and reports."""

from collections.abc import Iterable


def count(n: int, noun: str, plural: str | None = None) -> str:
    """`1 essay`, `1,200 essays`."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listing(names: Iterable[object], most: int = 5) -> str:
    """`A, B and C`, or `A, B, C, D, E and 7 more`."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def on_prompt(prompt: str | None) -> str:
    """` on prompt 3`, or nothing where there are no prompts."""
    return "" if prompt is None else f" on prompt {prompt or '(blank)'}"


def about_prompt(prompt: str | None, warning: str) -> str:
    """`Prompt 3: ` and the warning, or the warning alone where there are no prompts."""
    return warning if prompt is None else f"Prompt {prompt}: " + warning
