"""Which attractors the starts end on, and which of them continue each other along an axis."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from adnn.analysis.blocks import BLOCK_ITEMS, broadcast, point_blocks, split, stimulus_dim
from adnn.analysis.checking import checked, grid_dims, require
from adnn.analysis.intervals import interval
from adnn.analysis.metadata import has_patterns, role, start_dims
from adnn.analysis.pieces import Piece, pieces
from adnn.analysis.point_columns import at_points, point_table
from adnn.base.errors import InputError
from adnn.measures.built_in.attractor import TOLERANCE, number_attractors
from adnn.measures.regimes import Regime

NO_PERIOD = -1
SEVERAL = "(several)"
_SYSTEM = ["point", "stimulus", "system"]  # Runs that share these differ only in the start.


def basins_table(runs: xr.Dataset, along: str | None = None) -> pd.DataFrame:
    """Tabulate each attractor's share of the starts, per grid point and cue.

    Shares are over the distinct runs that differ only in their start. Runs without a period are
    numbered -1, with a row for each regime. As in the global continuation of Attractors.jl
    (Datseris, Rossi and Wagemakers, 2023), attractors at neighbouring values of an axis are matched
    by distance: two get one `branch` if they have the same period and pattern, and each one's
    signature is the nearest to the other's.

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


def matching_axis(runs: xr.Dataset) -> str | None:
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
    require(runs, ["attractor_signature", "system_id", *["retrievals"] * has_patterns(runs)])
    along, starts = along or matching_axis(runs), _starts(runs)
    if along is not None and (along not in grid_dims(runs) or along in starts):
        raise InputError(f"along: '{along}' is not a swept axis other than a start")
    width = runs.sizes.get("pattern", 1) + runs.sizes["signature"]
    for block in point_blocks(runs, [*starts, *([along] if along else [])], width):
        dims = [dim for dim in grid_dims(block) if dim not in starts]
        found = _attractors(with_common_numbers(block), dims, width)
        found["branch"] = _branches(found, block, dims, along)
        yield _table(found, block, dims, along)


def with_common_numbers(block: xr.Dataset) -> xr.Dataset:
    """Each sweep numbers its attractors alone, so after a join of starts or seeds they may clash.

    Where the numbers of a point and stimulus contradict the signatures, those give new ones.
    """
    if not _starts(block) and "trial" not in block["seed"].dims:
        return block
    dims = [dim for dim in grid_dims(block) if dim not in _starts(block)]
    rows, starts = [*dims, *["stimulus"] * has_patterns(block)], ["trial", *_starts(block)]
    order, count = [*rows, *starts], math.prod(block.sizes[dim] for dim in starts)
    tolerance = block["attractor"].attrs.get("tolerance", TOLERANCE)
    numbers = []
    for part in split(block, rows, BLOCK_ITEMS // (count * block.sizes["signature"])):
        stored, system, period = (
            broadcast(part[name].variable, part, order).reshape(-1, count)
            for name in ("attractor", "system_id", "period")
        )
        period = np.where(stored >= 0, period, 0)  # Masked runs stay masked.
        signature, error = (
            broadcast(values.variable, part, [*order, "signature"]).reshape(*period.shape, -1)
            for values in (
                part["attractor_signature"],
                part.get("attractor_error", xr.DataArray(np.nan)),
            )
        )
        recorded = np.isfinite(error).any(axis=-1).reshape(period.shape)
        if ((recorded & (period > 0)).any(axis=1) & (~recorded & (period > 0)).any(axis=1)).any():
            raise InputError(
                "the signatures of attractors in format 2 cannot be compared with today's; "
                "tabulate the files apart, or run the earlier study again"
            )
        anew = number_attractors(system, period, signature, tolerance, error=error)
        row, run = np.nonzero(period > 0)
        columns = {"system": system, "stored": stored, "anew": anew}
        pairs = pd.DataFrame({"row": row, **{n: v[row, run] for n, v in columns.items()}})
        pairs = pairs.drop_duplicates()
        clash = pairs.duplicated(["row", "system", "stored"]) | pairs.duplicated(["row", "anew"])
        renumbered = np.isin(np.arange(len(stored)), pairs["row"][clash])
        numbers.append(np.where(renumbered[:, None] & (period > 0), anew, stored))
    shape = [block.sizes[dim] for dim in order]
    return block.assign(attractor=(order, np.concatenate(numbers).reshape(shape)))


def _shown(piece: Piece) -> np.ndarray:
    """2s for pattern s alone, 2s + 1 for only its negative, -1 for none and -2 for several."""
    if not has_patterns(piece.runs):
        return np.full(piece.counted.shape, -1)
    hit = piece.hits > 0
    retrieved = piece.counts("retrievals", "pattern") > 0
    count = retrieved.sum(axis=-1)
    alone = 2 * retrieved.argmax(axis=-1) + ~hit.any(axis=-1)
    return np.select([count == 0, count == 1], [-1, alone], -2)


def _attractors(block: xr.Dataset, dims: list[str], width: int) -> pd.DataFrame:
    """One row per system and attractor. `point` counts over `dims`, so all starts share it.

    `stimulus` and `trial` are positions, the latter of the system's first run.
    """
    shape = [block.sizes[dim] for dim in dims]
    point = xr.Variable(dims, np.arange(math.prod(shape)).reshape(shape))
    signature = [f"signature {index}" for index in range(block.sizes["signature"])]
    keys = [*_SYSTEM, "attractor", "aperiodic"]
    sums = {"runs": "sum", "exponents": "sum", "finite": "sum", "trial": "min"}
    sums |= dict.fromkeys(["period", "regime", *signature], "first")
    parts = []
    for piece in pieces(block, width):
        positions = {
            name: xr.Variable(dim, np.arange(cut.start, cut.stop))
            for name, dim, cut in (
                ("stimulus", stimulus_dim(block), piece.stimuli),
                ("trial", "trial", piece.trials),
            )
        }
        arrays = {
            **{name: piece.read(at) for name, at in {"point": point, **positions}.items()},
            **{name: piece.read(name) for name in ("attractor", "period", "regime")},
            **{"system": piece.read("system_id"), "shown": _shown(piece)},
        }
        counted = piece.counted & pd.notna(arrays["attractor"])  # A joined part may lack it.
        table = pd.DataFrame({n: v[counted].astype(np.int64) for n, v in arrays.items()})
        table["aperiodic"] = table["regime"].where(table["attractor"] == NO_PERIOD, -1)
        table[signature] = piece.read("attractor_signature", "signature")[counted]
        exponents = piece.read("lyapunov")[counted]
        finite = ~np.isnan(exponents)
        table = table.assign(runs=1, finite=finite, exponents=np.where(finite, exponents, 0))
        parts.append(table.groupby([*keys, "shown"], as_index=False).agg(sums))
    by_shown = pd.concat(parts).groupby([*keys, "shown"], as_index=False).agg(sums)
    # A run that settles inside the window may pass other patterns first, so the majority decides.
    by_shown = by_shown.sort_values("runs", ascending=False, kind="stable")
    found = by_shown.groupby(keys, as_index=False).agg(sums | {"shown": "first"})
    found.loc[found["attractor"] == NO_PERIOD, "shown"] = -1
    systems = found.groupby(_SYSTEM)
    found["starts"] = systems["runs"].transform("sum")
    found["trial"] = systems["trial"].transform("min")
    order = ["point", "stimulus", "trial", "attractor", "regime"]
    return found.sort_values(order, ignore_index=True)


def _nearest(tree: np.ndarray, asked: np.ndarray, reach: float) -> np.ndarray:
    """Each asked row's nearest row of `tree`, or len(tree) if none is within reach."""
    return KDTree(tree).query(asked, distance_upper_bound=reach)[1]


def _branches(
    found: pd.DataFrame, block: xr.Dataset, dims: list[str], along: str | None
) -> pd.Series:
    cycles = found[found["attractor"] != NO_PERIOD]
    if along is None or cycles.empty:
        return found["attractor"]
    rank = xr.Variable(along, np.argsort(np.argsort(block[along].values)))
    others = [block.sizes[dim] for dim in dims if dim != along]
    line = xr.Variable(
        [d for d in dims if d != along], np.arange(math.prod(others)).reshape(others)
    )
    cycles = cycles.assign(line=broadcast(line, block, dims).ravel()[cycles["point"]])
    step = broadcast(rank, block, dims).ravel()[cycles["point"]]
    lines = ["line", "stimulus", "trial"]
    alike = cycles.groupby([*lines, "period", "shown"]).ngroup().to_numpy()

    # One more coordinate keeps all but the candidates for a match out of each other's reach.
    signature = cycles.filter(like="signature ").to_numpy()
    signature = signature / max(1.0, np.abs(signature).max())
    reach = 2.0 * signature.shape[1]
    place = alike * (block.sizes[along] + 1) + step
    here, before = (np.column_stack([2 * reach * (place - back), signature]) for back in (0, 1))
    previous, following = _nearest(here, before, reach), _nearest(before, here, reach)
    index = np.arange(len(cycles))
    root = np.where(np.append(following, -1)[previous] == index, previous, index)
    while (root != root[root]).any():
        root = root[root]

    begun = cycles.assign(step=step, row=index)[root == index].sort_values("step", kind="stable")
    number = np.empty(len(cycles), int)
    number[begun["row"]] = begun.groupby(lines).cumcount()
    return pd.Series(number[root], cycles.index).reindex(found.index, fill_value=NO_PERIOD)


def _table(
    found: pd.DataFrame, block: xr.Dataset, dims: list[str], along: str | None
) -> pd.DataFrame:
    share, shown = found["runs"] / found["starts"], found["shown"].to_numpy()
    # A grid of initial states is no random sample.
    on_a_grid = any(block.sizes[dim] > 1 for dim in _starts(block) if dim != "start")
    low, high = interval(share.to_numpy(), found["starts"].to_numpy() * (not on_a_grid))
    replicates = [name for name in ("seed", "trial") if block[name].dims == ("trial",)]
    columns = {
        **{name: block[name].values[found["trial"]] for name in replicates},
        **{name: found[name] for name in ("attractor", "branch", "starts", "runs")},
        **{"share": share, "share_low": low, "share_high": high, "period": found["period"]},
        "regime": [Regime(flag).name.lower() for flag in found["regime"]],
        "lyapunov": found["exponents"] / found["finite"].where(found["finite"] > 0),
    }
    if has_patterns(block):
        names = np.array([*block["pattern"].values, SEVERAL, ""], object)
        columns = {"stimulus": block["stimulus"].values[found["stimulus"]], **columns}
        columns["pattern"] = names[np.where(shown < 0, shown, shown // 2)]
        columns["negative"] = (shown >= 0) & (shown % 2 == 1)
    columns["matched_along"] = along or ""
    return at_points(point_table(block, dims, brief=True), found["point"].to_numpy(), columns)
