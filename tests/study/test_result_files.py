"""Result files never crash Python, never give another file's values, and say why they fail."""

import fcntl
import gc
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pytest
import xarray as xr
from xarray.backends.locks import HDF5_LOCK, NETCDFC_LOCK

import adnn
from adnn.study.store import handles
from adnn.study.store.locks import LIBRARY_LOCK
from adnn.study.store.netcdf import new_file, save

from support import DATA, SUPPORT

OLD_FILES = [DATA / f"{name}.nc" for name in ("runs-v1", "runs-v2", "switching-v2")]
SOURCE = "class Hénon(adnn.Model):\n    # ε and α\n" * 2000


def result(k_r=(0.5, 0.9), stimuli=("p1", "Zürich, 1st")):
    coords = {
        "k_r": ("k_r", list(k_r), {"symbol": "κ"}),
        "stimulus": list(stimuli),
        "target": ("stimulus", ["", ""]),
        "model": SOURCE,
        "start_bits": "",
    }
    return xr.Dataset({"lyapunov": (("k_r", "stimulus"), np.outer(k_r, [1, 2]))}, coords)


def python(*arguments, **environment):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("HDF5")}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=inherited | environment, timeout=600
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


@pytest.fixture
def path(tmp_path):
    save(result(), tmp_path / "runs.nc")
    return tmp_path / "runs.nc"


@pytest.fixture
def filled(tmp_path):
    """A file that was written as the workflow's runs.nc is."""
    variables = {"lyapunov": (("k_r", "stimulus"), np.float64, {})}
    skeleton = result().drop_vars("lyapunov").assign_attrs(format_version=2)
    with new_file(tmp_path / "filled.nc", skeleton, variables) as arrays:
        arrays["lyapunov"][:] = result().lyapunov.values
    return tmp_path / "filled.nc"


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "steps"), [(1, 150), (4, 40)])
def test_any_order_of_opening_closing_and_collecting_is_safe(path, filled, threads, steps):
    python(SUPPORT / "open_at_random.py", "adnn", 0, threads, steps, path, filled, *OLD_FILES)


def test_new_files_are_safe_in_plain_xarray(path, filled):
    python(SUPPORT / "open_at_random.py", "xarray", 0, 1, 200, path, filled)
    for written in (path, filled):
        with netCDF4.Dataset(written) as file:
            assert all(variable.dtype is not str for variable in file.variables.values())


COPY_WITH_DASK = """
import sys, adnn, dask
source, copy = sys.argv[1:]
with dask.config.set(num_workers=8):
    for _ in range(10):
        adnn.open_results(source).chunk(trial=1).to_netcdf(copy)
        with adnn.open_results(copy) as copied:
            assert copied.equals(adnn.open_results(source))
"""


@pytest.mark.slow
def test_dask_copies_a_result_in_many_threads(tmp_path):
    python("-c", COPY_WITH_DASK, DATA / "runs-v3.nc", tmp_path / "copy.nc")


def is_free(lock):
    """Whether another thread could take the lock at once."""

    def take():
        taken = lock.acquire(blocking=False)
        if taken:
            lock.release()
        return taken

    with ThreadPoolExecutor(1) as other:
        return other.submit(take).result()


@pytest.mark.parametrize("of_xarray", [HDF5_LOCK, NETCDFC_LOCK], ids=["HDF5", "netCDF"])
def test_our_lock_and_xarrays_exclude_each_other(of_xarray):
    with of_xarray:
        assert not is_free(LIBRARY_LOCK)
    with LIBRARY_LOCK:
        with LIBRARY_LOCK:
            assert not is_free(of_xarray)
        assert not is_free(of_xarray)
    assert is_free(of_xarray) and is_free(LIBRARY_LOCK)


def test_a_model_may_use_xarrays_files_while_its_results_are_written(tmp_path):
    with new_file(tmp_path / "trajectories.nc", result(), {}):
        assert is_free(HDF5_LOCK) and is_free(NETCDFC_LOCK)
        assert not is_free(LIBRARY_LOCK)


def test_the_small_chunk_cache_is_only_for_results(filled):
    usual = netCDF4.get_chunk_cache()
    netCDF4.set_chunk_cache(3 * handles.CHUNK_CACHE)
    try:
        opened = handles.ResultFile(filled)
        assert opened.acquire()["lyapunov"].get_var_chunk_cache()[0] == handles.CHUNK_CACHE
        assert netCDF4.get_chunk_cache() == (3 * handles.CHUNK_CACHE, *usual[1:])
    finally:
        netCDF4.set_chunk_cache(*usual)


@pytest.mark.filterwarnings("ignore:String dimension")  # xarray says that it renames one.
@pytest.mark.parametrize("open_file", [adnn.open_results, xr.open_dataset])
def test_strings_survive_slicing_joining_and_saving(path, filled, tmp_path, open_file):
    longer = result(stimuli=["a much longer name than any before", "q"])
    save(longer, tmp_path / "longer.nc")
    first, second = open_file(filled), open_file(tmp_path / "longer.nc")
    assert first.equals(result()) and open_file(path).equals(result())
    assert first.model.item() == SOURCE and first.sel(stimulus="p1").target.item() == ""
    for number, (cut, expected) in enumerate(
        [
            (first.sel(stimulus="p1"), result().sel(stimulus="p1")),
            (first.isel(stimulus=[0]), result().isel(stimulus=[0])),
            (xr.concat([first, second], "stimulus"), xr.concat([result(), longer], "stimulus")),
        ]
    ):
        cut.to_netcdf(tmp_path / f"{number}.nc")
        assert open_file(tmp_path / f"{number}.nc").equals(expected)


def test_a_long_string_does_not_pad_the_others(tmp_path):
    labels = np.array(["hebbian", "projection"] * 50_000)
    save(result().assign_coords(weights=("point", labels)), tmp_path / "runs.nc")
    assert (tmp_path / "runs.nc").stat().st_size < 100_000
    opened = adnn.open_results(tmp_path / "runs.nc")
    assert opened.weights.dtype == labels.dtype and (opened.weights.values == labels).all()


def rerun(path):
    save(result(k_r=(0.1, 0.2)), path.with_name("new.nc"))
    return path.with_name("new.nc")


def test_a_dataset_gives_its_own_values_or_an_error_after_a_rerun(path):
    kept, closed = adnn.open_results(path), adnn.open_results(path)
    closed.close()
    rerun(path).replace(path)
    assert adnn.open_results(path).k_r.values.tolist() == [0.1, 0.2]
    assert kept.lyapunov.equals(result().lyapunov)
    kept.close()
    for old in (kept, closed):
        with pytest.raises(adnn.InputError, match=r"runs\.nc has changed .*open it again"):
            old.lyapunov.load()


def test_a_closed_dataset_still_reads_an_unchanged_file(path):
    with adnn.open_results(path) as runs:
        chosen = runs.lyapunov.sel(k_r=0.9)
    assert chosen.values.tolist() == [0.9, 1.8]


def test_a_file_that_is_overwritten_in_place_is_noticed(path):
    os.utime(path, (0, 0))
    old = adnn.open_results(path)
    shutil.copyfile(rerun(path), path)
    with pytest.raises(adnn.InputError, match="has changed"):
        old.lyapunov.load()
    assert adnn.open_results(path).equals(result(k_r=(0.1, 0.2)))
    with pytest.raises(adnn.InputError, match="has changed"):
        old.lyapunov.load()


def test_closing_or_forgetting_a_dataset_frees_its_file(path):
    with adnn.open_results(path) as runs:
        runs.lyapunov.load()
    save(result(), path)  # HDF5 refuses to write a file that is open.
    adnn.open_results(path).lyapunov.load()
    gc.collect()
    save(result(k_r=(0.1, 0.2)), path)
    assert adnn.open_results(path).k_r[0] == 0.1


def test_more_datasets_than_handles_can_be_open(tmp_path, monkeypatch):
    monkeypatch.setattr(handles, "_MOST_HANDLES", 2)
    before, opened = len(handles._HANDLES), []
    for number in range(5):
        save(result(k_r=[number]), tmp_path / f"{number}.nc")
        opened.append(adnn.open_results(tmp_path / f"{number}.nc"))
    assert [runs.lyapunov.values[0, 0] for runs in opened] == [0, 1, 2, 3, 4]
    assert len(handles._HANDLES) <= max(2, before)


OPEN = """
import sys, adnn
try:
    print(adnn.open_results(sys.argv[1]).k_r.values.tolist())
except adnn.InputError as error:
    print(error)
"""


@pytest.mark.slow
def test_a_file_that_cannot_be_locked_opens_and_is_not_called_damaged(path):
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Any further lock fails, as on NFS without its daemon.
        assert python("-c", OPEN, path) == "[0.5, 0.9]\n"
        refusal = python("-c", OPEN, path, HDF5_USE_FILE_LOCKING="TRUE")
    assert "cannot be locked" in refusal and "HDF5_USE_FILE_LOCKING=FALSE" in refusal


WRITE = """
import resource, sys, numpy as np, xarray as xr
from pathlib import Path
from adnn.study.store.netcdf import new_file, save
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
values = np.random.default_rng(0).random(200_000)
try:
    save(xr.Dataset({"x": ("run", values)}), Path(sys.argv[1], "saved.nc"))
except OSError as error:
    print(error)
try:
    skeleton = xr.Dataset(coords={"row": range(400), "column": range(500)})
    variables = {"x": (("row", "column"), np.float64, {})}
    with new_file(Path(sys.argv[1], "filled.nc"), skeleton, variables) as arrays:
        arrays["x"][:] = values.reshape(400, 500)
except OSError as error:
    print(error)
"""


@pytest.mark.slow
def test_a_write_that_finds_no_room_names_the_cause_and_the_file(tmp_path):
    saved, filled = python("-B", "-c", WRITE, tmp_path).splitlines()
    assert saved.endswith(f"File too large: '{tmp_path}/saved.nc'")
    assert filled.endswith(f"File too large: '{tmp_path}/filled.nc'")


def test_a_damaged_or_missing_file_is_named(path):
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(adnn.InputError, match=r"runs\.nc is damaged"):
        adnn.open_results(path)
    with pytest.raises(FileNotFoundError, match=r"absent\.nc"):
        adnn.open_results(path.with_name("absent.nc"))
