"""How a workflow run takes over its folder from earlier ones, and what it does as it ends."""

import atexit
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from snakemake.logging import logger

from adnn.base.errors import InputError
from adnn.pipeline import terminal
from adnn.pipeline.atomic import remove_drafts
from adnn.pipeline.exits import plain_errors
from adnn.pipeline.folders import RECEIPTS, REQUESTS, SHARDS
from adnn.pipeline.invocation import Invocation
from adnn.pipeline.job import Job
from adnn.pipeline.ledger import Ledger
from adnn.pipeline.lock import lock_results
from adnn.pipeline.run_file import RulesOverview


def take_over(call: Invocation, overview: RulesOverview, run_file: Path) -> None:
    """Lock results/, stop the jobs of earlier workflow runs, and prepare for this one's."""
    if call.uses_job_arrays:
        raise InputError(
            "--slurm-array-jobs is not supported: an array gives all its jobs the resources of "
            "the first, and may wait without end to be filled; remove that option, and for "
            "fewer jobs raise shard_seconds or use --groups"
        )
    if not lock_results(call.results):
        logger.warning("This file system has no flock; after a kill, use --unlock.")
    for earlier in run_file.parent.glob("*.run"):  # A job stops once its run file is gone.
        earlier.unlink()
    # Drafts go before anything is written, since they may be what fills the disk.
    for folder in _folders_written_to(call.results, overview.jobs):
        remove_drafts(folder)

    overview.save(run_file)
    os.environ[call.run_file_variable] = str(run_file)
    Path("logs").mkdir(exist_ok=True)  # A cluster opens its own log there.
    if not call.is_local:  # Nodes may have no home folder for the kernels' cache.
        os.environ.setdefault("XDG_CACHE_HOME", str(Path(".snakemake/cache").absolute()))
    atexit.register(_end, Path.cwd(), call.results, overview.jobs)


def _folders_written_to(results: Path, jobs: Mapping[str, Job]) -> set[Path]:
    folders = {(results / job.outputs[0]).parent for job in jobs.values()}
    folders.update(results.glob(f"{SHARDS}/*"))
    folders.update(results.glob(f"{RECEIPTS}/**"))
    folders.update(results.parent.glob(f"{REQUESTS}/**"))
    return folders


def _end(working_folder: Path, results: Path, jobs: Mapping[str, Job]) -> None:
    with plain_errors():
        os.chdir(working_folder)  # Snakemake has left its --directory by now.
        ledger = Ledger(results, jobs)
        with suppress(OSError):  # On a full disk; the next run then reads the results again.
            ledger.remember()
        if not ledger.is_due("report"):
            terminal.say_last(f"The report is {results / 'report.html'}")
