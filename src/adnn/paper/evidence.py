"""An experiment's runs on each set of patterns, and the rates that verdicts and figures share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from adnn.analysis.intervals import effective_runs, wilson
from adnn.analysis.pieces import distinct
from adnn.paper import designs
from adnn.paper.bitmaps import STORED
from adnn.paper.contents import DATASETS, PUBLISHED, SETS
from adnn.study.store.netcdf import open_results

Data = Mapping[str, xr.Dataset]  # all the datasets, by the names in contents.DATASETS
Quantity = Callable[[xr.Dataset], xr.DataArray]  # a value for each run
Test = Quantity  # 1 if a run passes, 0 if it does not, and NaN if it does not count

FROM_FIXED_STARTS = "from zero or a stored pattern"


def open_data(folder: Path) -> dict[str, xr.Dataset]:
    data = {}
    for name in DATASETS:
        with open_results(folder / f"{name}.nc") as dataset:
            data[name] = dataset.load()
    return data


def label(data: Data, name: str) -> str:
    """What to call a set or family, which depends on whether the user gave the bitmaps."""
    patterns = data["patterns"]
    return str(patterns["label"].sel(set=name).item()) if name in patterns["set"] else name


class Rate(NamedTuple):
    """A share of distinct runs. If nothing was drawn it is `exact`, and low = high = the share."""

    passed: int
    runs: int
    low: float
    high: float
    exact: bool = False

    @classmethod
    def of(cls, passed: xr.DataArray) -> "Rate":
        """From 1, 0 or NaN (not counted) for each run. The runs of a trial share its draws."""
        others = [dim for dim in passed.dims if dim != "trial"]
        passes_by_trial = passed.sum(others).values
        runs_by_trial = passed.count(others).values
        passes = int(passes_by_trial.sum())
        runs = int(runs_by_trial.sum())
        if not runs:
            return cls(0, 0, 0.0, 1.0)
        share = passes / runs
        if np.count_nonzero(runs_by_trial) == 1:
            return cls(passes, runs, share, share, exact=True)
        low, high = wilson(share, effective_runs(passes_by_trial, runs_by_trial))
        return cls(passes, runs, float(low), float(high))

    @property
    def share(self) -> float:
        return self.passed / self.runs if self.runs else np.nan

    def brief(self) -> str:
        """For a table's cell: "3.3% (2.4 to 4.6)", or "4 of 4" or "yes" if it is exact."""
        if self.exact and self.runs == 1:
            return "yes" if self.passed else "no"
        if self.exact or not self.runs:
            return f"{self.passed} of {self.runs}"
        return f"{self.share:.1%} ({100 * self.low:.1f} to {100 * self.high:.1f})"

    def without_interval(self) -> str:
        return self.brief() if self.exact else f"{self.share:.1%}"

    def __str__(self) -> str:
        if self.exact or not self.runs:
            return f"{self.passed} of {self.runs}"
        return f"{self.share:.1%} of {self.runs:,} ({self.low:.1%} to {self.high:.1%})"


def counted(runs: xr.Dataset, value: Quantity) -> xr.DataArray:
    """A value of each distinct run, or of each group of runs that it sums up; NaN for repeats."""
    # Plain variables are not aligned by their coordinates, which would be most of the cost.
    values = value(runs).variable
    is_distinct = distinct(runs).variable
    summed_up = set(is_distinct.dims) - set(values.dims)
    return xr.DataArray(values.where(is_distinct.any(summed_up)))


@dataclass(frozen=True)
class Evidence:
    """One experiment's runs on the published set and on both families."""

    experiment: str
    runs: dict[str, xr.Dataset]
    labels: dict[str, str]

    @classmethod
    def of(cls, data: Data, experiment: str, sets: tuple[str, ...] = SETS) -> "Evidence":
        runs = {name: data[f"{experiment}_{name}"] for name in sets}
        return cls(experiment, runs, {name: label(data, name) for name in sets})

    @property
    def files(self) -> str:
        return "; ".join(f"data/{self.experiment}_{name}.nc" for name in self.runs)

    def sel(self, **where: object) -> "Evidence":
        return replace(self, runs={name: runs.sel(where) for name, runs in self.runs.items()})

    def rates(self, test: Test) -> dict[str, Rate]:
        """For each set, the share of its distinct runs that pass."""
        return {name: Rate.of(counted(runs, test)) for name, runs in self.runs.items()}

    def values(self, value: Quantity, name: str = PUBLISHED) -> np.ndarray:
        """Of one set's distinct runs, without NaNs."""
        found = counted(self.runs[name], value).values.ravel()
        return found[~np.isnan(found)]

    def median(self, value: Quantity, *sets: str) -> float:
        """Over the distinct runs of these sets, or of all."""
        found = np.concatenate([self.values(value, name) for name in sets or self.runs])
        return float(np.median(found)) if len(found) else np.nan


def by_start(resting: Evidence) -> tuple[Evidence, Evidence]:
    """The runs from random starts, which every set has many of, and those from the fixed starts."""
    return resting.sel(start=["random"]), resting.sel(start=list(designs.FIXED_STARTS))


def variable(name: str) -> Quantity:
    return lambda runs: runs[name]


def largest_exponent(runs: xr.Dataset) -> xr.DataArray:
    return runs["lyapunov"].isel(exponent=0)


def recalled(runs: xr.Dataset) -> xr.DataArray:
    """How many stored patterns a run shows, as they are or as negatives."""
    return (runs["retrievals"] > 0).sum("pattern")


def recognised_under_masks(data: Data) -> dict[str, xr.DataArray]:
    """For each set, `recognised` over (alpha, stimulus, trial), with a new mask in each trial."""
    found = {name: data[f"occlusion_{name}"]["recognised"] for name in SETS}
    # On the published set each mask is a cue of its own, in one trial. Lay those out as trials.
    trials = range(sum(designs.mask_counts()))
    names = [[designs.mask_name(pattern, trial) for trial in trials] for pattern in STORED]
    by_cue = found[PUBLISHED].isel(trial=0).transpose("alpha", "stimulus")
    rows = by_cue.sel(stimulus=np.ravel(names)).values.reshape(-1, len(STORED), len(trials))
    coords = {"alpha": by_cue["alpha"].values, "stimulus": list(STORED), "trial": trials}
    return found | {PUBLISHED: xr.DataArray(rows, coords)}
