"""Claims that one computation settles: Table 1, and the single neurons."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from adnn.inputs.patterns.table1 import INNER_PRODUCTS
from adnn.paper.bitmaps import STORED
from adnn.paper.claims.verdicts import Claim, direct
from adnn.paper.contents import PUBLISHED
from adnn.paper.evidence import Data

_MARGIN = 0.005  # by which an exponent must differ from zero
_PAPER_SCALED = np.array([[100, 10, 10, 6], [10, 100, -4, 4], [10, -4, 100, 12], [6, 4, 12, 100]])
_FIGURE_OF = {
    "patterns": "fig08",
    "nagumo_sato": "fig02",
    "fixed_point": "fig03",
    "neuron_exponents": "fig05",
    "two_state": "fig06",
}


def _claim(
    *, id: str, claim: str, paper: str, measured: str, passed: object, dataset: str, test: str
) -> Claim:
    return Claim(
        id=id,
        claim=claim,
        paper=paper,
        measured=measured,
        verdict=direct(passed),
        figure=_FIGURE_OF[dataset],
        dataset=f"data/{dataset}.nc",
        rule="direct",
        test=test,
    )


def _stored(data: Data) -> np.ndarray:
    return data["patterns"]["pixels"].sel(set=PUBLISHED, pattern=list(STORED)).values.astype(int)


def table1(data: Data) -> pd.DataFrame:
    """The stored patterns' inner products, as -1/+1 (scaled) and as 0/1, beside the paper's."""
    bits = _stored(data)
    columns = {
        "scaled": (2 * bits - 1) @ (2 * bits - 1).T,
        "unscaled": bits @ bits.T,
        "paper_scaled": _PAPER_SCALED,
        "paper_unscaled": INNER_PRODUCTS,
    }
    index = pd.MultiIndex.from_product([STORED, STORED], names=["pattern", "with"])
    table = pd.DataFrame({name: matrix.ravel() for name, matrix in columns.items()}, index)
    return table.reset_index()


def pattern_claims(data: Data) -> Iterator[Claim]:
    table = table1(data)
    agree = table[["scaled", "unscaled"]].values == table[["paper_scaled", "paper_unscaled"]].values
    yield _claim(
        id="table1",
        claim="The four patterns have both halves of Table 1 as their inner products",
        paper="32 entries",
        measured=f"{agree.sum()} of {agree.size} entries agree",
        passed=agree.all(),
        dataset="patterns",
        test="every entry is equal",
    )
    sigma = 2 * _stored(data) - 1
    weights = sigma.T @ sigma / len(sigma)
    sums = np.unique(weights.sum(axis=1))
    yield _claim(
        id="weight-rows",
        claim="Each row of the weights sums to plus or minus 0.5",
        paper="±0.5",
        measured="row sums of " + " and ".join(f"{value:g}" for value in sums),
        passed=np.all(np.abs(sums) == 0.5),
        dataset="patterns",
        test="every row sum is 0.5 in size",
    )


def neuron_claims(data: Data) -> Iterator[Claim]:
    nagumo_sato = data["nagumo_sato"]
    has_period_2 = nagumo_sato["period"] == 2
    inside = (nagumo_sato["a"] > 1 / 3) & (nagumo_sato["a"] < 2 / 3)
    found = nagumo_sato["a"].values[has_period_2.values]
    yield _claim(
        id="period-2",
        claim="The Nagumo-Sato neuron has period 2 for a between 1/3 and 2/3",
        paper="1/3 < a < 2/3",
        measured=f"a from {found.min():g} to {found.max():g}" if len(found) else "nowhere",
        passed=(has_period_2 == inside).all(),
        dataset="nagumo_sato",
        test="period 2 inside the range and nowhere else, in steps of 0.001",
    )
    points = data["fixed_point"]
    stable = ((points["period"] == 1) & (points["lyapunov"] < 0)).all("a")
    yield _claim(
        id="fixed-point",
        claim="The Aihara neuron's fixed point is stable for every a once ε passes 1/6",
        paper="ε > 0.1667",
        measured=f"stable for every a from ε = {points['epsilon'].where(stable).min().item():g}",
        passed=(stable == (points["epsilon"] > 1 / 6)).all(),
        dataset="fixed_point",
        test="stable for every a above 1/6 and not below, in steps of 0.001",
    )
    neuron = data["neuron_exponents"]
    exponent = neuron["lyapunov"].sel(epsilon=0.015).item()
    yield _claim(
        id="neuron-exponent",
        claim="The Aihara neuron's exponent at ε = 0.015 is about 0.3",
        paper="about 0.3",
        measured=f"{exponent:.3f}",
        passed=abs(exponent - 0.3) < 0.05,
        dataset="neuron_exponents",
        test="it rounds to 0.3",
    )
    steep = neuron.sel(epsilon=0.00015)
    yield _claim(
        id="neuron-period-5",
        claim="At ε = 0.00015 the Aihara neuron has period 5 and a negative exponent",
        paper="period 5",
        measured=f"period {steep['period'].item()} with exponent {steep['lyapunov'].item():.3f}",
        passed=steep["period"] == 5 and steep["lyapunov"] < 0,
        dataset="neuron_exponents",
        test="period 5 and an exponent below 0",
    )
    three = neuron.sel(epsilon=[0.007, 0.008, 0.012])
    yield _claim(
        id="neuron-chaos",
        claim="The Aihara neuron is chaotic at ε = 0.007, 0.008 and 0.012",
        paper="positive exponents",
        measured="exponents " + ", ".join(f"{value:.3f}" for value in three["lyapunov"].values),
        passed=((three["lyapunov"] > _MARGIN) & (three["period"] == 0)).all(),
        dataset="neuron_exponents",
        test=f"all three exponents exceed {_MARGIN}, and no run has a period",
    )
    exponent = data["two_state"]["by_a"].sel(a=2).item()
    yield _claim(
        id="two-state",
        claim="The two-state neuron is not chaotic at a = 2, α = 10",
        paper="a negative exponent",
        measured=f"exponent {exponent:.4f}",
        passed=exponent < -_MARGIN,
        dataset="two_state",
        test=f"the exponent is below {-_MARGIN}",
    )
