"""The cluster profiles against mock schedulers, above all the commands for PBS, SGE and LSF."""

import os
import re
import subprocess
from types import SimpleNamespace

import platformdirs
import pytest
import yaml

from support import CLONE
from support.folder import Folder, edit

pytestmark = pytest.mark.slow

PROFILE = CLONE / "profiles/cluster-generic"


def commands(scheduler):
    """The three commands, with the comment signs removed as a user would."""
    text = (PROFILE / "config.yaml").read_text()
    (section,) = [part for part in text.split("\n\n") if part.startswith(f"# {scheduler}")]
    lines = section.splitlines()[1:]
    return yaml.safe_load("\n".join(line.removeprefix("# ") for line in lines))


@pytest.fixture
def mock(tmp_path, monkeypatch):
    folder = Folder(tmp_path, {"studies": {"s": {"stored": "adachi", "steps": 10}}})
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)

    def program(name, text):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / "bin" / name).chmod(0o700)

    program("sleep", "true")
    return SimpleNamespace(folder=folder, program=program)


def shell(command):
    return subprocess.check_output(command, shell=True, text=True).strip()


@pytest.mark.parametrize(
    ("scheduler", "flags"),
    [
        ("PBS", ["ncpus=4:mem=2000mb", "walltime=600"]),
        ("SGE", ["-pe smp 4", "h_vmem=1000M,h_rt=600", "OPENBLAS_NUM_THREADS=1"]),
        ("LSF", ["-n 4", "-W 10", "-M 2000MB", "span[hosts=1] rusage[mem=2000MB]"]),
    ],
)
def test_the_submit_command_asks_for_the_jobs_resources(mock, scheduler, flags):
    mock.program("qsub", 'echo "$@" >asked; echo 17')
    mock.program("bsub", 'echo "$@" >asked; echo "Job <17> is submitted to default queue <a>."')
    needs = {"threads": 4, "resources": SimpleNamespace(mem_mb=2000, runtime=10)}
    assert shell(commands(scheduler)["cluster-generic-submit-cmd"].format(**needs) + " job") == "17"
    assert all(flag in (mock.folder / "asked").read_text() for flag in flags)


@pytest.mark.parametrize(
    ("scheduler", "variable", "job", "listed", "gone"),
    [
        ("PBS", "PBS_JOBID", "17.server", "echo 17.server R", "exit 153"),
        ("SGE", "JOB_ID", "17", "echo '17 0.5 name me qw'", "echo '170 0.5 name me r'"),
        ("LSF", "LSB_JOBID", "17", "echo PEND", "echo EXIT"),
    ],
)
def test_the_status_of_waiting_killed_failed_and_finished_jobs(
    mock, scheduler, variable, job, listed, gone
):
    def status(queue):
        mock.program("bjobs" if scheduler == "LSF" else "qstat", queue)
        return shell(f"{commands(scheduler)['cluster-generic-status-cmd']} '{job}'")

    def run(command):
        script = (PROFILE / "jobscript.sh").read_text()
        script = script.format(properties="", exec_job=f"{command} && exit 0 || exit 1")
        subprocess.run(["sh", "-c", script], env=os.environ | {variable: job})

    assert status(listed) == "running"
    assert status(gone) == "failed"
    for command, outcome in [("true", "success"), ("false", "failed"), ("kill $$", "failed")]:
        run(command)
        assert status(gone) == outcome


def test_a_refused_submission_ends_the_workflow(mock):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    mock.program("bsub", "echo Refused, but with no sign of failure.")
    assert subprocess.run(["sh", PROFILE / "bsub.sh"]).returncode != 0
    mock.program("bsub", "echo 'Bad queue name.' >&2; exit 255")
    options = [f"--{key}={command}" for key, command in commands("LSF").items()]
    options += ["--profile=profiles/cluster-generic", "--retries=0"]
    said = mock.folder.run(*options, succeeds=False, timeout=200)
    assert re.search(r"error: s: simulations .*Error submitting", said)


@pytest.mark.parametrize("in_profile", [False, True])
def test_slurms_job_arrays_are_refused_before_anything_is_submitted(mock, in_profile):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    mock.program("sbatch", "touch submitted")
    options = ["--profile=profiles/slurm"]
    if in_profile:
        edit(mock.folder / "profiles/slurm/config.yaml", "jobs:", "slurm-array-jobs: all\njobs:")
    else:
        options.append("--slurm-array-jobs=simulate")
    said = mock.folder.run(*options, succeeds=False, timeout=200)
    assert said.splitlines()[-1].startswith("error: --slurm-array-jobs is not supported")
    assert not (mock.folder / "submitted").exists() and not (mock.folder / "results").exists()


def test_long_merges_and_tables_are_submitted_too_and_see_the_config_of_their_run(tmp_path):
    """The mock scheduler runs each job at once, after it has edited the config."""
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    study = {"stored": "adachi", "transient": 10, "steps": 10}
    folder = Folder(tmp_path, {"studies": {"my s": study}, "custom": {"word": "first"}})
    rules = (folder / "Snakefile").read_text()
    (folder / "Snakefile").write_text(
        f"import adnn.pipeline.rules\nadnn.pipeline.rules._QUEUE_SECONDS = 0\n{rules}\n"
        'rule word:\n    input: "results/my s/best.csv"\n    output: "word.txt"\n'
        '    params: word=config["custom"]["word"]\n    shell: "echo {params.word} >{output}"\n'
    )
    (folder / "submit.sh").write_text(
        'echo "custom: {word: second}" >config.yaml; echo "$1" >>submitted; sh "$1" >&2; echo 1'
    )
    options = ["--executor=cluster-generic", "--cluster-generic-submit-cmd=sh submit.sh"]
    quickly = ["--jobs=1", "--seconds-between-status-checks=0"]
    cache = {"XDG_CACHE_HOME": str(platformdirs.user_cache_path())}  # Compile nothing anew.
    env = folder.how["env"] | cache
    folder.run("word.txt", *options, *quickly, "--configfile=config.yaml", env=env)
    assert len((folder / "submitted").read_text().splitlines()) == 4
    assert (folder / "word.txt").read_text() == "first\n"
