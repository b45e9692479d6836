"""Running a whole study, a search, a schedule or a bifurcation diagram in memory."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import xarray as xr
from tqdm.auto import tqdm

from adnn.api.config import make_study
from adnn.base.errors import InputError
from adnn.base.limits import check_memory
from adnn.study.batches import Arrays
from adnn.study.datasets import in_memory, merge_of
from adnn.study.memory.layout import layout_of
from adnn.study.protocols.assembling import join
from adnn.study.protocols.compute import compute
from adnn.study.protocols.units import units
from adnn.study.simulate import simulate
from adnn.study.spec import NO_FRESH_TRIALS, Study
from adnn.study.store.placement import SimulatedBox
from adnn.study.threads import on_threads, thread_count
from adnn.study.trajectories import orbit_records

_progress = partial(tqdm, delay=3, leave=False, disable=None)


def sweep(stored: Any = None, *, threads: int | None = None, **keys: Any) -> xr.Dataset:
    """Run a model over a grid of parameters, starts and trials, and measure each run.

    Args:
        stored: The patterns of an associative memory: a built-in set's name, files, or an array
            with one pattern per row. For a model that stores none, give its class here.
        threads: How many cores to use; all by default. It never changes a result.
        **keys: A study's keys, as in config.yaml. Each of the model's parameters is one, and takes
            a value, a list or a range. Arrays serve wherever files do, a class as a `variant`, a
            DataFrame as `points`, and a function among the `measures`.

    Returns:
        What runs.nc would hold: a dimension for each list or range, and variables such as
        `lyapunov`, `period` and `regime`. With `trajectories=True` it has the states too.

    Examples:
        >>> runs = adnn.sweep("adachi", k_r=[0.8, 0.9], noise=[0, 0.15], global_neuron=85)
        >>> int(runs.period.sel(k_r=0.9, noise=0, stimulus="p4", trial=0))
        14
    """
    if "search" in keys:
        raise InputError("search: in Python it is a function of its own; call adnn.search")
    return run_study(make_study(stored=stored, **keys), thread_count(threads))


def run_study(study: Study, threads: int) -> xr.Dataset:
    """Simulate each design's whole box, and merge the results in memory."""
    layout = layout_of(study)
    check_memory(layout.result_bytes + layout.trajectory_bytes, "run this study with snakemake")
    boxes = [(design, study.box(design)) for design in study.designs]
    total = sum(box.runs for _, box in boxes)
    if study.trajectories:  # Each run is then made twice.
        total *= 2
    with _progress(total=total, unit="run") as bar:
        parts = []
        for design, box in boxes:
            measures = simulate(design, box, threads, bar.update)
            parts.append(SimulatedBox(design, box, read=measures.__getitem__))
        # These are computed only if they are read.
        orbits = ((design, box, orbit_records(design, box, bar.update)) for design, box in boxes)
        merge = merge_of(study, parts)
        runs = in_memory(merge, orbits)
    for doubt in [*study.doubts(), *merge.doubts]:
        warnings.warn(doubt, stacklevel=3)
    return runs


def search(
    stored: Any = None,
    *,
    ranges: Mapping[str, Sequence[float]],
    budget: int,
    log: Sequence[str] = (),
    maximise: str | None = None,
    minimise: str | None = None,
    fresh_trials: int | None = None,
    threads: int | None = None,
    **keys: Any,
) -> xr.Dataset:
    """Find the parameters at which a rate or a measure is best, and judge them on fresh trials.

    A fifth of the budget is spread over the ranges as a Sobol sequence. The best of those points
    are the first population of SciPy's differential evolution (Storn and Price, 1997). If all of a
    population become equally good, the search begins again with the sequence's next points.
    Where a point has several cells, such as kinds of cue and values of other axes, its score is
    the worst. The search is fixed by the key `seed`.

    Args:
        stored: The stored patterns, or the class of a model that has none, as for `sweep`.
        ranges: The least and the greatest value of each parameter that is searched.
        budget: How many points to try.
        log: The parameters that are searched by their logarithm.
        maximise: The rate or measure to make large, such as "ideal" or "lyapunov".
        minimise: The one to make small. Give only one of the two.
        fresh_trials: The trials on which the best points are run again; by default `trials`.
        threads: How many cores to use; all by default. It never changes a result.
        **keys: A study's other keys, as for `sweep`.

    Returns:
        What a search's runs.nc holds: the five best points along `point`, best first, on trials
        that played no part in choosing them. `search_table` lists all the points that were tried.

    Examples:
        >>> ranges = {"k_r": [0.5, 0.98], "alpha": [2, 20]}
        >>> best = adnn.search("table1", ranges=ranges, maximise="ideal", budget=40, trials=2)
        >>> best.k_r.dims
        ('point',)
    """
    # A sweep need not wait for SciPy's optimisers to load.
    from adnn.api.searching import Checkpoints, Searcher

    given = _without_none(
        ranges=ranges,
        budget=budget,
        log=log,
        fresh_trials=fresh_trials,
        maximise=maximise,
        minimise=minimise,
    )
    study = make_study(stored=stored, search=given, **keys)
    with _progress(total=1.0, desc="search", bar_format="{l_bar}{bar}| {remaining}") as bar:
        winners, parts = Searcher(study, thread_count(threads), bar.update).run(Checkpoints())
    if study.lacks_fresh_trials:
        warnings.warn(NO_FRESH_TRIALS, stacklevel=2)
    merge = merge_of(winners, parts)
    for doubt in merge.doubts:
        warnings.warn(doubt, stacklevel=2)
    return in_memory(merge)


def switching(
    stored: Any, schedule: list[dict[str, Any]], *, threads: int | None = None, **keys: Any
) -> xr.Dataset:
    """Take every trial through a schedule of cues, with no reset in between.

    Args:
        stored: The stored patterns, as for `sweep`.
        schedule: The segments in order, each with a `cue`, and optionally `steps` and `noise`.
        threads: How many cores to use; all by default.
        **keys: A study's other keys. Any axis can be swept.

    Returns:
        What switching.nc would hold: the steps that each segment took to lock onto its cue's
        pattern or to return to chaos, and the traces of trial 0.

    Examples:
        >>> found = adnn.switching("adachi", [{"cue": "p1"}, {"cue": "rest"}], variant="gated-adnn")
        >>> found.switch.values.tolist()
        ['lock', 'release']
    """
    if not schedule:
        raise InputError("schedule: it is empty; give entries such as {'cue': 'p1', 'steps': 400}")
    return _run_protocol(make_study(stored=stored, schedule=schedule, **keys), "switching", threads)


def bifurcation(
    stored: Any = None,
    along: str | dict[str, Any] | None = None,
    *,
    carry: str | None = None,
    observe: str | None = None,
    at: str | None = None,
    keep: int | None = None,
    pattern: str | None = None,
    neuron: int | None = None,
    threads: int | None = None,
    **keys: Any,
) -> xr.Dataset:
    """Record one quantity over time, for each value of a swept axis.

    The diagram covers trial 0 and, with patterns, the first stimulus of each kind. It shows a map
    at its first measured steps, and a flow at its maxima in the whole window. Other swept axes are
    held nearest the variant's default.

    Args:
        stored: The stored patterns, or the class of a model that has none, as for `sweep`.
        along: The swept axis, or a dict with all of the config's key `bifurcation`.
        carry: With "up", "down" or "both", each value starts in the state in which the one before
            it ended, which shows hysteresis. That state is first moved a millionth of the way
            toward the initial state, so that one which has died out can grow again.
        observe: A state variable, an observable, "x", "potential" (the sum of the state variables)
            or "overlap". It is the potential by default, or without an output the first variable.
            With `at` it may be "interval", the time since the maximum or event before.
        at: "maxima" of the observed quantity, or the name of one of the model's events.
        keep: The most points that each value shows; 200 by default.
        pattern: The stored pattern for the overlap; by default the cue's own.
        neuron: The neuron to observe; by default the mean over all.
        threads: How many cores to use; all by default.
        **keys: A study's other keys.

    Returns:
        What bifurcation.nc would hold: one variable, named as in `observe`.

    Examples:
        >>> diagram = adnn.bifurcation("adachi", "k_r", k_r={"start": 0.5, "stop": 0.98, "num": 50})
        >>> diagram.potential.sizes["k_r"]
        50
    """
    if along is None:
        raise InputError("along: name the swept axis, as in along='k_r'")
    diagram = dict(along) if isinstance(along, dict) else {"along": along}
    diagram |= _without_none(carry=carry, observe=observe, pattern=pattern, neuron=neuron)
    diagram |= _without_none(at=at, keep=keep)
    study = make_study(stored=stored, bifurcation=diagram, **keys)
    found = _run_protocol(study, "bifurcation", threads)
    if doubt := found.attrs.get("step_remark"):
        warnings.warn(doubt, stacklevel=2)
    return found


def _without_none(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _run_protocol(study: Study, kind: str, threads: int | None) -> xr.Dataset:
    """Compute the units of a schedule or a diagram side by side, and join them in their order."""
    work = units(study, kind)
    threads = thread_count(threads)
    threads_of_each = max(1, threads // len(work))

    def compute_unit(number: int) -> tuple[int, Arrays]:
        return number, compute(work[number], threads_of_each)

    done = on_threads(compute_unit, range(len(work)), threads)
    parts = dict(_progress(done, total=len(work), unit="part"))
    return join(study, kind, [parts[number] for number in range(len(work))])
