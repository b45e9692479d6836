"""What a workflow run puts in order in results/ before jobs start. It must hold the lock."""

import os
import shutil
import time
from collections.abc import Mapping
from dataclasses import replace

from snakemake.logging import logger

from adnn.pipeline.atomic import replacing
from adnn.pipeline.checksums import checksum
from adnn.pipeline.folders import EARLIER
from adnn.pipeline.job import Job
from adnn.pipeline.ledger import Ledger
from adnn.pipeline.shard_index import shard_files
from adnn.study.spec import Study


def renew_model_sources(ledger: Ledger, studies: Mapping[str, Study]) -> None:
    """Give the present source of its models to each dataset that is current in all else.

    This cannot be a job, since Snakemake deletes a job's output before it starts.
    """
    for job in ledger.with_outdated_source():
        # Imported only if it is needed, since planning does without xarray.
        from adnn.study.datasets import copy_with_present_models

        (file,) = job.outputs
        path = ledger.results / file
        logger.warning(f"Copying {path}, to give it the present source of its model.")
        with replacing([path]) as (draft,):
            copy_with_present_models(studies[job.name], path, draft)
            files = {file: checksum(draft)}
            receipt = replace(ledger.receipts[job.name], recipe=job.recipe, files=files)
            receipt.save(ledger.results, job.name)


def remove_obsolete(ledger: Ledger) -> None:
    for file in ledger.obsolete():
        (ledger.results / file).unlink()


def correct_dates(ledger: Ledger) -> None:
    """Date to the present those results and shards whose dates would mislead Snakemake.

    A result that was copied in may be dated before what a user's rule made from the one that it
    replaced, and that rule would not run again. An input that is dated in the future would fail
    every job that reads it.
    """
    results, now = ledger.results, time.time()
    written = [file for file in ledger.outputs if ledger.is_as_written(file)]
    replaced = [results / file for file in written if ledger.was_replaced(file)]
    paths = shard_files(results) + [results / file for file in written]
    in_the_future = [path for path in paths if path.stat().st_mtime > now]
    for path in replaced + in_the_future:
        os.utime(path, (now, now))


def keep_edited_outputs(ledger: Ledger, job: Job) -> None:
    """Copy to _earlier/ what a job would overwrite and adnn did not write, unless it is there.

    The files stay until their job starts, since Snakemake may have counted on them already.
    """
    earlier = ledger.results / EARLIER
    folder = earlier / time.strftime("%Y-%m-%d_%H%M%S")
    copies = []
    for file in job.outputs:
        present = ledger.checksum(file)
        if present is None or ledger.is_as_written(file):
            continue
        kept = [dated / file for dated in earlier.glob("*") if (dated / file).is_file()]
        if present not in map(checksum, kept):
            with replacing([folder / file]) as (draft,):
                shutil.copy2(ledger.results / file, draft)
            copies.append(folder / file)
    for copy in copies:
        logger.warning(f"A file that adnn did not write is in its way, and kept as {copy}.")
