import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from adnn.inputs.patterns.sources import array_names, load_patterns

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
