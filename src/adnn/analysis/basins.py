"""basins.csv: which attractors the starts end on.

A *system* is one network with one cue, so that its runs differ only in their start. An attractor's
*signature* is a few numbers that describe it, wherever on it a run is.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import (
    BLOCK_ITEMS,
    broadcast,
    count_along,
    numbered,
    point_blocks,
    split,
    stimulus_dim,
)
from adnn.analysis.branches import UNASSIGNED, branch_numbers
from adnn.analysis.checking import checked, grid_dims, one_rule_along, require
from adnn.analysis.exponents import mean_from_sums
from adnn.analysis.intervals import interval
from adnn.analysis.metadata import has_flows, has_patterns, role, start_dims
from adnn.analysis.pieces import Piece, pieces
from adnn.analysis.point_columns import at_points, point_table
from adnn.base.errors import InputError
from adnn.measures.built_in.attractor import TOLERANCE, number_attractors
from adnn.measures.regimes import APERIODIC, Regime

SEVERAL = "(several)"
_SYSTEM = ["point", "stimulus", "system"]  # Runs that share these differ only in the start.
_NO_PATTERN, _SEVERAL_PATTERNS = -1, -2  # in place of a pattern's position


def basins_table(runs: xr.Dataset, along: str | None = None) -> pd.DataFrame:
    """Tabulate each attractor's share of the starts, per grid point and cue.

    Shares are over the distinct runs that differ only in their start. Runs that diverged or could
    not be assigned are numbered -1, with a row for each regime. As in the global continuation of
    Attractors.jl (Datseris, Rossi and Wagemakers, 2023), attractors at neighbouring values of an
    axis are matched by distance: two get one `branch` if each one's signature is the nearest to the
    other's. They must have the same period and pattern, or both be chaotic, or both quasiperiodic.

    Args:
        runs: A result of a sweep with the measure `attractor`.
        along: The axis along which to match; by default the numeric one with the most values.

    Returns:
        What basins.csv holds.

    Examples:
        >>> runs = adnn.sweep("adachi", start="random", trials=20, measures="attractor")
        >>> table = basins_table(runs)
    """
    return pd.concat(basin_blocks(runs, along), ignore_index=True)


def _starts(runs: xr.Dataset) -> list[str]:
    """The dimensions that list starts. Each width of random ones gets rows of its own."""
    return [dim for dim in start_dims(runs) if dim != "start_width"]


def _longest_numeric_axis(runs: xr.Dataset) -> str | None:
    numeric = [
        dim
        for dim in grid_dims(runs)
        if runs[dim].dtype.kind in "iuf" and runs.sizes[dim] > 1 and role(runs, dim) != "set"
    ]
    numeric = [dim for dim in numeric if dim not in (*_starts(runs), "point")]
    return max(numeric, key=lambda dim: runs.sizes[dim], default=None)


def basin_blocks(runs: xr.Dataset, along: str | None = None) -> Iterator[pd.DataFrame]:
    if "attractor" not in runs:
        raise InputError("basins need the attractor measure; add it to the study's measures")
    runs = checked(runs)
    require(runs, ["attractor_signature", "system_id"])
    if has_patterns(runs):
        require(runs, ["retrievals"])
    starts = _starts(runs)
    runs = one_rule_along(runs, starts)
    along = along or _longest_numeric_axis(runs)
    if along is not None and (along not in grid_dims(runs) or along in starts):
        raise InputError(f"along: '{along}' is not a swept axis other than a start")
    whole = [*starts, along] if along else starts
    width = runs.sizes.get("pattern", 1) + runs.sizes["signature"]
    for block in point_blocks(runs, whole, width):
        dims = [dim for dim in grid_dims(block) if dim not in starts]
        found = _attractors(with_common_numbers(block), dims, width)
        signatures = found[_signature_columns(block)]
        found["branch"] = branch_numbers(found, signatures, block, dims, along)
        yield _table(found, block, dims, along)


def with_common_numbers(block: xr.Dataset) -> xr.Dataset:
    """Each sweep numbers its attractors alone, so after a join of starts or seeds they may clash.

    Where the numbers of a point and stimulus contradict the signatures, those give new ones.
    """
    if not _starts(block) and "trial" not in block["seed"].dims:
        return block
    rows = [dim for dim in grid_dims(block) if dim not in _starts(block)]
    if has_patterns(block):
        rows.append("stimulus")
    starts = ["trial", *_starts(block)]
    items_per_row = count_along(block, starts) * block.sizes["signature"]
    parts = split(block, rows, BLOCK_ITEMS // items_per_row)
    numbers = np.concatenate([_common_numbers(part, rows, starts) for part in parts])
    dims = [*rows, *starts]
    return block.assign(attractor=(dims, numbers.reshape([block.sizes[dim] for dim in dims])))


def _common_numbers(part: xr.Dataset, rows: list[str], starts: list[str]) -> np.ndarray:
    """(row, run): the attractors' numbers, where a row is one point and stimulus."""

    def read(values: xr.DataArray, *own: str) -> np.ndarray:
        shape = [count_along(part, rows), count_along(part, starts), *(part.sizes[d] for d in own)]
        return broadcast(values.variable, part, [*rows, *starts, *own]).reshape(shape)

    stored = read(part["attractor"])
    system = read(part["system_id"])
    regime = read(part["regime"])
    period = np.where(stored >= 0, read(part["period"]), 0)
    signature = read(part["attractor_signature"], "signature")
    is_masked = pd.isna(stored) | pd.isna(regime)
    if is_masked.any():
        signature = np.where(is_masked[..., None], np.nan, signature)
    error = read(part.get("attractor_error", xr.DataArray(np.nan)), "signature")

    assigned = stored >= 0
    has_error = np.isfinite(error).any(axis=-1)  # Format 2 recorded none.
    mixes_formats = (assigned & has_error).any(axis=1) & (assigned & ~has_error).any(axis=1)
    if mixes_formats.any():
        raise InputError(
            "the signatures of attractors in format 2 cannot be compared with today's; "
            "tabulate the files apart, or run the earlier study again"
        )

    tolerance = part["attractor"].attrs.get("tolerance", TOLERANCE)
    anew = number_attractors(
        system, period, signature, tolerance, error=error, regime=regime, of_flows=has_flows(part)
    )
    return np.where(_contradicted(system, stored, anew) & ~is_masked, anew, stored)


def _contradicted(system: np.ndarray, stored: np.ndarray, anew: np.ndarray) -> np.ndarray:
    """(row, run): the runs that cannot keep their stored numbers."""
    row, run = np.nonzero(stored >= 0)
    labels = {"system": system, "stored": stored, "anew": anew}
    runs = pd.DataFrame({"row": row} | {name: values[row, run] for name, values in labels.items()})
    # Which runs are outliers depends on the others, so those prove no clash.
    pairs = runs[runs["anew"] >= 0].drop_duplicates()
    # One stored number stands for two attractors, or one attractor has two stored numbers.
    clash = pairs.duplicated(["row", "system", "stored"]) | pairs.duplicated(["row", "anew"])
    contradicted = np.zeros(stored.shape, bool)
    contradicted[pairs["row"][clash]] = True
    # An outlier may keep a number of its own, as after slicing, but not that of other runs.
    best = runs.groupby(["row", "system", "stored"])["anew"].transform("max")
    contradicted[row, run] |= ((runs["anew"] < 0) & (best >= 0)).to_numpy()
    return contradicted


def _signature_columns(block: xr.Dataset) -> list[str]:
    return [f"signature {index}" for index in range(block.sizes["signature"])]


def _shown(piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """The position of the one pattern that each run retrieves, and whether only as its negative."""
    if not has_patterns(piece.runs):
        return np.full(piece.counted.shape, _NO_PATTERN), np.zeros(piece.counted.shape, bool)
    retrieved = piece.counts("retrievals", "pattern") > 0
    count = retrieved.sum(axis=-1)
    pattern = np.select(
        [count == 0, count == 1], [_NO_PATTERN, retrieved.argmax(axis=-1)], _SEVERAL_PATTERNS
    )
    return pattern, (count == 1) & ~(piece.hits > 0).any(axis=-1)


def _run_table(piece: Piece, point: xr.Variable) -> pd.DataFrame:
    """A row for each distinct run of a piece. `stimulus` and `trial` are positions in the block."""
    stimulus = xr.Variable(
        stimulus_dim(piece.runs), np.arange(piece.stimuli.start, piece.stimuli.stop)
    )
    trial = xr.Variable("trial", np.arange(piece.trials.start, piece.trials.stop))
    pattern, negative = _shown(piece)
    labels = {
        "point": piece.read(point),
        "stimulus": piece.read(stimulus),
        "trial": piece.read(trial),
        "system": piece.read("system_id"),
        "attractor": piece.read("attractor"),
        "period": piece.read("period"),
        "regime": piece.regime,
        "pattern": pattern,
    }
    counted = piece.counted & pd.notna(labels["attractor"])  # A joined part may lack it.
    table = pd.DataFrame({name: v[counted].astype(np.int64) for name, v in labels.items()})
    table["negative"] = negative[counted]
    table["rests"] = table["regime"] == Regime.EQUILIBRIUM
    # Unassigned runs all have one number, and this keeps their regimes apart.
    is_aperiodic = table["regime"].isin(APERIODIC) & (table["period"] == 0)
    on_no_cycle = is_aperiodic | (table["attractor"] == UNASSIGNED)
    table["aperiodic_regime"] = table["regime"].where(on_no_cycle, -1)
    table[_signature_columns(piece.runs)] = piece.read("attractor_signature", "signature")[counted]
    exponents = np.where(piece.regime == Regime.DIVERGED, np.nan, piece.read("lyapunov"))[counted]
    averaged = exponents > -np.inf
    return table.assign(
        runs=1,
        lyapunov_sum=np.where(averaged, exponents, 0),
        averaged_runs=averaged,
        minus_inf_runs=np.isneginf(exponents),
    )


def _attractors(block: xr.Dataset, dims: list[str], width: int) -> pd.DataFrame:
    """One row per system and attractor. `point` counts over `dims`, so all starts share it.

    `stimulus` and `trial` are positions, the latter of the system's first run.
    """
    attractor = [*_SYSTEM, "attractor", "aperiodic_regime"]
    shown = ["pattern", "negative"]
    how = dict.fromkeys(["runs", "lyapunov_sum", "averaged_runs", "minus_inf_runs"], "sum")
    # A cycle is periodic, whose flag is the least, even if some of its runs reached it late.
    how["trial"] = how["regime"] = "min"
    how["rests"] = "max"  # The same holds for an equilibrium.
    how |= dict.fromkeys(["period", *_signature_columns(block)], "first")

    def merged(table: pd.DataFrame) -> pd.DataFrame:
        return table.groupby([*attractor, *shown], as_index=False).agg(how)

    point = numbered(block, dims)
    parts = [merged(_run_table(piece, point)) for piece in pieces(block, width)]
    # A run that settles inside the window may pass other patterns first, so the majority decides.
    by_shown = merged(pd.concat(parts)).sort_values("runs", ascending=False, kind="stable")
    found = by_shown.groupby(attractor, as_index=False).agg(how | dict.fromkeys(shown, "first"))
    found.loc[found["rests"], "regime"] = Regime.EQUILIBRIUM
    aperiodic = found["aperiodic_regime"] >= 0
    found.loc[aperiodic, "pattern"] = _NO_PATTERN
    found.loc[aperiodic, "negative"] = False

    systems = found.groupby(_SYSTEM)
    found["starts"] = systems["runs"].transform("sum")
    found["trial"] = systems["trial"].transform("min")
    order = ["point", "stimulus", "trial", "attractor", "regime"]
    return found.sort_values(order, ignore_index=True)


def _table(
    found: pd.DataFrame, block: xr.Dataset, dims: list[str], along: str | None
) -> pd.DataFrame:
    share = found["runs"] / found["starts"]
    # A grid of initial states is no random sample, and so gets no interval.
    on_a_grid = any(block.sizes[dim] > 1 for dim in _starts(block) if dim != "start")
    sample_size = 0 if on_a_grid else found["starts"].to_numpy()
    low, high = interval(share.to_numpy(), sample_size)

    columns: dict[str, Any] = {}
    if has_patterns(block):
        columns["stimulus"] = block["stimulus"].values[found["stimulus"]]
    for name in ("seed", "trial"):
        if block[name].dims == ("trial",):
            columns[name] = block[name].values[found["trial"]]
    columns |= {
        "attractor": found["attractor"],
        "branch": found["branch"],
        "starts": found["starts"],
        "runs": found["runs"],
        "share": share,
        "share_low": low,
        "share_high": high,
        "period": found["period"],
        "regime": [Regime(flag).name.lower() for flag in found["regime"]],
        "lyapunov": mean_from_sums(
            found["lyapunov_sum"], found["averaged_runs"], found["minus_inf_runs"]
        ),
        "lyapunov_minus_inf": found["minus_inf_runs"] / found["runs"],
    }
    if has_patterns(block):
        # _SEVERAL_PATTERNS and _NO_PATTERN count from the end.
        names = np.array([*block["pattern"].values, SEVERAL, ""], object)
        columns["pattern"] = names[found["pattern"]]
        columns["negative"] = found["negative"]
    columns["matched_along"] = along or ""
    return at_points(point_table(block, dims, brief=True), found["point"].to_numpy(), columns)
