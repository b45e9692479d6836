"""A Dataset that dask holds gives the same tables, figures and orbits as one in memory."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn import plot
from adnn.analysis.basins import basins_table
from adnn.analysis.rates import summarise
from adnn.analysis.retrievals import retrievals_table, transitions_table
from adnn.analysis.switches import switching_table
from adnn.study.store.netcdf import save

from support import DATA, unlike_studies
from support.logistic import Logistic

QUICK = {"transient": 200, "steps": 60, "threads": 1}
RANGES = {"r": [2.5, 4], "shift": [-0.2, 0]}
SCHEDULE = [{"cue": "p1", "steps": 120}, {"cue": "rest", "steps": 120}]
STUDIES = {
    "plane": lambda: adnn.sweep(
        "adachi",
        variant=["adnn", "ideal-m-adnn"],
        cues="adachi",
        stimuli=["p4", "p5", "rest"],
        a=[2, 1],
        k_r=[0.6, 0.9],
        noise=0.1,
        trials=2,
        exponents=2,
        measures=["attractor", "transitions", "energy"],
        trajectories=True,
        **QUICK,
    ),
    "sets": lambda: adnn.sweep({"random": [2, 4]}, stimuli=["p1", "p3"], trials=2, **QUICK),
    "starts": lambda: adnn.sweep(
        variant=Logistic, r=[3.2, 3.9], initial={"x": [0.3, 2]}, measures=["attractor"], **QUICK
    ),
    "sample": lambda: adnn.sweep(
        variant=Logistic, sample={"number": 16, "ranges": RANGES}, **QUICK
    ),
    "search": lambda: adnn.search(
        variant=Logistic, ranges=RANGES, maximise="lyapunov", budget=16, trials=2, **QUICK
    ),
    "switching": lambda: adnn.switching("adachi", SCHEDULE, k_r=[0.8, 0.9], threads=1),
    "diagram": lambda: adnn.bifurcation(None, "r", variant=Logistic, r=[3, 3.5, 4], threads=1),
}
TABLES = {
    adnn.summary_table: "starts",
    adnn.recognition_table: "plane",
    adnn.search_table: "search",
    adnn.sensitivity_table: "sample",
    basins_table: "starts",
    retrievals_table: "plane",
    transitions_table: "plane",
    switching_table: "switching",
}
# Any other figure is drawn from the study `plane`.
FIGURES = {
    "bifurcation": "diagram",
    "capacity": "sets",
    "pairs": "sample",
    "scatter": "sample",
    "search": "search",
    "switching": "switching",
}


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """For a study's name, its results in memory and as dask holds them."""
    folder = tmp_path_factory.mktemp("dask")

    def opened(study):
        path = folder / f"{study}.nc"
        if not path.exists():
            save(STUDIES[study](), path)
        return adnn.open_results(path).load(), adnn.open_results(path).chunk()

    return opened


def assert_same_figure(first, second):
    images = io.BytesIO(), io.BytesIO()
    first.savefig(images[0], format="raw", dpi=40)
    second.savefig(images[1], format="raw", dpi=40)
    assert first.caption == second.caption
    assert images[0].getvalue() == images[1].getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES)
def test_every_table(both, table):
    loaded, chunked = both(TABLES[table])
    pd.testing.assert_frame_equal(table(chunked), table(loaded))


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(plot.__all__) - {"branch"}))  # It draws no runs.
def test_every_figure(both, name):
    loaded, chunked = both(FIGURES.get(name, "plane"))
    draw = getattr(plot, name)
    assert_same_figure(draw(chunked), draw(loaded))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "draw"),
    [
        ("starts", lambda runs: plot.map(runs, "attractor")),
        ("starts", lambda runs: plot.basins(runs, x="r")),
        ("switching", lambda runs: plot.switching(runs, x="k_r")),
        ("plane", lambda runs: plot.map(runs, "period", at={"stimulus": "p4"})),
    ],
)
def test_other_forms_of_a_figure(both, study, draw):
    loaded, chunked = both(study)
    assert_same_figure(draw(chunked), draw(loaded))


@pytest.mark.slow
def test_small_chunks_that_are_sliced_masked_and_joined(both):
    def joined(runs):
        runs = runs.drop_dims("time")
        parts = [runs.sel(k_r=0.6), runs.where(runs.a == 2).sel(k_r=0.9)]
        return adnn.concat(parts, "k_r")

    loaded, chunked = both("plane")
    chunked = joined(chunked.chunk(a=1, trial=1))
    xr.testing.assert_identical(summarise(chunked), summarise(joined(loaded)))
    assert chunked.lyapunov.chunks is not None


@pytest.mark.slow
def test_studies_with_different_axes_are_joined():
    studies = [unlike_studies.STUDIES[name] for name in ("plain", "own", "matrix")]
    parts = [unlike_studies.sweep(**keys) for keys in studies]
    joined = adnn.concat([part.chunk() for part in parts], "variant")
    xr.testing.assert_identical(joined.compute(), adnn.concat(parts, "variant"))


@pytest.mark.slow
def test_a_record_replays_and_an_orbit_continues(both):
    where = {"variant": "adnn", "a": 1, "k_r": 0.9, "stimulus": "p4", "trial": 1}
    expected, orbit = (adnn.replay(runs.sel(where)) for runs in both("plane"))
    xr.testing.assert_identical(orbit, expected)

    network = adnn.Network("adachi", variant="adnn")
    continued = network.run("p4", steps=5, start=orbit.chunk())
    xr.testing.assert_identical(continued, network.run("p4", steps=5, start=orbit))
    assert_same_figure(plot.distances(continued.chunk()), plot.distances(continued))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["runs-v1", "runs-drawn-v1", "runs-v2", "runs-cycles-v2"])
def test_an_earlier_format_that_plain_xarray_has_chunked(name):
    expected = adnn.recognition_table(xr.load_dataset(DATA / f"{name}.nc"))
    with xr.open_dataset(DATA / f"{name}.nc", chunks={}) as chunked:
        pd.testing.assert_frame_equal(adnn.recognition_table(chunked), expected)
        joined = adnn.concat([chunked, chunked], "trial")
        pd.testing.assert_frame_equal(adnn.recognition_table(joined), expected)


@pytest.mark.slow
def test_only_a_slice_of_large_trajectories_is_read(tmp_path):
    keys = {"stimuli": ["p4"], "k_r": np.linspace(0.5, 0.9, 80), "transient": 0, "steps": 1000}
    save(adnn.sweep("adachi", trajectories=True, threads=1, **keys), tmp_path / "orbits.nc")
    orbits = adnn.open_results(tmp_path / "orbits.nc").chunk()
    tracemalloc.start()
    try:
        plot.series(orbits, "eta", at={"neuron": [7, 3], "time": [1, 5, 900]})
        plot.raster(orbits, "eta", at={"time": slice(1, 50)})
        adnn.recognition_table(orbits)
        adnn.replay(orbits.isel(k_r=3))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < orbits.eta.nbytes / 2
