"""A study's CSV tables."""

from typing import TYPE_CHECKING

from adnn.analysis.table_files import write_tables
from adnn.study.memory.spec import study_from_json

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    write_tables(study_from_json(context.arguments["study"]), context.folder, context.outputs)
