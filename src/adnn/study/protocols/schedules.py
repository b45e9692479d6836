"""Schedules: how quickly a running network locks onto a cue, and lets go of it."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from adnn.base import streams
from adnn.engine.orbit import stretches
from adnn.engine.runs import Cues, Runs
from adnn.measures.exponent_error import ERROR_BLOCKS, even_marks
from adnn.measures.measuring import measure
from adnn.measures.regimes import Regime
from adnn.study.batches import Arrays, Batch, recipes, store_rows, survey
from adnn.study.grid import Box
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.recognition import judge, overlaps
from adnn.study.protocols import judging
from adnn.study.protocols.checks import CONFIRMING_STEPS, CONFIRMING_TRANSIENT
from adnn.study.threads import on_threads

Segment = dict[str, Any]  # a stimulus's code, its steps, and its own noise or None

_MOST_RUNS = 128  # in a batch
_BATCH_BYTES = 2**27


@dataclass(frozen=True, eq=False, kw_only=True)
class _ScheduleDesign(MemoryDesign):
    """A design whose runs count as identical only if they are so in every segment.

    Its box has only the first segment's stimulus, so that alone would not tell them apart.
    """

    segments: list[Segment]

    @property
    def runs_per_batch(self) -> int:
        patterns = len(self.patterns)
        bytes_per_step = self.neurons + 5 * patterns + 24  # the frame, distances and growth
        bytes_per_run = self.steps * bytes_per_step + 8 * patterns * self.neurons
        return max(1, min(_MOST_RUNS, _BATCH_BYTES // bytes_per_run))

    def cues(self, box: Box, place: np.ndarray) -> Cues:
        return super().cues(_during(box, self.segments[0]), place)

    def survey(self, box: Box, place: np.ndarray, baselines: bool) -> Arrays:
        """The `hash` covers every segment's hash and tag, so the `tag` has nothing to add."""
        plain = MemoryDesign(**_design_fields(self))
        hashes = np.zeros(len(place), np.uint64)
        drawn = np.zeros(len(place), bool)
        for segment in self.segments:
            found = plain.survey(_during(box, segment), place, baselines=False)
            hashes = streams.mix(hashes + streams.branch(found["hash"], found["tag"]))
            drawn |= found["drawn_cue"]
        cues = self.cues(box, place)
        set_id = self.sets.ids(cues.stored)[cues.stored_index]
        return {"hash": hashes, "tag": np.zeros_like(place), "drawn_cue": drawn, "set_id": set_id}


def _design_fields(design: MemoryDesign) -> dict[str, Any]:
    return {field.name: getattr(design, field.name) for field in fields(MemoryDesign)}


def _during(box: Box, segment: Segment) -> Box:
    """The same places, showing what a segment shows."""
    shown = {"stimulus": [segment["stimulus"]]}
    if segment["noise"] is not None:
        shown["noise"] = [segment["noise"]] * len(box.values["noise"])
    return replace(box, values=box.values | shown)


def follow_box(design: MemoryDesign, box: Box, segments: list[Segment], threads: int) -> Arrays:
    """Take a box's runs through the schedule. The traces have a row for each run of trial 0."""
    scheduled = _ScheduleDesign(**_design_fields(design), segments=segments)
    surveyed = survey(scheduled, box)

    def work(recipe: Callable[[], Batch]) -> tuple[Batch, "_Follower"]:
        batch = recipe()
        follower = _Follower(traced=batch.source[box.trial(batch.place) == 0])
        for segment in segments:
            cues = design.cues(_during(box, segment), batch.inputs)
            follower.follow(replace(batch.runs, cues=cues), segment["steps"])
        return batch, follower

    # The survey has a row for each input, and the inputs repeat along the places.
    repeats = box.runs // box.inputs
    found = {name: np.tile(surveyed[name], repeats) for name in ("drawn_cue", "set_id")}
    for batch, follower in on_threads(work, recipes(scheduled, box, surveyed, threads), threads):
        per_place = {
            "switch_steps": np.stack(follower.switch_steps, axis=1)[batch.source],
            "run_id": batch.identity["run_id"][batch.source],
        }
        store_rows(found, box.runs, batch.place, per_place)
        if box.trials.start == 0:
            traces = {
                name: np.concatenate(parts, axis=1) for name, parts in follower.traces.items()
            }
            points = batch.place[box.trial(batch.place) == 0] // len(box.trials)
            store_rows(found, box.runs // len(box.trials), points, traces)
    return found


class _Follower:
    """A batch of runs on its way through a schedule."""

    def __init__(self, traced: np.ndarray) -> None:
        self.traced = traced  # the runs whose traces are kept
        # The results, with an array for each segment so far.
        self.switch_steps: list[np.ndarray] = []
        self.traces: dict[str, list[np.ndarray]] = {"distance": [], "exponent": [], "output": []}
        # Where the runs stand.
        self.time = 0
        self.state: np.ndarray | None = None
        self.tangent: np.ndarray | bool = True  # True asks the engine for a new one.
        self.recent: list[np.ndarray] = []  # the growth that the moving exponent still needs

    def follow(self, runs: Runs, steps: int) -> None:
        """Go on under these runs' cues for one segment, and judge it."""
        if self.state is not None:
            runs = runs.continued(self.state, self.time)
        cues = runs.cues
        assert cues
        frames, distance, growth = self._advance(runs, cues, steps)
        moving = self._moving_exponent(growth)
        self.traces["distance"].append(distance[self.traced])
        self.traces["exponent"].append(moving[self.traced])
        self.traces["output"].append(frames.view(np.uint8)[self.traced])

        assert self.state is not None
        ended = runs.continued(self.state, self.time)
        if steps < judging.SHORTEST:
            taken = np.full(len(runs), np.nan)
        elif cues.target[0] >= 0:  # All runs are shown the same stimulus.
            taken = _locks(ended, np.packbits(frames, axis=2), distance == 0, growth)
        else:
            shows_pattern = (distance == 0).any(axis=2)
            shows_cue = (frames == cues.cue[:, None]).all(axis=2) & ~cues.resting[:, None]
            taken = _releases(ended, shows_pattern | shows_cue, growth, moving)
        self.switch_steps.append(taken)

    def _advance(
        self, runs: Runs, cues: Cues, steps: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Take the steps. Return the frames, their distances to the patterns, and the growth."""
        frames = np.empty((len(runs), steps, runs.neurons), bool)
        distance = np.empty((len(runs), steps, cues.stored.shape[1]), np.int32)
        growth = np.empty((len(runs), steps))
        ends = []
        for stretch in stretches(runs, steps, tangent=self.tangent):
            here = stretch.runs, stretch.steps
            stored = cues.stored[cues.stored_index[stretch.runs]]
            frames[here] = stretch.states["x"] > runs.model.threshold
            distance[here] = (runs.neurons - overlaps(frames[here], stored)) / 2
            growth[here] = stretch.growth
            if stretch.steps.stop == steps:
                ends.append((stretch.end, stretch.tangent))
        states, tangents = zip(*ends, strict=True)
        self.state = np.concatenate(states)
        self.tangent = np.concatenate(tangents)
        self.time += steps
        return frames, distance, growth

    def _moving_exponent(self, growth: np.ndarray) -> np.ndarray:
        """The moving exponent over a segment. Its window reaches back into the ones before."""
        history = np.concatenate([*self.recent, growth], axis=1)
        self.recent = [history[:, -judging.WINDOW :]]
        return judging.moving_exponent(history)[:, -growth.shape[1] :]


def _run_on(ended: Runs) -> tuple[np.ndarray, Arrays]:
    """The regimes and counts that runs would have if their segment went on.

    Frames can repeat while the state does not, as in a driven or noisy network, and a segment is
    often too short for the state to converge.
    """
    marks = even_marks(CONFIRMING_STEPS, ERROR_BLOCKS)
    later = measure(ended, CONFIRMING_TRANSIENT, marks, 1, labels=False)
    return later.regime, later.values


def _locks(ended: Runs, frames: np.ndarray, shown: np.ndarray, growth: np.ndarray) -> np.ndarray:
    """Each run's steps to lock. They count only if it goes on to a cycle with its pattern alone."""
    assert ended.cues
    target = ended.cues.target
    taken = np.array(list(map(judging.steps_to_lock, frames, shown, target, growth)), float)
    locked = np.flatnonzero(~np.isnan(taken))
    if len(locked):
        regime, counts = _run_on(ended.take(locked))
        _, ideal = judge(regime, counts["hits"], counts["echoes"], target[locked])
        taken[locked[~ideal]] = np.nan
    return taken


def _releases(
    ended: Runs, unwanted: np.ndarray, growth: np.ndarray, moving: np.ndarray
) -> np.ndarray:
    """Each run's steps to release. They do not count if it is on an unstable cycle, or diverges."""
    taken = np.array(list(map(judging.steps_to_release, unwanted, growth, moving)), float)
    released = np.flatnonzero(~np.isnan(taken))
    if len(released):
        regime, _ = _run_on(ended.take(released))
        taken[released[np.isin(regime, [Regime.UNSTABLE, Regime.DIVERGED])]] = np.nan
    return taken
