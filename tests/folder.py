"""A study folder in which tests run the real workflow."""

import os
import subprocess
import sys
from pathlib import Path

import xarray as xr
import yaml

from adnn.pipeline.shard_file import read_box

CLONE = Path(__file__).parent.parent


class Folder:
    def __init__(self, path, config=None, clone=CLONE):
        self.path, self.clone, self.config = path, clone, config
        path.mkdir(exist_ok=True)

    def __truediv__(self, name):
        return self.path / name

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": str(self.clone / "src")}

    def command(self, *options):
        if self.config is not None:
            (self / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        where = ["--snakefile", self.clone / "Snakefile", "--directory", self.path]
        return [sys.executable, "-m", "snakemake", *where, "--cores", "2", *options]

    def run(self, *options, succeeds=True, **how):
        done = subprocess.run(
            self.command(*options), env=self.environment, text=True, capture_output=True, **how
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout + done.stderr

    def start(self, *options):
        """In a process group of its own, so that a test can signal just this workflow."""
        with (self / "started.log").open("w") as log:
            how = {"stdout": log, "stderr": log, "start_new_session": True}
            return subprocess.Popen(self.command(*options), env=self.environment, **how)

    def due(self):
        """The rules that Snakemake would run."""
        lines = self.run("--dry-run").splitlines()
        table = lines[lines.index("Job stats:") + 3 :] if "Job stats:" in lines else ["total"]
        names = [line.split()[0] for line in table if line]
        return set(names[: names.index("total")]) - {"all"}

    def shards(self):
        """Each shard's identity on disk, which a rewrite would change."""
        paths = self.path.glob("results/_shards/*/*.npz")
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}

    def runs_in(self, shards):
        return sum(read_box(path, verify=True).runs for path in shards)

    def dataset(self, study, name="runs"):
        return xr.load_dataset(self / f"results/{study}/{name}.nc")
