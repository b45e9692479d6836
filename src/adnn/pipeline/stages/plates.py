"""The paper's figures."""

from pathlib import Path

from adnn.figures.animation import save_animation
from adnn.paper.contents import ANIMATION
from adnn.paper.plates import animation_clips, paper_figures
from adnn.pipeline.run import Task
from adnn.pipeline.stages.figures import save_drawings
from adnn.store.netcdf import open_results


def run(task: Task) -> None:
    data = {name: open_results(path) for name, path in task.datasets.items()}
    folder = Path(task.job.outputs[0]).parent
    save_drawings(task, paper_figures(data), folder, "png", "pdf")
    with task.writing(folder / ANIMATION) as path:
        save_animation(animation_clips(data), path)
