"""Drawing a study's figures from its result files."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

import adnn.plot
from adnn.figures.animation import save_animation
from adnn.figures.orbits import clips
from adnn.figures.requests import ANIMATION, planned_figures
from adnn.figures.saving import save_drawings
from adnn.figures.style import Drawing
from adnn.store.netcdf import open_results

if TYPE_CHECKING:
    from adnn.study.spec import Study


def drawings(study: "Study", results: Mapping[str, xr.Dataset]) -> Iterator[Drawing]:
    """`results` holds runs, and any of trajectories, switching and bifurcation."""
    for name, function, words, source in planned_figures(study):
        figure = getattr(adnn.plot, function)(results[source], **words)
        yield Drawing(name, figure, figure.caption)


def draw_figures(study: "Study", folder: Path, out: Mapping[str, Path]) -> None:
    """Read the study's folder of results, and write each of `figure_names` to its path in `out`."""
    with ExitStack() as files:
        sources = {figure.source for figure in planned_figures(study)}
        results = {s: files.enter_context(open_results(folder / f"{s}.nc")) for s in sources}
        save_drawings(drawings(study, results), out)
        if study.trajectories:
            save_animation(clips(results["trajectories"]), *(out[name] for name in ANIMATION))
