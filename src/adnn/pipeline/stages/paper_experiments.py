"""One group of the paper's small experiments."""

from typing import TYPE_CHECKING

from adnn.paper.experiments import write_experiments

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    out = {path.stem: path for path in context.outputs.values()}
    write_experiments(context.arguments["group"], context.arguments["bitmaps"], out)
