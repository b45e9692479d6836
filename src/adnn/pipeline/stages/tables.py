"""A study's CSV tables."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from adnn.analysis.confusion import answer_blocks, confusion_blocks
from adnn.analysis.csv import write_csv
from adnn.analysis.ranking import best_points
from adnn.analysis.rates import recognition_blocks
from adnn.analysis.switches import switching_table
from adnn.pipeline.run import Task
from adnn.store.netcdf import open_results


def run(task: Task) -> None:
    data = {name: open_results(path) for name, path in task.datasets.items()}
    makers: dict[str, Callable[[], Iterable[pd.DataFrame]]] = {
        "recognition": lambda: recognition_blocks(data["runs"]),
        "best": lambda: [best_points(data["runs"])],
        "confusion": lambda: confusion_blocks(data["runs"]),
        "answers": lambda: answer_blocks(data["runs"]),
        "switching": lambda: [switching_table(data["switching"])],
    }
    for output in map(Path, task.job.outputs):
        with task.writing(output) as path:
            write_csv(makers[output.stem](), path)
