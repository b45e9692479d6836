"""Drawing a study's figures from its result files."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import xarray as xr

import adnn.plot
from adnn.figures.animation import save_animation
from adnn.figures.arguments import MOST_ORBIT_VALUES, PHASE_STEPS
from adnn.figures.defaults import Catalogue, FigurePlan
from adnn.figures.keys import ANIMATION, optional_figures, planned_figures
from adnn.figures.orbits import clips
from adnn.figures.saving import save_captions, save_figure
from adnn.figures.style import NamedFigure
from adnn.study.spec import Study
from adnn.study.store.netcdf import open_results

# A forked process need not import the libraries again, which takes as long as several figures.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def _first_orbit(study: Study) -> xr.Dataset:
    """As much of a study's first run as a phase portrait shows."""
    from adnn.study.batches import batches  # These two load the engine.
    from adnn.study.orbits import orbit_dataset, record_orbits

    (design,) = study.designs
    (batch,) = batches(design, replace(study.box(design), trials=range(1)))
    fitting = max(2, MOST_ORBIT_VALUES // design.orbit_entries(batch.values))
    steps = min(design.steps, fitting, PHASE_STEPS)
    stretch = record_orbits(design, batch.values, batch.runs, steps, transient=design.transient)
    return orbit_dataset(design, batch.values, batch.runs, stretch, design.transient)


def _sources(study: Study, folder: Path, plans: list[FigurePlan]) -> list[Path | xr.Dataset]:
    """What each figure draws: a result file, or the orbit that is computed in place of one."""
    found: dict[str, Path | xr.Dataset] = {
        plan.source: folder / f"{plan.source}.nc" for plan in plans
    }
    if "trajectories" in found and not study.trajectories:
        found["trajectories"] = _first_orbit(study)
    return [found[plan.source] for plan in plans]


def _draw(plan: FigurePlan, source: Path | xr.Dataset, out: Mapping[str, Path]) -> str:
    with open_results(source) if isinstance(source, Path) else source as results:
        figure = getattr(adnn.plot, plan.function)(results, **plan.arguments)
        return save_figure(NamedFigure(plan.name, figure, figure.caption), out)


def _end_with_parent() -> None:
    """Without this, the workers of a job that was killed would wait for more work for ever."""

    def watch() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def draw_figures(study: Study, folder: Path, out: Mapping[str, Path], processes: int = 1) -> None:
    """Read the study's `folder` of results, and write each file of `out` to its path there.

    The keys of `out` are any of `figure_names`, or the PNG or PDF of any of `optional_figures`.
    """
    named = Catalogue(study).named()
    plans = [*planned_figures(study), *(named[name] for name in optional_figures(study))]
    plans = [plan for plan in plans if {f"{plan.name}.png", f"{plan.name}.pdf"} & set(out)]
    draw, sources = partial(_draw, out=dict(out)), _sources(study, folder, plans)
    if (workers := min(processes, len(plans))) > 1:
        context = multiprocessing.get_context(_START_METHOD)
        with ProcessPoolExecutor(workers, context, _end_with_parent) as pool:
            captions = list(pool.map(draw, plans, sources))
    else:
        captions = list(map(draw, plans, sources))
    save_captions({plan.name: text for plan, text in zip(plans, captions, strict=True)}, out)
    if set(ANIMATION) <= set(out):
        with open_results(folder / "trajectories.nc") as orbits:
            save_animation(clips(orbits), *(out[name] for name in ANIMATION))
