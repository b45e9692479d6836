"""A study's figures."""

from typing import TYPE_CHECKING

from adnn.figures.from_files import draw_figures
from adnn.study.memory.spec import study_from_json

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    study = study_from_json(context.arguments["study"])
    draw_figures(study, context.folder, context.outputs, processes=context.threads)
