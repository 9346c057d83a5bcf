"""The demo's marking cycle, run by the jobs that a department would run."""

import tomllib

import pandas as pd

from equimark.core.progress import Progress
from equimark.evaluation.demo import DRIFT, SAMPLE_SIZE, TOLERANCE, Cycle
from equimark.files.formats.sources import Named
from equimark.jobs import adjust, plan
from equimark.jobs.requests import AdjustRequest, PlanRequest
from equimark.simulate.department import RUBRIC, Department


def run_cycle(seed: int, progress: Progress) -> Cycle:
    """Class marks, a moderation sample, third markings and the marks issued; then a year of kinder marking."""
    rubric, first, second = tomllib.loads(RUBRIC), Department.of("Y1", seed), Department.of("Y2", seed)

    def sample_of(marks: pd.DataFrame) -> pd.DataFrame:
        return plan.run(PlanRequest(marks, ["Moderator"], ratings=marks, rubric=rubric, moderate=SAMPLE_SIZE)).table

    own = first.marked(first.pupils.index, first.pupils["teacher"])
    sample = sample_of(own)
    twice = pd.concat([own, first.marked(sample["id"], sample["rater"])], ignore_index=True)
    third = plan.run(PlanRequest(twice, ["Senior"], ratings=twice, rubric=rubric, discrepancy=TOLERANCE)).table
    further = first.marked(third["id"], third["rater"]), first.marked(sample["id"], ["Trainee"] * len(sample))
    marks = pd.concat([twice, *filter(len, further)], ignore_index=True)
    request = AdjustRequest(
        Named(marks, "all_marks.csv (simulated)"),
        rubric=rubric,
        standard="Moderator",
        observer="Trainee",
        resolve="closest",
        statements=True,
        progress=progress,
    )
    issued = adjust.run(request)

    later = second.marked(second.pupils.index, second.pupils["teacher"], DRIFT)
    picked, benchmarks = sample_of(later), sample[["id"]]
    again = first.marked(sample["id"], sample["rater"], DRIFT)
    later = pd.concat([later, second.marked(picked["id"], picked["rater"], DRIFT), again], ignore_index=True)
    source = Named(later, "next_year.csv (simulated)")
    carried = adjust.run(AdjustRequest(source, rubric=rubric, anchor=issued, benchmarks=benchmarks, progress=progress))
    tables = {"class_marks": own, "sample": sample, "third_markers": third, "all_marks": marks}
    tables |= {"next_year": later, "benchmarks": benchmarks}
    return Cycle(tables, issued, carried, pd.concat([first.pupils["total"], second.pupils["total"]]))
