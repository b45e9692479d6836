"""One number for each point of a figure: a rate, or a variable taken over the distinct runs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from adnn.analysis.metadata import (
    drawing_attributes,
    has_earlier_labels,
    has_flows,
    is_count,
    window_attributes,
)
from adnn.analysis.rates import groups_of, summarise
from adnn.figures.arguments import RATES, check_statistic, pick
from adnn.figures.selection import MOST_STIMULI, Selection, stimulus_title
from adnn.figures.text import GROUP, percentage, short, title, with_subscripts
from adnn.measures.catalogue import QUANTITIES
from adnn.measures.regimes import regime_names

KIND = "kind of cue"  # the coordinate that gives each group's kind
_KIND_TITLES = {
    "stored": "stored cues",
    "cue": "distorted cues",
    "untrained": "untrained cues",
    "rest": "at rest",
}
_LABELS = {  # of variables that are no measure's quantity
    "attractor": "attractors found",
    "hopfield_overlap": "Hopfield network's overlap",
    "nearest_distance": "distance to the nearest pattern",
    "lyapunov_error": "standard error of the exponent",
}
_METHODS = {
    None: "Identical runs count once.",
    "mean": "It is the mean over the distinct runs that have a value.",
    "mode": "It is taken over the distinct runs that have a value, and is the least in a tie.",
}
_PERIOD_MODE = (
    "Where most of the runs that did not diverge have a period, it is the most common of their "
    "periods, and the least in a tie. Elsewhere there is none."
)


class Reduction(NamedTuple):
    # Over `variant` and GROUP, which hold titles, and the shown axes. It has the values asked for,
    # any intervals, and `runs`. Without patterns there is one group, which has no title.
    table: xr.Dataset
    label: str
    method: str  # for the caption
    notes: list[str]

    def dim(self, name: str) -> str:
        """Groups of stimuli have one dimension in the table, whether they are kinds or single."""
        return name if name in self.table.dims else GROUP


def has_intervals(table: xr.Dataset, value: str) -> bool:
    """Whether any point of a Reduction's table has an interval for this value."""
    return f"{value}_low" in table.data_vars and bool(table[f"{value}_low"].notnull().any())


def no_value(value: str) -> str:
    """Why a point, or a whole figure, can lack a value of this variable."""
    if value in QUANTITIES and QUANTITIES[value].when_missing:
        return QUANTITIES[value].when_missing
    if value == "period":
        return "no run has a period"
    if value == "ideal":
        return "a noisy model has no period, and so no ideal rate on stored or given cues"
    return f"no run has a value of {short(value)}"


def _label(values: xr.DataArray) -> str:
    name = str(values.name)
    attrs = drawing_attributes(values)
    label = attrs.get("label", _LABELS.get(name, name))
    return with_subscripts(f"{label} ({attrs['units']})" if "units" in attrs else label)


def stimulus_groups(selection: Selection, runs: xr.Dataset) -> dict[str, xr.Dataset]:
    """The runs of each group of stimuli, by its title. A kind's only member goes by its name."""
    by = selection.group_by
    if by is None:
        return {"": runs}
    labels, _ = groups_of(runs, by)
    groups = {}
    for label in labels[:MOST_STIMULI]:
        members = runs.isel(stimulus=runs[by].values == label)
        named = by == "stimulus" or (members.sizes["stimulus"] == 1 and label != "untrained")
        groups[stimulus_title(members.isel(stimulus=0)) if named else _KIND_TITLES[label]] = members
    return groups


def per_run(selection: Selection, runs: xr.Dataset, value: str) -> tuple[xr.DataArray, str]:
    """A variable with one number per run and shown entry, and its label.

    `hits`, for example, has an entry for each pattern. Unless the figure shows those, it is summed
    over the patterns that `at` names. `closest` gives its least entry, and `lyapunov` its largest.
    """
    at = selection.at
    values = runs[value]
    label = _label(values)
    if values.attrs.get("rate"):
        label += ": share of runs"
    kept = (*runs["regime"].dims, *selection.shown)
    unshown = [str(dim) for dim in values.dims if dim not in kept]
    for dim in unshown:
        if dim in at:
            values = values.isel({dim: pick(dim, values[dim].values, at[dim])})
        if dim == "exponent":
            values = values.sel(exponent=values["exponent"].min())
            continue
        if dim in at:
            label += f": {short(', '.join(map(str, values[dim].values)))}"
        elif dim in ("pattern", "next_pattern"):
            label += ": all patterns"
        else:
            label += ": the sum of its entries"
        values = values.min(dim) if value == "closest" else values.sum(dim, min_count=1)
    if value == "lyapunov" and "exponent" in values.dims:
        label = "Lyapunov exponent"
    elif value == "lyapunov" and (rank := int(values.coords.get("exponent", 0))):
        label = f"Lyapunov exponent number {rank + 1}"
    return values.reset_coords(drop=True), label


def _count_attractors(numbers: xr.DataArray, starts: list[str]) -> xr.DataArray:
    """How many different attractors each cue reaches, from all its trials and starts."""
    over = [dim for dim in ("seed", "trial", *starts) if dim in numbers.dims]

    def count(values: np.ndarray) -> np.ndarray:
        """Once the numbers are sorted, each rise is a new attractor. -1 and NaN are none."""
        ordered = np.sort(values.reshape(*values.shape[: values.ndim - len(over)], -1))
        is_new = (np.diff(ordered, prepend=-1) > 0) & (ordered >= 0)
        return is_new.sum(axis=-1)

    return xr.apply_ufunc(count, numbers, input_core_dims=[over]).broadcast_like(numbers)


def _of_variant(
    selection: Selection, runs: xr.Dataset, names: list[str], statistic: str | None
) -> xr.Dataset:
    """One variant's table. `statistic` is that of the first name; other variables get the mean."""
    by = selection.group_by
    groups = stimulus_groups(selection, runs)
    if by == "stimulus":
        runs = runs.isel(stimulus=slice(MOST_STIMULI))
    shares = [name for name in names if name in selection.rates and name != "runs"]
    variables = [name for name in names if name not in selection.rates]

    means, modes, rates = [], [], []
    renamed: dict[str, str] = {}  # from the columns that `summarise` may give to the table's
    for name in variables:
        values, _ = per_run(selection, runs, name)
        if name == "attractor":
            values = _count_attractors(values, selection.pooled)
        # `summarise` checks the runs, and needs their variables whole, so what is drawn goes under
        # another name. `period` keeps its own, by which `summarise` knows that 0 means none.
        drawn = name if name == "period" else f"drawn {name}"
        runs = runs.assign({drawn: values.assign_attrs(drawing_attributes(runs[name]))})
        if name == names[0] and statistic == "mode":
            modes.append(drawn)
        elif runs[name].attrs.get("rate"):
            rates.append(drawn)
        else:
            means.append(drawn)
        renamed |= {drawn + end: name + end for end in ("", "_runs", "_minus_inf")}
        if not {f"{name}_low", f"{name}_high"} & set(runs["regime"].dims):  # as a user's parameter
            renamed |= {drawn + end: name + end for end in ("_low", "_high")}
        renamed[f"{drawn}_mode"] = name

    table = summarise(
        runs, by, means, shares=shares, rates=rates, modes=modes, pool=selection.pooled
    ).reset_coords(drop=True)
    table = table.rename({old: new for old, new in renamed.items() if old in table})
    if by is None:
        table = table.expand_dims(GROUP)
        kinds = [""]
    else:
        table = table.rename({by: GROUP})
        kinds = [members["kind"].values[0] for members in groups.values()]
    return table.assign_coords({GROUP: list(groups), KIND: (GROUP, kinds)})


def _joined_table(selection: Selection, names: list[str], statistic: str | None) -> xr.Dataset:
    """All variants' tables as one, with the shown axes sorted and described as in the runs."""
    first, at = selection.first, selection.at
    tables = [_of_variant(selection, one.data, names, statistic) for one in selection.variants]
    table = xr.concat(
        tables, "variant", data_vars="all", coords="minimal", compat="override", join="outer"
    )
    table["variant"] = [variant.label for variant in selection.variants]
    for dim in selection.shown:
        if dim not in table.dims or dim not in first.dims:
            continue
        if dim in at and dim not in first["regime"].dims:  # `select` cuts nothing within a run.
            table = table.isel({dim: pick(dim, table[dim].values, at[dim])})
        if table[dim].dtype.kind in "fiu":
            table = table.sortby(dim)
        table[dim].attrs = first[dim].attrs
    if "exponent" in table.dims:
        rank = table["exponent"].values + 1
        table["exponent"] = "exponent", rank, {"long_name": "rank, largest first", "symbol": "rank"}
    return table


def reduce_runs(
    selection: Selection,
    value: str,
    statistic: str | None = None,
    log: bool = False,
    also: Sequence[str] = (),
) -> Reduction:
    """The value at every point of a figure, and those that are `also` drawn.

    `statistic` is "mean" or "mode". With `log`, values of 0 or less are left out.
    """
    check_statistic(value, statistic, log, selection.rates)
    first = selection.first
    regimes = regime_names(has_flows(first))
    if value == "regime":
        table = _joined_table(selection, [*regimes, *also], None)
        label = "share of runs"
    elif value in selection.rates:
        table = _joined_table(selection, [value, *also], None)
        label = RATES[value]
        if value != "runs":
            table[value].attrs["rate"] = 1
    else:
        statistic = statistic or ("mode" if value == "period" or is_count(first[value]) else "mean")
        # `diverged` says why a point has no value.
        table = _joined_table(selection, [value, *also, "diverged"], statistic)
        _, label = per_run(selection, first, value)
        if statistic == "mode":
            label = f"most common {label}"
        if first[value].attrs.get("rate") and statistic == "mean":
            table[value].attrs["rate"] = 1
        table[value].attrs.update(drawing_attributes(first[value]) | window_attributes(first))

    table, unaffected_note = _without_unaffected(table, selection.shown)
    notes = [unaffected_note]
    if "nearest_rule" in selection.rates and "nearest_rule" in (value, *also):
        notes.insert(0, selection.tolerance_note() if table["nearest_rule"].count() else "")
    if value != "regime":
        notes += _missing_value_notes(table, value)
        notes.append(_minus_inf_note(table, value))
    is_of_labels = value in ("regime", "ideal", "recognised", *regimes)
    if is_of_labels and any(has_earlier_labels(one.data) for one in selection.variants):
        notes.append("Runs from files before format 4 keep the labels of adnn 0.3.0.")
    if log and (count := int((table[value] <= 0).sum())):
        table[value] = table[value].where(table[value] > 0)
        notes.append(f"A log scale cannot show the {count:,} values of 0 or less.")
    if selection.group_by == "stimulus" and first.sizes["stimulus"] > MOST_STIMULI:
        notes.append(f"Only the first {MOST_STIMULI} stimuli are drawn.")
    method = _PERIOD_MODE if (value, statistic) == ("period", "mode") else _METHODS[statistic]
    return Reduction(table, label, method, [*notes, *selection.notes])


def zero_period_note(values: xr.DataArray) -> str:
    """For a figure that draws periods as numbers."""
    if values.name == "period" and (values == 0).any():
        return "0 means that at least half of the runs have no period."
    return ""


def _missing_value_notes(table: xr.Dataset, value: str) -> Iterator[str]:
    """Sentences on the points that have runs but no value, and on single runs without one."""
    missing, exists = xr.broadcast(table[value].isnull(), table["runs"] > 0)
    total = int(exists.sum())
    diverged = table.get("diverged", 0) == 1
    partly = ~missing & (table.get(f"{value}_runs", np.inf) < table["runs"])
    for points, reason in (
        (missing & diverged, "every run diverged"),
        (missing & exists & np.logical_not(diverged), no_value(value)),
        (partly, "only some runs have a value"),
    ):
        if count := int(points.sum()):
            yield f"At {count:,} of {total:,} points {reason}." if total > 1 else f"Here {reason}."


def _minus_inf_note(table: xr.Dataset, value: str) -> str:
    """A sentence on the points whose mean exponent has left out some runs."""
    if f"{value}_minus_inf" not in table:
        return ""
    shares = table[f"{value}_minus_inf"].where(np.isfinite(table[value]), 0)
    count = int((shares > 0).sum())
    if not count:
        return ""
    most = percentage(float(shares.max()))
    total = int((table["runs"] > 0).broadcast_like(shares).sum())
    if total == 1:
        return f"The mean leaves out the {most} of the runs that have −∞."
    return (
        f"At {count:,} of {total:,} points the mean leaves out runs with −∞, which are up to "
        f"{most} of a point's runs."
    )


def _without_unaffected(table: xr.Dataset, shown: list[str]) -> tuple[xr.Dataset, str]:
    """Without the kinds of cue on which the first axis cannot act, such as rest under noise."""
    x = shown[0] if shown else ""
    distorts = x in table.dims and table[x].attrs.get("role") == "cue"
    if not distorts or "kind" in shown or "stimulus" in shown:
        return table, ""
    unaffected = table[KIND].isin(["rest", "untrained"] if x == "mix" else ["rest"]).values
    if unaffected.all() or not unaffected.any():
        return table, ""
    names = title(*table[GROUP].values[unaffected])
    return table.isel({GROUP: ~unaffected}), f"Not drawn, since {x} cannot affect them: {names}."
