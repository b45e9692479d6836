"""Taking prepared runs through a transient and a window, and on through further windows."""

from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.compiler.tracing.programs import FLOOR
from adnn.engine import frames, skipping, tangents
from adnn.engine.alarms import FIRST_REST
from adnn.engine.arrangement import sharing_groups
from adnn.engine.assistants import assisted
from adnn.engine.growth import new_growth
from adnn.engine.lanes import IDLE, JOB, NO_STOP, OUTCOME, STATUS, Due, Scheduler
from adnn.engine.laps import SHORTEST_LAP, SHORTEST_LAP_OF_A_FLOW, longest_lap, new_laps
from adnn.engine.packing import Prepared
from adnn.engine.recurrence import new_anchors
from adnn.engine.scheduler import work_on
from adnn.engine.sizes import BLOCKS, SizeLog
from adnn.engine.workspace import LONGEST_TAPE, new_workspace


class Request(NamedTuple):
    """What is to be measured, and how."""

    warm_up_at: int
    transient: int
    marks: np.ndarray  # counted from the window's start. The last one is its end.
    exponents: int
    optional: frozenset[str]  # the engine's measures that are wanted
    shortcuts: bool  # If not, every step of a cycle is computed.
    threads: int  # that may share in large steps
    observes: bool = True  # whether frames are counted and observables summed

    @property
    def steps(self) -> int:
        return int(self.marks[-1])

    @property
    def end(self) -> int:
        return self.transient + self.steps


class Window:
    """What the scheduler finds for some runs. Their states in the pool move on to its end.

    The attributes are arrays that start with the run. `Scheduler` and `SizeLog` say what they hold.
    """

    def __init__(
        self,
        prepared: Prepared,
        request: Request,
        earlier: np.ndarray | None = None,
        vectors: np.ndarray | None = None,
    ) -> None:
        """Runs that have a past bring their variables' `earlier` sizes, and may bring `vectors`."""
        self.prepared, self.request = prepared, request
        runs, variables = len(prepared.packed.runs), len(prepared.equations.step)
        patterns = prepared.packed.stored.shape[1]
        has_frames = patterns > 0 and prepared.equations.output is not None
        self.counts_frames = request.observes and has_frames
        self._job = self._new_job(resumes=vectors is not None)

        self.outcome = np.zeros(runs, OUTCOME)
        self.outcome["cycle_rate"] = np.nan
        self.growth = np.full((runs, len(request.marks), request.exponents), np.nan)
        self.tallies = np.zeros((runs, frames.tally_cells(patterns, request.optional)))
        self.sums = np.zeros((runs, len(prepared.observed), at.STATISTICS_CELLS))
        self.earlier = np.zeros((runs, variables)) if earlier is None else earlier
        self.scale = np.zeros((runs, variables))
        self.vanishing = np.zeros((runs, variables), bool)
        kinds = 2 if prepared.kernel.layout.within_rows else 1
        shape = runs, kinds, prepared.entries(prepared.packed.runs["classes"].max())
        self.vectors = np.zeros(shape) if vectors is None else vectors
        # A flow's checks go through the window again. A run that skips the window's start is on a
        # cycle, and gives the state from which it skips.
        is_checked = prepared.equations.is_flow and request.observes
        self._pool_at_start = prepared.packed.pool.copy() if is_checked else np.empty(0)
        self._measure()

    @property
    def excusing_scale(self) -> np.ndarray:
        """Each variable's scale, or infinity for one that vanishes."""
        return np.where(self.vanishing, np.inf, self.scale)

    def run_on(self, chosen: np.ndarray, marks: np.ndarray) -> "Window":
        """The window that follows at once, for these runs and with the same tangent vectors."""
        request = self._following(0, marks, 1)
        return Window(self.at_end(chosen), request, self.earlier[chosen], self.vectors[chosen])

    def try_again(self, chosen: np.ndarray, marks: np.ndarray, exponents: int = 1) -> "Window":
        """A later window for copies of these runs, with new vectors that warm up for one mark."""
        request = self._following(int(marks[0]), marks, exponents)
        return Window(self.at_end(chosen).copy(), request, self.earlier[chosen])

    def _following(self, transient: int, marks: np.ndarray, exponents: int) -> Request:
        shortcuts, threads = self.request.shortcuts, self.request.threads
        return Request(
            0, transient, marks, exponents, frozenset(), shortcuts, threads, observes=False
        )

    def at_start(self, chosen: np.ndarray) -> Prepared:
        """These runs of a flow, as if they started with this window."""
        return self._restarted(chosen, self._pool_at_start, self.request.transient)

    def at_end(self, chosen: np.ndarray) -> Prepared:
        """These runs, as if they started from their present states when this window ends."""
        return self._restarted(chosen, self.prepared.packed.pool, self.request.end)

    def _restarted(self, chosen: np.ndarray, pool: np.ndarray, time: int) -> Prepared:
        prepared = self.prepared.take(chosen)
        packed = prepared.packed
        packed.runs["time"] = packed.runs["lap"] = 0
        packed = packed._replace(pool=pool, start_time=packed.start_time + time, gives_output=False)
        return prepared._replace(packed=packed)

    def _new_job(self, resumes: bool) -> np.void:
        request, equations = self.request, self.prepared.equations
        observed = self.prepared.observed if request.observes else ()
        job = np.zeros(1, JOB)[0]
        job["warm_up_at"], job["transient"] = request.warm_up_at, request.transient
        job["end"] = request.end
        job["resumes"] = resumes
        job["autonomous"] = equations.autonomous
        # An input can turn a shrinking direction into a growing one as the window opens. Without
        # one, so large a part would only be amplified in passing, as along a chain of neurons.
        job["least_part"] = tangents.ROUNDING if "time" in equations.reads else FLOOR
        job["cycle_tolerance"] = skipping.cycle_tolerance(equations)
        job["shortest_lap"] = SHORTEST_LAP_OF_A_FLOW if equations.is_flow else SHORTEST_LAP
        job["first_rest"] = FIRST_REST if self.prepared.kernel.layout.is_small else 0
        job["may_skip"] = request.shortcuts and skipping.allows_skipping(equations, observed)
        job["magnifies"] = skipping.may_magnify(observed)
        if self.counts_frames:
            job["window_extras"] |= extras.FRAME
        if observed:
            job["window_extras"] |= extras.OBSERVE
        return job

    def _measure(self) -> None:
        # The first pass, without tangent vectors, lasts until a cycle or the warm-up.
        if self.request.warm_up_at > 0:
            self._schedule(np.arange(len(self.outcome)), exponents=0)
        # In the second, runs on a cycle stop the lanes often, and the others hardly ever. So they
        # go apart.
        on_cycle = self.prepared.packed.runs["lap"] > 0
        for group in (on_cycle, ~on_cycle):
            chosen = np.flatnonzero(group & ~self.outcome["diverged"])
            self._schedule(chosen, self.request.exponents)

    def _schedule(self, chosen: np.ndarray, exponents: int) -> None:
        """Take these runs through one pass. Those that can share their patterns go together."""
        runs = self.prepared.packed.runs
        # Runs whose laps are equally long stop together.
        queue = chosen[np.lexsort((runs["lap"][chosen], -runs["classes"][chosen]))]
        groups = sharing_groups(self.prepared, queue)
        while len(queue) > 0:
            together = groups == groups[0]
            self._work_through(queue[together], exponents)
            queue, groups = queue[~together], groups[~together]

    def _work_through(self, queue: np.ndarray, exponents: int) -> None:
        self._job["taken"] = self._job["next_record"] = self._job["waited"] = 0
        scheduler = self._new_scheduler(queue, exponents)
        with assisted(scheduler.space, self.request.threads):
            while work_on(scheduler):
                pass
        if (scheduler.status["mode"] != IDLE).any() or self._job["taken"] < len(queue):
            raise RuntimeError("the engine stopped with runs unfinished")

    def _new_scheduler(self, queue: np.ndarray, exponents: int) -> Scheduler:
        prepared, request = self.prepared, self.request
        classes = int(prepared.packed.runs["classes"][queue[0]])  # The first run has the most.
        variables = len(prepared.equations.step)
        observables = len(prepared.observed)
        entries = prepared.entries(classes)
        # A single vector rounds differently, so one class must not make it that of a spectrum.
        vectors = min(exponents, max(entries, 2))
        space = new_workspace(prepared, vectors, queue)
        lanes = space.memory.shape[1]
        growth = new_growth(space, classes, len(request.marks))
        logged = max(LONGEST_TAPE, longest_lap(growth, classes, observables, request.end))
        vector_entries = vectors * entries + space.layout["within_rows"] * classes
        return Scheduler(
            job=self._job,
            marks=np.ascontiguousarray(request.marks),  # numba would compile all anew for a view.
            queue=queue,
            status=np.zeros(lanes, STATUS),
            due=Due(np.full(lanes, NO_STOP), *np.zeros((3, lanes), np.int64)),
            packed=prepared.packed,
            space=space,
            outcome=self.outcome,
            exponents=self.growth,
            tallies=self.tallies,
            sums=self.sums,
            vectors=self.vectors,
            pool_at_window=self._pool_at_start,
            anchors=new_anchors(space),
            sizes=SizeLog(
                of_past=self.earlier,
                scale=self.scale,
                vanishing=self.vanishing,
                earlier=np.zeros((variables, lanes)),
                largest=np.zeros((variables, lanes)),
                blocks=np.zeros((BLOCKS, variables, lanes)),
            ),
            growth=growth,
            counter=frames.new_counter(
                prepared, self.counts_frames, lanes, classes, logged, request.optional
            ),
            laps=new_laps(growth, logged, vector_entries, observables),
        )
