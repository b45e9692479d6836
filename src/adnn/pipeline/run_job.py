"""The commands that the rules run, such as `adnn merge REQUEST SHARD... --output runs.nc`."""

import shutil
import time
from importlib import import_module
from pathlib import Path

from adnn.base.errors import InputError, under_key
from adnn.pipeline.atomic import replacing
from adnn.pipeline.checksums import Checksums, checksum
from adnn.pipeline.exits import DONE, log_line
from adnn.pipeline.folders import SEARCHES
from adnn.pipeline.job import COMMANDS, Job
from adnn.pipeline.job_context import RUN_AGAIN, JobContext
from adnn.pipeline.receipts import Receipt
from adnn.pipeline.request import Request
from adnn.pipeline.run_file import SUPERSEDED
from adnn.study.store.shard_file import DamagedShardError


def run_job(
    command: str, request: Path, inputs: list[Path], outputs: list[Path], threads: int
) -> None:
    """Write the outputs, and a receipt if they are the files that the config asks for."""
    context = _read_request(request, inputs, outputs[0], threads)
    began = time.perf_counter()
    job = context.job
    if COMMANDS[job.stage] != command:
        raise InputError(f"this request is for `adnn {COMMANDS[job.stage]}`")
    planned = [context.results / file for file in job.outputs]
    if sorted(path.name for path in outputs) != sorted(path.name for path in planned):
        raise InputError("--output should name " + " ".join(path.name for path in planned))
    is_in_results = set(outputs) == set(planned)  # By hand, a job can write to another folder.

    try:
        with under_key(_config_key(job)), replacing(outputs) as drafts:
            context.outputs = {draft.name: draft for draft in drafts}
            _run_stage(context)
            if is_in_results and not job.writes_shard:
                # The receipt comes first: until the files follow it, they fail its checksums.
                _leave_receipt(context)
    except Exception as error:
        if context.is_superseded():
            # Not a failure, after which Snakemake would delete what the newer run has made.
            log_line(SUPERSEDED)
            return
        if isinstance(error, DamagedShardError):
            raise InputError(f"{error} or gone, with its runs; {RUN_AGAIN}") from None
        raise

    if job.stage == "trajectories" and is_in_results:  # Its shards are as large as the file itself.
        for shard in inputs:
            shard.unlink(missing_ok=True)
    if job.stage == "search":  # Its checkpoints go, with those that earlier configs have left.
        shutil.rmtree(context.results / SEARCHES / job.subject, ignore_errors=True)
    log_line(f"{job.name}{DONE}{time.perf_counter() - began:.1f} s")


def _read_request(path: Path, inputs: list[Path], output: Path, threads: int) -> JobContext:
    """A request for shards lists many jobs, and the output's name says which one is meant."""
    request = Request.load(path)
    for job in request.jobs:
        if not job.writes_shard or Path(job.outputs[0]).name == output.name:
            return JobContext(request, job, inputs, threads)
    raise InputError(f"{path} does not ask for {output.name}; a newer run has replaced it")


def _config_key(job: Job) -> str:
    """Where in the config an error of this job belongs."""
    if not job.subject:
        return "report"
    return "paper" if job.subject == "paper" else f"studies.{job.subject}"


def _run_stage(context: JobContext) -> None:
    _check_users_files(context.job)
    with context.opened:
        import_module(f"adnn.pipeline.stages.{context.job.stage}").run(context)
    _check_users_files(context.job)


def _check_users_files(job: Job) -> None:
    if changed := Checksums().changed(job.unchanged):
        path = changed[0]
        raise InputError(f"{path} has changed since the study was planned; run Snakemake again")


def _leave_receipt(context: JobContext) -> None:
    job = context.job
    files = {file: checksum(context.outputs[Path(file).name]) for file in job.outputs}
    # A shard's path in results/ has three parts: _shards/STUDY/NAME.npz.
    shards = [Path(*path.parts[-3:]).as_posix() for path in context.inputs if path.suffix == ".npz"]
    read = context.read_earlier | context.files_read()
    for name in job.after:
        if earlier := Receipt.load(context.results, name):
            read |= earlier.read
    context.stop_if_superseded()
    Receipt(job.recipe, files, shards, read, job.recipe_of_values).save(context.results, job.name)
