"""Cutting the parts that no shard holds yet into jobs of about the same length."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from adnn.pipeline.folders import SHARDS
from adnn.pipeline.job import Job
from adnn.pipeline.parts import MOST_JOBS, PART_BYTES, Part, users_files, watched_sources
from adnn.pipeline.shard_index import ShardIndex
from adnn.study.cost import threads_of_one_run

_SHARD_BYTES = 512 * 2**20  # what one job should write at most
_WORTH_A_CORE = 15.0  # Estimated seconds. Less work than this is not worth starting a job for.
_MOST_THREADS = 4  # Preparing a batch holds Python's lock, which would stall many more.


def useful_threads(seconds: float) -> int:
    return max(1, min(_MOST_THREADS, int(seconds / _WORTH_A_CORE)))


@dataclass
class ShardPlanner:
    """Shards are named by their paths in results/."""

    results: Path
    index: ShardIndex  # It learns of the planned shards, so that later datasets can use them.
    run_id: str  # New shards are named after the workflow run, so no job of another can touch them.
    shard_seconds: float  # how long a job should take
    cores: int | None  # None on a cluster that sets no limit
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def supply(self, dataset: Job, parts: list[Part]) -> tuple[list[str], list[Job]]:
        """All the shards that a dataset needs, and the jobs that compute the new ones."""
        shards, missing = self._look_up(parts, self.index)
        jobs = []
        if missing:
            threads = self._threads(missing)
            for its_parts in self._parts_by_job(missing, threads):
                shard = f"{SHARDS}/{dataset.subject}/{self.run_id}-{next(self._numbers)}.npz"
                shards.add(shard)
                self.index.add(self.results / shard, [part.label for part in its_parts])
                jobs.append(_job(dataset, shard, its_parts, threads))
        return sorted(shards), jobs

    def replacements(self, dataset: Job, parts: list[Part], shards: Sequence[str]) -> list[Job]:
        """Jobs for those of a finished dataset's shards that have been deleted.

        They run only if the dataset is joined again. They keep the shards' names, because
        Snakemake would take other names for a change of the dataset's inputs.
        """
        gone = [shard for shard in shards if not (self.results / shard).exists()]
        if not gone and not any(part.probed for part in parts):
            return []
        kept = ShardIndex(self.results / shard for shard in set(shards) - set(gone))
        # This also repeats the kept shards' probes, whose results a new join would need.
        _, missing = self._look_up(parts, kept)
        if not gone:
            return []
        threads = self._threads(missing)
        dealt = self._deal(missing, threads, jobs=len(gone), pieces=len(gone))
        return [
            _job(dataset, shard, its_parts, threads)
            for shard, its_parts in zip(gone, dealt, strict=True)
        ]

    def _look_up(self, parts: list[Part], index: ShardIndex) -> tuple[set[str], list[Part]]:
        """The shards that hold some of the parts' runs, and the rest of the parts."""
        shards: set[str] = set()
        missing: list[Part] = []
        for part in parts:
            found, boxes = index.find(part.label, part.returned_now)
            shards |= {stored.shard.relative_to(self.results).as_posix() for stored in found}
            missing += map(part.within, boxes)
        return shards, missing

    def _threads(self, parts: list[Part]) -> int:
        """The threads of each job that computes some of these parts.

        Threads share work evenly, where separate jobs would leave a core idle at the end.
        """
        parts = [part for part in parts if part.stage == "simulate"]
        most = useful_threads(sum(part.seconds for part in parts))
        cores = self.cores or _MOST_THREADS
        runs = sum(part.box.runs for part in parts)
        if 0 < runs < cores:
            # Spare cores can share the steps of a single run, if each gets a second of work.
            per_run = max(min(threads_of_one_run(p.design, p.box), int(p.seconds)) for p in parts)
            most = max(most, min(per_run, cores // runs))
        if not self.cores:
            return most
        # A divisor of the cores leaves none of them idle.
        return max(threads for threads in range(1, most + 1) if self.cores % threads == 0)

    def _load(self, part: Part, threads: int) -> float:
        """The share of a job that a part fills, by its time or by its size. It is never 0."""
        return max(part.seconds / threads / self.shard_seconds, part.size / _SHARD_BYTES, 1e-9)

    def _parts_by_job(self, parts: list[Part], threads: int) -> list[list[Part]]:
        """Choose the number of jobs, and deal the parts out to them."""
        jobs_that_fit = (self.cores or _MOST_THREADS) // threads
        jobs_worth_starting = int(sum(part.seconds for part in parts) / threads / _WORTH_A_CORE)
        at_once = max(1, min(jobs_that_fit, jobs_worth_starting))
        total_load = sum(self._load(part, threads) for part in parts)
        # A multiple of those that run at once, so that the last ones also end together.
        jobs = min(at_once * math.ceil(total_load / at_once), MOST_JOBS)
        if jobs == 1:
            pieces = 1
        elif jobs <= at_once:
            # All run side by side, so each should get a like share of every region of the grid.
            pieces = 4 * jobs
        else:
            pieces = 2 * jobs
        return [its_parts for its_parts in self._deal(parts, threads, jobs, pieces) if its_parts]

    def _deal(self, parts: list[Part], threads: int, jobs: int, pieces: int) -> list[list[Part]]:
        """Cut the parts into about so many pieces, and list those of each job, which may be none.

        The largest piece is dealt first, and each goes to the job that has least to do so far.
        """
        total_load = sum(self._load(part, threads) for part in parts)
        to_deal = []
        for part in parts:
            if part.stage == "simulate":
                by_load = self._load(part, threads) / total_load * pieces
                to_deal += part.split(math.ceil(max(by_load, part.size / PART_BYTES)))
            else:  # Its key has its box, so it must stay whole.
                to_deal.append(part)

        loads = [(0.0, job) for job in range(jobs)]  # a heap
        dealt: list[list[Part]] = [[] for _ in range(jobs)]
        for piece in sorted(to_deal, key=lambda piece: -self._load(piece, threads)):
            lightest, job = loads[0]
            heapq.heapreplace(loads, (lightest + self._load(piece, threads), job))
            dealt[job].append(piece)
        return [sorted(its_parts, key=lambda part: part.position) for its_parts in dealt]


def _job(dataset: Job, shard: str, parts: list[Part], threads: int) -> Job:
    """The job simulate/STUDY/NAME, which writes these parts to _shards/STUDY/NAME.npz."""
    stage = parts[0].stage if parts else "simulate"
    return Job(
        "simulate/" + shard.removeprefix(f"{SHARDS}/").removesuffix(".npz"),
        stage,
        title="simulations" if stage == "simulate" else f"orbits for {dataset.title}",
        outputs=[shard],
        arguments={"parts": [(part.label, part.seconds, part.model.watched) for part in parts]},
        watched=watched_sources(parts),
        unchanged=users_files(parts),
        seconds=sum(part.seconds for part in parts),
        threads=threads,
        working_bytes=max((part.working_bytes for part in parts), default=0),
    )
