"""What a search found: its winners' scores on fresh trials, and which of them tied."""

from typing import Any

import pandas as pd
import xarray as xr

from adnn.analysis.ranking import NOT_FRESH
from adnn.analysis.scores import goal, search_keys, search_table, winners_table

FRESH_SCORE = "held_out_worst"  # its column in best.csv


def _by_point(runs: xr.Dataset) -> pd.DataFrame:
    """Each winner's two scores and its rank, and whether any of its cells has fresh trials."""
    table = winners_table(runs)
    table["is_fresh"] = table["note"] != NOT_FRESH
    return table.groupby("point")[[FRESH_SCORE, "search_worst", "rank", "is_fresh"]].max()


def _trials(points: pd.DataFrame) -> str:
    return "fresh trials" if points["is_fresh"].any() else "the search's own runs"


def fresh_scores(runs: xr.Dataset) -> xr.DataArray:
    points = _by_point(runs)
    name, _ = goal(search_keys(runs))
    label = f"score on {_trials(points)}"
    about = {"label": label, "long_name": f"{label}, {name} in the worst cell"}
    return xr.DataArray(points[FRESH_SCORE].to_numpy(), {"point": points.index}, attrs=about)


def winners(runs: xr.Dataset) -> dict[str, Any]:
    """What the macro `winners` in parts.html.jinja shows. Equal scores share a rank."""
    keys = search_keys(runs)
    name, _ = goal(keys)
    parameters = list(keys["ranges"])
    points = _by_point(runs)
    tried = search_table(runs).drop_duplicates(parameters)["score"]

    rows = []
    for point, (fresh, score, rank, _) in points.iterrows():
        equal = (tried == score).sum()
        standing = f"{rank}, tied with {_points(equal - 1)}" if equal > 1 else str(rank)
        values = (str(runs[parameter].sel(point=point).item()) for parameter in parameters)
        rows.append([str(point), f"{fresh:.4g}", f"{score:.4g}", standing, *values])

    fresh, score, *_ = points.iloc[0]
    headline = f"On {_trials(points)}, the first winner has {name} = {fresh:.4g} in its worst cell."
    others = (tried == score).sum() - 1
    ties = f"In the search it scored {score:.4g}"
    ties += f", as did {_points(others)} of the {len(tried):,} tried." if others else "."
    columns = ["point", f"score on {_trials(points)}", "score in the search", "rank in the search"]
    return {"headline": headline, "ties": ties, "columns": [*columns, *parameters], "rows": rows}


def _points(count: int) -> str:
    return f"{count:,} other point{'s' if count > 1 else ''}"
