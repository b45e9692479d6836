"""A full disk is named as the cause, loses nothing, and stops nothing once there is room."""

import errno
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from adnn.pipeline.exits import plain_errors
from adnn.pipeline.terminal import LogHandler

from support import SUPPORT
from support.folder import Folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full and /proc")

CONFIG = {"studies": {"s": {"stored": "adachi", "stimuli": "p1", "steps": 100, "transient": 100}}}
RUNS, TABLE = "results/s/runs.nc", "results/s/recognition.csv"
# A file that each stage writes, in their order on one core.
STAGES = [".run", "request.json", ".npz", "runs.nc", "_receipts", ".pdf", ".csv", "report.html"]
FALSE_CLAIMS = ("Nothing to be done", "killed", "Interrupted", "Traceback")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("built"), CONFIG)
    folder.run()
    return folder


@pytest.fixture
def folder(built, tmp_path):
    return built.copy(tmp_path / "study")


def filling(folder, moment, error=errno.ENOSPC):
    """The environment in which the folder's disk fills once a path with this text is written."""
    site = Path(tempfile.mkdtemp(dir=folder.path.parent))
    shutil.copy(SUPPORT / "full_disk.py", site / "sitecustomize.py")
    env = folder.how["env"]
    return env | {
        "PYTHONPATH": os.pathsep.join([str(site), env["PYTHONPATH"]]),
        "DISK_FILLS_AT": moment,
        "DISK_MARK": str(site / "full"),
        "DISK_ERROR": str(error),
    }


def assert_names_the_disk(said, words="the disk is full"):
    errors = [line for line in said.splitlines() if line.startswith("error: ")]
    assert errors and all(words in line for line in errors), said
    assert not [claim for claim in FALSE_CLAIMS if claim in said], said


@pytest.mark.slow
def test_a_run_goes_on_after_the_disk_has_filled_at_each_stage(built, tmp_path):
    folder = Folder(tmp_path / "study", CONFIG)
    for moment in STAGES:
        shards = folder.shards()
        assert_names_the_disk(folder.run("--cores=1", succeeds=False, env=filling(folder, moment)))
        assert shards.items() <= folder.shards().items()
        assert not list(folder.path.rglob("*.partial"))
    folder.run()
    assert folder.shards() == shards
    assert folder.dataset("s").identical(built.dataset("s"))
    assert (folder / TABLE).read_bytes() == (built / TABLE).read_bytes()
    assert not folder.planned()


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["request.json", ".csv", ".snakemake/metadata"])
def test_a_quota_is_named(folder, moment):
    (folder / TABLE).unlink()
    said = folder.run(TABLE, succeeds=False, env=filling(folder, moment, errno.EDQUOT))
    assert_names_the_disk(said, "the disk is full, by your quota")


@pytest.mark.slow
def test_a_job_keeps_its_result_if_only_its_log_has_no_room(built, folder):
    shutil.copytree(built / ".snakemake/adnn/requests", folder / ".snakemake/adnn/requests")
    (folder / TABLE).unlink()
    tables = [TABLE, *(path.relative_to(folder.path) for path in folder.path.rglob("*.csv"))]
    job = ["tables", ".snakemake/adnn/requests/tables/s/request.json", RUNS, "--output", *tables]
    with Path("/dev/full").open("w") as log:
        how = {"stdout": log, "stderr": log, "check": True}
        subprocess.run([sys.executable, "-m", "adnn", *job], **how, **folder.how)
    assert not folder.planned()


@pytest.mark.slow
def test_a_finished_run_is_not_spoilt_by_a_disk_that_fills_as_it_ends(folder):
    # The last write is the hidden draft of the results' checksums, which lies beside requests/.
    env = filling(folder, ".snakemake/adnn/.")
    said = folder.run(env=env)
    assert Path(env["DISK_MARK"]).exists()
    assert said.endswith("The report is results/report.html\n") and "Traceback" not in said


@pytest.mark.slow
def test_what_a_killed_job_left_is_cleared_before_anything_is_written(folder):
    draft = folder / "results/s/.killed.partial"
    draft.mkdir()
    folder.run(succeeds=False, env=filling(folder, ".run"))
    assert not draft.exists()


@pytest.mark.slow
def test_an_edited_result_stays_until_its_whole_copy_is_kept(folder):
    (folder / TABLE).write_text("mine")
    assert_names_the_disk(folder.run(TABLE, succeeds=False, env=filling(folder, "_earlier")))
    assert (folder / TABLE).read_text() == "mine"
    folder.run(TABLE)
    assert [path.read_text() for path in folder.path.glob("results/_earlier/**/*.csv")] == ["mine"]


@pytest.mark.slow
def test_renewing_a_folder_on_a_full_disk_keeps_its_profiles(folder):
    profile, command = folder / "profiles/default/config.yaml", ["adnn", "init", "--refresh", "."]
    profile.write_text("cores: 1\n")
    how = folder.how | {"env": filling(folder, "default"), "text": True, "capture_output": True}
    assert_names_the_disk(subprocess.run([sys.executable, "-m", *command], **how).stderr)
    assert profile.read_text() == "cores: 1\n"
    subprocess.run([sys.executable, "-m", *command], check=True, **folder.how)
    assert profile.read_text().startswith("cores: 1\nlogger: adnn\n")


def test_an_error_that_follows_a_failed_write_does_not_hide_it():
    with pytest.raises(SystemExit, match="the disk is full"), plain_errors():
        try:
            Path("/dev/full").write_text("figure")
        finally:
            raise AttributeError("while closing the figure")
    with pytest.raises(AttributeError), plain_errors():
        raise AttributeError("a fault of another kind")


def test_a_full_disk_is_forgotten_once_a_job_is_tried_again(capsys, monkeypatch):
    monkeypatch.setattr(logging, "raiseExceptions", True)  # The handler sets it for the process.
    handler = LogHandler(SimpleNamespace(stdout=True, dryrun=False, verbose=False), None)
    failure = {"msg": os.strerror(errno.ENOSPC), "levelno": logging.ERROR}
    retry = {"msg": "", "levelno": logging.INFO, "event": LogEvent.JOB_STARTED}
    for record in (failure, retry):
        handler.emit(logging.makeLogRecord(record))
    handler.close()
    assert "the disk is full" not in capsys.readouterr().out
