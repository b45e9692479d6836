"""The check of a Dataset, however xarray has sliced or joined it.

`checked` brings runs to one shape: any grid dimensions, then `stimulus` if there are patterns, and
`trial`. What cannot be brought to it without a wrong answer is refused.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.exponents import MOST_EXPONENTS
from adnn.analysis.metadata import all_axes, has_patterns, is_unset, models, without_unused_axes
from adnn.base.errors import InputError
from adnn.models.variants import BUILT_IN
from adnn.study.store.chunked import unchunked
from adnn.study.store.migrations import upgrade

REPLICATES = ("seed", "trial")  # Along these, runs differ only in their random draws.
WINDOW = ("transient", "steps", "dt")
_OWN_DIMS = ("neuron", "exponent", "signature")
_PATTERN_DIMS = ("pattern", "next_pattern")
_NEEDED = ("regime", "lyapunov", "period", "run_id", "model", "seed")
_NEEDED_WITH_PATTERNS = (
    "hits",
    "echoes",
    "recognised",
    "ideal",
    "set_id",
    "cue_id",
    "nearest",
    "nearest_distance",
    "hopfield",
    "stimulus",
    "kind",
    "target",
    "pattern",
    "pattern_index",
    "patterns",
    "neurons",
    "default_tolerance",
)
# The dimensions that patterns add, and the coordinates that lie along each.
_COMPANIONS = {"stimulus": ("kind", "target"), "pattern": ("pattern_index",)}


def _own_dims(runs: xr.Dataset) -> tuple[str, ...]:
    """Those along which one run has several values."""
    return (*_OWN_DIMS, *_PATTERN_DIMS) if has_patterns(runs) else _OWN_DIMS


def grid_dims(runs: xr.Dataset) -> list[str]:
    """The dimensions of a run other than its stimulus and trial, a user's own included."""
    others = [*REPLICATES, *_own_dims(runs)]
    if has_patterns(runs):
        others.append("stimulus")
    return [str(dim) for dim in runs["regime"].dims if dim not in others]


def restored(dataset: xr.Dataset, main: str) -> xr.Dataset:
    """Any result that has the variable `main`, in today's layout and with labelled dimensions.

    A single stimulus or pattern becomes a dimension again, and dask's arrays act like a file's.
    """
    if not isinstance(dataset, xr.Dataset):
        raise InputError(f"this needs a whole Dataset, not a {type(dataset).__name__}")
    require(dataset, [main])
    for dim, size in dataset.sizes.items():
        if size == 0 and not str(dim).startswith("matrix_"):  # A matrix of zeros has no links.
            raise InputError(f"the selection along '{dim}' is empty")
    dataset = upgrade(unchunked(dataset))
    is_schedule = "switch" in dataset.coords  # There `stimulus` labels the segments.
    if has_patterns(dataset) and not is_schedule:
        for dim, companions in _COMPANIONS.items():
            if dim in dataset.coords:
                dataset = _as_dimension(dataset, dim, *companions)
    unlabelled = [dim for dim in dataset[main].dims if dim not in dataset.coords]
    return dataset.assign_coords({dim: np.arange(dataset.sizes[dim]) for dim in unlabelled})


def checked(runs: xr.Dataset) -> xr.Dataset:
    """The runs in the shape that tables take.

    `lyapunov` is then the largest exponent, and any further ones are `lyapunov_2` and so on.
    """
    runs = with_axes(restored(runs, "regime"), _NEEDED)
    runs = _exponents_apart(runs)
    for dim in _own_dims(runs):
        if dim in runs["regime"].dims:
            raise InputError(
                f"a join or a mask over '{dim}' has split the runs; reduce a mask, as by "
                f".any('{dim}')"
            )
    runs = with_seeds_as_trials(runs)
    if not has_patterns(runs):
        return one_setting_along(runs, ["trial"])
    require(runs, _NEEDED_WITH_PATTERNS)
    # The nearest-pattern baseline needs the tolerance, if a model has one or the config sets it.
    in_a_model = any("tolerance" in model["defaults"] for model in models(runs).values())
    in_the_config = '"tolerance"' in runs.attrs.get("config", "")
    if in_a_model or in_the_config:
        require(runs, ["tolerance"])
    for name in ("kind", "target"):
        runs = _constant_along(runs, name, [d for d in runs[name].dims if d != "stimulus"])
    runs = runs.drop_vars(["cue", "stored"], errors="ignore")  # No table reads the pixels.
    runs = one_setting_along(runs, ["stimulus", "trial"])
    _check_patterns(runs)
    return runs


def with_axes(dataset: xr.Dataset, needed: Iterable[str]) -> xr.Dataset:
    """A result that has the needed variables and says what each point is, without unused axes."""
    require(dataset, needed)
    if not all_axes(dataset):
        raise InputError(
            "the coordinates have lost their attributes, which mark the axes; keep them"
        )
    if dataset.sizes.get("variant", 1) > 1 and "variant" not in dataset["model"].dims:
        variants = set(dataset["variant"].values.tolist())
        if len(variants) > 1 and variants & models(dataset).keys():
            raise InputError("the join kept one file's coordinates for all; join with adnn.concat")
    return without_unused_axes(dataset)


def one_setting_along(
    dataset: xr.Dataset, dims: Collection[str], labels: Iterable[str] = ()
) -> xr.Dataset:
    """Refuse to pool, along these dimensions, runs of different networks or other `labels`."""
    dataset = one_rule_along(dataset, dims)
    if set(dims) & set(dataset["model"].dims):
        dataset = dataset.assign_coords(model=_one_text_per_model(dataset["model"].variable))
    for name in (*all_axes(dataset), "model", *WINDOW, *labels):
        if name in dataset.coords:
            dataset = _constant_along(dataset, name, dims)
    _refuse_matrices_with_one_name(dataset)
    return dataset


def one_rule_along(dataset: xr.Dataset, dims: Collection[str]) -> xr.Dataset:
    """Refuse to pool, along these dimensions, runs that different rules have labelled."""
    if "regime_rule" not in dataset.coords:
        return dataset
    try:
        return _constant_along(dataset, "regime_rule", dims)
    except InputError:
        raise InputError(
            "'regime_rule' differs between runs that would be pooled, so their labels mean "
            "different things; run the earlier study again, join along a new name, or pool them "
            "all the same after .drop_vars('regime_rule')"
        ) from None


def _refuse_matrices_with_one_name(dataset: xr.Dataset) -> None:
    """The axes know a matrix only by its name, so they cannot tell two such networks apart."""
    names: Counter[str] = Counter()
    for coordinate, values in dataset.coords.items():
        if str(coordinate).endswith("_values"):
            names.update(values.attrs.get("matrix", "").splitlines())
    shared = [name for name, count in names.items() if count > 1]
    if not shared:
        return
    trials_were_joined = "trial" in dataset["seed"].dims or not dataset.indexes["trial"].is_unique
    if trials_were_joined:
        raise InputError(
            f"different matrices are named '{shared[0]}', and their trials would be pooled; join "
            "along a new name"
        )


def _one_text_per_model(texts: xr.Variable) -> xr.Variable:
    """The coordinate `model`, in which all descriptions of one model are replaced by the first.

    One model can have several: releases word a built-in network differently, and a comment changes
    a user's source.
    """
    first_texts: dict[str, str] = {}
    first_graphs: dict[str, str] = {}

    def first_text(text: Any) -> Any:
        if is_unset(text):
            return text
        model = json.loads(text)
        code = None if model["name"] in BUILT_IN else model["digest"]
        # Classes with one source may differ through a file or a helper, which their graphs show.
        size, graph = model.get("graph", (None, ""))
        first_graph = first_graphs.setdefault(json.dumps([model["name"], code, size]), graph)
        if graph != first_graph:
            code = graph
        initial = model.get("initial") or {}
        drawn_starts = {name: start for name, start in initial.items() if isinstance(start, dict)}
        identity = json.dumps([model["name"], code, drawn_starts], sort_keys=True)
        return first_texts.setdefault(identity, text)

    codes, different = pd.factorize(texts.values.ravel(), use_na_sentinel=False)
    replacements = np.array([first_text(text) for text in different], object)
    return texts.copy(data=replacements[codes].reshape(texts.shape))


def require(dataset: xr.Dataset, names: Iterable[str]) -> None:
    for name in names:
        if name not in dataset.variables:
            raise InputError(
                f"this needs '{name}', which the Dataset lacks; keep all variables of a sweep, and "
                "select without drop=True"
            )


def _exponents_apart(runs: xr.Dataset) -> xr.Dataset:
    if "exponent" in runs.coords and 0 not in runs["exponent"].values:
        raise InputError("the selection along 'exponent' lacks the largest, which is number 0")
    if "exponent" not in runs["lyapunov"].dims:
        return runs
    if "exponent" not in runs["regime"].dims:
        numbers, spectrum = runs["exponent"].values, runs["lyapunov"].variable
        largest, *further = np.argsort(numbers)
        apart = {"lyapunov": spectrum.isel(exponent=largest)}
        for position in further:
            rank = int(numbers[position]) + 1
            if 1 < rank <= MOST_EXPONENTS and (name := f"lyapunov_{rank}") not in runs.variables:
                apart[name] = spectrum.isel(exponent=position)
                apart[name].attrs = {
                    "long_name": f"Lyapunov exponent number {rank}",
                    "colour_scale": "exponent",
                    "rank": rank,
                }
        return runs.assign(apart)
    if runs.sizes["exponent"] > 1:
        raise InputError("a mask over 'exponent' has split the runs; mask by one exponent")
    return runs.isel(exponent=0)


def with_seeds_as_trials(dataset: xr.Dataset) -> xr.Dataset:
    """The same with one dimension, `trial`, for the replicates of all seeds, in a fixed order."""
    if "trial" not in dataset.coords:
        dataset = dataset.assign_coords(trial=np.arange(dataset.sizes.get("trial", 1)))
    dataset = _as_dimension(dataset, "trial")
    if "seed" in dataset.dims:
        dataset = as_trials(dataset, ["seed"])
    keys = [dataset["trial"].values]
    if "seed" in dataset.coords and dataset["seed"].dims == ("trial",):
        keys.insert(0, dataset["seed"].values)
    order = np.lexsort(keys)  # by trial, and then by seed
    is_in_order = (np.diff(order) == 1).all()
    return dataset if is_in_order else dataset.isel(trial=order)


def as_trials(dataset: xr.Dataset, dims: Sequence[str]) -> xr.Dataset:
    """The runs along these dimensions, as further trials. This reads them into memory."""
    if not dims:
        return dataset
    stacked = one_rule_along(dataset, dims).stack(_replicate=[*dims, "trial"], create_index=False)
    return stacked.swap_dims(_replicate="trial")


def _as_dimension(dataset: xr.Dataset, dim: str, *companions: str) -> xr.Dataset:
    """Undo the selection of a single value, and give the dimension an index."""
    if dim not in dataset.dims:
        if dataset[dim].ndim:
            raise InputError(f"'{dim}' is stacked or selected pointwise; make it a dimension")
        scalars = [
            name for name in (dim, *companions) if name in dataset.coords and not dataset[name].ndim
        ]
        dataset = dataset.assign_coords({n: (dim, [dataset[n].item()]) for n in scalars})
    if dim not in dataset.indexes:
        dataset = dataset.assign_coords({dim: dataset[dim].values})
    if dim != "trial" and not dataset.indexes[dim].is_unique:
        raise InputError(f"'{dim}' has a name twice; join replicates along 'trial'")
    return dataset


def _constant_along(runs: xr.Dataset, name: str, dims: Collection[Any]) -> xr.Dataset:
    """Take these dimensions off a coordinate, to which a join has added them.

    It must have a single value along each, apart from the gaps that the join has left.
    """
    values = runs[name].variable
    added = [dim for dim in values.dims if dim in dims]
    for dim in added:
        known = xr.Variable(values.dims, ~is_unset(values.values))  # A saved NaN text is empty.
        first = values.isel({dim: known.argmax(str(dim))})
        if ((values != first) & known).any():
            raise InputError(f"'{name}' changes along '{dim}'; join along '{name}' or a new name")
        values = first
    return runs if values.dims == runs[name].dims else runs.assign_coords({name: values})


def _check_patterns(runs: xr.Dataset) -> None:
    """Refuse a selection that has dropped some of the patterns that a run stored."""
    stored = runs["patterns"].variable
    kept = (runs["pattern_index"].variable < stored).sum("pattern")
    missing = stored - kept
    if (missing > 0).any():  # A join may leave sizes at which a part has no runs.
        present = runs["regime"].variable.notnull()
        has_runs = present.any([dim for dim in present.dims if dim not in missing.dims])
        missing = missing.where(has_runs, 0)
    if (missing > 0).any():
        raise InputError(
            f"the selection along 'pattern' lacks {int(missing.max())} of the stored patterns, and "
            "a run is judged by its hits of all; select along 'stimulus' instead"
        )
