"""What the rules in workflow/ know of the config.

Snakemake judges a file by its date, which says nothing of the config that made it. So every job
has an ordinary input file, its request. If the job's receipt shows that its outputs are current,
the request is `ancient`. Otherwise it is newer than they are, and Snakemake runs the job.
"""

import fnmatch
import os
import re
import shutil
import sysconfig
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from snakemake.io import ancient
from snakemake.utils import update_config

from adnn.base.errors import InputError
from adnn.pipeline.exits import plain_errors
from adnn.pipeline.folders import RESULTS
from adnn.pipeline.invocation import Invocation
from adnn.pipeline.job import Job
from adnn.pipeline.lock import check_platform, unlock
from adnn.pipeline.request_reader import RequestReader
from adnn.pipeline.request_writer import RequestWriter
from adnn.pipeline.run_file import RulesOverview
from adnn.pipeline.settings import DEFAULT_CONFIG, load_settings, read_config

_QUEUE_SECONDS = 60  # A job estimated below this is not worth a cluster's queue.
# By workflow and results folder: what was loaded, and the config if it is a module's own.
_loaded: dict[tuple[int, Path], tuple["Rules", dict[str, Any] | None]] = {}

InputFunction = Callable[[Any], Any]


def load_plan(workflow: Any, config: dict[str, Any]) -> "Rules":
    """Read the config for a Snakefile or a module. `use rule` reads a module again each time."""
    call = Invocation(workflow)
    key = (id(workflow), call.results)
    module_config = config if call.has_module_config else None
    with plain_errors():
        if key not in _loaded:
            check_platform()
            _put_command_on_path()
            _loaded[key] = Rules(_requests_for(call, config), call), module_config
        rules, first_config = _loaded[key]
        if module_config != first_config:
            raise InputError(
                f"two configs would share {call.results}/; give each module a `prefix:`"
            )
    return rules


def _requests_for(call: Invocation, config: dict[str, Any]) -> RequestWriter | RequestReader:
    """This also completes `config`, the dictionary that users' rules read."""
    run_file = os.environ.get(call.run_file_variable)
    if run_file and not call.is_main_process:
        # A job reads the Snakefile again, and must see the config as it was when its run began.
        overview = RulesOverview.load(Path(run_file))
        config.update(overview.config)
        return RequestReader(call.results, overview)

    if call.uses_storage:
        raise InputError(
            "adnn keeps receipts and shards beside its results, and cannot use "
            "--default-storage-provider; run it on a shared file system, and copy results/ after"
        )
    if call.unlocks:
        unlock(call.results)
    os.environ[call.run_file_variable] = ""  # `envvars:` needs it before there is a run file.
    if call.has_module_config:
        return RequestWriter(call, load_settings([], config), config={})
    settings = load_settings(call.config_files or [DEFAULT_CONFIG], call.config_overrides)
    if not call.config_files:  # Users' rules see it as if `configfile:` had named it.
        update_config(config, read_config(DEFAULT_CONFIG, yaml.SafeLoader))
        update_config(config, call.config_overrides)
    return RequestWriter(call, settings, config)


def _put_command_on_path() -> None:
    """Jobs need the `adnn` that planned them, also if its environment was not activated."""
    scripts = sysconfig.get_path("scripts")
    if shutil.which("adnn", path=scripts) not in (None, shutil.which("adnn")):
        os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])


def _any_of(names: list[str]) -> str:
    """A regular expression that matches just these names, and so nothing if there are none."""
    return "|".join(map(re.escape, names)) or "(?!)"


@dataclass
class Rules:
    """`PLAN` in the rules. A job's name may hold the rule's wildcards, as in "merge/{study}"."""

    _requests: RequestWriter | RequestReader
    _call: Invocation

    @property
    def variable(self) -> str:
        """The environment variable that tells a cluster's jobs which run they belong to."""
        return self._call.run_file_variable

    @property
    def is_module(self) -> bool:
        return self._call.has_module_config

    @property
    def _jobs(self) -> Mapping[str, Job]:
        return self._requests.overview.jobs

    def begin(self) -> None:
        """Lock the folder. The first request does that too, so --no-hooks does no harm."""
        with plain_errors():
            self._requests.begin()

    def request(self, job: str) -> InputFunction:
        """The file that tells a job what the config asks of it. It is `ancient` unless due."""

        def find(wildcards: Any) -> Any:
            with plain_errors():
                path, is_due = self._requests.request(job.format(**wildcards))
            return path if is_due else ancient(path)

        return find

    def shards(self, job: str) -> InputFunction:
        """The shards that a dataset is joined from: those on disk, and new ones for the rest."""

        def find(wildcards: Any) -> Any:
            name = job.format(**wildcards)
            with plain_errors():
                _, is_due = self._requests.request(name)
            paths = [str(RESULTS / shard) for shard in self._requests.shards(name)]
            return paths if is_due else ancient(paths)

        return find

    def files(self, *patterns: str) -> list[str]:
        """The files in results/ that the config asks for, and that match any of the patterns."""
        wanted = self._requests.overview.wanted
        matching = [file for pattern in patterns for file in fnmatch.filter(wanted, pattern)]
        return [str(RESULTS / file) for file in matching]

    def outputs(self, job: str) -> list[str]:
        return [str(RESULTS / file) for file in self._jobs[job].outputs]

    def names(self, kind: str) -> list[str]:
        """What the jobs of a kind are about, such as the studies that have a `bifurcation`."""
        split_names = (name.partition("/") for name in self._jobs)
        return [about for its_kind, _, about in split_names if its_kind == kind]

    def one_of(self, kind: str) -> str:
        """A wildcard's constraint that admits the `names` of a kind."""
        return _any_of(self.names(kind))

    def figures_on_request(self, study: str) -> str:
        """A wildcard's constraint for the figures that a study can give, but does not list."""
        pairs = (name.split("/") for name in self.names("figure"))
        return _any_of([stem for its_study, stem in pairs if its_study == study])

    @property
    def shards_to_compute(self) -> str:
        """A wildcard's constraint. Any other shard is a plain input file."""
        return self._requests.overview.shards_to_compute

    @property
    def obsolete_files(self) -> str:
        """A wildcard's constraint for the files that only an earlier config asked for."""
        return _any_of(self._requests.overview.obsolete)

    def refuse_obsolete(self, wildcards: Any) -> None:
        raise InputError(f"the config no longer asks for {RESULTS / wildcards.file}")

    def rule_name(self, job: str) -> str:
        """A cluster's command line takes only plain names, so `my study` becomes `my_20study`."""
        kind, _, rest = job.partition("/")
        return f"{kind}_" + re.sub(r"\W", lambda sign: f"_{ord(sign[0]):x}", rest)

    def category(self, job: str) -> Callable[[Any], str]:
        """For `report()`. Only --report calls this, and it must not show results that are due."""

        def find(wildcards: Any) -> str:
            name = job.format(**wildcards)
            with plain_errors():
                _, is_due = self._requests.request(name)
                if is_due:
                    raise InputError(
                        f"{self.outputs(name)[0]} is not current; run `snakemake --cores N` "
                        "before --report"
                    )
            return self._jobs[name].subject

        return find

    def is_light(self, job: str) -> bool:
        """Whether all the jobs that fit this name are too short for a cluster's queue."""
        names = fnmatch.filter(self._jobs, re.sub(r"{\w+}", "*", job))
        return all(self._jobs[name].seconds <= _QUEUE_SECONDS for name in names)

    def threads(self, job: str) -> Callable[[Any], int]:
        return lambda wildcards: self._job(job, wildcards).threads

    def resources(self, job: str) -> dict[str, Callable[[Any, int], int]]:
        return {
            "runtime": lambda wildcards, attempt: self._job(job, wildcards).minutes(attempt),
            "mem_mb": lambda wildcards, attempt: self._job(job, wildcards).megabytes(attempt),
        }

    def _job(self, job: str, wildcards: Any) -> Job:
        return self._requests.job(job.format(**wildcards))
