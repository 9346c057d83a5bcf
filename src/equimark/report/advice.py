"""What the training report says about marking more essays."""

from matplotlib.figure import Figure

from equimark.core.wording import count, listing
from equimark.report.charts import chart
from equimark.report.page import Block, Finding, Section
from equimark.training.advice import WORTH
from equimark.training.train import Training

_HEADLINES = {
    "yes": "More marks would help{}.",
    "perhaps": "More marks may help a little{}.",
    "little": "More marks would add little{}.",
}
_MOST_LINES, _MOST_NAMED = 6, 30


def advice_findings(training: Training) -> list[Finding]:
    advice = {prompt: own.more_marks for prompt, own in training.prompts.items() if own.more_marks}
    findings = _base_findings(training)
    if not advice and not findings:
        headline = f"The {training.settings.pipeline.scorer} scorer can't tell whether more marks would help."
        return [Finding(headline, "The kernel and encoder scorers can, and also pick the essays to mark next.")]
    for answer, headline in _HEADLINES.items():
        if prompts := [prompt for prompt, own in advice.items() if own["would_help"] == answer]:
            where = f" on prompt {listing(prompts, 8)}" * (len(training.prompts) > 1)
            gains = [gain for prompt in prompts if (gain := advice[prompt]["gain"]) is not None]
            detail = "There are too few even to draw a learning curve."
            if gains:
                detail = (
                    "The last doubling of the marked essays changed the correlation with the marks by "
                    f"{sum(gains) / len(gains):+z.3f}. Each doubling tends to add less than the one before, and under "
                    f"{WORTH} is hardly worth it."
                )
            findings.append(Finding(headline.format(where), detail))
    return findings


def _base_findings(training: Training) -> list[Finding]:
    if not (shares := [own.base_share for own in training.prompts.values() if own.base_share is not None]):
        return []
    detail = (
        "The base's weight fades as marks arrive. They also set the level, so mark essays that are picked at random, "
        "not only the best or the doubtful ones."
    )
    return [Finding(f"More marks would help: {sum(shares) / len(shares):.0%} of each score rests on the base.", detail)]


def advice_sections(training: Training) -> list[Section]:
    curves = {prompt: own.more_marks["curve"] for prompt, own in training.prompts.items() if own.more_marks}
    curves = dict([(prompt, curve) for prompt, curve in curves.items() if len(curve) > 1][:_MOST_LINES])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for prompt, curve in curves.items():
            sizes, values = ([point[name] for point in curve] for name in ("essays", "pearson"))
            axes.plot(sizes, values, "o-", label=f"Prompt {prompt}")
        low, high = axes.get_ylim()
        margin = max(0.1 - (high - low), 0) / 2
        axes.set(
            xlabel="Marked essays", ylabel="Correlation with the marks", xlim=0, ylim=(low - margin, high + margin)
        )
        if len(training.prompts) > 1:
            figure.legend(loc="outside right upper")

    caption = "How well the scorer would have done with fewer essays. While the line still climbs, more marks help."
    blocks: list[Block] = [chart(draw, caption, height=2.8)] if curves else []
    if len(training.mark_next):
        chosen = training.mark_next.sort_values("rank", kind="stable")
        # An ID may be a writer's name, and this report travels with the model.
        rows = listing(chosen["row"].dropna().astype(int), _MOST_NAMED) if "row" in chosen else ""
        where = (
            f"those in rows {rows} of the table of essays"
            if rows
            else "listed apart from this report, which names no essay"
        )
        blocks.append(f"The {count(len(chosen), 'unmarked essay')} to mark next, in this order: {where}.")
    return [Section("Would more marks help?", tuple(blocks))] if blocks else []
