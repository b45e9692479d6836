"""Joining the results of a diagram's units into what bifurcation.nc holds."""

from dataclasses import replace

import numpy as np
import xarray as xr

from adnn.study.datasets import skeleton
from adnn.study.grid import Box
from adnn.study.memory.design import design_from_json
from adnn.study.memory.spec import MemoryStudy
from adnn.study.protocols.checks import shows_interval
from adnn.study.protocols.substudies import diagram_studies, directions
from adnn.study.protocols.units import Results
from adnn.study.spec import Study
from adnn.study.store.placement import Placement
from adnn.study.store.schema import Variable
from adnn.study.timing import coarse_remark


def join_diagram(study: Study, results: Results) -> xr.Dataset:
    assert study.bifurcation
    along, observe = study.bifurcation["along"], study.bifurcation["observe"]
    shown = diagram_studies(study)
    ways = directions(study)
    diagram, sufficient_dt = _observed(shown, ways, results)
    diagram.attrs["long_name"] = _long_name(study)
    dataset = _diagram_skeleton(study, shown).assign_attrs(along=along, observed=observe)
    dataset.attrs["measured_steps"] = study.steps
    if at := study.bifurcation["at"]:
        dataset.attrs["at"] = at
    if study.dt is not None:
        fate = "the diagram has no points there"
        doubts = coarse_remark(" or ".join(study.variants), study.dt, sufficient_dt, fate)
        dataset.attrs["step_remark"] = "".join(doubts)
    if ways:
        dataset.coords["direction"] = "direction", ways, {"long_name": "way the state is carried"}
        dataset[observe] = diagram.transpose("variant", ...)
    else:
        dataset[observe] = diagram.isel(direction=0)
    if observe == "overlap" and isinstance(first := shown[0], MemoryStudy):
        named = study.bifurcation["pattern"]
        patterns = [named or stimulus.target or first.patterns[0] for stimulus in first.stimuli]
        dataset.coords["overlap_with"] = "stimulus", patterns, {"long_name": "stored pattern"}
    return dataset


def _points(study: Study) -> tuple[str, int]:
    """The dimension along which one run's points lie, and its size."""
    assert study.bifurcation
    return (
        ("event", study.bifurcation["keep"]) if study.bifurcation["at"] else ("time", study.steps)
    )


def _observed(
    shown: list[Study], ways: list[str], results: Results
) -> tuple[xr.DataArray, list[np.ndarray]]:
    """The observed quantity, and each unit's `sufficient_dt`.

    If no state is carried, the dimension `direction` has one entry.
    """
    dim, points = _points(shown[0])
    sufficient_dt = []
    variants = [of_variant.axes["variant"][0] for of_variant in shown]
    sizes = shown[0].sizes | {"variant": len(variants)}
    observed = np.full((max(1, len(ways)), *sizes.values(), points), np.nan)
    for unit, part in results:
        design = design_from_json(unit["design"])
        way = ways.index(unit["direction"]) if ways else 0
        variant = variants.index(design.variant.name)
        placement = Placement(shown[variant], design, Box.from_json(unit["box"]))
        placement.put(observed[way, variant : variant + 1], part["observed"])
        sufficient_dt.append(part["sufficient_dt"])
    return xr.DataArray(observed, dims=("direction", *sizes, dim)).isel(trial=0), sufficient_dt


def _diagram_skeleton(study: Study, shown: list[Study]) -> xr.Dataset:
    """An axis that the variants hold at different values becomes a coordinate over `variant`."""
    dim, points = _points(shown[0])
    # A variable over the time brings that coordinate.
    over_time = {"observed": Variable(("time",), np.float64, {})} if dim == "time" else {}
    skeletons = []
    for index, of_variant in enumerate(shown):
        # Each is made for all variants and then cut, so that all have the same coordinates.
        of_all = replace(of_variant, axes=of_variant.axes | {"variant": list(study.variants)})
        skeletons.append(skeleton(of_all, over_time).isel(variant=[index]))
    joined = xr.concat(
        skeletons, "variant", data_vars="all", coords="different", compat="equals", join="exact"
    )
    if dim == "event":
        joined.coords[dim] = (
            dim,
            np.arange(points),
            {"long_name": "point kept, in the order of time"},
        )
    return joined.isel(trial=0).drop_dims(["pattern", "neuron"], errors="ignore")


def _long_name(study: Study) -> str:
    """What the diagram observes, in words."""
    assert study.bifurcation
    observe, pattern, neuron = (study.bifurcation[k] for k in ("observe", "pattern", "neuron"))
    design = study.designs[0]
    if shows_interval(design, observe):
        at = study.bifurcation["at"]
        return f"interval between {at}" if at == "maxima" else f"interval between {at} events"
    dims = design.variant.dimensions.get(observe, ("neuron",))
    if observe in design.observed or not dims:
        return observe
    if dims != ("neuron",):
        return f"mean of {design.variant.long_name(observe)} over its entries"
    if observe in design.variant.cls.state and study.neurons == 1:
        return observe
    if observe in design.orbit_variables:
        quantity = design.variant.long_name(observe)
    elif observe == "potential":
        states = {tuple(variant.per_neuron) for variant in study.variants.values()}
        quantity = " + ".join(states.pop()) if len(states) == 1 else "the state variables' sum"
    else:
        return f"overlap with {pattern or 'the stored pattern'}"
    if neuron is None:
        return f"mean of {quantity} over the neurons"
    return f"{quantity} of neuron {neuron}"
