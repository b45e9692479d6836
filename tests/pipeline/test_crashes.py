"""Kills, failed writes, damaged shards and a second run."""

import errno
import fcntl
import os
import re
import resource
import signal
import subprocess
import sys
from functools import cache

import pytest

import adnn
from adnn.pipeline.lock import lock_results

from support.folder import Folder, wait_for

pytestmark = pytest.mark.slow

STUDY = {"stored": "adachi", "k_r": [0.8, 0.85, 0.9, 0.95], "noise": 0.1, "trials": 20}
RUNS = "results/s/runs.nc"


@cache
def expected():
    return adnn.sweep(**STUDY)


@pytest.fixture(scope="module")
def config():
    """Sized for three shards."""
    from adnn.api.config import make_study
    from adnn.study.cost import box_seconds

    study = make_study(**STUDY)
    seconds = box_seconds(study.designs[0], study.box(study.designs[0]))
    return {"studies": {"s": STUDY}, "shard_seconds": float(seconds) / 2.9}


@pytest.fixture(scope="module")
def built(tmp_path_factory, config):
    folder = Folder(tmp_path_factory.mktemp("built"), config)
    folder.run(RUNS)
    return folder


@pytest.fixture
def unmerged(built, tmp_path):
    folder = built.copy(tmp_path / "copy")
    (folder / RUNS).unlink()
    return folder


def assert_finishes(folder, kept):
    said = folder.run(RUNS)
    assert kept.items() <= folder.shards().items()
    assert folder.dataset("s").identical(expected())
    assert not list(folder.path.rglob("*.partial"))
    return said


def kill_at(folder, moment, how, whole_group=True):
    process = folder.start(RUNS)
    try:
        wait_for(lambda: any(folder.path.glob(moment)), process)
        return folder.shards()
    finally:
        (os.killpg if whole_group else os.kill)(process.pid, how)
        assert process.wait() != 0


@pytest.mark.parametrize(
    ("how", "whole_group"),
    [(signal.SIGINT, True), (signal.SIGKILL, False)],
    ids=["ctrl-c", "orphans"],
)
def test_a_kill_keeps_the_finished_shards(tmp_path, config, how, whole_group):
    folder = Folder(tmp_path, config)
    kill_at(folder, "results/_shards/*/*.npz", how, whole_group)
    said = (folder / "started.log").read_text()
    assert "Traceback" not in said and "error:" not in said
    assert ("Interrupted. The same command" in said) == (how == signal.SIGINT)
    assert not (folder / RUNS).exists()
    assert_finishes(folder, folder.shards())


def test_a_kill_while_writing_leaves_no_half_file(unmerged):
    shards = kill_at(unmerged, "results/s/.*.partial/runs.nc", signal.SIGKILL)
    assert not (unmerged / RUNS).exists()
    assert_finishes(unmerged, shards)
    assert unmerged.shards() == shards


def test_a_job_whose_writes_failed_can_be_run_by_hand(unmerged):
    def no_room():  # A write fails part-way, as on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    said = unmerged.run(RUNS, succeeds=False, preexec_fn=no_room)
    (line,) = [line for line in said.splitlines() if line.startswith("error:")]
    assert "logs/merge/s.log" in line and not (unmerged / RUNS).exists()

    (command,) = re.findall("its command: (adnn merge .*)", said)
    subprocess.run(f"{sys.executable} -m {command}", shell=True, check=True, **unmerged.how)
    assert "Nothing to be done" in assert_finishes(unmerged, unmerged.shards())


def test_damaged_shards_are_named_and_recomputed(unmerged):
    flipped, cut, swapped = unmerged.shards()
    swapped.write_bytes(flipped.read_bytes())
    content = bytearray(flipped.read_bytes())
    content[200] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(cut.read_bytes()[:-200])
    said = assert_finishes(unmerged, {})
    for path in (flipped, cut, swapped):
        assert f"{path.name} is damaged" in said and not path.exists()


def test_a_second_run_is_refused_even_without_hooks(unmerged):
    first = unmerged.start(RUNS, "--no-hooks")
    try:
        wait_for(lambda: any(unmerged.path.glob(".snakemake/adnn/requests/*.run")), first)
        os.kill(first.pid, signal.SIGSTOP)
        assert unmerged.due(RUNS).keys() <= {"merge"}  # A dry run does not disturb it.
        said = unmerged.run("--no-hooks", succeeds=False)
        assert "another run is already working in" in said and "Nothing to be done" not in said
    finally:
        os.kill(first.pid, signal.SIGCONT)
        assert first.wait() == 0
    assert unmerged.dataset("s").identical(expected())


def test_without_flock_a_second_run_is_refused_until_the_folder_is_unlocked(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    folder = Folder(tmp_path, {"studies": {"s": STUDY}})
    assert lock_results(folder / "results") is False
    with pytest.raises(adnn.InputError, match=r"no flock.*snakemake --unlock"):
        lock_results(folder / "results")
    assert "Unlocked" in folder.run("--unlock")
    assert lock_results(folder / "results") is False


def test_windows_is_told_to_use_wsl(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(adnn.InputError, match="WSL"):
        lock_results(tmp_path)
