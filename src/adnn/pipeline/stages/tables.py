"""A study's CSV tables."""

from typing import TYPE_CHECKING

from adnn.analysis.table_files import write_tables
from adnn.study.memory.spec import study_from_json

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    write_tables(study_from_json(request.arguments["study"]), request.folder, request.out)
