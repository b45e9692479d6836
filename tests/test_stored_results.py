"""Files of every released format version stay readable. Never regenerate those in data/."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest

import adnn
from adnn.figures.study import study_figures

DATA = Path(__file__).parent / "data"


def test_version_1_opens_whole_and_still_serves():
    runs = adnn.open_results(DATA / "runs-v1.nc").load()
    assert runs.format_version == 1
    assert set(runs) >= {
        *("lyapunov", "lyapunov_error", "period", "regime", "hits", "closest", "retrievals"),
        *("echoes", "blanks", "changes", "recognised", "ideal", "transient_length", "cue"),
        *("repeat", "nearest", "nearest_distance", "hopfield", "stored"),
    }
    record = runs.sel(variant="ideal-m-adnn", noise=0, stimulus="p4", trial=0)
    assert record.hits.values.tolist() == [0, 0, 0, 391] and record.ideal.item() is True
    orbit = adnn.replay(record)
    assert ((orbit.x > 0.5) == orbit.stored.sel(pattern="p4")).all("neuron").sum() == 391
    assert adnn.recognition_table(runs).runs.tolist()[:3] == [4, 2, 1]
    assert len(list(study_figures(runs))) == 3


def test_version_1_trajectories():
    orbits = adnn.open_results(DATA / "trajectories-v1.nc")
    rest = orbits.sel(stimulus="rest", trial=0, neuron=0)
    assert rest.time.values.tolist() == [1, 2, 3]
    np.testing.assert_allclose(rest.xi[:2], [2, 0.9 * 2 - 10 + 2])


def test_a_newer_format_is_refused(tmp_path):
    with netCDF4.Dataset(tmp_path / "runs.nc", "w") as file:
        file.format_version = 99
    with pytest.raises(adnn.InputError, match="needs a newer adnn"):
        adnn.open_results(tmp_path / "runs.nc")
