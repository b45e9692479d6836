"""The verdicts on the paper's claims, and its Table 1."""

from adnn.analysis.csv import write_csv
from adnn.paper.claims import claims_table, table1
from adnn.pipeline.run import Task
from adnn.store.netcdf import open_results


def run(task: Task) -> None:
    data = {name: open_results(path) for name, path in task.datasets.items()}
    for output, table in zip(task.job.outputs, (claims_table(data), table1(data)), strict=True):
        with task.writing(output) as path:
            write_csv([table], path)
