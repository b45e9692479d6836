"""Bifurcation diagrams of a whole network."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from adnn.dynamics.runs import ETA, XI
from adnn.models.variants import AXES
from adnn.store import schema
from adnn.study.assemble import placed_orbits
from adnn.study.resolve import make_study
from adnn.study.spec import Study, reference_index

_POINTS = 200
_MOST_VALUES = 2000


def bifurcation(stored: Any, along: str, **keys: Any) -> xr.Dataset:
    """The network's mean potential over time, for each value of the swept axis `along`.

    The keywords are a study's keys. The result covers the first stimulus of each kind in trial 0,
    and the first 200 measured steps. Other swept axes are held nearest the variant's default.
    """
    return bifurcation_of(make_study(stored=stored, bifurcation=along, **keys))


def bifurcation_of(study: Study) -> xr.Dataset:
    firsts = {stimulus.kind: stimulus for stimulus in reversed(study.stimuli)}
    stimuli = [stimulus for stimulus in study.stimuli if stimulus in firsts.values()]
    along = str(study.bifurcation)
    diagrams = []
    for variant in study.values("variant"):
        defaults = {**study.defaults(variant), "noise": 0.0}
        axes = {
            axis: study.values(axis)[reference_index(study.values(axis), defaults.get(axis))]
            for axis in study.axes
        }
        values = study.values(along)
        axes |= {"variant": [variant], along: values[:: -(-len(values) // _MOST_VALUES)]}
        one = replace(study, axes=axes, stimuli=stimuli, trials=1, steps=min(study.steps, _POINTS))
        potential = np.empty((*one.sizes.values(), one.steps))
        with np.errstate(invalid="ignore", over="ignore"):
            for index, time, states in placed_orbits(one):
                potential[index][time] = (states[ETA] + states[XI]).mean(axis=1)
        variable = schema.Variable(
            (*one.sizes, "time"), np.float64, {"long_name": "mean of eta + xi over the neurons"}
        )
        diagram = schema.skeleton(one, {"potential": variable})
        diagram["potential"] = variable.dims, potential, variable.attrs
        # Only the axes that the study gives are sure to exist for every variant.
        diagrams.append(diagram.drop_vars(AXES.keys() - axes.keys(), errors="ignore"))
    joined = xr.concat(diagrams, "variant", "all", "different", compat="equals", join="exact")
    return joined.isel(trial=0).drop_dims(["pattern", "neuron"]).assign_attrs(along=along)
