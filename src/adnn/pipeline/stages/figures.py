"""A study's figures."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from adnn.figures.study import bifurcation_diagram, study_figures
from adnn.figures.style import Drawing, use_style
from adnn.figures.switching import switching_figure
from adnn.pipeline.run import Task
from adnn.store.netcdf import open_results


def save_drawings(task: Task, drawings: Iterable[Drawing], folder: Path, *formats: str) -> None:
    """Save each figure as soon as it is drawn, and then the captions."""
    use_style()
    captions = {}
    for name, figure, caption in drawings:
        captions[name] = caption
        for extension in formats:
            with task.writing(folder / f"{name}.{extension}") as path:
                figure.savefig(path, format=extension)
            figure.set_layout_engine("none")  # Laying out is half the cost, and is now done.
        figure.clear()
    with task.writing(folder / "captions.json") as path:
        path.write_text(json.dumps(captions, indent=1), encoding="utf-8")


def run(task: Task) -> None:
    data = {name: open_results(path) for name, path in task.datasets.items()}

    def drawings() -> Iterator[Drawing]:
        if "switching" in data:
            yield switching_figure(data["switching"].load())
        yield from study_figures(data["runs"])
        if "bifurcation" in data:
            yield bifurcation_diagram(data["bifurcation"].load())

    save_drawings(task, drawings(), Path(task.job.outputs[0]), "png")
