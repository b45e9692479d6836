"""What a run shows: a line per stage, and the progress of long work.

Snakemake's own account of adnn's jobs stays in .snakemake/log/, and `--verbose` shows it. Users'
rules are reported as usual.
"""

import logging
import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.common import LogEvent

from adnn.pipeline.launch import INTERRUPTED, Launch
from adnn.pipeline.task import Task

_ROUTINE_EVENTS = (
    *(LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO),
    *(LogEvent.JOB_STARTED, LogEvent.PROGRESS),
)
_ROUTINE_WORDS = (
    *("Assuming unrestricted", "Building DAG", "Using shell", "Conda environments: ignored"),
    *("Select jobs", "Complete log", "Elapsed time", "Shutting down"),
)
_UNEXPECTED_FILE = "Warning: the following output files of rule"
_NAMING_RULES = ("figure_file", "data_file")
_LONGEST_LINE, _MOST_INPUTS = 240, 6


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def _shorten(facts: dict[str, Any]) -> bool:
    """Cut a dry run's account of a job. False for one that only names a file."""
    if facts.get("event") != LogEvent.JOB_INFO:
        return True
    if len(inputs := facts["input"]) > _MOST_INPUTS:
        facts["input"] = [*inputs[:_MOST_INPUTS], f"and {len(inputs) - _MOST_INPUTS} more"]
    facts["reason"] = textwrap.shorten(facts["reason"], _LONGEST_LINE)
    return not facts["rule_name"].endswith(_NAMING_RULES)


@dataclass
class Stage:
    """Jobs that share a line."""

    tasks: dict[str, Task] = field(default_factory=dict)
    running: set[str] = field(default_factory=set)
    done: dict[str, float] = field(default_factory=dict)  # the share of each task
    finished: int = 0
    began: float = 0.0
    first: tuple[float, float] | None = None  # when progress was first seen, and how much

    def status(self, launch: Launch) -> str:
        for name in list(self.running):
            if (share := launch.progress(name)) is not None:
                self.done[name] = share
        total = sum(task.seconds for task in self.tasks.values())
        done = sum(self.tasks[name].seconds * share for name, share in dict(self.done).items())
        now, share = time.monotonic(), min(done / total, 1) if total else 0
        if not share:
            return duration(now - self.began)
        # Timed from the first progress, so that waiting in a queue or compiling does not count.
        self.first = self.first or (now, share)
        if share <= self.first[1]:
            return f"{share:.0%}"
        left = (1 - share) * (now - self.first[0]) / (share - self.first[1])
        return f"{share:.0%}, {duration(left)} left"


class Terminal(logging.Filter):
    """A filter on Snakemake's stream, which sees every job begin and end."""

    def __init__(self, workflow: Any, launch: Launch, results: Path, tasks: Mapping[str, Task]):
        super().__init__()
        self.workflow, self.launch, self.results, self.tasks = workflow, launch, results, tasks
        asked = workflow.output_settings
        self.silent = Quietness.ALL in (asked.quiet or ())
        self.stream = sys.stdout if asked.stdout else sys.stderr
        self.stages: dict[str, Stage] = {}
        self.jobs: dict[int, tuple[str, str] | None] | None = None  # adnn's: stage and task
        self.failures: set[str] = set()
        self.interrupted = False
        self.writing, self.closed = threading.RLock(), threading.Event()
        if workflow.is_main_process and not asked.verbose:
            for handler in logger.handlers:
                if handler.name == "DefaultStreamHandler":
                    handler.filters.insert(0, self)

    def say(self, line: str) -> None:
        if not self.silent:
            with self.writing:
                self._erase()
                print(line, file=self.stream, flush=True)

    def close(self) -> None:
        self.closed.set()
        self._erase()

    def _erase(self) -> None:
        if self.stream.isatty():
            print("\r\033[K", end="", file=self.stream, flush=True)

    def filter(self, record: logging.LogRecord) -> bool:
        if self.workflow.output_settings.dryrun:
            return _shorten(vars(record))
        if shown := self._is_shown(record):
            self._erase()
        return shown

    def _is_shown(self, record: logging.LogRecord) -> bool:
        facts, text = vars(record), str(record.msg)
        event = facts.get("event")
        if event in _ROUTINE_EVENTS or text.startswith(_ROUTINE_WORDS):
            return False
        if text.startswith("Terminating processes on user request"):
            self.interrupted = True
            self.say("Interrupted. The same command will go on from the finished jobs.")
            return False
        if event == LogEvent.ERROR and text.endswith("did not complete successfully."):
            return False  # It has been said.
        if text.startswith(_UNEXPECTED_FILE) and any(rule in text for rule in _NAMING_RULES):
            return False
        if event == LogEvent.ERROR and "adnn.pipeline.run" in text:
            return False  # The job's own error follows.
        if event not in (LogEvent.JOB_INFO, LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR):
            return True
        number, jobs = facts.get("jobid", facts.get("job_id")), self._own_jobs()
        if number not in jobs:
            return True
        if (own := jobs[number]) is None:
            return event == LogEvent.JOB_ERROR
        title, name = own
        stage = self.stages[title]
        if event == LogEvent.JOB_INFO:
            stage.began = stage.began or time.monotonic()
            stage.running.add(name)
            return False
        stage.running.discard(name)
        if event == LogEvent.JOB_ERROR:
            self._failed(title, facts)
            return False
        stage.done[name] = 1
        stage.finished += 1
        if stage.finished == len(stage.tasks):
            self.say(f"{title}: done in {duration(time.monotonic() - stage.began)}")
        return False

    def _own_jobs(self) -> dict[int, tuple[str, str] | None]:
        """None stands for a job that only names files."""
        if self.jobs is None:
            self.jobs, dag = {}, self.workflow.dag
            tasks = {str(self.results / f): t for t in self.tasks.values() for f in t.outputs}
            for job in dag.needrun_jobs():
                task = tasks.get(str(job.output[0])) if job.output else None
                if job.is_norun and (task or not job.output):
                    self.jobs[dag.jobid(job)] = None
                elif task:
                    title = f"{task.subject}: {task.title}".removeprefix(": ")
                    self.stages.setdefault(title, Stage()).tasks[task.name] = task
                    self.jobs[dag.jobid(job)] = title, task.name
            if self.stages and not self.silent:
                threading.Thread(target=self._watch, daemon=True).start()
        return self.jobs

    def _failed(self, title: str, facts: dict[str, Any]) -> None:
        log = Path(facts["log"][0])
        lines = log.read_text(errors="replace").splitlines() if log.is_file() else []
        cause = lines[-1] if lines else facts["rule_msg"] or "the job was killed"
        if self.interrupted or cause in (INTERRUPTED, "KeyboardInterrupt"):
            return
        cause = " ".join(cause.removeprefix("error: ").split())
        line = f"error: {title} (rule {facts['rule_name']}): {cause:.{_LONGEST_LINE}} (see {log})"
        if line not in self.failures:  # Snakemake repeats its errors as it ends.
            self.failures.add(line)
            with self.writing:
                self._erase()
                print(line, file=self.stream, flush=True)

    def _watch(self) -> None:
        """One line that is rewritten, or in a log file ever rarer new ones."""
        live, wait, last = self.stream.isatty(), 10.0, time.monotonic()
        while not self.closed.wait(1):
            running = [(title, stage) for title, stage in self.stages.items() if stage.running]
            shown = [f"{title}: {stage.status(self.launch)}" for title, stage in running]
            long = any(time.monotonic() - stage.began > 10 for _, stage in running)
            if live:
                with self.writing:
                    self._erase()
                    line = " | ".join(shown)[: shutil.get_terminal_size().columns - 1]
                    print(line, end="", file=self.stream, flush=True)
            elif long and time.monotonic() > last + wait:
                self.say(" | ".join(shown)[:_LONGEST_LINE])
                wait, last = min(1.3 * wait, 900), time.monotonic()
