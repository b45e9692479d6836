import pytest
from hypothesis import HealthCheck, settings

import adnn

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def stand_in():
    return adnn.Network("adachi").stored.values
