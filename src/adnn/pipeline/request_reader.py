"""Answering the rules where a job on a cluster reads the Snakefile again."""

from pathlib import Path

from adnn.pipeline.job import Job
from adnn.pipeline.request import Request, request_path
from adnn.pipeline.run_file import RulesOverview


class RequestReader:
    """It has the methods of `RequestWriter`, but only looks up what that has written."""

    def __init__(self, results: Path, overview: RulesOverview) -> None:
        self.overview = overview
        self._folder = results.parent  # the study's folder, or a module's prefix

    def begin(self) -> None:
        """The main process has done all that there is to do."""

    def request(self, name: str) -> tuple[str, bool]:
        """The job that asks was submitted, so it is due. The request of shards never counts so."""
        return str(request_path(name)), not name.startswith("simulate/")

    def shards(self, name: str) -> list[str]:
        return self._load(name).shards

    def job(self, name: str) -> Job:
        if name in self.overview.jobs:
            return self.overview.jobs[name]
        # The job simulate/STUDY/SHARD is in the request simulate/STUDY.
        request = self._load(name.rpartition("/")[0])
        return next(job for job in request.jobs if job.name == name)

    def _load(self, name: str) -> Request:
        return Request.load(self._folder / request_path(name))
