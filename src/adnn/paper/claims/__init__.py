"""The paper's checkable claims, each with a verdict computed from stored datasets."""

from collections.abc import Mapping

import pandas as pd
import xarray as xr

from adnn.paper.claims.direct import neuron_claims, pattern_claims, table1
from adnn.paper.claims.networks import benchmark_claims, exponent_claims, forerunner_claims

__all__ = ["claims_table", "table1"]


def claims_table(data: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    groups = (benchmark_claims, exponent_claims, forerunner_claims, pattern_claims, neuron_claims)
    return pd.DataFrame([claim for group in groups for claim in group(data)])
