"""Measuring runs: exponents, periods and counts, with no trajectory kept.

`_Measurement.make` is the outline. Each run goes through the scheduler twice, and a few are then
stepped again, where their period or the ranks of their exponents are in doubt.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.engine import frames, skipping
from adnn.engine.arrangement import sharing_groups
from adnn.engine.assistants import assisted
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.growth import new_growth
from adnn.engine.lanes import IDLE, JOB, OUTCOME, STATUS, Scheduler
from adnn.engine.laps import longest_lap, new_laps
from adnn.engine.observables import read_statistics
from adnn.engine.packing import Prepared, parts, prepare
from adnn.engine.period_check import lasting_periods
from adnn.engine.periods import NEEDS_FULL_CHECK
from adnn.engine.rank_check import unresolved_bounds
from adnn.engine.recurrence import new_anchors
from adnn.engine.runs import WARM_UP, Measured, Runs
from adnn.engine.scheduler import work_on
from adnn.engine.signatures import signatures
from adnn.engine.sizes import BLOCKS, SizeLog
from adnn.engine.transients import output_transients, state_transients
from adnn.engine.workspace import LONGEST_TAPE, new_workspace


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
    marks = np.array(marks, np.int64)
    job = np.zeros(1, JOB)[0]
    job["transient"] = transient
    job["end"] = transient + marks[-1]
    # The first steps from a special start can bury a direction for hundreds of steps.
    job["warm_up_at"] = max(transient // 10, transient - warm_up)
    wanted = frozenset(optional)
    found = [
        _Measurement(part, job, marks, exponents, wanted, threads).make(shortcuts)
        for _, part in parts(runs)
    ]
    return Measured(
        growth=np.concatenate([part.growth for part in found]),
        period=np.concatenate([part.period for part in found]),
        diverged=np.concatenate([part.diverged for part in found]),
        stepped=np.concatenate([part.stepped for part in found]),
        values={
            name: np.concatenate([part.values[name] for part in found]) for name in found[0].values
        },
    )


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
        self.inputs, self.job, self.marks = inputs, job, marks
        self.exponents, self.optional, self.threads = exponents, optional, threads
        self.prepared = self._prepare(slice(None))
        self.counts_frames = inputs.patterns > 0 and inputs.equations.output is not None
        # The scheduler writes the following. `Scheduler` and `SizeLog` say what they hold.
        runs = len(inputs.runs)
        self.outcome = np.zeros(runs, OUTCOME)
        self.growth = np.full((runs, len(marks), exponents), np.nan)
        self.tallies = np.zeros((runs, frames.tally_cells(inputs.patterns, optional)))
        self.sums = np.zeros((runs, len(self.prepared.observed), at.STATISTICS_CELLS))
        self.earlier = np.zeros((runs, len(inputs.equations.step)))
        self.scale = np.zeros_like(self.earlier)

    def make(self, shortcuts: bool) -> Measured:
        self._complete_job(shortcuts)
        # The first pass, without tangent vectors, lasts until a cycle or the warm-up.
        if self.job["warm_up_at"] > 0:
            self._schedule(np.arange(len(self.outcome)), exponents=0)
        # In the second, runs on a cycle stop the lanes often, and the others hardly ever. So they
        # go apart.
        on_cycle = self.prepared.packed.runs["lap"] > 0
        diverged = self.outcome["diverged"]  # a view, which follows the scheduler
        for group in (on_cycle, ~on_cycle):
            self._schedule(np.flatnonzero(group & ~diverged), self.exponents)

        self.growth[diverged] = np.nan
        self.tallies[diverged] = self.sums[diverged] = 0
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

    def _complete_job(self, shortcuts: bool) -> None:
        """Fill in the fields of the job that depend on the model."""
        job, equations, observed = self.job, self.prepared.equations, self.prepared.observed
        job["autonomous"] = equations.autonomous
        job["cycle_tolerance"] = skipping.cycle_tolerance(equations, observed, shortcuts)
        job["magnifies"] = skipping.may_magnify(observed)
        job["window_extras"] = 0
        if self.counts_frames:
            job["window_extras"] |= extras.FRAME
        if observed:
            job["window_extras"] |= extras.OBSERVE

    def _schedule(self, chosen: np.ndarray, exponents: int) -> None:
        """Take these runs through one pass. Those that can share their patterns go together."""
        classes = self.prepared.packed.runs["classes"]
        queue = chosen[np.argsort(-classes[chosen], kind="stable")]
        groups = sharing_groups(self.prepared, queue)
        for group in np.unique(groups):
            self._work_through(queue[groups == group], exponents)

    def _work_through(self, queue: np.ndarray, exponents: int) -> None:
        self.job["taken"] = self.job["next_record"] = 0
        scheduler = self._new_scheduler(queue, exponents)
        with assisted(scheduler.space, self.threads):
            while work_on(scheduler):
                pass
        if (scheduler.status["mode"] != IDLE).any() or self.job["taken"] < len(queue):
            raise RuntimeError("the engine stopped with runs unfinished")

    def _new_scheduler(self, queue: np.ndarray, exponents: int) -> Scheduler:
        prepared = self.prepared
        classes = int(prepared.packed.runs["classes"][queue[0]])  # The first run has the most.
        variables = len(prepared.equations.step)
        observables = len(prepared.observed)
        vectors = min(exponents, variables * classes)
        space = new_workspace(prepared, vectors, queue)
        lanes = space.memory.shape[1]
        growth = new_growth(space, classes, len(self.marks))
        logged = max(LONGEST_TAPE, longest_lap(growth, classes, observables, int(self.job["end"])))
        vector_entries = (vectors * variables + space.layout["within_rows"]) * classes
        return Scheduler(
            job=self.job,
            marks=self.marks,
            queue=queue,
            status=np.zeros(lanes, STATUS),
            packed=prepared.packed,
            space=space,
            outcome=self.outcome,
            exponents=self.growth,
            tallies=self.tallies,
            sums=self.sums,
            anchors=new_anchors(space, classes),
            sizes=SizeLog(
                earlier=self.earlier,
                scale=self.scale,
                largest=np.zeros((lanes, variables)),
                blocks=np.zeros((lanes, BLOCKS, variables)),
            ),
            growth=growth,
            counter=frames.new_counter(prepared, lanes, classes, logged, self.optional),
            laps=new_laps(growth, logged, vector_entries, observables),
        )

    def _check_periods(self) -> None:
        period = self.outcome["period"]
        chosen = np.flatnonzero(period < 0)  # NEEDS_CHECK or NEEDS_FULL_CHECK
        if len(chosen) > 0:
            period[chosen] = lasting_periods(
                self._prepare(chosen),
                int(self.job["transient"]),
                int(self.marks[-1]),
                self.scale[chosen],
                leading=self.growth[chosen, -1, 0],
                throughout=period[chosen] == NEEDS_FULL_CHECK,
            )

    def _check_ranks(self) -> None:
        """An exponent that an unresolved one may exceed has no known rank, and becomes -inf too."""
        needed = self.outcome["rank_check"]
        for vectors in np.unique(needed[needed > 0]):
            chosen = np.flatnonzero(needed == vectors)
            bounds = unresolved_bounds(
                self._prepare(chosen),
                int(vectors),
                int(self.job["warm_up_at"]),
                int(self.job["transient"]),
                int(self.marks[-1]),
            )
            after_first = self.growth[chosen, :, 1:]
            unranked = after_first[:, -1:] <= bounds[:, None, None]  # by the last mark
            self.growth[chosen, :, 1:] = np.where(unranked, -np.inf, after_first)

    def _values(self) -> dict[str, np.ndarray]:
        period, diverged = self.outcome["period"], self.outcome["diverged"]
        steps, cues = self.marks[-1], self.inputs.runs.cues
        values = read_statistics(self.sums, self.prepared.observed)
        if cues and self.counts_frames:
            values |= frames.read_counts(self.tallies, self.inputs.patterns, self.optional)
            values["closest"][diverged] = self.inputs.neurons
            values["echoes"] *= ~cues.resting  # A run at rest has no cue to echo.
        if "transverse" in self.optional:
            values["transverse"] = np.where(diverged, np.nan, self.outcome["transverse"] / steps)
        if "attractor" in self.optional:
            exponent = self.growth[:, -1, 0] / steps
            signature, error = signatures(self.prepared, period, exponent, self.earlier)
            values |= {"attractor_signature": signature, "attractor_error": error}
        if "transient_length" in self.optional:
            values["transient_length"] = self._transient_lengths()
        return values

    def _transient_lengths(self) -> np.ndarray:
        period = self.outcome["period"]
        lengths = np.full(len(period), np.nan)
        chosen = np.flatnonzero(period)
        if len(chosen) == 0:
            return lengths
        again = self._prepare(chosen)
        horizon = int(self.job["end"])
        if self.prepared.equations.output is None:
            lengths[chosen] = state_transients(again, period[chosen], horizon, self.scale[chosen])
        else:
            lengths[chosen] = output_transients(again, period[chosen], horizon)
        return lengths
