"""A study's figures."""

from typing import TYPE_CHECKING

from adnn.figures.from_files import draw_figures
from adnn.study.memory.spec import study_from_json

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    study = study_from_json(request.arguments["study"])
    draw_figures(study, request.folder, request.out, processes=request.threads)
