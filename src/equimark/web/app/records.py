"""What the store keeps about a project: version 2 of its format. A later version must still read these."""

import itertools
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

KEY = "[0-9a-f]{16}"
Key = Annotated[str, Field(pattern=f"^{KEY}$")]
"""The name of a project's folder, or of a part: a folder inside it."""

Words = Annotated[str, Field(max_length=20_000)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
Step = Literal["demo", "raters", "train", "score", "check"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Choices(Record):
    """The user's corrections to how a file is read."""

    columns: dict[Words, Words] = {}
    scale: Words | None = None
    keep: tuple[Words, ...] = ()
    read: dict[Literal["sheet", "header", "top", "rows", "encoding", "delimiter", "dates", "missing"], Words] = {}
    rubric: Words | None = None
    """In TOML, for a marks sheet."""


class Upload(Record):
    part: Key
    name: str
    """Of the file or the folder inside the part."""
    choices: Choices = Choices()
    length: int | None = None
    """Set where these are a round's marks: the bytes that their log had. So it differs once a mark has changed."""
    digest: str = ""
    """Of its content, so that the same file again puts nothing out of date. Earlier versions kept none."""
    keeps_names: bool = False
    """Whether the columns of names are kept, as they are until the user says which to keep."""

    def corrected(self, **choices: object) -> "Upload":
        return self.model_copy(update={"choices": self.choices.model_copy(update=choices)})

    def with_choices(self, given: Choices) -> "Upload":
        """With those corrections that the user has just stated. The others stand."""
        stated = {name: getattr(given, name) for name in given.model_fields_set}
        return self.corrected(**stated).model_copy(update={"keeps_names": self.keeps_names and "keep" not in stated})


class Settings(Record):
    """What the user chose for a job."""

    link: bool = False
    link_offered: bool = False
    """Whether `link` could be ticked, so that going without it was a choice."""
    grades: Words | None = None
    scorer: Literal["kernel", "encoder"] = "kernel"
    criteria: bool = False
    """Whether each criterion of the marks sheet is scored too."""
    base: Key | None = None
    """The project whose scorer a new one starts from."""
    standard: Words | None = None
    observer: tuple[Words, ...] = ()
    resolve: Literal["mean", "closest", "last"] = "mean"
    drop_self_marks: bool = False
    statements: bool = False
    name_raters: bool = False


class StoredResult(Record):
    part: Key
    settings: Settings = Settings()
    inputs: tuple[Upload | None, ...] = ()
    """The marks and the essays, or the pile, as they were when it was made; none for a model from elsewhere."""
    warnings: tuple[str, ...] = ()
    """Of scoring a pile."""
    mark_next: tuple[str, ...] = ()
    """The essays that training found most worth marking."""


class Pile(Record):
    upload: Upload
    scored: StoredResult | None = None
    model: Key | None = None
    """The one that scored it, which explains its scores even after another is trained."""
    budget: Words | None = None
    key: Key | None = None
    """The part of its first upload, once that has been replaced."""
    title: str | None = None
    added: str | None = None
    to_confirm: dict[str, str] = {}
    """The essays whose typed marks don't count until they are confirmed, each with the reason."""

    @property
    def id(self) -> str:
        return self.key or self.upload.part

    @property
    def as_scored(self) -> Upload:
        """The upload that its scores came from. Earlier versions recorded none, and let none change afterwards."""
        return next(filter(None, self.scored.inputs if self.scored else ()), self.upload)

    def with_upload(self, upload: Upload) -> "Pile":
        scored = self.scored and self.scored.model_copy(update={"inputs": (self.as_scored,)})
        return self.model_copy(update={"key": self.id, "upload": upload, "scored": scored})


class Round(Record):
    """A marking round. The rest of it is in the logs in its part: see `web.rounds`."""

    rubric: Words
    """In TOML."""
    part: Key | None = None
    """Set once the scripts are dealt."""
    keep: tuple[str, ...] = ()
    sheet: Upload | None = None
    """The platform's grade sheet, to be filled."""


class Project(Record):
    id: Key
    name: Title
    created: str
    simulated: bool = False
    marks: Upload | None = None
    essays: Upload | None = None
    raters: StoredResult | None = None
    model: StoredResult | None = None
    piles: tuple[Pile, ...] = ()
    round: Round | None = None
    unfinished: Step | None = None
    """Set while a job runs, so that one cut short by a kill is known after it."""
    chosen: dict[str, Settings] = {}
    """What each form was last set to, whether or not its job then finished: by step, or by pile."""

    def parts(self) -> set[str]:
        held = [self.marks, self.essays, self.raters, self.model, self.round, self.round and self.round.sheet]
        held += [each for pile in self.piles for each in (pile.upload, pile.scored)]
        return {each.part for each in held if each and each.part} | {pile.model for pile in self.piles if pile.model}

    def with_pile(self, pile: Pile) -> "Project":
        """With this pile in place of its earlier state, or else added."""
        piles = {each.id: each for each in (*self.piles, pile)}
        return self.model_copy(update={"piles": tuple(piles.values())})

    def without_pile(self, key: str) -> "Project":
        chosen = {form: settings for form, settings in self.chosen.items() if form != key}
        return self.model_copy(update={"piles": tuple(pile for pile in self.piles if pile.id != key), "chosen": chosen})

    def titles(self) -> dict[str, str]:
        """What each pile is called, by its ID. No two are called the same."""
        titles: dict[str, str] = {}
        for pile in self.piles:
            titles[pile.id] = _unlike(pile.title or pile.upload.name, titles.values())
        return titles

    def titled(self, pile: Pile, title: str) -> Pile:
        """The pile under this title, with a number if another pile has it."""
        others = [taken for key, taken in self.titles().items() if key != pile.id]
        return pile.model_copy(update={"title": _unlike(title, others)})


def _unlike(title: str, taken: Collection[str]) -> str:
    numbered = (f"{title} ({n})" for n in itertools.count(2))
    return next(each for each in itertools.chain([title], numbered) if each not in taken)
