"""What a workflow run shows: lines such as "noise: figures", and the progress of long work.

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
# Events that show that a workflow has started, and that are not worth a line.
_ROUTINE = (LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.JOB_STARTED)
_OWN_COMMAND = re.compile(rf"\badnn ({'|'.join(COMMANDS.values())}) .*request\.json")
_NO_CAUSE = "the job left no message, so it was probably killed"
_LONGEST_LINE = 240
_MOST_FILES = 6  # that a dry run lists as a job's inputs, or as its outputs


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
class ProgressLine:
    """The jobs that share a title, such as a study's simulations. Each is known by its name."""

    seconds: dict[str, float] = field(default_factory=dict)  # each job's estimate
    running: dict[str, Path] = field(default_factory=dict)  # each running job's log
    shares_done: dict[str, float] = field(default_factory=dict)  # of each job
    finished: int = 0  # how many jobs
    began: float = 0.0
    first_progress: tuple[float, float] | None = None  # when some was first seen, and its share

    def status(self) -> str:
        """The time so far, or once there is progress, the share that is done and the time left."""
        share = self._share_done()
        now = time.monotonic()
        if not share:
            return duration(now - self.began)
        # Timed from the first progress, so that waiting in a queue or compiling does not count.
        if self.first_progress is None:
            self.first_progress = now, share
        first_time, first_share = self.first_progress
        if share <= first_share:
            return f"{share:.0%}"
        left = (1 - share) * (now - first_time) / (share - first_share)
        return f"{share:.0%}, {duration(left)} left"

    def _share_done(self) -> float:
        """A running job ends its log with a percentage, which `JobContext.advance` writes."""
        for name, log in self.running.items():
            with suppress(OSError, ValueError):  # The job has not reported any progress yet.
                self.shares_done[name] = float(_last_line(log).removesuffix("%")) / 100
        total = sum(self.seconds.values())
        done = sum(self.seconds[name] * share for name, share in self.shares_done.items())
        return min(done / total, 1) if total else 0


# Snakemake makes the handler, so the rest of adnn can reach it only through this module.
_jobs_by_output: dict[str, Job] = {}  # adnn's own, as opposed to those of users' rules
_lines: dict[str, ProgressLine] = defaultdict(ProgressLine)  # by title
_has_spoken = threading.Event()


def _title(job: Job) -> str:
    return f"{job.subject}: {job.title}" if job.subject else job.title


def expect(results: Path, job: Job, is_due: bool) -> None:
    """Tell the terminal of a job that Snakemake considers."""
    for file in job.outputs:
        _jobs_by_output[str(results / file)] = job
    if is_due:
        _lines[_title(job)].seconds[job.name] = job.seconds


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
        self.is_dry = settings.dryrun
        self.is_verbose = settings.verbose
        self.running: dict[int, Job] = {}  # adnn's jobs, by Snakemake's number for them
        self.targets: set[int] = set()  # jobs such as `all`, which only name files
        self.failures: set[str] = set()  # the messages that have been shown
        self.held_back: list[str] = []  # remarks that matter only if no workflow is started
        self.has_started = False  # whether the workflow has started
        self.has_worked = False  # whether any job has started
        self.has_failed = False
        self.full_disk = ""  # what to say of one, once it has been met
        self.writing = threading.RLock()  # The progress is shown by a thread of its own.
        self.ended = threading.Event()
        # On a full disk, each line for Snakemake's own log file would print a traceback.
        logging.raiseExceptions = False

    def emit(self, record: logging.LogRecord) -> None:
        facts = vars(record)  # Snakemake adds the event, and what it knows of a job.
        if record.levelno >= logging.ERROR:
            self.has_failed = True
            self.full_disk = self.full_disk or _full_disk_behind(record)
        elif facts.get("event") == LogEvent.JOB_STARTED:  # A retry may find room.
            self.full_disk = ""
        if self.is_dry and facts.get("event") == LogEvent.JOB_INFO:
            _shorten(facts)
        with self.writing:
            if self.is_dry or self.is_verbose or not self._absorb(record):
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

    def _absorb(self, record: logging.LogRecord) -> bool:
        """Take in what a record says. Return False if it must still be shown as Snakemake would."""
        facts = vars(record)
        event = facts.get("event")
        if event in _ROUTINE:
            self.has_started = True
        if event == LogEvent.JOB_STARTED and not self.has_worked:
            self.has_worked = True
            threading.Thread(target=self._show_progress, daemon=True).start()
        if event in (LogEvent.JOB_INFO, LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR):
            return self._absorb_job_event(event, facts)
        if event == LogEvent.ERROR:  # A job's own error says more than its exit status does.
            return bool(_OWN_COMMAND.search(record.getMessage()))
        is_remark = event is None and record.levelno <= logging.INFO
        if is_remark and Path(record.pathname).is_relative_to(_SNAKEMAKE):
            if not self.has_started:
                self.held_back.append(record.getMessage())
            return True
        return event in (*_ROUTINE, LogEvent.PROGRESS)

    def _absorb_job_event(self, event: LogEvent, facts: dict[str, Any]) -> bool:
        """False if the job is of a user's rule. JOB_INFO comes as a job starts."""
        number = facts.get("jobid", facts.get("job_id", -1))
        if event == LogEvent.JOB_INFO and not (facts["output"] or facts["shellcmd"]):
            self.targets.add(number)
        if number in self.targets:
            return event != LogEvent.JOB_ERROR
        outputs = facts.get("output") or [""]
        job = _jobs_by_output.get(outputs[0]) or self.running.get(number)
        if job is None:
            return False

        title = _title(job)
        line = _lines[title]
        if event == LogEvent.JOB_INFO:
            self.running[number] = job
            line.began = line.began or time.monotonic()
            line.seconds[job.name] = job.seconds
            line.running[job.name] = Path(facts["log"][0])
        elif event == LogEvent.JOB_ERROR:
            line.running.pop(job.name, None)
            self._report_failure(title, number, facts)
        else:
            line.running.pop(job.name, None)
            del self.running[number]
            line.shares_done[job.name] = 1
            line.finished += 1
            if line.finished == len(line.seconds):
                self._say(f"{title}: done in {duration(time.monotonic() - line.began)}")
        return True

    def _report_failure(self, title: str, number: int, facts: dict[str, Any]) -> None:
        log = Path(facts["log"][0])
        last = _last_line(log)
        if last.startswith((INTERRUPTED, "KeyboardInterrupt")) or DONE in last:
            return  # Ctrl-C reached the job, perhaps as it was ending.
        self.running.pop(number, None)
        message = "" if last.endswith("%") else last  # A line of progress names no cause.
        cause = message or self.full_disk or facts["rule_msg"] or _NO_CAUSE
        cause = " ".join(cause.split()).removeprefix("error: ")
        text = f"error: {title} (rule {facts['rule_name']}): {cause[: 2 * _LONGEST_LINE]}"
        if text not in self.failures:  # Snakemake repeats its errors, and shards fail alike.
            self.failures.add(text)
            command = facts["shellcmd"].rpartition(" >")[0]  # without the redirection to its log
            if len(command) > 8 * _LONGEST_LINE:
                command = "(too long to show; see .snakemake/log/)"
            self._say(f"{text} (see {log})\n    its command: {command}")

    def _show_progress(self) -> None:
        """Rewrite one line each second. Where the output is a file, add ever rarer new lines."""
        interval = 10.0
        last_said = time.monotonic()
        while not self.ended.wait(1):
            with self.writing:
                # The main thread may add lines meanwhile, so this goes through a copy.
                active = {title: line for title, line in list(_lines.items()) if line.running}
                text = " | ".join(f"{title}: {line.status()}" for title, line in active.items())
                is_long = any(time.monotonic() - line.began > 10 for line in active.values())
                if self.stream.isatty():
                    width = shutil.get_terminal_size().columns - 1
                    print(self._erased(text[:width]), end="", file=self.stream, flush=True)
                elif is_long and time.monotonic() > last_said + interval:
                    self._say(text[:_LONGEST_LINE])
                    interval = min(1.3 * interval, 900)
                    last_said = time.monotonic()


def _full_disk_behind(error: logging.LogRecord) -> str:
    """What to say if a disk is full. The disk is tried, since a job's log may have had no room."""
    facts = vars(error)
    said = error.getMessage()
    folders = []
    if facts.get("output"):
        folders.append(Path(facts["output"][0]).parent)
    if facts.get("log"):
        log = Path(facts["log"][0])
        folders.append(log.parent)
        said += "\n" + _last_line(log)
    return lack_of_room(*folders, Path.cwd()) or lack_of_room_in(said)


def _shorten(facts: dict[str, Any]) -> None:
    """Cut a dry run's account of a job, which may list thousands of shards."""
    for kind in ("input", "output"):
        if len(files := facts[kind]) > _MOST_FILES:
            facts[kind] = [*files[:_MOST_FILES], f"and {len(files) - _MOST_FILES} more"]
    facts["reason"] = textwrap.shorten(facts["reason"], _LONGEST_LINE)
