"""The columns of the main outputs, in their order. Writers, readers, the HTTP schema and the manual all read these."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    """One output column. In its name, a last part in capitals stands for several: `score_TRAIT`."""

    name: str
    kind: type[str | float | int | bool]
    meaning: str
    when: str = ""
    """The option, or the feature of the data, that adds it. Empty if it is always there."""

    def matches(self, name: str) -> bool:
        stem, _, last = self.name.rpartition("_")
        return name.startswith(f"{stem}_") if last.isupper() else name == self.name


def declared(name: str, columns: Sequence[Column]) -> Column | None:
    """The declaration of the column with this name, if there is one."""
    return next((column for column in columns if column.matches(name)), None)


FACTORS = ("length", "vocabulary", "sentences", "content")
_ID = Column("id", str, "The essay.")
_PROMPT = Column("prompt", str, "The essay's prompt.", "prompts")
_LABEL = Column("label", str, "The name of the score's level.", "named levels")

SCORES = (
    _ID,
    Column(
        "score", float, "The level nearest to the estimate, or the rubric's total; empty if the essay can't be scored."
    ),
    Column("estimate", float, "The unrounded score."),
    Column("low", float, "The lower end of a 90% interval for one human's score."),
    Column("high", float, "Its upper end."),
    Column("flags", str, "What the guards found, separated by semicolons; empty if nothing."),
    Column("review", bool, "Whether a person should mark this essay."),
    _LABEL,
    Column("grade", str, "The grade that the score earns.", "grades"),
    _PROMPT,
    Column("reasons", str, "The flags in words."),
    Column("flag_strength", float, "The strongest flag: 0.5 just past its limit, 1 far past it, 0 for none."),
    Column("doubt", float, "Ranks the essays by how likely a person is to give a clearly different mark or grade."),
    *(
        Column(f"{name}_TRAIT", float, "The same for a trait.", "traits")
        for name in ("score", "estimate", "low", "high")
    ),
    Column("label_TRAIT", str, "The same for a trait.", "traits"),
    Column("explanation", str, "What moved the score, in words.", "explain"),
    Column("key_sentences", str, "The sentences that moved it most.", "explain"),
    *(Column(f"effect_{name}", float, "The points owed to that factor.", "explain") for name in FACTORS),
    Column("platform_id", str, "The writer's key in the platform's grade sheet, or a group's number.", "a download"),
    Column("platform_name", str, "The name that the download gives the writer or the group.", "a download"),
    Column("review_rank", int, "The place in the queue for review, from 1.", "review_budget"),
    Column("duplicate_of", str, "The most similar essay, if it is a near-copy.", "duplicates"),
    Column("duplicate_overlap", float, "The share of their wording that the two have in common.", "duplicates"),
)

GRADEBOOK = (
    _ID,
    Column("score", float, "The final level or moderated mark; empty while the essay awaits review."),
    Column("source", str, "`human`, `machine`, `moderated` or `awaiting_review`."),
    Column("estimate", float, "The mean of the human marks, or else the machine's estimate."),
    _LABEL,
    Column("grade", str, "The grade that the final score earns.", "grades"),
    Column("human_marks", str, "The marks that people gave, separated by semicolons."),
    Column("human_raters", str, "Who gave them."),
    Column("note", str, "Says if the marks are far apart."),
    Column(
        "score_TRAIT", float, "The criteria, which add up to `score`; empty where only a total was given.", "rubric"
    ),
    Column("label_TRAIT", str, "The names of their levels.", "rubric"),
)

ADJUSTED = (
    _PROMPT,
    _ID,
    Column("n_ratings", int, "The number of marks that it got."),
    Column("raw_mean", float, "Their mean."),
    Column("adjusted", float, "The mark that the whole panel would be expected to give; drawn toward the average."),
    Column("low", float, "The lower end of its 90% interval."),
    Column("high", float, "The upper end."),
    Column("theta", float, "The essay's ability θ."),
    Column("se", float, "The standard error of θ."),
    Column("panel", int, "The group of linked raters who marked it."),
    Column("adjusted_unlinked", float, "`adjusted` without the text link.", "essays"),
    Column("machine_share", float, "The weight of the essay's own text in `adjusted`.", "essays"),
    Column("raw_grade", str, "The grade of `raw_total`.", "grades"),
    Column("grade", str, "The grade of `moderated`.", "grades"),
    Column("raw_total", float, "The marks that count, uncorrected: the rubric's total, or without one their mean."),
    Column("moderated", float, "The mark to issue: `raw_total`, corrected for who gave it."),
    Column("correction", float, "`moderated` minus `raw_total`."),
    Column("moderated_low", float, "The lower end of its 90% interval; empty if too little was marked twice."),
    Column("moderated_high", float, "The upper end."),
    Column("label", str, "The level nearest to `moderated`.", "named levels"),
    Column("grade_chance", float, "The chance that very many raters would agree on this grade.", "grades"),
    Column("benchmark", bool, "Whether it is an earlier script, marked again.", "benchmarks"),
)

TO_ISSUE = ("moderated", "label", "grade", "grade_chance", "raw_total", "correction")
"""The columns of `ADJUSTED` that a school needs, as every face shows them first."""

RATERS = (
    Column("prompt", str, "The prompt on which the rater is measured.", "prompts"),
    Column("rater", str, "The rater."),
    Column("n_ratings", int, "The number of marks given."),
    Column("severity", float, "β: how much better an essay must be to get the same mark, in SDs of ability."),
    Column("severity_se", float, "Its standard error, with the uncertainty of the origin of θ."),
    Column("consistency", float, "α: how closely the marks follow ability."),
    Column("consistency_se", float, "Its standard error."),
    Column("step_K", float, "d: the step up to level K, against the rater's severity."),
    Column("infit", float, "Σ (x − E)² / Σ V, integrated over each essay's posterior as in TAM."),
    Column("outfit", float, "The mean of (x − E)² / V. Use the model `mfrm` to read both as in Facets."),
    Column("panel", int, "The rater's group of linked raters."),
    Column("raw_mean", float, "The mean mark given."),
    Column("fair_average", float, "The mark expected for θ = 0 on the average item."),
    Column("agreement", float, "The share of exact agreement with other raters of the same essay and item."),
    Column("agreement_expected", float, "That share under the model."),
    Column("disordered_steps", bool, "Whether some step lies below the one before it."),
    Column("anchored", bool, "Whether the rater was held at the saved values.", "anchor"),
    Column("offset", float, "Points better than the panel on a standard set of essays. Negative is harsh."),
    Column("offset_se", float, "Its standard error."),
    Column("drift", float, "The SD between periods of the rater's mean residual, beyond chance, in points.", "times"),
    Column("diagnosis", str, "The rater's diagnoses, separated by semicolons."),
    Column("displacement", float, "Points by which the rater is now more lenient than those values.", "anchor"),
    Column("moved", bool, "Whether that is clearly more than chance.", "anchor"),
    Column("shared_scripts", int, "The number of the rater's scripts that others marked too."),
    Column("mean_gap", float, "On those, the rater's total minus the others', on average."),
    Column("moderation", float, "The points that moderating adds to a middling total of theirs."),
    Column("moderation_se", float, "Its standard error."),
    Column("observer", bool, "Whether the rater had no vote.", "observer"),
)

PLAN = (
    _ID,
    _PROMPT,
    Column("rater", str, "Who should mark it; empty if no third marker is free."),
    Column("reason", str, "Why."),
    Column("doubt", float, "The chance that the essay belongs in another grade.", "ratings"),
)
