"""One group of the paper's small experiments."""

from typing import TYPE_CHECKING

from adnn.paper.experiments import write_experiments

if TYPE_CHECKING:
    from adnn.pipeline.run import Job


def run(job: "Job") -> None:
    out = {path.stem: path for path in job.out.values()}
    write_experiments(job.arguments["group"], job.arguments["bitmaps"], out)
