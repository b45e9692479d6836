"""The paper's checkable claims, each with a verdict computed from stored datasets.

Begin with `verdicts`, which has a claim's fields, the rules that give a verdict, and `judge`, by
which most claims are stated. The other modules list the claims, each for a part of the paper.
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from adnn.analysis.csv import write_csv
from adnn.paper.claims.benchmark import benchmark_claims
from adnn.paper.claims.direct import neuron_claims, pattern_claims, table1
from adnn.paper.claims.exponents import exponent_claims
from adnn.paper.claims.forerunners import adnn_claims, m_adnn_claims
from adnn.paper.contents import TABLE_FILES
from adnn.paper.evidence import Data, open_data

__all__ = ["claims_table", "table1", "write_claims"]

_GROUPS = (
    benchmark_claims,
    exponent_claims,
    m_adnn_claims,
    adnn_claims,
    pattern_claims,
    neuron_claims,
)
_HYPHEN_AS_MINUS = r"(?<!\w)-(?=\d)"  # before a digit and outside a word: -0.1, but not noise-33


def claims_table(data: Data) -> pd.DataFrame:
    table = pd.DataFrame([claim for group in _GROUPS for claim in group(data)])
    with_numbers = ("measured", "remark", "test", "published", "table1", "table1_bitmaps")
    return table.replace({column: {_HYPHEN_AS_MINUS: "−"} for column in with_numbers}, regex=True)


def write_claims(folder: Path, out: Mapping[str, Path]) -> None:
    """Judge the datasets in `folder`, and write each of TABLE_FILES to its path."""
    data = open_data(folder)
    for name, table in zip(TABLE_FILES, (claims_table(data), table1(data)), strict=True):
        write_csv([table], out[name])
