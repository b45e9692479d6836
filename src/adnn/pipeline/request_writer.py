"""Answering the rules in the process that the user started, and writing each job's request."""

import os
import re
import shutil
import tempfile
import time
import uuid
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from adnn.pipeline import housekeeping, terminal
from adnn.pipeline.atomic import write_json
from adnn.pipeline.folders import REQUESTS, SEARCHES, SHARDS
from adnn.pipeline.invocation import Invocation
from adnn.pipeline.job import Job
from adnn.pipeline.ledger import Ledger
from adnn.pipeline.parts import Part
from adnn.pipeline.plan import make_plan
from adnn.pipeline.request import Request, request_path
from adnn.pipeline.run_file import RulesOverview
from adnn.pipeline.settings import Settings
from adnn.pipeline.shard_index import ShardIndex, shard_files
from adnn.pipeline.shards import ShardPlanner
from adnn.pipeline.takeover import take_over

_CLOCK_STEP = 2  # seconds, on the file systems with the coarsest dates
_YEAR = 365 * 86400  # seconds


class RequestWriter:
    """Writes a request when Snakemake first considers its job. A dry run changes no file."""

    def __init__(self, call: Invocation, settings: Settings, config: dict[str, Any]) -> None:
        self.call = call
        self.results = call.results
        self.plan = make_plan(settings)
        self._shard_seconds = settings.shard_seconds
        self._folder = call.results.parent  # the study's folder, or a module's prefix
        self._run_id = uuid.uuid4().hex[:10]
        self._run_file = self._folder / REQUESTS / f"{self._run_id}.run"
        self.ledger = Ledger(self.results, self.plan.jobs)  # `begin` reads it again under the lock.
        self.overview = self._make_overview(config)

        # These fill as Snakemake considers jobs.
        self._planner: ShardPlanner | None = None  # until `begin`
        self._answers: dict[str, tuple[str, bool]] = {}  # of `request`
        self._shards: dict[str, list[str]] = {}  # by the job that joins them
        self._shard_jobs: dict[str, Job] = {}
        self._definitions: dict[str, dict[str, Any]] = defaultdict(dict)  # of each study's request

    def _make_overview(self, config: dict[str, Any]) -> RulesOverview:
        wanted, deleted_shards = [], set()
        for name, job in self.plan.jobs.items():
            receipt = self.ledger.receipts.get(name)
            # A figure that was once drawn on request is kept current until it is deleted.
            if not job.optional or (receipt and (self.results / job.outputs[0]).exists()):
                wanted += job.outputs
            if receipt:
                paths = [self.results / shard for shard in receipt.shards]
                deleted_shards |= {path.stem for path in paths if not path.exists()}
        new_shards = rf"{self._run_id}-\d+"
        return RulesOverview(
            jobs={name: replace(job, arguments={}) for name, job in self.plan.jobs.items()},
            wanted=wanted,
            obsolete=self.ledger.obsolete(),
            shards_to_compute="|".join([new_shards, *map(re.escape, sorted(deleted_shards))]),
            config=config,
        )

    def begin(self) -> None:
        """Take over the folder, and learn which results and shards it has. It acts only once."""
        if self._planner is not None:
            return
        # Forcing the simulations makes every dataset due, and sets aside all shards on disk.
        afresh = self.call.forces(self.results / SHARDS)
        forced = list(self.plan.studies) if afresh else []
        if self.call.executes:
            take_over(self.call, self.overview, self._run_file)
            if afresh:
                shutil.rmtree(self.results / SEARCHES, ignore_errors=True)
            # This rewrites receipts, so it has a ledger of its own.
            before = Ledger(self.results, self.plan.jobs, forced)
            housekeeping.renew_model_sources(before, self.plan.studies)
        self.ledger = Ledger(self.results, self.plan.jobs, forced)
        if self.call.executes:
            housekeeping.remove_obsolete(self.ledger)
            housekeeping.correct_dates(self.ledger)
        index = ShardIndex([] if afresh else shard_files(self.results), verify=True)
        self._planner = ShardPlanner(
            self.results, index, self._run_id, self._shard_seconds, self.call.cores
        )

    def request(self, name: str) -> tuple[str, bool]:
        """The path of a request, and whether its job is due.

        The request of a study's shards, simulate/STUDY, is written along with that of a dataset.
        It never counts as due, since a shard is computed only if its file is missing.
        """
        self.begin()
        if name not in self._answers:
            is_due = False
            if name in self.plan.jobs:
                is_due = self.ledger.is_due(name)
                self._prepare(self.plan.jobs[name], is_due)
            path = request_path(name)
            if not self.call.executes and (is_due or not (self._folder / path).exists()):
                path = self._stand_in(name)
            self._answers[name] = str(path), is_due
        return self._answers[name]

    def shards(self, name: str) -> list[str]:
        """The shards that a job joins, as paths in results/. Ask for its request first."""
        return self._shards[name]

    def job(self, name: str) -> Job:
        return self.plan.jobs.get(name) or self._shard_jobs[name]

    def _prepare(self, job: Job, is_due: bool) -> None:
        """Find the job's shards. Unless this is a dry run, write its request."""
        if parts := self.plan.parts.get(job.name):
            self._shards[job.name] = self._plan_shards(job, parts, is_due)
            # The job is told what each probe returns now, including those of the shards on disk.
            wanted = [
                (part.position, part.label._replace(returned=part.returned)) for part in parts
            ]
            job = replace(job, arguments=job.arguments | {"parts": wanted})
        if not self.call.executes:
            return
        path = self._folder / request_path(job.name)
        Request(self._run_file, self.results, [job], self._shards.get(job.name, [])).save(path)
        terminal.expect(self.results, job, is_due)
        if is_due:
            housekeeping.keep_edited_outputs(self.ledger, job)
            self._date_outputs_before(path, job)

    def _date_outputs_before(self, request: Path, job: Job) -> None:
        """Snakemake runs the job only if its request is newer than its outputs."""
        before = request.stat().st_mtime - _CLOCK_STEP
        for file in job.outputs:
            output = self.results / file
            if output.exists() and output.stat().st_mtime > before:
                os.utime(output, (before, before))

    def _plan_shards(self, dataset: Job, parts: list[Part], is_due: bool) -> list[str]:
        """The shards of a dataset. Those that are not on disk get into their study's request."""
        assert self._planner is not None
        if is_due:
            shards, jobs = self._planner.supply(dataset, parts)
            self._discard(self._planner.index.damaged)
        else:
            shards = self.ledger.receipts[dataset.name].shards
            jobs = self._planner.replacements(dataset, parts, shards)
        for job in jobs:
            self._shard_jobs.setdefault(job.name, job)
            terminal.expect(self.results, job, is_due)
        if self.call.executes:
            # A replacement lies where the deleted shard did, which may be with another study's.
            for study in {job.subject for job in jobs}:
                self._write_shard_request(study, parts)
        return shards

    def _discard(self, damaged_shards: set[Path]) -> None:
        for shard in sorted(damaged_shards):
            if shard.exists():
                logger.warning(f"The shard {shard} is damaged, and is not used.")
                if self.call.executes:
                    shard.unlink()

    def _write_shard_request(self, study: str, new_parts: list[Part]) -> None:
        """It is written again for each dataset that adds jobs, and lists all of them so far."""
        definitions = self._definitions[study]
        definitions |= {part.key: part.definition for part in new_parts}
        jobs = [job for job in self._shard_jobs.values() if job.subject == study]
        request = Request(self._run_file, self.results, jobs, definitions=definitions)
        request.save(self._folder / request_path(f"simulate/{study}"))

    @cached_property
    def _temporary(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="adnn-dry-run-")

    def _stand_in(self, name: str) -> Path:
        """For a dry run: a temporary file that is newer than any output, in a request's place."""
        path = Path(self._temporary.name, request_path(name))
        write_json(path, self._run_id)
        next_year = time.time() + _YEAR
        os.utime(path, (next_year, next_year))
        return path
