"""The paper's figures."""

from typing import TYPE_CHECKING

from adnn.paper.plates import draw_plates

if TYPE_CHECKING:
    from adnn.pipeline.run import Job


def run(job: "Job") -> None:
    draw_plates(job.results / "paper/data", job.out)
