"""Writing each job's request, in the process that the user started, and reading it in others."""

import atexit
import os
import pickle
import re
import shutil
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from adnn.base.errors import InputError
from adnn.pipeline import terminal
from adnn.pipeline.atomic import read_json, remove_drafts, replacing, write_json
from adnn.pipeline.checksums import checksum
from adnn.pipeline.exits import plain_errors
from adnn.pipeline.folders import RECEIPTS, REQUESTS, SEARCHES, SHARDS
from adnn.pipeline.invocation import Invocation
from adnn.pipeline.job import Job
from adnn.pipeline.lock import lock_results
from adnn.pipeline.plan import make_plan
from adnn.pipeline.receipts import Ledger
from adnn.pipeline.settings import Settings
from adnn.pipeline.shard_index import ShardIndex, shard_files
from adnn.pipeline.shards import ShardPlanner

_CLOCK_STEP = 2  # seconds, on the file systems with the coarsest dates


def request_file(job: str) -> Path:
    """Each has a folder of its own, because Snakemake lists a folder only once."""
    return REQUESTS / job / "request.json"


@dataclass(frozen=True)
class RulesOverview:
    """All that is needed to define the rules."""

    jobs: dict[str, Job]  # without their arguments
    wanted: list[str]  # the files to keep current
    obsolete: list[str]
    shards_to_compute: str  # a regular expression
    config: dict[str, Any]


class RequestsOnDisk:
    """The requests as a job finds them when it reads the Snakefile again."""

    def __init__(self, results: Path, outline: RulesOverview) -> None:
        self.results, self.outline = results, outline
        self.home = results.parent  # the study's folder, or a module's prefix

    def begin(self) -> None:
        pass

    def request(self, name: str) -> tuple[str, bool]:
        """The path of a job's request, and whether the job is due."""
        return str(request_file(name)), not name.startswith("simulate/")

    def shards(self, name: str) -> list[str]:
        return read_json(self.home / request_file(name))["shards"]

    def job(self, name: str) -> Job:
        if name in self.outline.jobs:
            return self.outline.jobs[name]
        listed = read_json(self.home / request_file(name.rpartition("/")[0]))["jobs"]
        return next(Job(**fields) for fields in listed if fields["name"] == name)


class Requests(RequestsOnDisk):
    """Writes a request when Snakemake first considers its job. A dry run changes no file."""

    def __init__(
        self, call: Invocation, settings: Settings, config: dict[str, Any], variable: str
    ) -> None:
        self.call, self.settings, self.variable = call, settings, variable
        self.plan, self.id = make_plan(settings), uuid.uuid4().hex[:10]
        self._run_file = call.results.parent / REQUESTS / f"{self.id}.run"
        self._answers: dict[str, tuple[str, bool]] = {}
        self._shards: dict[str, list[str]] = {}
        self._simulations: dict[str, Job] = {}
        self._shared: dict[str, dict[str, Any]] = defaultdict(dict)  # by study, then by key
        self._planner: ShardPlanner | None = None
        self.ledger = Ledger(call.results, self.plan.jobs)  # It is read again under the lock.
        super().__init__(call.results, self._outline(config))

    def _outline(self, config: dict[str, Any]) -> RulesOverview:
        results, jobs, receipts = self.call.results, self.plan.jobs, self.ledger.receipts
        # A figure that was once drawn on request is kept current until it is deleted.
        wanted = [
            file
            for name, job in jobs.items()
            if not job.optional or (name in receipts and (results / job.outputs[0]).exists())
            for file in job.outputs
        ]
        used = (shard for name in jobs.keys() & receipts for shard in receipts[name].shards)
        gone = {Path(shard).stem for shard in used if not (results / shard).exists()}
        return RulesOverview(
            {name: replace(job, arguments={}) for name, job in jobs.items()},
            wanted,
            self.ledger.obsolete(),
            "|".join([rf"{self.id}-\d+", *map(re.escape, sorted(gone))]),
            config,
        )

    def begin(self) -> None:
        if self._planner is not None:
            return
        if self.call.executes:
            self._take_over()
        afresh = self.call.forces(self.results / SHARDS)
        forced = list(self.plan.studies) if afresh else []
        if self.call.executes:
            if afresh:
                shutil.rmtree(self.results / SEARCHES, ignore_errors=True)
            self._renew_sources(Ledger(self.results, self.plan.jobs, forced))
        self.ledger = Ledger(self.results, self.plan.jobs, forced)
        if self.call.executes:
            self._tidy()
        index = ShardIndex([] if afresh else shard_files(self.results), verify=True)
        sizes = self.settings.shard_seconds, self.call.cores
        self._planner = ShardPlanner(self.results, index, self.id, *sizes)

    def _take_over(self) -> None:
        if self.call.uses_job_arrays:
            raise InputError(
                "--slurm-array-jobs is not supported: an array gives all its jobs the resources of "
                "the first, and may wait without end to be filled; remove that option, and for "
                "fewer jobs raise shard_seconds or use --groups"
            )
        if not lock_results(self.results):
            logger.warning("This file system has no flock; after a kill, use --unlock.")
        for path in self._run_file.parent.glob("*.run"):  # Any jobs that are left of them now stop.
            path.unlink()
        self._remove_drafts()  # before any writing, since they may be what fills the disk
        self._run_file.parent.mkdir(parents=True, exist_ok=True)
        self._run_file.write_bytes(pickle.dumps(self.outline))
        os.environ[self.variable] = str(self._run_file)
        Path("logs").mkdir(exist_ok=True)  # A cluster opens its own log there.
        if not self.call.is_local:  # Nodes may have no home folder for the kernels' cache.
            os.environ.setdefault("XDG_CACHE_HOME", str(Path(".snakemake/cache").absolute()))
        atexit.register(self._end, Path.cwd())

    def _renew_sources(self, ledger: Ledger) -> None:
        """This cannot be a job, since Snakemake deletes a job's output before it starts."""
        for job in ledger.with_outdated_source():
            from adnn.study.datasets import (
                copy_with_present_models,  # Planning does without xarray.
            )

            (file,) = job.outputs
            path = self.results / file
            logger.warning(f"Copying {path}, to give it the present source of its model.")
            with replacing([path]) as (draft,):
                copy_with_present_models(self.plan.studies[job.name], path, draft)
                files = {file: checksum(draft)}
                receipt = replace(ledger.receipts[job.name], recipe=job.recipe, files=files)
                receipt.save(self.results, job.name)

    def _remove_drafts(self) -> None:
        """Clear away what killed jobs left half written."""
        results = self.results
        folders = {(results / job.outputs[0]).parent for job in self.plan.jobs.values()}
        folders.update(results.glob(f"{SHARDS}/*"), results.glob(f"{RECEIPTS}/**"))
        folders.update(self.home.glob(f"{REQUESTS}/**"))
        for folder in folders:
            remove_drafts(folder)

    def _tidy(self) -> None:
        """Clear away results and dates that would mislead."""
        for file in self.ledger.obsolete():
            (self.results / file).unlink()
        self.ledger.redate(shard_files(self.results))

    def _end(self, folder: Path) -> None:
        with plain_errors():
            os.chdir(folder)  # Snakemake has left its --directory by now.
            ledger = Ledger(self.results, self.plan.jobs)
            with suppress(OSError):  # On a full disk; the next run then reads the results again.
                ledger.remember()
            if not ledger.is_due("report"):
                terminal.say_last(f"The report is {self.results / 'report.html'}")

    def request(self, name: str) -> tuple[str, bool]:
        self.begin()
        if name not in self._answers:
            is_due = name in self.plan.jobs and self.ledger.is_due(name)
            if name in self.plan.jobs:
                self._prepare(self.plan.jobs[name], is_due)
            path = str(request_file(name))
            is_there = (self.home / request_file(name)).exists()
            if not self.call.executes and (is_due or not is_there):
                path = self._stand_in(name)
            self._answers[name] = path, is_due
        return self._answers[name]

    def shards(self, name: str) -> list[str]:
        return self._shards[name]

    def job(self, name: str) -> Job:
        return self.plan.jobs.get(name) or self._simulations[name]

    def _prepare(self, job: Job, is_due: bool) -> None:
        if parts := self.plan.parts.get(job.name):
            self._shards[job.name] = self._supply(job, is_due)
            labels = [(part.source, part.label._replace(returned=part.returned)) for part in parts]
            job = replace(job, arguments=job.arguments | {"parts": labels})
        if not self.call.executes:
            return
        path = self._write(job.name, [job], shards=self._shards.get(job.name, []))
        terminal.expect(self.results, job, is_due)
        if is_due:
            for copy in self.ledger.keep_edits(job):
                logger.warning(f"A file that adnn did not write is in its way, and kept as {copy}.")
            before = path.stat().st_mtime - _CLOCK_STEP
            for output in (self.results / file for file in job.outputs):
                if output.exists() and output.stat().st_mtime > before:
                    os.utime(output, (before, before))

    def _supply(self, dataset: Job, is_due: bool) -> list[str]:
        """The shards of a dataset. Those that are not on disk get into their study's request."""
        assert self._planner is not None
        parts, damaged = self.plan.parts[dataset.name], self._planner.index.damaged
        if is_due:
            shards, jobs = self._planner.supply(dataset, parts)
            for shard in sorted(path for path in damaged if path.exists()):
                logger.warning(f"The shard {shard} is damaged, and is not used.")
                if self.call.executes:
                    shard.unlink()
        else:
            shards = self.ledger.receipts[dataset.name].shards
            jobs = self._planner.replacements(dataset, parts, shards)
        for job in jobs:
            self._simulations.setdefault(job.name, job)
            terminal.expect(self.results, job, is_due)
        for study in {job.subject for job in jobs} if self.call.executes else ():
            self._shared[study] |= {p.key: p.unit or p.design.to_json() for p in parts}
            own = [job for job in self._simulations.values() if job.subject == study]
            self._write(f"simulate/{study}", own, shared=self._shared[study])
        return shards

    def _write(self, name: str, jobs: list[Job], **more: Any) -> Path:
        """The run's name makes each request differ from the last, as Snakemake requires."""
        path = self.home / request_file(name)
        places = {"run": str(self._run_file), "results": str(self.results)}
        write_json(path, {**places, "jobs": list(map(vars, jobs)), "shared": {}, **more})
        return path

    @cached_property
    def _temporary(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="adnn-dry-run-")

    def _stand_in(self, name: str) -> str:
        """For a dry run: a file outside results/ that is newer than any output."""
        path = Path(self._temporary.name, request_file(name))
        write_json(path, self.id)
        os.utime(path, (time.time() + 365 * 86400,) * 2)
        return str(path)
