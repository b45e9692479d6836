"""The table of steps to lock and to release."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import BLOCK_ITEMS, broadcast, split
from adnn.analysis.checking import one_setting_along, pooled, restored, with_axes
from adnn.analysis.intervals import interval
from adnn.analysis.metadata import is_noisy
from adnn.analysis.point_columns import at_points, point_labels, point_table
from adnn.analysis.repeats import first_present, identities

PROMPT = 200  # A switch within this many steps counts as prompt.
NOISY_NOTE = "noise keeps the model from having a period, so locking is not defined"
_LABELS = ("stimulus", "noise", "switch", "length", "too_short")


def _prepared(switching: xr.Dataset) -> tuple[xr.Dataset, list[str]]:
    switching = with_axes(
        restored(switching, "switch_steps"), ["run_id", "model", "seed", *_LABELS]
    )
    switching = pooled(
        switching[[n for n in ("switch_steps", "run_id", "drawn_cue") if n in switching]]
    )
    switching = one_setting_along(switching, ["trial"], _LABELS)
    if "segment" not in switching.dims:
        switching = switching.expand_dims("segment")
    dims = [str(dim) for dim in switching["switch_steps"].dims if dim not in ("trial", "segment")]
    return switching, dims


def _statistics(steps: np.ndarray, counted: np.ndarray, judged: np.ndarray) -> dict:
    """Of steps (..., segment, trial). A segment that is not `judged` has only its runs."""
    runs = counted.sum(axis=-1)
    steps = np.where(counted, steps, np.nan)
    total = np.where(judged & (runs > 0), runs, np.nan)
    prompt = (steps <= PROMPT).sum(axis=-1) / total
    low, high = interval(prompt, runs)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN")
        median, most = np.nanmedian(steps, axis=-1), np.nanmax(steps, axis=-1)
    return {
        "runs": runs,
        "switched": (~np.isnan(steps)).sum(axis=-1) / total,
        **{f"within_{PROMPT}": prompt, "within_low": low, "within_high": high},
        **{"median_steps": median, "most_steps": most},
    }


def _summary(block: xr.Dataset, dims: list[str]) -> dict[str, np.ndarray]:
    """Each column over `dims` and the segments, with the slowest switch as one more segment."""
    order = [*dims, "segment", "trial"]
    steps = broadcast(block["switch_steps"].variable, block, order)
    ids = broadcast(identities(block, "run_id"), block, order)
    counted = first_present(ids, pd.notna(ids))
    judged = broadcast(block["too_short"].variable, block, order)[..., 0] == 0
    # A run's slowest switch is known only if none of its segments is masked.
    whole = (counted | ~judged[..., None]).all(axis=-2) & counted.any(axis=-2)
    counted = np.concatenate([counted, whole[..., None, :]], axis=-2)
    slowest = np.where(judged[..., None], steps, -np.inf).max(axis=-2, keepdims=True)
    steps = np.concatenate([steps, np.where(slowest == -np.inf, np.nan, slowest)], axis=-2)
    judged = np.concatenate([judged, judged.any(axis=-1, keepdims=True)], axis=-1)
    judged &= ~_cannot_lock(block, dims)
    return _statistics(np.where(judged[..., None], steps, np.nan), counted, judged)


def _cannot_lock(block: xr.Dataset, dims: list[str]) -> np.ndarray:
    """Over `dims` and the segments, and then for the whole schedule."""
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
    for block in split(switching, dims, BLOCK_ITEMS // (len(segments) * switching.sizes["trial"])):
        summary = {name: values.ravel() for name, values in _summary(block, dims).items()}
        if is_noisy(switching).values.any():
            summary["note"] = np.where(_cannot_lock(block, dims).ravel(), NOISY_NOTE, "")
        points = point_table(block, dims, brief=True)
        columns = {"segment": np.tile(segments, len(points))}
        for name in _LABELS:
            labels = np.full((len(points), len(segments)), None)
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
