"""Filling a study's variables region by region, whether they are in memory or in a file."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from adnn.dynamics.orbit import orbit_pieces
from adnn.measures.hopfield import hopfield_recall
from adnn.store import schema
from adnn.store.netcdf import CHUNK_ITEMS
from adnn.study import draws
from adnn.study.grid import Box, regions, whole_box
from adnn.study.simulate import batch_ranges, make_batch
from adnn.study.spec import Study

Arrays = Mapping[str, Any]  # NumPy arrays or netCDF variables


class Part(NamedTuple):
    """The results of one box, which may reach beyond the study."""

    box: Box
    read: Callable[[str], np.ndarray]


def _pattern_order(study: Study) -> np.ndarray:
    """Where the kernels have each of the study's patterns."""
    return np.argsort(np.argsort(study.patterns))


class _Placement:
    """Where a box's runs belong in a study's result."""

    def __init__(self, study: Study, box: Box, positions: Mapping[str, dict[Any, int]]) -> None:
        self.dims = tuple(study.sizes)
        self.first_trial = box.trials.start
        self.trials = range(box.trials.start, min(box.trials.stop, study.trials))
        # Per dimension: the study's indices in order, and the offsets into the flattened box.
        self.pairs: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.base = 0
        strides = np.cumprod([1, *box.shape[:0:-1]])[::-1]
        fixed = {**study.defaults(box.variant), **study.axes}
        for (axis, values), stride in zip(box.values.items(), strides, strict=False):
            if axis in study.sizes:
                found = [
                    (positions[axis][v], i) for i, v in enumerate(values) if v in positions[axis]
                ]
                index, source = np.array(sorted(found)).T
                self.pairs[axis] = index, source * stride
            else:
                self.base += values.index(fixed[axis]) * stride
        if "variant" in study.sizes:
            self.pairs["variant"] = np.array([positions["variant"][box.variant]]), np.zeros(1, int)

    def within(self, region: Sequence[slice]) -> tuple[tuple[np.ndarray, ...], np.ndarray] | None:
        """An open index into the region, and the box's flat indices that go there."""
        places, offsets = [], []
        for dim, cut in zip(self.dims, region, strict=False):
            if dim == "trial":
                index = np.arange(
                    max(cut.start, self.trials.start), min(cut.stop, self.trials.stop)
                )
                offset = index - self.first_trial
            elif dim in self.pairs:
                index, offset = self.pairs[dim]
                inside = slice(bisect_left(index, cut.start), bisect_left(index, cut.stop))
                index, offset = index[inside], offset[inside]
            else:  # The variant ignores this axis, so its runs serve every value.
                index = np.arange(cut.start, cut.stop)
                offset = np.zeros_like(index)
            if not len(index):
                return None
            places.append(index - cut.start)
            offsets.append(offset)
        return np.ix_(*places), np.asarray(sum(np.ix_(*offsets), self.base))


def fill_measures(study: Study, parts: Sequence[Part], arrays: Arrays) -> None:
    positions = {axis: {v: i for i, v in enumerate(study.values(axis))} for axis in study.axes}
    positions["stimulus"] = {key: index for index, key in enumerate(study.by_key)}
    placements = [_Placement(study, part.box, positions) for part in parts]
    for name in (name for name in schema.MEASURES if name in arrays):
        own, dtype, _ = schema.MEASURES[name]
        for region in regions(arrays[name].shape, CHUNK_ITEMS):
            values: np.ndarray = np.zeros([cut.stop - cut.start for cut in region], dtype)
            filled = np.zeros(values.shape[: len(study.sizes)], bool)
            for part, placement in zip(parts, placements, strict=True):
                if found := placement.within(region):
                    taken = part.read(name).reshape(part.box.runs, -1)[found[1]]
                    if own == ("pattern",):
                        taken = taken[..., _pattern_order(study)]
                    values[found[0]] = taken[..., region[-1] if own else 0]
                    filled[found[0]] = True
            if not filled.all():
                raise RuntimeError(f"the simulated parts leave a gap in {name}")
            arrays[name][region] = values


def fill_stored(study: Study, arrays: Arrays) -> None:
    order = _pattern_order(study)
    if study.family == "fixed":
        arrays["stored"][:] = draws.stored_sets(study, np.zeros(1))[0, order]
        return
    for (cut,) in regions([study.trials], draws.inputs_per_batch(study)):
        arrays["stored"][cut] = draws.stored_sets(study, np.arange(cut.start, cut.stop))[:, order]


def fill_cues(study: Study, arrays: Arrays) -> None:
    """The cues, which of them repeat an earlier trial's, and what the baselines make of them."""
    noise, batch = np.array(study.values("noise")), draws.inputs_per_batch(study)
    shown_as = np.append(np.argsort(study.patterns), -1)

    def write(name: str, region: tuple[slice, ...], values: np.ndarray) -> None:
        region = region[-len(schema.cue_dims(study)) :]
        shape = [cut.stop - cut.start for cut in region]
        arrays[name][region] = values.reshape(*shape, *values.shape[1:])

    for rows in regions((len(noise), len(study.stimuli)), batch // study.trials):
        hashes = []
        for (trials,) in regions([study.trials], batch):
            region = (*rows, trials)
            level, which, trial = np.mgrid[region].reshape(3, -1)
            inputs = draws.draw_inputs(study, study.stimuli, which, noise[level], trial)
            distances = inputs.distances()
            write("cue", region, inputs.cue)
            write("nearest", region, shown_as[distances.argmin(axis=1)])
            write("nearest_distance", region, distances.min(axis=1))
            write("hopfield", region, shown_as[hopfield_recall(*inputs[:3])])
            found = draws.input_hashes(study, inputs, trial, by_trial=False)
            hashes.append(found.reshape(-1, trials.stop - trials.start))
        repeat = np.array([draws.repeats(row) for row in np.concatenate(hashes, axis=1)])
        write("repeat", (*rows, slice(0, study.trials)), repeat.ravel())


def fill_runs(study: Study, parts: Sequence[Part], arrays: Arrays) -> None:
    fill_measures(study, parts, arrays)
    fill_cues(study, arrays)
    fill_stored(study, arrays)


def placed_orbits(study: Study) -> Iterator[tuple[tuple[int, ...], slice, np.ndarray]]:
    """Every run's orbit in pieces: its index in the result, the steps, and their states."""
    for number, variant in enumerate(study.values("variant")):
        box = whole_box(study, variant)
        dims = [*box.values, "trial"]
        for ranges in batch_ranges(study, box):
            batch = make_batch(study, box, *ranges)
            for piece in orbit_pieces(batch.runs, study.transient, study.steps):
                time = slice(piece.first_step, piece.first_step + piece.states.shape[2])
                for run, states in enumerate(piece.states, start=piece.first_run):
                    for place in batch.place[batch.source == run]:
                        known = dict(zip(dims, np.unravel_index(place, box.shape), strict=True))
                        for index in _everywhere(study, {**known, "variant": number}):
                            yield index, time, states


def fill_trajectories(study: Study, arrays: Arrays, progress: Callable[[int], object]) -> None:
    """Compute the orbits again, which costs little beside writing them."""
    fill_stored(study, arrays)
    for index, time, states in placed_orbits(study):
        for name, values in zip(schema.STATES, states, strict=True):
            arrays[name][(*index, time)] = values
        progress(time.stop == study.steps)


def _everywhere(study: Study, known: Mapping[str, Any]) -> Any:
    """The indices of a run, once for each value of the axes that its variant ignores."""
    return product(*([int(known[d])] if d in known else range(n) for d, n in study.sizes.items()))
