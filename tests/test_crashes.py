"""Kills, full disks, damaged shards and a second run."""

import os
import resource
import signal
import time

import pytest
import xarray as xr
from folder import Folder

import adnn
from adnn.pipeline.shard_file import DamagedShardError, read_box

STUDY = {
    "stored": "adachi",
    "k_r": [0.8, 0.85, 0.9, 0.95],
    "noise": 0.1,
    "trials": 60,
    "stimuli": ["stored"],
}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path, {"studies": {"s": STUDY}, "shard_seconds": 0.2})


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


def assert_finishes(folder, kept):
    for path in folder.path.glob("results/*/*.nc"):
        assert xr.load_dataset(path).lyapunov.notnull().all()
    folder.runs_in(folder.shards())
    folder.run()
    assert kept.items() <= folder.shards().items()
    assert folder.dataset("s").identical(adnn.sweep(**STUDY))
    assert (folder / "results/report.html").exists() and not list(folder.path.rglob("*.partial"))


@pytest.mark.parametrize(
    ("moment", "how", "whole_group"),
    [
        ("results/_shards/*/*.npz", signal.SIGKILL, True),
        ("results/_shards/*/*.npz", signal.SIGINT, True),
        ("results/_shards/*/*.npz", signal.SIGKILL, False),  # Its jobs live on as orphans.
        ("results/s/.*.partial", signal.SIGKILL, True),
        ("results/s/figures/*.png", signal.SIGKILL, True),
    ],
)
def test_the_same_command_finishes_after_a_kill(folder, moment, how, whole_group):
    process = folder.start()
    try:
        wait_for(lambda: any(folder.path.glob(moment)), process)
        finished = folder.shards()
    finally:
        (os.killpg if whole_group else os.kill)(process.pid, how)
        process.wait()
    assert not (folder / "results/report.html").exists()
    assert_finishes(folder, finished)


def test_the_same_command_finishes_after_writes_fail(folder):
    def no_room():  # Shards fit and runs.nc does not; a write fails part-way, as on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    adnn.sweep(**STUDY)  # The compiled kernels would not fit either.
    assert "merge_s" in folder.run(succeeds=False, preexec_fn=no_room)
    assert folder.shards() and not (folder / "results/s/runs.nc").exists()
    assert_finishes(folder, folder.shards())


def test_damaged_shards_are_named_and_recomputed(folder):
    folder.run()
    flipped, cut, swapped, *whole = folder.shards()
    content = bytearray(flipped.read_bytes())
    content[500] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(cut.read_bytes()[:-200])
    swapped.write_bytes(whole[0].read_bytes())
    for path in (flipped, cut, swapped):
        with pytest.raises(DamagedShardError):
            read_box(path, verify=True)
    (folder / "results/s/runs.nc").unlink()
    kept = {path: folder.shards()[path] for path in whole}
    said = folder.run()
    assert all(f"{path.name} is damaged" in said for path in (flipped, cut, swapped))
    assert_finishes(folder, kept)


def test_a_second_run_is_refused(folder):
    first = folder.start()
    try:
        wait_for((folder / "results/.state/plan.json").exists, first)
        os.kill(first.pid, signal.SIGSTOP)
        assert "another run is already working in" in folder.run(succeeds=False)
    finally:
        os.kill(first.pid, signal.SIGCONT)
        assert first.wait() == 0
