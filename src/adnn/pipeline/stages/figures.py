"""A study's figures."""

from typing import TYPE_CHECKING

from adnn.figures.study import draw_figures
from adnn.study.spec import Study

if TYPE_CHECKING:
    from adnn.pipeline.run import Job


def run(job: "Job") -> None:
    draw_figures(Study.from_json(job.arguments["study"]), job.results / job.task.subject, job.out)
