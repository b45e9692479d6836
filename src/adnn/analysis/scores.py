"""How a search scores and ranks its points, and the tables of its result.

A *cell* is what a row of the study's main table stands for at one point, such as a kind of cue at
a level of noise. A point's score is the value in its worst cell.
"""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.exponents import mean_exponent
from adnn.analysis.main_table import pooled_dims, recognition_table, summary_table
from adnn.analysis.metadata import drawing_attributes, has_flows, has_patterns, is_exponent
from adnn.analysis.outcomes import outcomes_of
from adnn.analysis.ranking import NOT_FRESH
from adnn.analysis.rates import summarise
from adnn.base.errors import InputError
from adnn.engine.runs import COARSE
from adnn.measures.regimes import Regime

_FLOOR = 0.01  # It keeps one rate of zero from making a geometric mean zero.
_TIE_WEIGHT = 1e-9  # less than any difference between two rates
_HUGE = 1e100  # in place of infinity, which the optimiser cannot average


def goal(search: dict[str, Any]) -> tuple[str, int]:
    """The rate or measure that a search is after, and 1 to maximise it or -1 to minimise it."""
    return (search["maximise"], 1) if search["maximise"] else (search["minimise"], -1)


def cell_values(runs: xr.Dataset, name: str) -> np.ndarray:
    """(point, cell): a rate, or the mean of a measure over the runs that have a value.

    An exponent's mean is that of the tables. So one run with -inf neither wins a search for the
    least exponent nor loses one for the greatest, while a cell with nothing else does both.
    """
    if name in outcomes_of(runs):
        summary = summarise(runs, shares=[name], pool=pooled_dims(runs))
    else:
        runs = runs.assign(_goal=_where_measured(runs, name))
        name = "_goal"
        summary = summarise(runs, means=[name], shares=[], pool=pooled_dims(runs))
    return summary[name].transpose("point", ...).values.reshape(runs.sizes["point"], -1)


def _where_measured(runs: xr.Dataset, name: str) -> xr.DataArray:
    """The measure, with NaN where a run has no value.

    A whole number is stored as 0 there: in any run that diverged or whose step is too coarse, and
    for a period not found.
    """
    has_value = runs["regime"] != Regime.DIVERGED
    if has_flows(runs) and name != "step_error":
        has_value &= ~(runs["step_error"] > COARSE)
    if name == "period":
        has_value &= runs["period"] > 0
    # Under another name, only these attributes tell that it is an exponent.
    return runs[name].where(has_value).assign_attrs(drawing_attributes(runs[name]))


def worst_of(values: np.ndarray, sign: int) -> np.ndarray:
    """Each point's score, from values (point, cell). It is NaN where a cell has no value."""
    return sign * (sign * values).min(axis=1)


def mean_of(values: np.ndarray, name: str) -> np.ndarray:
    """Each point's mean over the cells that have a value, from values (point, cell) of `name`."""
    if is_exponent(xr.DataArray(values, name=name)):
        return mean_exponent(values)
    return pd.DataFrame(values).mean(axis=1).to_numpy()


def losses(values: np.ndarray, sign: int, of_rates: bool) -> np.ndarray:
    """What the optimiser minimises, from values (point, cell).

    It follows the score. The other cells break ties, which gives the optimiser a slope where the
    worst rate is zero. For rates that takes their geometric mean, to which a little in every cell
    is worth more than all in a few. A point without a score comes after all that have one.
    """
    # Sorted, so that the order of a sum breaks no tie.
    merits = np.sort(np.clip(sign * values, -_HUGE, _HUGE), axis=1)
    if of_rates:
        if sign < 0:
            merits += 1  # Each is now the share of runs that go the wanted way.
        balance = np.exp(np.log(merits + _FLOOR).mean(axis=1))
    else:
        balance = np.arcsinh(merits).mean(axis=1)  # No huge value may outweigh the score.
    worst = merits[:, 0]
    empty_cells = np.isnan(values).sum(axis=1)
    return np.where(empty_cells > 0, 2 * _HUGE * empty_cells, -worst - _TIE_WEIGHT * balance)


def usable(values: np.ndarray) -> np.ndarray:
    """Which cells have a value at any point, or all cells if none has.

    Some never have one, such as `first_hit` at rest.
    """
    found = ~np.isnan(values).all(axis=0)
    return found if found.any() else np.ones_like(found)


def search_keys(runs: xr.Dataset) -> dict[str, Any]:
    """`Study.search`, as a search's result records it."""
    if "search" not in getattr(runs, "coords", ()):
        raise InputError("this needs the result of a search, as adnn.search returns it")
    return json.loads(runs["search"].attrs["keys"])


def search_table(runs: xr.Dataset) -> pd.DataFrame:
    """Tabulate every point that a search tried.

    The best of these scores are too good, since they were chosen for it. Report the winners' rates
    on fresh trials, which `recognition_table` or `summary_table` gives.

    Args:
        runs: The result of a search.

    Returns:
        What search.csv holds: a row per point in the order tried, with its `generation`, its
        parameters, its `score` in the worst cell, the `mean` of its cells, its `rank`, and the
        `seed` of the trials that it was tried on.

    Examples:
        >>> best = adnn.search("adachi", ranges={"k_r": [0.5, 0.98]}, maximise="ideal", budget=24)
        >>> len(adnn.search_table(best))
        24
    """
    names = ["generation", *search_keys(runs)["ranges"], "score", "mean", "rank", "seed"]
    return pd.DataFrame({name: runs[f"search_{name}"].values for name in names})


def winners_table(runs: xr.Dataset) -> pd.DataFrame:
    """A search's best.csv: its main table, with each point's scores, and where nothing is fresh."""
    search = search_keys(runs)
    name, sign = goal(search)
    parameters = list(search["ranges"])
    tried = search_table(runs).drop_duplicates(parameters)
    winners = pd.DataFrame({parameter: runs[parameter].values for parameter in parameters})
    scores = winners.merge(tried, how="left")
    values = cell_values(runs, name)

    table = recognition_table(runs) if has_patterns(runs) else summary_table(runs)
    point = table["point"].to_numpy()
    # The winners are the best points that were tried, so those with equal scores share a rank.
    ranks = (sign * scores["score"]).rank(method="min", ascending=False).to_numpy(int)
    table.insert(0, "rank", ranks[point])
    table["search_worst"] = scores["score"].to_numpy()[point]
    table["held_out_worst"] = worst_of(values[:, usable(values)], sign)[point]
    table["note"] = np.where(_has_fresh_trials(runs, search), table.get("note", ""), NOT_FRESH)
    return table.sort_values("point", kind="stable", ignore_index=True)


def _has_fresh_trials(runs: xr.Dataset, search: dict[str, Any]) -> np.ndarray:
    """For each row of the main table, whether any of its runs draws something."""
    if runs.sizes["trial"] > 1:
        draws = runs["run_id"].max("trial") > runs["run_id"].min("trial")
    else:  # A single trial has none to differ from.
        draws = search["draws"]
    draws_its_cue = runs.get("drawn_cue", 0) == 1
    fresh = xr.zeros_like(runs["regime"], bool) | draws | draws_its_cue
    runs = runs.assign(_fresh=fresh)
    cells = summarise(runs, means=["_fresh"], shares=[], pool=pooled_dims(runs))
    return cells["_fresh"].values[cells["runs"].values > 0] > 0
