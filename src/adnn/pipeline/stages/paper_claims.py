"""The verdicts on the paper's claims, and its Table 1."""

from typing import TYPE_CHECKING

from adnn.paper.claims import write_claims

if TYPE_CHECKING:
    from adnn.pipeline.run import Job


def run(job: "Job") -> None:
    write_claims(job.results / "paper/data", job.out)
