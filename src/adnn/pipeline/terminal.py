"""What a run shows: a line per stage, and the progress of long work.

This is a logger plugin of Snakemake, which the default profile selects. Snakemake's own account
of adnn's jobs stays in .snakemake/log/, and `--verbose` shows it. Users' rules are reported as
usual. Every Snakemake command in this environment imports this module, so it must stay light.
"""

import logging
import re
import shutil
import sys
import textwrap
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import snakemake
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from adnn.base.disk import lack_of_room, lack_of_room_in
from adnn.pipeline.exits import DONE, INTERRUPTED
from adnn.pipeline.job import COMMANDS, Job

_SNAKEMAKE = Path(snakemake.__file__).parent
_ROUTINE = (LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.JOB_STARTED)
_OWN_COMMAND = re.compile(rf"\badnn ({'|'.join(COMMANDS.values())}) .*request\.json")
_NO_CAUSE = "the job left no message, so it was probably killed"
_LONGEST_LINE, _MOST_FILES = 240, 6


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def _last_line(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines() if log.is_file() else []
    return lines[-1] if lines else ""


@dataclass
class Stage:
    """Jobs that share a line."""

    seconds: dict[str, float] = field(default_factory=dict)  # each job's estimate, by its name
    running: dict[str, Path] = field(default_factory=dict)  # each job's log
    done: dict[str, float] = field(default_factory=dict)  # the share of each job
    finished: int = 0
    began: float = 0.0
    first: tuple[float, float] | None = None  # when progress was first seen, and how much

    def status(self) -> str:
        for name, log in self.running.items():
            with suppress(OSError, ValueError):  # The job has not reported any progress yet.
                self.done[name] = float(_last_line(log).removesuffix("%")) / 100
        total = sum(self.seconds.values())
        done = sum(self.seconds[name] * share for name, share in self.done.items())
        now, share = time.monotonic(), min(done / total, 1) if total else 0
        if not share:
            return duration(now - self.began)
        # Timed from the first progress, so that waiting in a queue or compiling does not count.
        self.first = self.first or (now, share)
        if share <= self.first[1]:
            return f"{share:.0%}"
        left = (1 - share) * (now - self.first[0]) / (share - self.first[1])
        return f"{share:.0%}, {duration(left)} left"


_jobs: dict[str, tuple[str, Job]] = {}  # adnn's jobs and their stages' titles, by their outputs
_stages: dict[str, Stage] = defaultdict(Stage)
_has_spoken = threading.Event()


def expect(results: Path, job: Job, is_due: bool) -> None:
    """Tell the terminal of a job that Snakemake considers."""
    title = f"{job.subject}: {job.title}".removeprefix(": ")
    _jobs.update({str(results / file): (title, job) for file in job.outputs})
    if is_due:
        _stages[title].seconds[job.name] = job.seconds


def say_last(line: str) -> None:
    """Add a line after Snakemake has ended, unless the run was to be silent."""
    if _has_spoken.is_set():
        with suppress(OSError):
            print(line, file=sys.stderr)


class LogHandler(LogHandlerBase):
    """It sorts records by their kind, level and origin, and never by their wording."""

    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        settings: Any = self.common_settings
        self.stream = sys.stdout if settings.stdout else sys.stderr
        self.is_dry, self.is_verbose = settings.dryrun, settings.verbose
        self.running: dict[int, tuple[str, Job]] = {}
        self.targets: set[int] = set()  # jobs such as `all`, which only name files
        self.failures: set[str] = set()
        self.held_back: list[str] = []  # remarks that matter only if no workflow is started
        self.has_started = self.has_worked = self.has_failed = False
        self.full_disk = ""  # what to say of one, once it has been met
        self.writing, self.ended = threading.RLock(), threading.Event()
        # On a full disk, each line for Snakemake's own log file would print a traceback.
        logging.raiseExceptions = False

    def emit(self, record: logging.LogRecord) -> None:
        facts = vars(record)
        if record.levelno >= logging.ERROR:
            self.has_failed = True
            self.full_disk = self.full_disk or _full_disk_behind(record)
        elif facts.get("event") == LogEvent.JOB_STARTED:  # A retry may find room.
            self.full_disk = ""
        if self.is_dry and facts.get("event") == LogEvent.JOB_INFO:
            _shorten(facts)
        with self.writing:
            if self.is_dry or self.is_verbose or self._is_shown(record):
                self._say(self.format(record))

    def close(self) -> None:
        if not self.ended.is_set():
            self.ended.set()
            self._say(self._last_words())
        super().close()

    def _last_words(self) -> str:
        # `sys.exit` and Ctrl-C leave no record, but their exception is still on its way out.
        is_cut_short = sys.exception() is not None
        if self.full_disk and not is_cut_short:
            return f"error: {self.full_disk}"
        if not self.has_started:
            return "\n".join(self.held_back)
        if self.running:
            return "Interrupted. The same command will go on from the finished jobs."
        if self.has_worked or self.has_failed or is_cut_short:
            return ""
        return "Nothing to be done: all the files that were asked for are current."

    def _say(self, text: str) -> None:
        if text and text != "None":  # Some of Snakemake's records carry no text.
            with self.writing, suppress(OSError):  # a closed pipe, or a file on a full disk
                print(self._erased(text), file=self.stream, flush=True)
            _has_spoken.set()

    def _erased(self, text: str) -> str:
        """The text, in place of the line of progress."""
        return "\r\033[K" + text if self.stream.isatty() else text

    def _is_shown(self, record: logging.LogRecord) -> bool:
        facts = vars(record)
        event = facts.get("event")
        self.has_started |= event in _ROUTINE
        if event == LogEvent.JOB_STARTED and not self.has_worked:
            self.has_worked = True
            threading.Thread(target=self._watch, daemon=True).start()
        if event in (LogEvent.JOB_INFO, LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR):
            return not self._follow_own_job(event, facts)
        if event == LogEvent.ERROR:  # A job's own error says more than its exit status does.
            return not _OWN_COMMAND.search(record.getMessage())
        is_remark = event is None and record.levelno <= logging.INFO
        if is_remark and Path(record.pathname).is_relative_to(_SNAKEMAKE):
            self.held_back += [] if self.has_started else [record.getMessage()]
            return False
        return event not in (*_ROUTINE, LogEvent.PROGRESS)

    def _follow_own_job(self, event: LogEvent, facts: dict[str, Any]) -> bool:
        """False if the job is of a user's rule."""
        number = facts.get("jobid", facts.get("job_id", -1))
        if event == LogEvent.JOB_INFO and not (facts["output"] or facts["shellcmd"]):
            self.targets.add(number)
        if number in self.targets:
            return event != LogEvent.JOB_ERROR
        outputs = facts.get("output") or [""]
        own = _jobs.get(outputs[0]) or self.running.get(number)
        if own is None:
            return False
        title, job = own
        stage = _stages[title]
        if event == LogEvent.JOB_INFO:
            self.running[number] = own
            stage.began = stage.began or time.monotonic()
            stage.seconds[job.name], stage.running[job.name] = job.seconds, Path(facts["log"][0])
            return True
        stage.running.pop(job.name, None)
        if event == LogEvent.JOB_ERROR:
            self._report_failure(title, number, facts)
            return True
        del self.running[number]
        stage.done[job.name], stage.finished = 1, stage.finished + 1
        if stage.finished == len(stage.seconds):
            self._say(f"{title}: done in {duration(time.monotonic() - stage.began)}")
        return True

    def _report_failure(self, title: str, number: int, facts: dict[str, Any]) -> None:
        log = Path(facts["log"][0])
        last = _last_line(log)
        if last.startswith((INTERRUPTED, "KeyboardInterrupt")) or DONE in last:
            return  # Ctrl-C reached the job, perhaps as it was ending.
        self.running.pop(number, None)
        cause = "" if last.endswith("%") else last
        cause = " ".join((cause or self.full_disk or facts["rule_msg"] or _NO_CAUSE).split())
        cause = cause.removeprefix("error: ")
        text = f"error: {title} (rule {facts['rule_name']}): {cause:.{2 * _LONGEST_LINE}}"
        if text not in self.failures:  # Snakemake repeats its errors, and shards fail alike.
            self.failures.add(text)
            command = facts["shellcmd"].rpartition(" >")[0]
            if len(command) > 8 * _LONGEST_LINE:
                command = "(too long to show; see .snakemake/log/)"
            self._say(f"{text} (see {log})\n    its command: {command}")

    def _watch(self) -> None:
        """One line that is rewritten, or in a log file ever rarer new ones."""
        wait, last = 10.0, time.monotonic()
        while not self.ended.wait(1):
            with self.writing:
                active = {title: stage for title, stage in [*_stages.items()] if stage.running}
                line = " | ".join(f"{title}: {stage.status()}" for title, stage in active.items())
                is_long = any(time.monotonic() - stage.began > 10 for stage in active.values())
                if self.stream.isatty():
                    line = self._erased(line[: shutil.get_terminal_size().columns - 1])
                    print(line, end="", file=self.stream, flush=True)
                elif is_long and time.monotonic() > last + wait:
                    self._say(line[:_LONGEST_LINE])
                    wait, last = min(1.3 * wait, 900), time.monotonic()


def _full_disk_behind(error: logging.LogRecord) -> str:
    """What to say if a disk is full. The disk is tried, since a job's log may have had no room."""
    facts = vars(error)
    logs, outputs = (list(map(Path, facts.get(kind) or [])) for kind in ("log", "output"))
    said = [error.getMessage(), *map(_last_line, logs[:1])]
    folders = [path.parent for path in (*outputs[:1], *logs[:1])]
    return lack_of_room(*folders, Path.cwd()) or lack_of_room_in("\n".join(said))


def _shorten(facts: dict[str, Any]) -> None:
    """Cut a dry run's account of a job, which may list thousands of shards."""
    for kind in ("input", "output"):
        if len(files := facts[kind]) > _MOST_FILES:
            facts[kind] = [*files[:_MOST_FILES], f"and {len(files) - _MOST_FILES} more"]
    facts["reason"] = textwrap.shorten(facts["reason"], _LONGEST_LINE)
