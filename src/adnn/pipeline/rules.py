"""What the rules in workflow/ know of the config.

Snakemake judges a file by its date, which says nothing of the config that made it. So every job
has an ordinary input file, its request. If the job's receipt shows that its outputs are current,
the request is `ancient`. Otherwise it is newer than they are, and Snakemake runs the job.
"""

import fnmatch
import os
import pickle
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
from adnn.base.fingerprint import digest
from adnn.pipeline.exits import plain_errors
from adnn.pipeline.folders import RESULTS
from adnn.pipeline.invocation import Invocation
from adnn.pipeline.job import Job
from adnn.pipeline.lock import check_platform, unlock
from adnn.pipeline.requests import Requests, RequestsOnDisk, RulesOverview
from adnn.pipeline.settings import DEFAULT_CONFIG, load_settings, read_config

_QUEUE_SECONDS = 60  # A job estimated below this is not worth a cluster's queue.
_loaded: dict[tuple[int, Path], tuple["Rules", Any]] = {}

InputFunction = Callable[[Any], Any]


def load_plan(workflow: Any, config: dict[str, Any]) -> "Rules":
    """Read the config for a Snakefile or a module. `use rule` reads a module again each time."""
    call = Invocation(workflow)
    key, own = (id(workflow), call.results), config if call.has_module_config else None
    with plain_errors():
        if key not in _loaded:
            _loaded[key] = _load(call, config), own
        rules, first = _loaded[key]
        if own != first:
            raise InputError(f"two configs would share {key[1]}/; give each module a `prefix:`")
    return rules


def _load(call: Invocation, config: dict[str, Any]) -> "Rules":
    check_platform()
    _find_command()
    variable = f"ADNN_RUN_{digest(str(call.results))[:8]}"
    if not call.is_main_process and os.environ.get(variable):
        return Rules(_read_again(call, config, os.environ[variable]), variable, call)
    if call.uses_storage:
        raise InputError(
            "adnn keeps receipts and shards beside its results, and cannot use "
            "--default-storage-provider; run it on a shared file system, and copy results/ after"
        )
    if call.unlocks:
        unlock(call.results)
    os.environ[variable] = ""
    if call.has_module_config:
        return Rules(Requests(call, load_settings([], config), {}, variable), variable, call)
    settings = load_settings(call.config_files or [DEFAULT_CONFIG], call.config_overrides)
    if not call.config_files:  # Users' rules see it as if `configfile:` had named it.
        for update in (read_config(DEFAULT_CONFIG, yaml.SafeLoader), call.config_overrides):
            update_config(config, update)
    return Rules(Requests(call, settings, config, variable), variable, call)


def _read_again(call: Invocation, config: dict[str, Any], run: str) -> RequestsOnDisk:
    """A job reads the Snakefile again, and must see the config as it was when its run began."""
    try:
        outline: RulesOverview = pickle.loads(Path(run).read_bytes())
    except FileNotFoundError:  # This ends the job before Snakemake deletes its outputs.
        raise InputError("a newer run has taken over this folder") from None
    config.update(outline.config)
    return RequestsOnDisk(call.results, outline)


def _find_command() -> None:
    """Jobs need the `adnn` that planned them, also if its environment was not activated."""
    scripts = sysconfig.get_path("scripts")
    if shutil.which("adnn", path=scripts) not in (None, shutil.which("adnn")):
        os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])


def _any_of(names: list[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


@dataclass
class Rules:
    """`PLAN` in the rules. A job's name may hold the rule's wildcards, as in "merge/{study}"."""

    _requests: RequestsOnDisk
    variable: str  # of the environment, which tells a cluster's jobs which run they belong to
    _call: Invocation

    @property
    def is_module(self) -> bool:
        return self._call.has_module_config

    @property
    def _jobs(self) -> Mapping[str, Job]:
        return self._requests.outline.jobs

    def begin(self) -> None:
        """Lock the folder. The first request does that too, so --no-hooks does no harm."""
        with plain_errors():
            self._requests.begin()

    def request(self, job: str) -> InputFunction:
        """The file that tells a job what the config asks of it."""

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
        wanted = self._requests.outline.wanted
        return [str(RESULTS / file) for one in patterns for file in fnmatch.filter(wanted, one)]

    def outputs(self, job: str) -> list[str]:
        return [str(RESULTS / file) for file in self._jobs[job].outputs]

    def names(self, kind: str) -> list[str]:
        """What the jobs of a kind are about, such as the studies that have a `bifurcation`."""
        split = (name.partition("/") for name in self._jobs)
        return [rest for first, _, rest in split if first == kind]

    def one_of(self, kind: str) -> str:
        """A wildcard's constraint that admits these names."""
        return _any_of(self.names(kind))

    def figures_on_request(self, study: str) -> str:
        """A wildcard's constraint for the figures that a study can give, but does not list."""
        pairs = (name.split("/") for name in self.names("figure"))
        return _any_of([stem for own, stem in pairs if own == study])

    @property
    def shards_to_compute(self) -> str:
        """A wildcard's constraint. Any other shard is a plain input file."""
        return self._requests.outline.shards_to_compute

    @property
    def obsolete_files(self) -> str:
        return _any_of(self._requests.outline.obsolete)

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
                if self._requests.request(name)[1]:
                    raise InputError(
                        f"{self.outputs(name)[0]} is not current; run `snakemake --cores N` "
                        "before --report"
                    )
            return self._jobs[name].subject

        return find

    def is_light(self, job: str) -> bool:
        """Whether all the jobs of this name are too short for a cluster's queue."""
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
