"""Schedules: how quickly a running network locks onto a cue, and lets go of it."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from adnn.base import streams
from adnn.engine.measure import measure
from adnn.engine.orbit import stretches
from adnn.engine.runs import Cues, Runs
from adnn.measures.regimes import Regime, classify
from adnn.study.batches import Arrays, Batch, recipes, store_rows, survey
from adnn.study.grid import Box
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.recognition import judge, overlaps
from adnn.study.protocols import judging
from adnn.study.protocols.checks import CONFIRMING_STEPS, CONFIRMING_TRANSIENT
from adnn.study.threads import on_threads

Segment = dict[str, Any]  # a stimulus's code, its steps, and its own noise or None

_MOST_RUNS = 128
_BATCH_BYTES = 2**27
_TRACES = ("distance", "exponent", "output")


@dataclass(frozen=True, eq=False, kw_only=True)
class _Scheduled(MemoryDesign):
    """Its box has the first segment's stimulus, but runs are identical only if all segments are."""

    segments: list[Segment]

    @property
    def runs_per_batch(self) -> int:
        patterns = len(self.patterns)
        per_run = self.steps * (self.neurons + 5 * patterns + 24) + 8 * patterns * self.neurons
        return max(1, min(_MOST_RUNS, _BATCH_BYTES // per_run))

    def cues(self, box: Box, place: np.ndarray) -> Cues:
        return super().cues(_during(box, self.segments[0]), place)

    def survey(self, box: Box, place: np.ndarray, baselines: bool) -> Arrays:
        plain = MemoryDesign(**{f.name: getattr(self, f.name) for f in fields(MemoryDesign)})
        hashes, drawn = np.zeros(len(place), np.uint64), np.zeros(len(place), bool)
        for segment in self.segments:
            found = plain.survey(_during(box, segment), place, baselines=False)
            hashes = streams.mix(hashes + streams.branch(found["hash"], found["tag"]))
            drawn |= found["drawn_cue"]
        cues = self.cues(box, place)
        set_id = self.sets.ids(cues.stored)[cues.stored_index]
        return {"hash": hashes, "tag": 0 * place, "drawn_cue": drawn, "set_id": set_id}


def _during(box: Box, segment: Segment) -> Box:
    """The same places, showing what a segment shows."""
    shown = {"stimulus": [segment["stimulus"]]}
    if segment["noise"] is not None:
        shown["noise"] = [segment["noise"]] * len(box.values["noise"])
    return replace(box, values=box.values | shown)


def follow_box(design: MemoryDesign, box: Box, segments: list[Segment], threads: int) -> Arrays:
    """Take a box's runs through the schedule. The traces have a row for each run of trial 0."""
    scheduled = _Scheduled(
        **{f.name: getattr(design, f.name) for f in fields(design)}, segments=segments
    )
    surveyed = survey(scheduled, box)

    def work(recipe: Callable[[], Batch]) -> tuple[Batch, "_Follower"]:
        batch = recipe()
        follower = _Follower(traced=batch.source[box.trial(batch.place) == 0])
        for segment in segments:
            cues = design.cues(_during(box, segment), batch.inputs)
            follower.follow(replace(batch.runs, cues=cues), segment["steps"])
        return batch, follower

    found = {
        name: np.tile(surveyed[name], box.runs // box.inputs) for name in ("drawn_cue", "set_id")
    }
    for batch, follower in on_threads(work, recipes(scheduled, box, surveyed, threads), threads):
        per_run = {
            "switch_steps": np.stack(follower.switch_steps, axis=1),
            "run_id": batch.identity["run_id"],
        }
        store_rows(found, box.runs, batch.place, {n: v[batch.source] for n, v in per_run.items()})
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
        self.traced = traced
        self.switch_steps: list[np.ndarray] = []
        self.traces: dict[str, list[np.ndarray]] = {name: [] for name in _TRACES}
        self.time = 0
        self.state: np.ndarray | None = None
        self.tangent: np.ndarray | bool = True
        self.recent: list[np.ndarray] = []  # the growth that the moving exponent still needs

    def follow(self, runs: Runs, steps: int) -> None:
        """Go on under these runs' cues for one segment, and judge it."""
        if self.state is not None:
            runs = runs.continued(self.state, self.time)
        cues = runs.cues
        assert cues
        frames, growth = (
            np.empty((len(runs), steps, runs.neurons), bool),
            np.empty((len(runs), steps)),
        )
        distance, ends = np.empty((len(runs), steps, cues.stored.shape[1]), np.int32), []
        for part in stretches(runs, steps, tangent=self.tangent):
            here, stored = (part.runs, part.steps), cues.stored[cues.stored_index[part.runs]]
            frames[here], growth[here] = part.states[:, -1] > runs.model.threshold, part.growth
            distance[here] = (runs.neurons - overlaps(frames[here], stored)) / 2
            if part.steps.stop == steps:
                ends.append((part.end, part.tangent))
        self.state, self.tangent = map(np.concatenate, zip(*ends, strict=True))
        self.time += steps
        history = np.concatenate([*self.recent, growth], axis=1)
        moving = judging.moving_exponent(history)[:, -steps:]
        self.recent = [history[:, -judging.WINDOW :]]
        traces: list[np.ndarray] = [distance, moving, frames.view(np.uint8)]
        for name, trace in zip(_TRACES, traces, strict=True):
            self.traces[name].append(trace[self.traced])
        ended = runs.continued(self.state, self.time)
        if steps < judging.SHORTEST:
            taken = np.full(len(runs), np.nan)
        elif cues.target[0] >= 0:
            taken = _locks(ended, np.packbits(frames, axis=2), distance == 0, growth)
        else:
            echo = (frames == cues.cue[:, None]).all(axis=2) & ~cues.resting[:, None]
            taken = _releases(ended, (distance == 0).any(axis=2) | echo, growth, moving)
        self.switch_steps.append(taken)


def _going_on(ended: Runs) -> tuple[np.ndarray, Arrays]:
    """The regimes and counts that runs would have if their segment went on.

    Frames can repeat while the state does not, as in a driven or noisy network, and a segment is
    often too short for the state to converge.
    """
    later = measure(ended, CONFIRMING_TRANSIENT, np.array([CONFIRMING_STEPS]), 1)
    exponent = later.growth[:, -1, 0] / CONFIRMING_STEPS
    return classify(exponent, later.period, later.diverged), later.values


def _locks(ended: Runs, frames: np.ndarray, shown: np.ndarray, growth: np.ndarray) -> np.ndarray:
    """The steps to lock, where the run would go on to a true cycle with its pattern alone."""
    assert ended.cues
    target = ended.cues.target
    taken = np.array(list(map(judging.steps_to_lock, frames, shown, target, growth)), float)
    if len(locked := np.flatnonzero(~np.isnan(taken))):
        regime, counts = _going_on(ended.take(locked))
        _, ideal = judge(regime, counts["hits"], counts["echoes"], target[locked])
        taken[locked[~ideal]] = np.nan
    return taken


def _releases(
    ended: Runs, unwanted: np.ndarray, growth: np.ndarray, moving: np.ndarray
) -> np.ndarray:
    """The steps to release, where the growth is chaos: not an unstable cycle's, nor an escape's."""
    taken = np.array(list(map(judging.steps_to_release, unwanted, growth, moving)), float)
    if len(released := np.flatnonzero(~np.isnan(taken))):
        regime, _ = _going_on(ended.take(released))
        taken[released[np.isin(regime, [Regime.UNSTABLE, Regime.DIVERGED])]] = np.nan
    return taken
