"""A study's main table: summary.csv, or with stored patterns recognition.csv."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.basin_entropy import basin_entropies
from adnn.analysis.cells import groups_of
from adnn.analysis.checking import checked, grid_dims
from adnn.analysis.metadata import has_patterns, is_noisy, start_dims
from adnn.analysis.point_columns import at_points, point_table
from adnn.analysis.rates import reduced_blocks, usual_columns
from adnn.base.errors import InputError

NOISY_NOTE = (
    "noise keeps the model from having a period, so ideal is not defined for this kind of cue"
)


def pooled_dims(runs: xr.Dataset) -> list[str]:
    """The dimensions that a row of the study's main table pools with the trials."""
    return [] if has_patterns(runs) else start_dims(runs)


def _blocks(runs: xr.Dataset, by: str, pool: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """A row for each grid point and group of stimuli that has runs."""
    wanted = usual_columns(runs)
    labels = np.array(groups_of(runs, by)[0])
    noisy = has_patterns(runs) and is_noisy(runs).values.any()
    entropies = basin_entropies(runs) if pool else {}
    done = 0  # grid points
    for block, columns in reduced_blocks(runs, by, wanted, pool):
        points = len(columns["runs"])
        columns |= {name: values[done : done + points] for name, values in entropies.items()}
        done += points
        for name in wanted.means:
            if not _needs_count(runs[name]):
                del columns[f"{name}_runs"]
        point, group = np.nonzero(columns["runs"])
        rows = {by: labels[group]} if has_patterns(runs) else {}
        rows |= {name: values[point, group] for name, values in columns.items()}
        if noisy:
            rows["note"] = np.where(np.isnan(rows["ideal"]), NOISY_NOTE, "")
        yield at_points(point_table(block, grid_dims(block)), point, rows)


def _needs_count(values: xr.DataArray) -> bool:
    """Whether the table says in `<name>_runs` how many runs have a value.

    It does so for the measures that the study asked for. The exponent has a value in all runs that
    did not diverge, and an observable's further statistics in the same runs as its mean.
    """
    return "role" in values.attrs and "statistic" not in values.attrs


def summary_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    runs = checked(runs)
    return _blocks(runs, "stimulus", start_dims(runs))


def summary_table(runs: xr.Dataset) -> pd.DataFrame:
    """Tabulate the regimes and the measures at each grid point, over all trials and starts.

    Identical runs count once, and masked ones not at all. The 95% intervals are Wilson's for
    shares and Student's for means. A grid of starts is no random sample, and gets none.

    Args:
        runs: A result of a sweep, which may have been sliced, masked or joined.

    Returns:
        What summary.csv holds: a row per grid point, with the number of `runs`, the share of each
        regime, and the mean of each measure, all with their intervals. Up to ten exponents are
        `lyapunov`, `lyapunov_2` and so on. Their means leave out the runs with -inf, whose share is
        beside them. A plane of starts with the measure `attractor` adds `basin_entropy` and
        `boundary_entropy` (Daza and others, 2016), in boxes of 5 by 5 starts. With stored patterns
        there is a row for each stimulus, with the columns of `recognition_table`.

    Examples:
        >>> class Logistic(adnn.Model):
        ...     state = ("x",)
        ...     initial = {"x": {"uniform": [0, 1]}}
        ...     r: float = 4
        ...
        ...     def step(self, net, x):
        ...         return self.r * x * (1 - x)
        >>> runs = adnn.sweep(variant=Logistic, r=[3.5, 3.9], trials=9)
        >>> adnn.summary_table(runs).chaotic.tolist()
        [0.0, 1.0]
    """
    return pd.concat(summary_blocks(runs), ignore_index=True)


def recognition_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    runs = checked(runs)
    if not has_patterns(runs):
        raise InputError("these runs have no stored patterns to recognise; use adnn.summary_table")
    return _blocks(runs, "kind")


def recognition_table(runs: xr.Dataset) -> pd.DataFrame:
    """Tabulate how often a network recognises its cues, beside the two baselines.

    Trials in which nothing is drawn count as one run, and masked runs not at all. The 95%
    intervals are Wilson's for shares and Student's for means. Both allow for cues that share a
    drawn set or network.

    Args:
        runs: A result of a sweep with patterns, which may have been sliced, masked or joined.

    Returns:
        What recognition.csv holds: one row per grid point and kind of cue that has runs.

    Examples:
        >>> table = adnn.recognition_table(adnn.sweep("adachi"))
        >>> table.set_index("kind").ideal["stored"].item()
        1.0
    """
    return pd.concat(recognition_blocks(runs), ignore_index=True)
