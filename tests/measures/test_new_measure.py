"""A new built-in measure is one file. This adds one to a copy of the source."""

import shutil

import numpy as np
import pandas as pd
import pytest

from adnn.base.fingerprint import PACKAGE
from adnn.pipeline.stage_code import stage_digest

from support import CLONE
from support.folder import Folder

SWING = """
import numpy as np
from adnn.measures.record import Measure, Quantity

def _swing(orbit):
    x = orbit["x"].values
    return {"swing": np.ptp(x), "ends": [x.min(), x.max()]}

MEASURE = Measure(
    name="swing",
    quantities=(
        Quantity("swing", "width of the orbit", label="peak to peak", units="volts"),
        Quantity("ends", "least and greatest value", length=2),
    ),
    of_orbit=_swing,
)
"""
MODEL = """
import adnn

class Logistic(adnn.Model):
    state = ("x",)
    initial = {"x": 0.3}
    r: float = 4

    def step(self, net, x):
        return self.r * x * (1 - x)
"""


@pytest.mark.slow
def test_one_file_reaches_the_dataset_the_table_the_figures_and_the_report(tmp_path):
    for name in ("workflow", "profiles"):
        shutil.copytree(CLONE / name, tmp_path / name)
    package = shutil.copytree(PACKAGE, tmp_path / "src/adnn")
    (package / "measures/built_in/swing.py").write_text(SWING)
    assert stage_digest("simulate", package) != stage_digest("simulate")

    study = {"variant": "models.py:Logistic", "r": [2.8, 3.2, 5], "measures": ["swing"]}
    folder = Folder(tmp_path / "study", {"studies": {"s": study}})
    (folder / "models.py").write_text(MODEL)
    folder.run(env=folder.how["env"] | {"PYTHONPATH": str(package.parent)})

    runs, two_cycle = folder.dataset("s"), (4.2 + np.array([-1, 1]) * np.sqrt(0.2 * 4.2)) / 6.4
    expected = [0, two_cycle[1] - two_cycle[0], np.nan]
    np.testing.assert_allclose(runs.swing.squeeze(), expected, atol=1e-9)
    np.testing.assert_allclose(runs.ends.sel(r=3.2).squeeze(), two_cycle)
    table = pd.read_csv(folder / "results/s/summary.csv")
    np.testing.assert_allclose(table.swing, expected, atol=1e-5)
    assert (folder / "results/s/figures/swing_r.png").exists()
    assert "The peak to peak (volts) against" in (folder / "results/report.html").read_text()
