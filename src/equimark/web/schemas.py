"""The bodies of the public routes. Their descriptions become the served reference."""

from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, create_model, model_validator

from equimark.core.columns import SCORES
from equimark.web import limits
from equimark.web.errors import MOST_PROBLEMS

_FEW_KEYS = 20


def _name(value: object) -> object:
    return str(value) if type(value) is int else value


def _mark(value: object) -> object:
    if isinstance(value, float) and not abs(value) < float("inf"):
        raise ValueError("must be a finite number")
    return str(value) if type(value) in (int, float) else value


def _whole_characters(value: object) -> object:
    """Half of a surrogate pair, as a cut-off emoji leaves, becomes `?`, as it does in a JSON file."""
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else value


def _text_or(kind: str) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [{"type": "string", "maxLength": limits.NAME_CHARACTERS}, {"type": kind}]})


Name = Annotated[str, Field(max_length=limits.NAME_CHARACTERS), BeforeValidator(_name), _text_or("integer")]
Value = Annotated[str, Field(max_length=limits.NAME_CHARACTERS), BeforeValidator(_mark), _text_or("number")]
Text = Annotated[str, Field(max_length=limits.ESSAY_CHARACTERS), BeforeValidator(_whole_characters)]
Setting = Annotated[str, Field(max_length=2_000)]
Observers = Annotated[list[Name], Field(max_length=limits.NAMES["rater"], fail_fast=True)]


class _Strict(BaseModel, extra="forbid"):
    """Unknown keys are refused. Validation looks at the first few of those, and stops at a list's first wrong entry."""

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_keys(cls, data: object) -> object:
        if not isinstance(data, dict) or len(data) <= _FEW_KEYS:
            return data
        unknown = islice((key for key in data if key not in cls.model_fields), MOST_PROBLEMS + 1)
        return {key: data[key] for key in (*cls.model_fields, *unknown) if key in data}


class Essay(BaseModel, extra="allow"):
    """One essay to score. Other keys are ignored, with a warning."""

    id: Name = Field(description="Unique within the request. It comes back as text, unchanged.")
    text: Text = Field(description="Plain text. An empty essay gets a flag and no score.")
    prompt: Name | None = Field(None, description="Needed where the model was trained on several prompts.")
    prompt_text: Text | None = Field(None, description="The task's wording, so that a copy of it is flagged.")


class ScoreRequest(_Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"essays": [{"id": "007", "text": "Dear editor, I disagree, because..."}]}]}
    )

    essays: list[Essay] = Field(max_length=limits.ESSAYS, fail_fast=True, description="May be empty.")
    grades: Setting | None = Field(None, description="Grade boundaries, such as B=3.5,A=4.5. Adds a grade to each row.")
    explain: bool = Field(False, description=f"Say what moved each score. For at most {limits.EXPLAINED} essays.")


_ALWAYS: dict[str, Any] = {
    column.name: (float | None if column.kind is float else column.kind, Field(description=column.meaning))
    for column in SCORES
    if not column.when
}
Score = create_model(
    "Score",
    __config__=ConfigDict(extra="allow"),
    __doc__="One row of `equimark score`. It has every further column that the command gives for this model.",
    **_ALWAYS,
)


class ScoreResponse(BaseModel, extra="allow"):
    scores: list[Score] = Field(description="One per essay, in order.")  # type: ignore[valid-type]
    warnings: list[str]


class Rating(_Strict):
    """One mark that one rater gave."""

    id: Name = Field(description="The essay.")
    rater: Name
    score: Value = Field(description="A number, or a label such as B+.")
    item: Name | None = Field(None, description="The task or the rubric's criterion.")
    prompt: Name | None = Field(None, description="Each prompt is fitted on its own.")
    time: Value | None = Field(None, description="A date, a time or a period's number, to measure drift.")
    facet: Name | None = Field(None, description="The level of a further facet, such as the session.")


class CriterionBody(_Strict):
    """One line of a rubric. A rating names it as its item."""

    name: Name
    scale: Setting = Field(description="WORST:BEST[:STEP].")
    weight: float = Field(1, gt=0, le=1_000)


class RubricBody(_Strict):
    """The total is the sum of weight × mark."""

    criteria: list[CriterionBody] = Field(min_length=1, max_length=limits.NAMES["item"], fail_fast=True)
    grades: Setting | None = Field(None, description="Grade boundaries for the total.")


_RATINGS: list[Any] = [
    {"id": essay, "rater": rater, "score": score}
    for essay, marks in {"007": (3, 4), "008": (1, 2)}.items()
    for rater, score in zip(("R1", "R2"), marks, strict=True)
]


class AdjustRequest(_Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ratings": _RATINGS, "scale": "1:4"}]})

    ratings: list[Rating] = Field(min_length=1, max_length=limits.RATINGS, fail_fast=True)
    scale: Setting | None = Field(None, description="MIN:MAX[:STEP], or labels from lowest to highest. Else inferred.")
    model: Literal["gmfrm", "steps", "mfrm"] = Field("gmfrm", description="The rater model.")
    grades: Setting | None = Field(None, description="Grade boundaries, such as B=3.5,A=4.5.")
    rubric: RubricBody | None = Field(
        None, description="Criteria with their own scales and weights, in place of scale."
    )
    standard: Name | None = Field(None, description="Put the marks on this rater's standard. Else the panel's.")
    observer: Observers | None = Field(None, description="Raters who have no vote.")
    resolve: Literal["mean", "closest", "last"] = Field("mean", description="Which marks count after a third marker.")
    drop_self_marks: bool = Field(False, description="Leave out the ratings whose rater is their id.")


class AdjustResponse(BaseModel, extra="allow"):
    marks: list[dict[str, Any]] = Field(description="For each essay: the `moderated` mark to issue, and its grade.")
    raters: list[dict[str, Any]] = Field(description="The rows of raters.csv from `equimark adjust`.")
    scores: list[dict[str, Any]] = Field(description="The rows of scores.csv, with intervals and adjusted scores.")
    summary: dict[str, Any] = Field(description="summary.json, with converged, deviance, panels and warnings.")


class Health(BaseModel, extra="allow"):
    status: Literal["ok"]
    version: str = Field(description="Equimark's version.")
    model: bool = Field(description="Whether the server was started with a model.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause, in words. It never repeats an essay.")
