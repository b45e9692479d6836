"""Claims that one computation settles: Table 1, and the single neurons."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from adnn.inputs.patterns.table1 import INNER_PRODUCTS
from adnn.measures.regimes import NEUTRAL
from adnn.paper.bitmaps import STORED
from adnn.paper.claims.verdicts import Claim, direct
from adnn.paper.contents import PUBLISHED
from adnn.paper.evidence import Data

_PAPER_SCALED = np.array([[100, 10, 10, 6], [10, 100, -4, 4], [10, -4, 100, 12], [6, 4, 12, 100]])
_FIGURE_OF = {
    "patterns": "fig08",
    "nagumo_sato": "fig02",
    "fixed_point": "fig03",
    "neuron_exponents": "fig05",
    "two_state": "fig06",
}


def _claim(
    id: str, claim: str, paper: str, measured: str, passed: object, source: str, test: str
) -> Claim:
    return Claim(
        id=id,
        claim=claim,
        paper=paper,
        measured=measured,
        verdict=direct(passed),
        figure=_FIGURE_OF[source],
        dataset=f"data/{source}.nc",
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
        "table1",
        "The four patterns have both halves of Table 1 as their inner products",
        "32 entries",
        f"{agree.sum()} of {agree.size} entries agree",
        agree.all(),
        "patterns",
        "every entry is equal",
    )
    sigma = 2 * _stored(data) - 1
    sums = np.unique((sigma.T @ sigma / len(sigma)).sum(axis=1))
    yield _claim(
        "weight-rows",
        "Each row of the weights sums to plus or minus 0.5",
        "±0.5",
        "row sums of " + " and ".join(f"{value:g}" for value in sums),
        np.all(np.abs(sums) == 0.5),
        "patterns",
        "every row sum is 0.5 in size",
    )


def neuron_claims(data: Data) -> Iterator[Claim]:
    step = data["nagumo_sato"]
    twos, inside = step["period"] == 2, (step["a"] > 1 / 3) & (step["a"] < 2 / 3)
    found = step["a"].values[twos.values]
    yield _claim(
        "period-2",
        "The Nagumo-Sato neuron has period 2 for a between 1/3 and 2/3",
        "1/3 < a < 2/3",
        f"a from {found.min():g} to {found.max():g}" if len(found) else "nowhere",
        (twos == inside).all(),
        "nagumo_sato",
        "period 2 inside the range and nowhere else, in steps of 0.001",
    )
    points = data["fixed_point"]
    stable = ((points["period"] == 1) & (points["lyapunov"] < 0)).all("a")
    yield _claim(
        "fixed-point",
        "The Aihara neuron's fixed point is stable for every a once ε passes 1/6",
        "ε > 0.1667",
        f"stable for every a from ε = {points['epsilon'].where(stable).min().item():g}",
        (stable == (points["epsilon"] > 1 / 6)).all(),
        "fixed_point",
        "stable for every a above 1/6 and not below, in steps of 0.001",
    )
    neuron = data["neuron_exponents"]
    exponent = neuron["lyapunov"].sel(epsilon=0.015).item()
    yield _claim(
        "neuron-exponent",
        "The Aihara neuron's exponent at ε = 0.015 is about 0.3",
        "about 0.3",
        f"{exponent:.3f}",
        abs(exponent - 0.3) < 0.05,
        "neuron_exponents",
        "it rounds to 0.3",
    )
    steep = neuron.sel(epsilon=0.00015)
    yield _claim(
        "neuron-period-5",
        "At ε = 0.00015 the Aihara neuron has period 5 and a negative exponent",
        "period 5",
        f"period {steep['period'].item()} with exponent {steep['lyapunov'].item():.3f}",
        steep["period"] == 5 and steep["lyapunov"] < 0,
        "neuron_exponents",
        "period 5 and an exponent below 0",
    )
    three = neuron.sel(epsilon=[0.007, 0.008, 0.012])
    yield _claim(
        "neuron-chaos",
        "The Aihara neuron is chaotic at ε = 0.007, 0.008 and 0.012",
        "positive exponents",
        "exponents " + ", ".join(f"{value:.3f}" for value in three["lyapunov"].values),
        ((three["lyapunov"] > NEUTRAL) & (three["period"] == 0)).all(),
        "neuron_exponents",
        f"all three exponents exceed {NEUTRAL}, and no run has a period",
    )
    exponent = data["two_state"]["by_a"].sel(a=2).item()
    yield _claim(
        "two-state",
        "The two-state neuron is not chaotic at a = 2, α = 10",
        "a negative exponent",
        f"exponent {exponent:.4f}",
        exponent < -NEUTRAL,
        "two_state",
        f"the exponent is below {-NEUTRAL}",
    )
