"""Trying a model's plain methods, `connect`, `setup` and `initial`, at the values of a study.

They are unrestricted Python, so only what they return shows what they depend on. A *probe* is one
call, for one run of trial 0. Repeating the probes shows whether a method always gives the same, and
the workflow compares them with a shard's to learn whether that shard is stale.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from adnn.base.errors import InputError
from adnn.base.fingerprint import digest
from adnn.compiler.tracing.call_lock import ONE_CALL_AT_A_TIME
from adnn.compiler.tracing.faults import place_of
from adnn.compiler.tracing.plain_net import PlainNet
from adnn.inputs.connections import build
from adnn.inputs.connections.forms import scaled_matrix
from adnn.models.plain_methods import call_watched
from adnn.study.design import Design, Values, decoded
from adnn.study.grid import Box

MOST_VALUES = 1000  # of one axis that are probed
MOST_COMBINATIONS = 64  # Up to here, every combination of what a method reads is probed.
_FAILS = "fails"  # in place of a hash. The run itself will say why.


def plain_methods(design: Design) -> list[str]:
    """Those that the design's runs may call. `connect` is first, since the others can read it."""
    cls = design.variant.cls
    in_use = {"connect": cls.connect, "setup": cls.setup, "initial": design.calls_initial}
    return [name for name, method in in_use.items() if method]


def spread_indices(length: int, most: int) -> np.ndarray:
    """All indices of a sequence, or so many of them from its first to its last."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def probed_part(box: Box) -> Box:
    """The runs of a box from which the probes are taken."""
    values = {
        axis: [values[index] for index in spread_indices(len(values), MOST_VALUES)]
        for axis, values in box.values.items()
    }
    return replace(box, values=values, trials=range(1))


def diagonal(box: Box) -> np.ndarray:
    """The places of the fewest runs in which every value of every axis occurs.

    For axes of 4 and 2 values, they have the indices (0, 0), (1, 0), (2, 1) and (3, 1).
    """
    count = max(box.shape)
    places = np.zeros(count, np.int64)
    for axis, values in box.values.items():
        places += box.strides[axis] * (np.arange(count) * len(values) // count)
    return places


def returned_digest(design: Design, box: Box) -> str:
    """A hash of what the plain methods return in a box that `probed_part` gave."""
    return digest([list(prober.probe_box(design, box).values()) for prober in _probers(design)])


def check_repeatable(design: Design, box: Box) -> None:
    """Refuse a plain method that returns something else when its probes are run backwards."""
    box = probed_part(box)
    for prober in _probers(design):
        again = _Prober(prober.method)
        for place, first in reversed(prober.probe_box(design, box).items()):
            if again.probe(design, box, place).digest != first:
                with design.at_point(box.at(place), 0):
                    raise InputError(
                        f"{place_of(getattr(design.variant.cls, prober.method))}: {prober.method} "
                        "gives other values when it is called again, so no run could be repeated; "
                        "draw only from net.rng, and copy a global array before you change it"
                    )


class _Probe(NamedTuple):
    digest: str  # of what the method returns for one run
    reads: tuple[str, ...]  # the axes on which that call depends


class _Prober:
    """Probes one method. Runs that agree in all that a call has read share that call."""

    def __init__(self, method: str) -> None:
        self.method = method
        # For each set of axes that some call has read: the result's hash, by those axes' values.
        self._known: dict[tuple[str, ...], dict[tuple[Any, ...], str]] = {}

    def probe_box(self, design: Design, box: Box) -> dict[int, str]:
        """The hash of each probe's result, by its place in the box.

        The diagonal comes first, and shows which axes the method reads. Then come all the
        combinations of those axes, if they are few.
        """
        probes = {place: self.probe(design, box, place) for place in diagonal(box).tolist()}
        read = {box.columns[name].axis for probe in probes.values() for name in probe.reads}
        axes = [axis for axis in box.values if axis in read]
        if box.count(axes) <= MOST_COMBINATIONS:
            for indices in np.ndindex(*(len(box.values[axis]) for axis in axes)):
                place = sum(i * box.strides[axis] for i, axis in zip(indices, axes, strict=True))
                probes[place] = self.probe(design, box, place)
        return {place: probe.digest for place, probe in probes.items()}

    def probe(self, design: Design, box: Box, place: int) -> _Probe:
        values = box.at(place)
        for names, results in self._known.items():
            if (key := tuple(values[name] for name in names)) in results:
                return _Probe(results[key], names)
        try:
            result, read = self._call(design, values, _plain_net(design, self.method, box, place))
        except (ValueError, TypeError):  # an InputError, or a result that holds no numbers
            result, read = _FAILS, set(values)
        names = tuple(sorted(read & {*design.defaults, *design.input_axes}))
        self._known.setdefault(names, {})[tuple(values[name] for name in names)] = result
        return _Probe(result, names)

    def _call(self, design: Design, values: Values, net: PlainNet) -> tuple[str, set[str]]:
        """The result's hash, and the names that it depends on, directly or through `net`."""
        if self.method == "connect" and values.get("weights") != build.CONNECT:
            return "", {"weights"}
        model = design.variant.instance(decoded(values))
        with ONE_CALL_AT_A_TIME, np.errstate(all="ignore"):
            returned, read = call_watched(model, self.method, net)
            result = values_digest(returned)
        if self.method == "connect":
            read.add("weights")
        if "weights" in net.read:
            read |= {*build.AXES, *design.form_axes, *design.connect_reads(values)}
        if net.read & {"weights", "patterns"}:
            read |= set(design.input_axes) - set(design.stimulus_axes)
        if net.read & {"cue", "resting"}:
            read |= set(design.input_axes)
        return result, read


_PROBERS: WeakKeyDictionary[Design, list[_Prober]] = WeakKeyDictionary()


def _probers(design: Design) -> list[_Prober]:
    """The built-in networks need none: they are repeatable, and read nothing from outside."""
    if design not in _PROBERS:
        methods = [] if design.variant.built_in else plain_methods(design)
        _PROBERS[design] = [_Prober(method) for method in methods]
    return _PROBERS[design]


def _plain_net(design: Design, method: str, box: Box, place: int) -> PlainNet:
    """What the method is given as `net` for one run."""
    values = box.at(place)
    cues = design.cues(box, np.array([place]))
    given: dict[str, Any] = {} if cues is None else {"stored": cues.stored[0]}
    if method == "connect":
        return design.plain_net(method, 0, **given)
    if cues is not None:
        given |= {"cue": cues.cue[0], "resting": cues.resting[0]}
    if design.connected:
        stored = None if cues is None else cues.stored
        scale = values.get("weight_scale", 1.0)
        given["weights"] = lambda: scaled_matrix(design.weights(values, stored, 0), scale)
    return design.plain_net(method, 0, **given)


def values_digest(value: Any) -> str:
    """A hash of numbers, arrays and sparse matrices, or of lists and dicts of them."""
    if hasattr(value, "tocsr"):
        matrix = value.tocsr()
        value = (matrix.data, matrix.indices, matrix.indptr)
    if isinstance(value, Mapping):
        return digest({str(name): values_digest(item) for name, item in value.items()})
    if isinstance(value, tuple | list):
        return digest([values_digest(item) for item in value])
    array = np.ascontiguousarray(value, np.float64)
    return digest(array.shape, hashlib.sha256(array.data).hexdigest())
