import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from adnn.inputs.patterns.sources import array_names, load_patterns

# The tests' workers fill the cores, where BLAS's own threads would only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def published():
    """The pixels (pattern, neuron) of the built-in set `adachi`."""
    return np.array([p.grid.ravel() for p in load_patterns("adachi", "stored", array_names())])
