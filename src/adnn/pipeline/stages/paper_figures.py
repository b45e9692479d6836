"""The paper's figures."""

from typing import TYPE_CHECKING

from adnn.paper.figures import draw_figures

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    draw_figures(context.folder, context.outputs)
