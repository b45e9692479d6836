"""The cluster profiles, against a real Slurm."""

import os
import re
import subprocess
import sys
import time
from importlib.util import find_spec

import pytest
import xarray as xr
import yaml
from one_node_slurm import obstacle, slurm

import adnn
from adnn.cli import main

STUDY = {"stored": "table1", "variant": ["adnn", "ideal-m-adnn"], "noise": 0.2, "trials": 20}
SNAKEMAKE = [sys.executable, "-m", "snakemake"]


@pytest.fixture(scope="module")
def cluster():
    reason = obstacle()
    if not find_spec("snakemake_executor_plugin_slurm"):
        reason = reason or "the `cluster` extra is not installed"
    if reason:
        (pytest.fail if "ADNN_REQUIRE_SLURM" in os.environ else pytest.skip)(reason)
    with slurm() as variables:
        yield variables


@pytest.fixture
def folder(cluster, tmp_path, monkeypatch):
    for name, value in cluster.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"studies": {"s": STUDY}}))
    main(["init", "."])
    return tmp_path


def queue(*options):
    """Each job's number, state, minutes and megabytes."""
    listed = subprocess.check_output(["squeue", "-ho", "%i %T %l %m", *options], text=True)
    found = re.findall(r"(\d+) (\w+) (\d+):00 (\d+)M", listed)
    return [(job, state, int(minutes), int(size)) for job, state, minutes, size in found]


def assert_equals_a_local_run(folder):
    assert xr.load_dataset(folder / "results/s/runs.nc").identical(adnn.sweep(**STUDY))
    assert (folder / "results/report.html").exists()


def test_slurm_profile_retries_a_cancelled_job_with_more(folder):
    options = ["--slurm-status-command", "squeue", "--slurm-no-account"]
    options += [
        "--slurm-init-seconds-before-status-checks",
        "2",
        "--seconds-between-status-checks",
        "2",
    ]
    with subprocess.Popen([*SNAKEMAKE, "--profile", "profiles/slurm", *options]) as workflow:
        while not (running := queue("--states", "RUNNING")):
            assert workflow.poll() is None
            time.sleep(0.05)
        subprocess.check_call(["scancel", running[0][0]])
        assert workflow.wait(600) == 0
    jobs = sorted(queue("--states", "all"), key=lambda job: int(job[0]))
    # Two shards and one retry: the light rules stayed local.
    assert sorted(state for _, state, _, _ in jobs) == ["CANCELLED", "COMPLETED", "COMPLETED"]
    assert jobs[-1][2:] == (2 * running[0][2], 2 * running[0][3])
    assert_equals_a_local_run(folder)


def test_generic_profile_with_sbatch_as_its_submit_command(folder):
    submit = "sbatch --parsable -o logs/%j.out -c {threads}"
    submit += " --mem {resources.mem_mb} -t {resources.runtime}"
    options = ["--cluster-generic-submit-cmd", submit, "--cluster-generic-cancel-cmd", "scancel"]
    before = len(queue("--states", "all"))
    subprocess.run(
        [*SNAKEMAKE, "--profile", "profiles/cluster-generic", *options], check=True, timeout=600
    )
    assert len(queue("--states", "all")) == before + 2
    assert_equals_a_local_run(folder)
