"""report.html."""

from typing import TYPE_CHECKING

from adnn.api.config import PaperConfig
from adnn.pipeline.report.page import write_report
from adnn.study.memory.spec import study_from_json

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    studies = {name: study_from_json(study) for name, study in request.arguments["studies"].items()}
    paper = (
        None if request.arguments["paper"] is None else PaperConfig(**request.arguments["paper"])
    )
    write_report(request.results, studies, request.arguments["keys"], paper, request.output)
