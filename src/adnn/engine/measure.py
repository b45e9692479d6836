"""Measuring runs: exponents, periods and counts, with no trajectory kept."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine import cycles, frames, second_look
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.growth import new_growth
from adnn.engine.lanes import JOB, LANE, NEEDS_FULL_CHECK, OUTCOME, Scheduler
from adnn.engine.laps import longest_lap, new_laps
from adnn.engine.observables import read_statistics
from adnn.engine.packing import Prepared, parts, prepare
from adnn.engine.recurrence import ON_CYCLE, new_anchors
from adnn.engine.runs import WARM_UP, Measured, Runs
from adnn.engine.scheduler import work_on
from adnn.engine.sizes import BLOCKS, SizeLog
from adnn.engine.workspace import LONGEST_TAPE, assisted, new_workspace, sharing_groups


def measure(
    runs: Runs,
    transient: int,
    marks: np.ndarray,
    exponents: int,
    *,
    warm_up: int = WARM_UP,
    optional: Iterable[str] = (),
    shortcuts: bool = True,
    threads: int = 1,
) -> Measured:
    """Measure each run over the steps after `transient`.

    `marks` are increasing step counts within the window, at which the growth so far is noted; the
    last one is the window's length. The exponents come from tangent vectors that are
    orthonormalised at every step (Benettin, Galgani, Giorgilli and Strelcyn, 1980), from `warm_up`
    steps before the window on, but not in the first tenth of the transient. Without `shortcuts`,
    every step of a cycle is computed. The model's `observe` is always measured, and so is any of
    the engine's measures that `optional` names. Further `threads` share in large steps.
    """
    job = np.zeros(1, JOB)[0]
    job["transient"], job["end"] = transient, transient + marks[-1]
    # The first steps from a special start can bury a direction for hundreds of steps.
    job["warm_up_at"] = max(transient // 10, transient - warm_up)
    marks, optional = np.array(marks, np.int64), frozenset(optional)
    found = [
        _Measurement(part, job, marks, exponents, optional, threads).make(shortcuts)
        for _, part in parts(runs)
    ]
    *plain, values = zip(*found, strict=True)
    joined = {name: np.concatenate([part[name] for part in values]) for name in values[0]}
    return Measured._make([*map(np.concatenate, plain), joined])


class _Measurement:
    """Runs that fit in memory together, and what has been found out about them so far."""

    def __init__(
        self,
        inputs: GraphInputs,
        job: Any,
        marks: np.ndarray,
        exponents: int,
        optional: frozenset[str],
        threads: int,
    ) -> None:
        self.inputs, self.job, self.marks, runs = inputs, job, marks, inputs.runs
        self.exponents, self.optional, self.threads = exponents, optional, threads
        self.prepared = self._prepare(slice(None))
        equations, self.patterns = self.prepared.equations, self.prepared.packed.stored.shape[1]
        self.counts_frames = self.patterns > 0 and equations.output is not None
        self.outcome = np.zeros(len(runs), OUTCOME)
        self.growth = np.full((len(runs), len(marks), exponents), np.nan)
        self.tallies = np.zeros((len(runs), frames.cells(self.patterns, optional)))
        self.sums = np.zeros((len(runs), len(self.prepared.observed), at.STATISTICS))
        self.earlier, self.scale = np.zeros((2, len(runs), len(equations.step)))

    def make(self, shortcuts: bool) -> Measured:
        self._set_tasks(shortcuts)
        self._schedule(np.full(len(self.outcome), self.job["warm_up_at"] > 0), 0)
        # Runs on a cycle stop the lanes often, and the others hardly ever, so they go apart.
        settled, diverged = self.prepared.packed.runs["lap"] > 0, self.outcome["diverged"]
        for group in (settled, ~settled):
            self._schedule(group & ~diverged, self.exponents)
        self.tallies[diverged], self.sums[diverged], self.growth[diverged] = 0, 0, np.nan
        self.outcome["period"][diverged] = self.outcome["rank_check"][diverged] = 0
        self._check_periods()
        self._check_ranks()
        period, stepped = self.outcome["period"], self.outcome["stepped"]
        return Measured(self.growth, period, diverged, stepped, self._values())

    def _prepare(self, chosen: np.ndarray | slice) -> Prepared:
        """These runs, at their start."""
        return prepare(
            self.inputs.take(chosen),
            self.exponents,
            observes=lambda name: name != "energy" or name in self.optional,
        )

    def _set_tasks(self, shortcuts: bool) -> None:
        job, equations, observed = self.job, self.prepared.equations, self.prepared.observed
        job["autonomous"] = equations.autonomous
        job["tasks"] = (at.FRAME if self.counts_frames else 0) | (at.OBSERVE if observed else 0)
        # An orbit can converge on a jump of the map, and cross it only with the last digit.
        job["on_cycle"] = ON_CYCLE if equations.continuous else 0
        if not shortcuts or not equations.autonomous or equations.observed_time(observed):
            job["on_cycle"] = -1
        # An observable may magnify a variable that has died away, as its logarithm does.
        job["magnifies"] = bool(set(observed) - {"energy"})

    def _schedule(self, chosen: np.ndarray, exponents: int) -> None:
        """Take these runs through the scheduler. Without exponents they stop before the window."""
        widths, queue = self.prepared.packed.runs["classes"], np.flatnonzero(chosen)
        queue = queue[np.argsort(-widths[queue], kind="stable")]
        groups = sharing_groups(self.prepared, queue)
        for group in np.unique(groups):
            self._work_through(queue[groups == group], exponents)

    def _work_through(self, queue: np.ndarray, exponents: int) -> None:
        prepared, job, widths = self.prepared, self.job, self.prepared.packed.runs["classes"]
        classes, variables = int(widths[queue[0]]), len(prepared.equations.step)
        vectors, observables = min(exponents, variables * classes), len(prepared.observed)
        space = new_workspace(prepared, vectors, queue)
        lanes, growth = space.memory.shape[1], new_growth(space, classes, len(self.marks))
        steps = max(LONGEST_TAPE, longest_lap(growth, classes, observables, int(job["end"])))
        largest, blocks = np.zeros((lanes, variables)), np.zeros((lanes, BLOCKS, variables))
        entries = (vectors * variables + space.numbers["within_rows"]) * classes
        job["taken"] = job["record"] = 0
        scheduler = Scheduler(
            job=job,
            marks=self.marks,
            queue=queue,
            lanes=np.zeros(lanes, LANE),
            outcome=self.outcome,
            exponents=self.growth,
            tallies=self.tallies,
            sums=self.sums,
            packed=prepared.packed,
            space=space,
            anchors=new_anchors(space, classes),
            sizes=SizeLog(self.earlier, self.scale, largest, blocks),
            growth=growth,
            counter=frames.new_counter(prepared, lanes, classes, steps, self.optional),
            laps=new_laps(growth, steps, entries, observables),
        )
        with assisted(space, self.threads):
            while work_on(scheduler):
                pass
        if scheduler.lanes["state"].any() or job["taken"] < len(queue):
            raise RuntimeError("the engine stopped with runs unfinished")

    def _check_periods(self) -> None:
        period = self.outcome["period"]
        if len(chosen := np.flatnonzero(period < 0)):
            period[chosen] = second_look.lasting_periods(
                self._prepare(chosen),
                int(self.job["transient"]),
                int(self.marks[-1]),
                self.scale[chosen],
                leading=self.growth[chosen, -1, 0],
                throughout=period[chosen] == NEEDS_FULL_CHECK,
            )

    def _check_ranks(self) -> None:
        """An exponent that an unresolved one may exceed has no known rank, and becomes -inf too."""
        needed, job = self.outcome["rank_check"], self.job
        window = int(job["warm_up_at"]), int(job["transient"]), int(self.marks[-1])
        for vectors in np.unique(needed[needed > 0]):
            chosen = np.flatnonzero(needed == vectors)
            bounds = second_look.unresolved_bounds(self._prepare(chosen), int(vectors), *window)
            later = self.growth[chosen, :, 1:]
            unranked = later[:, -1:] <= bounds[:, None, None]
            self.growth[chosen, :, 1:] = np.where(unranked, -np.inf, later)

    def _values(self) -> dict[str, np.ndarray]:
        period, diverged = self.outcome["period"], self.outcome["diverged"]
        steps, cues = self.marks[-1], self.inputs.runs.cues
        values = read_statistics(self.sums, self.prepared.observed)
        if cues and self.counts_frames:
            values |= frames.read_counts(self.tallies, self.patterns, self.optional)
            values["closest"][diverged] = self.inputs.neurons
            values["echoes"] *= ~cues.resting
        if "transverse" in self.optional:
            values["transverse"] = np.where(diverged, np.nan, self.outcome["transverse"] / steps)
        if "attractor" in self.optional:
            exponent = self.growth[:, -1, 0] / steps
            signature, error = cycles.signatures(self.prepared, period, exponent, self.earlier)
            values |= {"attractor_signature": signature, "attractor_error": error}
        if "transient_length" in self.optional:
            values["transient_length"] = self._transient_lengths()
        return values

    def _transient_lengths(self) -> np.ndarray:
        period, horizon = self.outcome["period"], int(self.job["end"])
        lengths = np.full(len(period), np.nan)
        if len(chosen := np.flatnonzero(period)):
            again = self._prepare(chosen), period[chosen], horizon
            if self.prepared.equations.output is None:
                lengths[chosen] = cycles.state_transients(*again, self.scale[chosen])
            else:
                lengths[chosen] = cycles.output_transients(*again)
        return lengths
