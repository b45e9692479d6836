"""The verdicts on the paper's claims, and its Table 1."""

from typing import TYPE_CHECKING

from adnn.paper.claims import write_claims

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    write_claims(context.folder, context.outputs)
