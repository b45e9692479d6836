"""switching.csv: the steps that a network takes to lock onto a cue, and to release it.

Each segment of a schedule has a row. One more, `all`, has each run's slowest switch, and arrays
here hold it as a last segment.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import BLOCK_ITEMS, broadcast, split
from adnn.analysis.checking import one_setting_along, restored, with_axes, with_seeds_as_trials
from adnn.analysis.intervals import interval
from adnn.analysis.metadata import is_noisy
from adnn.analysis.point_columns import at_points, point_labels, point_table
from adnn.analysis.repeats import first_present, identities

PROMPT = 200  # A switch within this many steps counts as prompt.
NOISY_NOTE = "noise keeps the model from having a period, so locking is not defined"
_LABELS = ("stimulus", "noise", "switch", "length", "too_short")  # of each segment


def _prepared(switching: xr.Dataset) -> tuple[xr.Dataset, list[str]]:
    """What `checked` does for runs. The grid's dimensions come with it."""
    switching = restored(switching, "switch_steps")
    switching = with_axes(switching, ["run_id", "model", "seed", *_LABELS])
    used = [name for name in ("switch_steps", "run_id", "drawn_cue") if name in switching]
    switching = with_seeds_as_trials(switching[used])
    switching = one_setting_along(switching, ["trial"], _LABELS)
    if "segment" not in switching.dims:
        switching = switching.expand_dims("segment")
    dims = [str(dim) for dim in switching["switch_steps"].dims if dim not in ("trial", "segment")]
    return switching, dims


def _statistics(steps: np.ndarray, counted: np.ndarray, judged: np.ndarray) -> dict:
    """The columns, from steps (..., segment, trial) that are NaN where a run never switched.

    A segment that is not `judged` gets only its number of runs.
    """
    runs = counted.sum(axis=-1)
    steps = np.where(counted & judged[..., None], steps, np.nan)
    total = np.where(judged & (runs > 0), runs, np.nan)
    prompt = (steps <= PROMPT).sum(axis=-1) / total
    low, high = interval(prompt, runs)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN")
        median = np.nanmedian(steps, axis=-1)
        most = np.nanmax(steps, axis=-1)
    return {
        "runs": runs,
        "switched": (~np.isnan(steps)).sum(axis=-1) / total,
        f"within_{PROMPT}": prompt,
        "within_low": low,
        "within_high": high,
        "median_steps": median,
        "most_steps": most,
    }


def _summary(block: xr.Dataset, dims: list[str]) -> dict[str, np.ndarray]:
    """Each column over `dims` and the segments, with the slowest switch as one more segment."""
    order = [*dims, "segment", "trial"]
    steps = broadcast(block["switch_steps"].variable, block, order)
    ids = broadcast(identities(block, "run_id"), block, order)
    counted = first_present(ids, pd.notna(ids))
    judged = broadcast(block["too_short"].variable, block, order)[..., 0] == 0

    # A run's slowest switch is known only if none of its judged segments is masked.
    is_whole = (counted | ~judged[..., None]).all(axis=-2) & counted.any(axis=-2)
    slowest = np.where(judged[..., None], steps, -np.inf).max(axis=-2)  # NaN if one never switched
    slowest = np.where(slowest == -np.inf, np.nan, slowest)

    steps = np.concatenate([steps, slowest[..., None, :]], axis=-2)
    counted = np.concatenate([counted, is_whole[..., None, :]], axis=-2)
    judged = np.concatenate([judged, judged.any(axis=-1, keepdims=True)], axis=-1)
    return _statistics(steps, counted, judged & ~_cannot_lock(block, dims))


def _cannot_lock(block: xr.Dataset, dims: list[str]) -> np.ndarray:
    """The segments that ask a noisy model to lock, at the points where it never does.

    This is over `dims` and the segments, and then for the whole schedule.
    """
    locks = (block["switch"].variable == "lock") & (block["too_short"].variable == 0)
    locked = (block["switch_steps"].variable.notnull() & locks).any(["trial", "segment"])
    cannot = broadcast(is_noisy(block) & ~locked & locks, block, [*dims, "segment"])
    return np.concatenate([cannot, cannot.any(axis=-1, keepdims=True)], axis=-1)


def switching_summary(switching: xr.Dataset) -> xr.Dataset:
    """The columns of switching.csv over the swept axes and `segment`, without the `all` rows."""
    switching, dims = _prepared(switching)
    columns = {n: ((*dims, "segment"), v[..., :-1]) for n, v in _summary(switching, dims).items()}
    kept = [name for name in (*point_labels(switching, dims), "model") if name in switching.coords]
    return xr.Dataset(columns, {name: switching[name].variable for name in (*kept, *_LABELS)})


def switching_blocks(switching: xr.Dataset) -> Iterator[pd.DataFrame]:
    switching, dims = _prepared(switching)
    segments = np.array([*switching["segment"].values.tolist(), "all"], object)
    noisy = is_noisy(switching).values.any()
    items_per_point = len(segments) * switching.sizes["trial"]
    for block in split(switching, dims, BLOCK_ITEMS // items_per_point):
        summary = {name: values.ravel() for name, values in _summary(block, dims).items()}
        if noisy:
            summary["note"] = np.where(_cannot_lock(block, dims).ravel(), NOISY_NOTE, "")
        points = point_table(block, dims, brief=True)
        columns = {"segment": np.tile(segments, len(points))}
        for name in _LABELS:
            labels = np.full((len(points), len(segments)), None)  # The row `all` has none.
            own = broadcast(block[name].variable, block, [*dims, "segment"])
            labels[:, :-1] = own.reshape(len(points), -1)
            columns[name] = labels.ravel()
        table = at_points(points, np.arange(len(points)).repeat(len(segments)), columns | summary)
        yield table[table["runs"] > 0].astype({"noise": float, "length": "Int64"})


def switching_table(switching: xr.Dataset) -> pd.DataFrame:
    """One row per grid point and segment, and one for the slowest switch of each whole schedule.

    A segment that is too short to judge has no shares, and is left out of that last row.
    """
    return pd.concat(switching_blocks(switching), ignore_index=True)
