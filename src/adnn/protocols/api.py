"""Running a whole protocol in memory."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import xarray as xr
from tqdm.auto import tqdm

from adnn.errors import InputError
from adnn.protocols.compute import compute, join
from adnn.protocols.units import units
from adnn.study.resolve import make_study
from adnn.study.spec import Study
from adnn.study.sweep import thread_count


def switching(
    stored: Any, schedule: list[dict[str, Any]], *, threads: int | None = None, **keys: Any
) -> xr.Dataset:
    """Take every trial through a schedule of {cue, steps, noise}, with no reset in between.

    The keywords are a study's keys, and any axis can be swept. The result is what switching.nc
    would hold: the steps that each segment took to lock onto its cue's pattern or to return to
    chaos, and the traces of trial 0. docs/protocols.md defines both.
    """
    if not schedule:
        raise InputError("schedule: it is empty; give entries such as {'cue': 'p1', 'steps': 400}")
    return _run(make_study(stored=stored, schedule=schedule, **keys), "switching", threads)


def bifurcation(
    stored: Any,
    along: str | dict[str, Any],
    *,
    carry: str | None = None,
    observe: str | None = None,
    pattern: str | None = None,
    neuron: int | None = None,
    threads: int | None = None,
    **keys: Any,
) -> xr.Dataset:
    """One quantity over time, for each value of the swept axis `along`.

    `observe` is potential (the sum of the state variables), overlap, x, or a state variable. It is
    the mean over the neurons, or that of `neuron`. With `carry` up, down or both, each value starts
    where the one before it ended, which shows hysteresis. `along` may also hold all of these, as
    the config's key `bifurcation` does. The other keywords are a study's keys.

    The result covers the first stimulus of each kind in trial 0, and the first 200 measured steps.
    Other swept axes are held nearest the variant's default.
    """
    options = {"carry": carry, "observe": observe, "pattern": pattern, "neuron": neuron}
    diagram = dict(along) if isinstance(along, dict) else {"along": along}
    diagram |= {key: value for key, value in options.items() if value is not None}
    return _run(make_study(stored=stored, bifurcation=diagram, **keys), "bifurcation", threads)


def _run(study: Study, kind: str, threads: int | None) -> xr.Dataset:
    work, threads = units(study, kind), thread_count(threads)
    pool = ThreadPoolExecutor(threads)
    try:
        parts = pool.map(partial(compute, threads=max(1, threads // len(work))), work)
        shown = tqdm(parts, total=len(work), unit="part", delay=3, leave=False, disable=None)
        return join(study, kind, shown)
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for every unit.
