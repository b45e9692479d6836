"""What the rules in workflow/ ask of adnn, and all that adnn tells Snakemake.

Snakemake judges a file by its date, which says nothing of the config that made it. So receipts
decide: a job that is due is forced, and the inputs of any other are ancient.
"""

import atexit
import fnmatch
import os
import re
import shlex
import shutil
import sys
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from snakemake.io import IOFile, ancient
from snakemake.utils import update_config

from adnn.errors import InputError
from adnn.pipeline import earlier, template
from adnn.pipeline.files import PARTIAL, RESULTS
from adnn.pipeline.launch import Launch, lock_results, plain_errors, snakemakes_locks
from adnn.pipeline.plan import make_plan
from adnn.pipeline.receipts import RECEIPTS, Ledger, Receipt, local_state
from adnn.pipeline.settings import DEFAULT_CONFIG, Settings, load_settings, read_config
from adnn.pipeline.shards import SHARDS, ShardStore, shard_files
from adnn.pipeline.task import Task
from adnn.pipeline.terminal import Terminal

_QUEUE_SECONDS = 60  # A job estimated below this is not worth a cluster's queue.
_LAUNCH_ID = uuid.uuid4().hex[:10]
_connected: dict[tuple[int, Path], tuple["Rules", Any]] = {}


def connect(workflow: Any, config: dict[str, Any]) -> "Rules":
    """Read the config for a Snakefile or a module. `use rule` reads a module again each time."""
    results = Path(workflow.modifier.modify_path(str(RESULTS)))
    own = config if workflow.modifier.skip_configfile else None
    with plain_errors():
        if (id(workflow), results) not in _connected:
            _connected[id(workflow), results] = _connect(workflow, config, own, results), own
        rules, first = _connected[id(workflow), results]
        if own != first:
            raise InputError(f"two configs would share {results}/; give each module a `prefix:`")
    return rules


def _connect(workflow: Any, config: dict[str, Any], own: Any, results: Path) -> "Rules":
    launches = local_state(results) / "launches"
    given = [Path(file) for file in workflow.overwrite_configfiles]
    if not workflow.is_main_process and given and (launches / given[0].parent.name).is_dir():
        return Rules(workflow, Launch(launches / given[0].parent.name))

    template.check_folder(Path(workflow.main_snakefile).parent)
    frozen = workflow.config_settings.overwrite_config
    if own is not None:
        settings = load_settings([], own)
    else:
        # Files named by `configfile:` give way to those on the command line.
        files = [*map(Path, workflow.configfiles[len(given) :]), *given]
        settings = load_settings(files or [DEFAULT_CONFIG], workflow.config_settings.config)
        if not files:  # Users' rules see it as if `configfile:` had named it.
            frozen = read_config(DEFAULT_CONFIG, yaml.SafeLoader)
            update_config(frozen, workflow.config_settings.overwrite_config)
            update_config(config, frozen)
    return MainRules(workflow, Launch(launches / _LAUNCH_ID), results, settings, frozen)


class Rules:
    """Answers from a launch's folder, as when a cluster job reads the Snakefile again."""

    def __init__(self, workflow: Any, launch: Launch) -> None:
        self.workflow, self.launch = workflow, launch

    @cached_property
    def outline(self) -> dict[str, Any]:
        return self.launch.get("outline")

    def task(self, rule: str, wildcards: Any) -> Task:
        return Task(**self.launch.get(f"tasks/{_name(rule, wildcards)}"))

    def _inputs(self, name: str, files: list[str]) -> list[str]:
        return [str(RESULTS / file) for file in files]

    def shards(self, rule: str) -> Callable[[Any], list[str]]:
        """An input function: the shards that a dataset is joined from."""

        def find(wildcards: Any) -> list[str]:
            name = _name(rule, wildcards)
            return self._inputs(name, self._shards_of(name))

        return find

    def _shards_of(self, name: str) -> list[str]:
        return []  # The job's task lists them.

    @cached_property
    def _files(self) -> list[str]:
        return [file for files in self.outline["outputs"].values() for file in files]

    def results(self, rule: str, *patterns: str) -> Callable[[Any], list[str]]:
        """An input function: those of these files in results/ that the config asks for."""

        def find(wildcards: Any) -> list[str]:
            named = (pattern.format(**wildcards) for pattern in patterns)
            files = [file for name in named for file in fnmatch.filter(self._files, name)]
            return self._inputs(_name(rule, wildcards), files)

        return find

    def first_of_its_job(self, wildcards: Any) -> list[str]:
        """An input function: the file that stands for a job's others in its rule."""
        outputs = self.outline["outputs"]
        for name, files in outputs.items():
            if wildcards.file in files:
                return self._inputs(name, files[:1])
        raise InputError(f"the config no longer asks for {RESULTS / wildcards.file}")

    def files(self, subject: str = "*") -> list[str]:
        """All the files that the config asks for, or those of one study."""
        pattern = subject if subject == "*" else f"{subject}/*"
        return [str(RESULTS / file) for file in fnmatch.filter(self._files, pattern)]

    def subjects(self) -> list[str]:
        """The folders in results/ that the config asks for."""
        return list(dict.fromkeys(file.partition("/")[0] for file in self._files if "/" in file))

    def names(self, rule: str) -> list[str]:
        """The values of a rule's wildcard that the config asks for."""
        split = (name.partition("/") for name in self.outline["outputs"])
        return [value for own, _, value in split if own == rule]

    def one_of(self, rule: str) -> str:
        return _any_of(self.names(rule))

    def further_files(self, figures: bool) -> str:
        """A pattern for the files that jobs write beside the one that their rules name."""
        further = [file for files in self.outline["outputs"].values() for file in files[1:]]
        further += self.outline["obsolete"]  # A user's rule must not read these as plain files.
        return _any_of([file for file in further if ("/figures/" in file) == figures])

    @property
    def new_shard(self) -> str:
        """A pattern for this run's shards. Those of earlier runs are plain input files."""
        return rf"{self.launch.id}-\d+"

    def is_light(self, rule: str) -> bool:
        return rule not in self.outline["heavy"]

    def command(self, rule: str) -> Callable[[Any, int], str]:
        """A params function. Since it takes `threads`, Snakemake keeps no record of its value."""

        def command(wildcards: Any, threads: int) -> str:
            job = [str(self.launch.folder), _name(rule, wildcards), str(threads)]
            python = shlex.join([sys.executable, "-P", "-m", "adnn.pipeline.run", *job])
            # Idle BLAS threads each map 39 MB, which some schedulers count against the job.
            return f"OPENBLAS_NUM_THREADS=1 {python}"

        return command

    def resources(self, rule: str) -> dict[str, Callable[[Any, int], int]]:
        return {
            "runtime": lambda wildcards, attempt: self.task(rule, wildcards).minutes(attempt),
            "mem_mb": lambda wildcards, attempt: self.task(rule, wildcards).megabytes(attempt),
        }

    @staticmethod
    def same_environment(wildcards: Any) -> None:
        """For `conda:`. Jobs need the adnn that planned them, so they get no other environment."""


def _name(rule: str, wildcards: Any) -> str:
    return "/".join([rule, *wildcards])


def _any_of(names: list[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


class MainRules(Rules):
    """Answers from the config and from results/, in the process that the user started."""

    def __init__(
        self,
        workflow: Any,
        launch: Launch,
        results: Path,
        settings: Settings,
        frozen: Mapping[str, Any],
    ) -> None:
        super().__init__(workflow, launch)
        self.folder, self.settings, self.frozen = results, settings, frozen
        self.plan = make_plan(settings)
        self.tasks = dict(self.plan.tasks)  # Shards join them as their datasets are asked for.
        self.ledger: Ledger  # read once the folder is locked
        self.store: ShardStore | None = None
        self._shards: dict[str, list[str]] = {}
        self.terminal = Terminal(workflow, launch, results, self.tasks)
        heavy = (task.name for task in self.tasks.values() if task.seconds > _QUEUE_SECONDS)
        self.outline = {
            "results": str(results),
            "outputs": {name: task.outputs for name, task in self.tasks.items()},
            "obsolete": Ledger(results, self.plan.tasks).obsolete(),
            "heavy": sorted({name.partition("/")[0] for name in heavy}),
        }

    def task(self, rule: str, wildcards: Any) -> Task:
        return self.tasks[_name(rule, wildcards)]

    def first_of_its_job(self, wildcards: Any) -> list[str]:
        self._begin()
        return super().first_of_its_job(wildcards)

    def _inputs(self, name: str, files: list[str]) -> list[str]:
        """A due job's inputs are plain: Snakemake would skip it, forced or not, after another."""
        self._begin()
        paths = super()._inputs(name, files)
        return paths if self.ledger.is_due(name) else ancient(paths)

    @cached_property
    def _executing(self) -> bool:
        """False for a dry run, and for options such as --dag and --report."""
        flow = self.workflow
        return bool(flow.is_main_process and flow.executor_plugin) and not (
            flow.dryrun or flow.touch
        )

    def _begin(self) -> ShardStore:
        """Called as Snakemake builds its DAG, which it does even under --no-hooks."""
        if self.store is not None:
            return self.store
        flow, dag = self.workflow, self.workflow.dag
        remade = (str(file) for rule in dag.forcerules for file in rule.output)
        self.store = ShardStore(
            self.folder,
            self.launch.id,
            self.settings.shard_seconds,
            flow.resource_settings.cores if isinstance(flow.resource_settings.cores, int) else None,
            reuse=not any(SHARDS in Path(file).parts for file in remade),
        )
        with plain_errors():
            if self._executing:
                self._take_over()
            forced = set() if self.store.reuse else set(self.plan.sharded)
            self.ledger = Ledger(self.folder, self.plan.tasks, forced | self._forced())
            if self._executing:
                atexit.register(self._end)
                self._tidy()
            for name, task in self.plan.tasks.items():
                if self.ledger.is_due(name):
                    dag.forcefiles.update(str(self.folder / file) for file in task.outputs)
        return self.store

    def _forced(self) -> set[str]:
        """The tasks that the command line forces, by rule or by file."""
        dag, forced = self.workflow.dag, set()
        for name, task in self.plan.tasks.items():
            for path in (str(self.folder / file) for file in task.outputs):
                if path in dag.forcefiles or any(rule.is_producer(path) for rule in dag.forcerules):
                    forced.add(name)
        return forced

    def _take_over(self) -> None:
        flow, results = self.workflow, self.folder
        if not lock_results(results):
            self.terminal.say("This file system has no flock; after a kill, use --unlock.")
        elif self.launch.others():
            # The last run was killed. Its lock is void, and receipts know what it finished.
            for path in snakemakes_locks():
                path.unlink()
            for file in self._files:
                flow.persistence.cleanup_metadata(IOFile(str(results / file)))
        self.launch.open(self.frozen)
        self.launch.put("outline", self.outline)
        for task in self.tasks.values():
            self._publish(task)
        # Jobs read the Snakefile again. With this copy they don't see edits, and once a newer run
        # has removed it they stop before they delete their outputs.
        flow.config_settings.configfiles = [self.launch.config.absolute()]
        Path("logs").mkdir(exist_ok=True)  # A cluster opens its own log there.
        limit = flow.scheduling_settings.max_jobs_per_timespan
        if flow.local_exec and limit and (limit.max_jobs, limit.timespan) == (100, 1):
            # This default spares a cluster's scheduler. Here its timer only delays the end by 1 s.
            flow.scheduling_settings.max_jobs_per_timespan = None
        if not flow.local_exec:  # Nodes may have no home folder for the kernels' cache.
            os.environ.setdefault("XDG_CACHE_HOME", str(Path(".snakemake/cache").absolute()))

    def _tidy(self) -> None:
        """Clear away what would mislead, and keep what is in the way."""
        results = self.folder
        old = [file for file in earlier.old_results(results) if file not in self.ledger.written]
        if files := sorted({*old, *self.ledger.foreign()}):
            what = "The results of adnn 0.1 are" if old else f"{files[0]} is not adnn's, and is"
            more = f", with {len(files) - 1} more" if len(files) > 1 and not old else ""
            self.terminal.say(f"{what} kept in {earlier.set_aside(results, files)}/{more}.")
        shutil.rmtree(results / earlier.OLD_STATE, ignore_errors=True)
        for file in self.ledger.obsolete():
            (results / file).unlink()
        folders = {(results / file).parent for file in self._files}
        folders.update(results.glob(f"{SHARDS}/*"), results.glob(f"{RECEIPTS}/**"))
        for path in (path for folder in folders for path in folder.glob(PARTIAL)):
            shutil.rmtree(path, ignore_errors=True)
        self.ledger.redate(shard_files(results))

    def _publish(self, task: Task) -> None:
        self.tasks[task.name] = task
        if self._executing:
            self.launch.put(f"tasks/{task.name}", asdict(task))

    def _shards_of(self, name: str) -> list[str]:
        if name not in self._shards:
            with plain_errors():
                self._shards[name] = self._plan_shards(name, self._begin())
        return self._shards[name]

    def _plan_shards(self, name: str, store: ShardStore) -> list[str]:
        task, receipt = self.tasks[name], self.ledger.receipts[name]
        output = IOFile(str(self.folder / task.outputs[0]))
        if receipt and not self.ledger.is_due(name):
            shards = [shard for shard in receipt.shards if (self.folder / shard).exists()]
            # Shards may have been deleted or copied in since, which is no reason to run again.
            paths = [str(self.folder / shard) for shard in shards]
            if self.workflow.persistence.input(output) not in (None, paths):
                self.workflow.persistence.cleanup_metadata(output)
            return shards

        study, known = self.plan.sharded[name], set(store.damaged)
        supply = store.supply(task, study)
        for shard in sorted(store.damaged - known):
            self.terminal.say(f"The shard {self.folder / shard} is damaged, and is not used.")
            if self._executing:
                (self.folder / shard).unlink(missing_ok=True)
        arguments = {**task.arguments, "study": study.to_json(), "from": supply.parts}
        for new in [replace(task, arguments=arguments), *supply.new]:
            self._publish(new)
        for key, value in supply.given.items() if self._executing else ():
            self.launch.put(f"given/{key}", value)
        return supply.shards

    def _end(self) -> None:
        self.terminal.close()
        if self.workflow.remote_execution_settings.immediate_submit or not self.launch.is_alive:
            return
        with plain_errors():
            self.ledger.remember_launch(self.launch.id)
        self.launch.close()
        report = Receipt.load(self.folder, "report")
        if report and (report.launch == self.launch.id or not self.ledger.is_due("report")):
            self.terminal.say(f"The report is {self.folder / 'report.html'}")
