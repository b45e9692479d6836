"""The paper's figures."""

from typing import TYPE_CHECKING

from adnn.paper.figures import draw_plates

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    draw_plates(context.folder, context.outputs)
