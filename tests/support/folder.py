"""A study folder in which tests run the real workflow."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import chdir

import xarray as xr
import yaml

from adnn.pipeline.plan import make_plan
from adnn.pipeline.settings import load_settings
from adnn.pipeline.shard_index import shard_files
from adnn.pipeline.survey import survey
from adnn.study.grid import Box
from adnn.study.store.shard_file import read_contents

from support import CLONE


class Folder:
    def __init__(self, path, config=None):
        self.path, self.config = path, config
        path.mkdir(exist_ok=True)
        if not (path / "Snakefile").exists():
            shutil.copy(CLONE / "Snakefile", path)
            shutil.copytree(CLONE / "profiles", path / "profiles")

    def __truediv__(self, name):
        return self.path / name

    def copy(self, path):
        """A moved copy without Snakemake's own records."""
        shutil.copytree(self.path, path, ignore=shutil.ignore_patterns(".snakemake"))
        config = yaml.safe_load(yaml.safe_dump(self.config, sort_keys=False))
        return Folder(path, config)

    def add_rules(self, text):
        with (self / "Snakefile").open("a") as file:
            file.write(text)

    @property
    def how(self):
        """The keywords with which `subprocess` runs a command in this folder."""
        return {"env": os.environ | {"PYTHONPATH": str(CLONE / "src")}, "cwd": self.path}

    def command(self, *options):
        """Write config.yaml from `self.config`, and return the command line for Snakemake."""
        if self.config is not None:
            (self / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        return [sys.executable, "-m", "snakemake", "--cores=2", *options]

    def run(self, *options, succeeds=True, **how):
        done = subprocess.run(
            self.command(*options), text=True, capture_output=True, **self.how | how
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout + done.stderr

    def start(self, *options):
        """In a process group of its own, so that a test can signal just this workflow."""
        with (self / "started.log").open("w") as log:
            how = {"stdout": log, "stderr": log, "start_new_session": True}
            # A shell's background jobs inherit an ignored Ctrl-C.
            how["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
            return subprocess.Popen(self.command(*options), **self.how, **how)

    def due(self, *options):
        """How many jobs of each rule Snakemake would run."""
        return jobs_in(self.run("--dry-run", *options))

    def planned(self):
        """The jobs that are due by the receipts, as `adnn plan` counts them. This is quicker."""
        with chdir(self.path):
            plan = make_plan(load_settings([], self.config))
            due = survey(plan, shard_seconds=300, cores=2).due
        return Counter(job.name.partition("/")[0] for job in due)

    def shards(self):
        """Each shard's identity on disk, which a rewrite would change."""
        paths = shard_files(self / "results")
        return {path: (path.stat().st_ino, path.stat().st_size) for path in paths}

    def runs_in(self, shards):
        labels = [label for path in shards for label in read_contents(path, verify=True).labels]
        return sum(Box.from_json(label.box).runs for label in labels)

    def dataset(self, study, name="runs"):
        return xr.load_dataset(self / f"results/{study}/{name}.nc")


def jobs_in(said):
    """The counts in Snakemake's table of jobs, with all studies' tables and figures together."""
    table = said.partition("Job stats:")[2].partition("\ntotal")[0]
    counts = Counter()
    for rule, count in re.findall(r"^(?!\w*all )(\w+) +(\d+)$", table, re.M):
        counts[re.sub(r"(tables|figures?)_\w+", r"\1", rule)] += int(count)
    return counts


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
