"""report.html."""

from adnn.pipeline.files import RESULTS
from adnn.pipeline.run import Task
from adnn.report.page import render


def run(task: Task) -> None:
    page = render(RESULTS, dict(task.job.arguments["studies"]), task.job.arguments["paper"])
    with task.writing(task.job.outputs[0]) as path:
        path.write_text(page, encoding="utf-8")
