"""The cluster profiles, against a real Slurm."""

import os
import subprocess
import sys
import time
from collections import namedtuple
from importlib.util import find_spec

import pytest
import xarray as xr
import yaml

import adnn
from adnn.pipeline.cli import main

from support.one_node_slurm import obstacle, slurm

pytestmark = pytest.mark.slow

STUDY = {"stored": "table1", "variant": ["adnn", "ideal-m-adnn"], "noise": 0.2, "trials": 20}
QUICKLY = ["--seconds-between-status-checks=1"]
SLURM = [
    *("--profile=profiles/slurm", "--slurm-status-command=squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks=2", *QUICKLY),
]
GENERIC = [
    *("--profile=profiles/cluster-generic", "--cluster-generic-cancel-cmd=scancel", *QUICKLY),
    "--cluster-generic-status-cmd=sh profiles/cluster-generic/status.sh slurm",
    "--cluster-generic-submit-cmd=sbatch --parsable -o logs/%j.out -c {threads} "
    "--mem {resources.mem_mb} -t {resources.runtime} --export ALL,HOME=/nonexistent",
]
RUNS = "results/s/runs.nc"
Job = namedtuple("Job", "number state minutes megabytes cores")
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


def queue(states, after=0):
    """Each job's number, state, minutes, megabytes and cores, in the order of submission."""
    command = ["squeue", "--states", states, "-ho", "%i %T %l %m %C"]
    listed = subprocess.check_output(command, text=True)
    jobs = []
    for number, state, limit, memory, cores in map(str.split, listed.splitlines()):
        hours, minutes, _ = map(int, f"0:{limit}".split(":")[-3:])
        megabytes = int(memory[:-1]) * (1024 if memory.endswith("G") else 1)
        jobs.append(Job(int(number), state, 60 * hours + minutes, megabytes, int(cores)))
    return sorted(job for job in jobs if job.number > after)


def last_job():
    return max((job.number for job in queue("all")), default=0)


def wait_for(states, workflow, after):
    deadline = time.monotonic() + 300
    while not (jobs := queue(states, after)):
        if workflow.poll() is not None or time.monotonic() > deadline:
            workflow.kill()
            pytest.fail(f"no job is {states}")
        time.sleep(0.05)
    return jobs[0]


def partition(state):
    subprocess.check_call(["scontrol", "update", "PartitionName=main", f"State={state}"])


def assert_equals_a_local_run(folder):
    assert xr.load_dataset(folder / RUNS).identical(adnn.sweep(**STUDY))


def test_slurm_profile_retries_a_cancelled_job_with_more(folder):
    before = last_job()
    with subprocess.Popen([*SNAKEMAKE, *SLURM]) as workflow:
        subprocess.check_call(["scancel", str(wait_for("RUNNING", workflow, before).number)])
        assert workflow.wait(600) == 0
    first, second = queue("all", before)  # The light rules stayed local.
    assert (first.state, second.state) == ("CANCELLED", "COMPLETED")
    assert (second.minutes, second.megabytes) == (2 * first.minutes, 2 * first.megabytes)
    assert_equals_a_local_run(folder)
    assert (folder / "results/report.html").exists()


def test_generic_profile_with_a_killed_job_an_edited_config_and_no_home(folder):
    before = last_job()
    partition("DOWN")
    with subprocess.Popen([*SNAKEMAKE, RUNS, *GENERIC]) as workflow:
        waiting = wait_for("PENDING", workflow, before)
        (folder / "config.yaml").write_text("studies: {s: [")
        subprocess.check_call(["scancel", str(waiting.number)])
        partition("UP")
        assert workflow.wait(600) == 0
    assert [job.state for job in queue("all", before)] == ["CANCELLED", "COMPLETED"]
    assert_equals_a_local_run(folder)


def test_a_job_that_was_queued_at_a_kill_harms_nothing(folder):
    before = last_job()
    partition("DOWN")
    with subprocess.Popen([*SNAKEMAKE, RUNS, *SLURM]) as workflow:
        wait_for("PENDING", workflow, before)
        workflow.kill()
    subprocess.check_call([*SNAKEMAKE, "--cores=2", RUNS])
    files = {path: path.read_bytes() for path in folder.glob("results/**/*.n[pc]*")}
    partition("UP")
    while queue("PENDING,RUNNING,COMPLETING", before):
        time.sleep(0.2)
    assert files == {path: path.read_bytes() for path in folder.glob("results/**/*.n[pc]*")}
    assert_equals_a_local_run(folder)


def test_jobs_have_threads_and_the_configs_length(folder):
    study = STUDY | {"steps": 10**7, "trials": 1000}
    config = {"studies": {"s": study}, "shard_seconds": 3000}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    before = last_job()
    partition("DOWN")
    with subprocess.Popen([*SNAKEMAKE, RUNS, *SLURM, "--jobs=1"]) as workflow:
        job = wait_for("PENDING", workflow, before)
        workflow.kill()
    subprocess.check_call(["scancel", str(job.number)])
    partition("UP")
    assert job.cores == 4 and job.minutes > 3000 / 60
