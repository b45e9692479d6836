"""report.html."""

from typing import TYPE_CHECKING

from adnn.api.config import PaperConfig
from adnn.pipeline.report.page import write_report
from adnn.study.memory.spec import study_from_json

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    given = context.arguments
    studies = {name: study_from_json(study) for name, study in given["studies"].items()}
    paper = None if given["paper"] is None else PaperConfig(**given["paper"])
    write_report(context.results, studies, given["keys"], paper, context.output)
