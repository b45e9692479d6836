"""Finding the best grid points on some trials, and judging them on the others."""

import pandas as pd
import xarray as xr

from adnn.analysis.rates import grid_dims, point_blocks, summarise, to_table
from adnn.models.variants import VARIANTS

BEST = 3  # Points reported per variant.


def best_points(runs: xr.Dataset) -> pd.DataFrame:
    """Rank each variant's points by their worst ideal rate over the kinds of cue and noise levels.

    The first half of the trials does the ranking. Each of the best points gets a row per noise
    level and kind, with its rate on the second half, less any run that the first half also had.
    """
    if "variant" not in runs.dims:
        return _best_of_variant(runs)
    variants = (runs.isel(variant=index) for index in range(runs.sizes["variant"]))
    return pd.concat(map(_best_of_variant, variants), ignore_index=True)


def _best_of_variant(runs: xr.Dataset) -> pd.DataFrame:
    used = VARIANTS[runs["variant"].item()].defaults
    dims = [dim for dim in grid_dims(runs) if dim != "noise"]
    runs = runs.isel({dim: [0] for dim in dims if dim not in used})
    half = -(-runs.sizes["trial"] // 2)
    search, held_out = runs.isel(trial=slice(half)), runs.isel(trial=slice(half, None))

    leaders = pd.DataFrame()
    for block in point_blocks(search, whole="noise"):
        ideal = summarise(block)["ideal"].reset_coords(drop=True)
        cells = [dim for dim in ideal.dims if dim not in dims]
        scores = xr.Dataset({"worst": ideal.min(cells), "mean": ideal.mean(cells)})
        scored = scores.expand_dims("point").to_dataframe().reset_index()
        leaders = pd.concat([leaders, scored]).nlargest(BEST, ["worst", "mean"])

    tables = []
    for rank, leader in enumerate(leaders.to_dict("records"), start=1):
        point = {dim: leader[dim] for dim in dims}
        found = summarise(search.sel(point))
        again = summarise(held_out.sel(point)) if held_out.sizes["trial"] else found * float("nan")
        columns = {
            "search_worst": found["ideal"].min(),
            # A cell with no new runs has only one outcome, which the search already saw.
            "held_out_worst": again["ideal"].where(again["runs"] != 0, found["ideal"]).min(),
            "search_ideal": found["ideal"],
            "runs": again["runs"].fillna(0).astype(int),
            **{name: again[name] for name in ("ideal", "ideal_low", "ideal_high")},
        }
        summary = xr.Dataset(columns).broadcast_like(found["ideal"])
        tables.append(to_table(summary, list(columns)))
        tables[-1].insert(0, "rank", rank)
    return pd.concat(tables, ignore_index=True)
