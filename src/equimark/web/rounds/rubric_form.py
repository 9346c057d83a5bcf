"""A rubric as the app's form holds it, and the TOML in which it is kept."""

import hashlib
import json
from typing import Annotated, Self

from pydantic import Field

from equimark.core.errors import UsageError
from equimark.core.rubric import Criterion, Rubric
from equimark.core.wording import listing
from equimark.files.options import ReadOptions
from equimark.files.rubrics import parse_rubric
from equimark.web.app.records import Record

_MOST_CHARACTERS = 20_000


class CriterionForm(Record):
    """One criterion, as it was typed."""

    name: str
    worst: str = ""
    best: str = ""
    step: str = ""
    named: str = ""
    """Named levels, from the worst to the best. They stand instead of the three above."""
    weight: str = ""
    descriptors: tuple[tuple[str, str], ...] = ()
    """Pairs of a mark and its words."""

    @classmethod
    def of(cls, own: Criterion) -> Self:
        scale = own.scale
        worst, best = [f"{end:.10g}" for end in (scale.minimum, scale.maximum)][:: scale.sign]
        ends = {"worst": worst, "best": best, "step": f"{scale.step:.10g}"}
        descriptors = [
            (scale.label(mark) if scale.labels else f"{mark:g}", own.levels[mark])
            for mark in sorted(own.levels, reverse=scale.downward)
        ]
        typed = {"name": own.name, "weight": f"{own.weight:.10g}", "descriptors": descriptors}
        return cls.model_validate(typed | ({"named": ", ".join(scale.labels)} if scale.labels else ends))

    def lines(self) -> list[str]:
        """Its part of the TOML."""
        name, ends = self.name.strip(), [_number(own) for own in (self.worst, self.best, self.step.strip() or "1")]
        if not name:
            raise UsageError("Each criterion needs a name.")
        if not self.named.strip() and not all(map(_is_number, ends)):
            raise UsageError(f"“{name}” needs numbers for its worst mark, its best mark and its step.")
        written = [(mark.strip(), text.strip()) for mark, text in self.descriptors if text.strip()]
        marks = [mark if self.named.strip() else _number(mark) for mark, _ in written]
        if not all(marks) or len(set(marks)) < len(marks):
            raise UsageError(f"Each descriptor of “{name}” needs a mark of its own.")
        return [
            "\n[[criteria]]",
            f"name = {_quoted(name)}",
            f"scale = {_quoted(self.named.strip() or ':'.join(ends))}",
            f"weight = {_quoted(_number(self.weight) or '1')}",
            *(f"levels.{_quoted(mark)} = {_quoted(text)}" for mark, (_, text) in zip(marks, written, strict=True)),
        ]


class RubricForm(Record):
    """A rubric, as it was typed."""

    criteria: Annotated[list[CriterionForm], Field(min_length=1, max_length=20)]
    grades: str = ""
    edition: str = ""
    """That of the rubric with which the form was filled, if any."""

    @classmethod
    def of(cls, rubric: Rubric, edition: str) -> Self:
        grades = rubric.grades.text.replace(",", ", ") if rubric.grades else ""
        criteria = [CriterionForm.of(own) for own in rubric.criteria]
        return cls.model_construct(criteria=criteria, grades=grades, edition=edition)

    def toml(self) -> str:
        """The text of a rubric that markers can mark by."""
        grades = [f"grades = {_quoted(self.grades)}"] if self.grades.strip() else []
        text = "\n".join([*grades, *(line for own in self.criteria for line in own.lines())]).strip()
        if len(text) > _MOST_CHARACTERS:
            raise UsageError(f"The rubric has {len(text):,} characters, past the limit of {_MOST_CHARACTERS:,}.")
        most = ReadOptions().max_levels
        if fine := [own.name for own in parse_rubric(text, "Rubric").criteria if own.scale.n_levels > most]:
            raise UsageError(f"{listing(fine)} would have more than {most:,} different marks.")
        return text


def edition_of(toml: str | None) -> str:
    """What tells one state of a rubric from another."""
    return hashlib.sha256(toml.encode()).hexdigest()[:16] if toml else ""


def _number(typed: str) -> str:
    return typed.strip().replace(",", ".")


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdecimal()


def _quoted(text: str) -> str:
    return json.dumps(text.replace("\x7f", ""), ensure_ascii=False)
