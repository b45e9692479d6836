"""Cutting the parts that no shard holds yet into jobs of about the same length."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from adnn.pipeline.folders import SHARDS
from adnn.pipeline.job import Job
from adnn.pipeline.parts import MOST_JOBS, PART_BYTES, Part
from adnn.pipeline.shard_index import ShardIndex
from adnn.study.cost import threads_of_one_run

_SHARD_BYTES = 512 * 2**20
_WORTH_A_CORE = 15.0  # Estimated seconds. Less work than this is not worth starting a job for.
_MOST_THREADS = 4  # Preparing a batch holds Python's lock, which would stall many more.


def useful_threads(seconds: float) -> int:
    return max(1, min(_MOST_THREADS, int(seconds / _WORTH_A_CORE)))


@dataclass
class ShardPlanner:
    results: Path
    index: ShardIndex  # It learns of the planned shards, so that later datasets can use them.
    run: str  # New shards are named after it, so no job of another run can touch them.
    shard_seconds: float
    cores: int | None  # None on a cluster that sets no limit
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def supply(self, dataset: Job, parts: list[Part]) -> tuple[list[str], list[Job]]:
        """All the shards that a dataset needs, and the jobs that compute the new ones."""
        shards, missing = self._look_up(parts, self.index)
        jobs, threads = [], self._threads(missing)
        for share in self._shares(missing, threads) if missing else []:
            shard = f"{SHARDS}/{dataset.subject}/{self.run}-{next(self._numbers)}.npz"
            self.index.add(self.results / shard, [part.label for part in share])
            jobs.append(_job(dataset, shard, share, threads))
        return sorted({*shards, *(job.outputs[0] for job in jobs)}), jobs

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
        missing = self._look_up(parts, kept)[1]
        if not gone:
            return []
        threads, shares = self._threads(missing), self._deal(missing, len(gone), len(gone))
        return [_job(dataset, *pair, threads) for pair in zip(gone, shares, strict=True)]

    def _look_up(self, parts: list[Part], index: ShardIndex) -> tuple[set[str], list[Part]]:
        shards: set[str] = set()
        missing: list[Part] = []
        for part in parts:
            found, boxes = index.find(part.label, part.returned_now)
            shards |= {stored.shard.relative_to(self.results).as_posix() for stored in found}
            missing += map(part.within, boxes)
        return shards, missing

    def _threads(self, parts: list[Part]) -> int:
        """Threads share work evenly, where separate jobs would leave a core idle at the end."""
        parts, cores = [p for p in parts if p.stage == "simulate"], self.cores or _MOST_THREADS
        most = useful_threads(sum(part.seconds for part in parts))
        if 0 < (runs := sum(part.box.runs for part in parts)) < cores:  # Threads share their steps.
            busy = max(min(threads_of_one_run(p.design, p.box), int(p.seconds)) for p in parts)
            most = max(most, min(busy, cores // runs))
        return max(number for number in range(1, most + 1) if (self.cores or number) % number == 0)

    def _load(self, part: Part, threads: int) -> float:
        """The share of a job that a part fills, by its time or by its size."""
        return max(part.seconds / threads / self.shard_seconds, part.size / _SHARD_BYTES, 1e-9)

    def _shares(self, parts: list[Part], threads: int) -> list[list[Part]]:
        worth = int(sum(part.seconds for part in parts) / threads / _WORTH_A_CORE)
        at_once = max(1, min((self.cores or _MOST_THREADS) // threads, worth))
        total = sum(self._load(part, threads) for part in parts)
        jobs = min(at_once * math.ceil(total / at_once), MOST_JOBS)
        # A few jobs run side by side, so each gets a like share of every part of the grid.
        pieces = 1 if jobs == 1 else jobs * (4 if jobs <= at_once else 2)
        return [share for share in self._deal(parts, jobs, pieces) if share]

    def _deal(self, parts: list[Part], jobs: int, pieces: int) -> list[list[Part]]:
        """Cut runs into about so many pieces, and give each to the job that has least to do."""
        threads = self._threads(parts)
        total, cut = sum(self._load(part, threads) for part in parts), []
        for part in parts:
            wanted = max(self._load(part, threads) / total * pieces, part.size / PART_BYTES)
            cut += part.split(math.ceil(wanted)) if part.stage == "simulate" else [part]
        loads = [(0.0, job) for job in range(jobs)]
        shares: list[list[Part]] = [[] for _ in loads]
        for part in sorted(cut, key=lambda part: -self._load(part, threads)):
            lightest, job = loads[0]
            heapq.heapreplace(loads, (lightest + self._load(part, threads), job))
            shares[job].append(part)
        return [sorted(share, key=lambda part: part.position) for share in shares]


def _job(dataset: Job, shard: str, parts: list[Part], threads: int) -> Job:
    stage = parts[0].stage if parts else "simulate"
    return Job(
        "simulate/" + shard.removeprefix(f"{SHARDS}/").removesuffix(".npz"),
        stage,
        "simulations" if stage == "simulate" else f"orbits for {dataset.title}",
        [shard],
        arguments={"parts": [(part.label, part.seconds, part.model.watched) for part in parts]},
        watched=sorted({path for part in parts for path in part.model.watched}),
        unchanged={path: known for part in parts for path, known in part.model.files.items()},
        seconds=sum(part.seconds for part in parts),
        threads=threads,
        working_bytes=max((part.working_bytes for part in parts), default=0),
    )
