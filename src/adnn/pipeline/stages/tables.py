"""A study's CSV tables."""

from typing import TYPE_CHECKING

from adnn.analysis.files import write_tables
from adnn.study.spec import Study

if TYPE_CHECKING:
    from adnn.pipeline.run import Job


def run(job: "Job") -> None:
    write_tables(Study.from_json(job.arguments["study"]), job.results / job.task.subject, job.out)
