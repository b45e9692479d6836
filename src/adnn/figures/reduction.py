"""One number for each point of a figure: a rate, or a variable taken over the distinct runs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from adnn.analysis.metadata import drawing_attributes, has_patterns
from adnn.analysis.rates import groups_of, summarise
from adnn.figures import style
from adnn.figures.arguments import RATES, check_statistic, pick, rates_of
from adnn.figures.selection import MOST_STIMULI, Selection, stimulus_title
from adnn.figures.text import GROUP, short, title, with_subscripts
from adnn.measures.catalogue import QUANTITIES

KIND = "kind of cue"  # of each group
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


def no_value(value: str) -> str:
    """Why a point, or a whole figure, can lack a value of this variable."""
    if value in QUANTITIES and QUANTITIES[value].when_missing:
        return QUANTITIES[value].when_missing
    return {
        "period": "no run has a period",
        "ideal": "a noisy model has no period, and so no ideal rate on stored or given cues",
    }.get(value, f"no run has a value of {short(value)}")


def _label(values: xr.DataArray) -> str:
    attrs, name = drawing_attributes(values), str(values.name)
    label = attrs.get("label", _LABELS.get(name, name))
    return with_subscripts(f"{label} ({attrs['units']})" if "units" in attrs else label)


def _grouping(selection: Selection) -> str | None:
    """Stimuli are pooled by kind, unless they are named or shown."""
    if not has_patterns(selection.first):
        return None
    named = "stimulus" in selection.at and "kind" not in selection.shown
    return "stimulus" if named or "stimulus" in selection.shown else "kind"


def stimulus_groups(selection: Selection, runs: xr.Dataset) -> dict[str, xr.Dataset]:
    """The runs of each group of stimuli, by its title. A kind's only member goes by its name."""
    if (by := _grouping(selection)) is None:
        return {"": runs}
    groups = {}
    for label in groups_of(runs, by)[0][:MOST_STIMULI]:
        members = runs.isel(stimulus=runs[by].values == label)
        named = by == "stimulus" or (members.sizes["stimulus"] == 1 and label != "untrained")
        groups[stimulus_title(members.isel(stimulus=0)) if named else _KIND_TITLES[label]] = members
    return groups


def per_run(selection: Selection, runs: xr.Dataset, value: str) -> tuple[xr.DataArray, str]:
    """A variable without those of its own dimensions that are not shown, and its label."""
    values, label, at = runs[value], _label(runs[value]), selection.at
    label += ": share of runs" * bool(values.attrs.get("rate"))
    for dim in (str(d) for d in values.dims if d not in (*runs["regime"].dims, *selection.shown)):
        if dim in at:
            values = values.isel({dim: pick(dim, values[dim].values, at[dim])})
        if dim == "exponent":
            values = values.sel(exponent=values["exponent"].min())
        else:
            every = "all patterns" if "pattern" in dim else "the sum of its entries"
            label += f": {short(', '.join(map(str, values[dim].values))) if dim in at else every}"
            values = values.min(dim) if value == "closest" else values.sum(dim, min_count=1)
    if "exponent" in values.dims:
        label = "Lyapunov exponent"
    elif value == "lyapunov" and (rank := int(values.coords.get("exponent", 0))):
        label = f"Lyapunov exponent number {rank + 1}"
    return values.reset_coords(drop=True), label


def _count_attractors(numbers: xr.DataArray, starts: list[str]) -> xr.DataArray:
    """How many different attractors each cue reaches, from all its trials and starts."""

    def count(values: np.ndarray) -> np.ndarray:
        ordered = np.sort(values.reshape(*values.shape[: values.ndim - len(over)], -1))
        return ((np.diff(ordered, prepend=-1) > 0) & (ordered >= 0)).sum(axis=-1)

    over = [dim for dim in ("seed", "trial", *starts) if dim in numbers.dims]
    return xr.apply_ufunc(count, numbers, input_core_dims=[over]).broadcast_like(numbers)


def _of_variant(
    selection: Selection, runs: xr.Dataset, names: list[str], statistic: str | None
) -> xr.Dataset:
    """`statistic` is that of the first name, and any other variable gets its mean."""
    by, groups = _grouping(selection), stimulus_groups(selection, runs)
    runs = runs.isel(stimulus=slice(MOST_STIMULI)) if by == "stimulus" else runs
    rates = rates_of(has_patterns(runs))
    wanted: dict[str, list[str]] = {"means": [], "modes": [], "rates": []}
    columns: dict[str, str] = {}
    for name in (name for name in names if name not in rates):
        values = per_run(selection, runs, name)[0]
        if name == "attractor":
            values = _count_attractors(values, selection.pooled)
        # What is cut goes under another name, since the check of the runs needs the variable whole.
        drawn = name if name == "period" else f"drawn {name}"
        runs = runs.assign({drawn: values})
        method = "rates" if runs[name].attrs.get("rate") else "means"
        wanted["modes" if name == names[0] and statistic == "mode" else method].append(drawn)
        columns |= {drawn + end: name + end for end in ("", "_low", "_high", "_runs")}
        columns[f"{drawn}_mode"] = name
    shares = [name for name in names if name in rates and name != "runs"]
    table = summarise(runs, by, shares=shares, pool=selection.pooled, **wanted)
    table = table.reset_coords(drop=True).rename({c: columns[c] for c in columns if c in table})
    table = table.rename({by: GROUP}) if by else table.expand_dims(GROUP)
    kinds = [members["kind"].values[0] if by else "" for members in groups.values()]
    return table.assign_coords({GROUP: list(groups), KIND: (GROUP, kinds)})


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
    check_statistic(value, statistic, log)
    first, at = selection.first, selection.at
    counted = value in (*rates_of(has_patterns(first)), "regime")
    statistic = None if counted else statistic or ("mode" if value == "period" else "mean")
    names = [*(style.REGIME_COLOURS if value == "regime" else [value]), *also]
    names += [] if counted else ["diverged"]  # It says why a point has no value.
    tables = [_of_variant(selection, part.data, names, statistic) for part in selection.parts]
    table = xr.concat(
        tables, "variant", data_vars="all", coords="minimal", compat="override", join="outer"
    )
    table["variant"] = [part.label for part in selection.parts]
    for dim in (dim for dim in selection.shown if dim in table.dims and dim in first.dims):
        if dim in at and dim not in first["regime"].dims:
            table = table.isel({dim: pick(dim, table[dim].values, at[dim])})
        table = table.sortby(dim) if table[dim].dtype.kind in "fiu" else table
        table[dim].attrs = first[dim].attrs
    if "exponent" in table.dims:
        rank = table["exponent"].values + 1
        table["exponent"] = "exponent", rank, {"long_name": "rank, largest first", "symbol": "rank"}

    if value not in ("regime", "runs") and (counted or f"{value}_low" in table):
        table[value].attrs["rate"] = 1
    if not counted:
        table[value].attrs.update(drawing_attributes(first[value]))
    table, unaffected = _without_unaffected(table, selection.shown)
    notes = [unaffected, *(_dropped(table, value) if value != "regime" else ())]
    if log and (count := int((table[value] <= 0).sum())):
        table[value] = table[value].where(table[value] > 0)
        notes.append(f"A log scale cannot show the {count:,} values of 0 or less.")
    if _grouping(selection) == "stimulus" and first.sizes["stimulus"] > MOST_STIMULI:
        notes.append(f"Only the first {MOST_STIMULI} stimuli are drawn.")
    label = RATES.get(value, "share of runs") if counted else per_run(selection, first, value)[1]
    label = f"most common {label}" if statistic == "mode" else label
    method = _PERIOD_MODE if (value, statistic) == ("period", "mode") else _METHODS[statistic]
    return Reduction(table, label, method, [*notes, *selection.notes])


def zero_period_note(values: xr.DataArray) -> str:
    """For a figure that draws periods as numbers."""
    if values.name == "period" and (values == 0).any():
        return "0 means that at least half of the runs have no period."
    return ""


def _dropped(table: xr.Dataset, value: str) -> Iterator[str]:
    """Sentences on the points that have runs but no value, and on single runs without one."""
    missing, exists = xr.broadcast(table[value].isnull(), table["runs"] > 0)
    total, diverged = int(exists.sum()), table.get("diverged", 0) == 1
    partly = ~missing & (table.get(f"{value}_runs", np.inf) < table["runs"])
    for points, reason in (
        (missing & diverged, "every run diverged"),
        (missing & exists & np.logical_not(diverged), no_value(value)),
        (partly, "only some runs have a value"),
    ):
        if count := int(points.sum()):
            yield f"At {count:,} of {total:,} points {reason}." if total > 1 else f"Here {reason}."


def _without_unaffected(table: xr.Dataset, shown: list[str]) -> tuple[xr.Dataset, str]:
    """Without the kinds of cue on which the first axis cannot act, such as rest under noise."""
    x, kinds = next(iter(shown), ""), table[KIND].values
    flat = (kinds == "rest") | ((kinds == "untrained") & (x == "mix"))
    distorts = x in table.dims and table[x].attrs.get("role") == "cue"
    if not distorts or len(set(flat)) == 1 or {"kind", "stimulus"} & set(shown):
        return table, ""
    names = title(*table[GROUP].values[flat])
    return table.isel({GROUP: ~flat}), f"Not drawn, since {x} cannot affect them: {names}."
