"""The networks' Lyapunov exponents: the paper's section 4.2."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from adnn.paper.claims.verdicts import Claim, judge
from adnn.paper.contents import PUBLISHED
from adnn.paper.evidence import FROM_FIXED_STARTS, Data, Evidence, by_start, largest_exponent

CLOSE = 0.01  # How near a measured exponent must be to a formula's: the noise of a chaotic run.
_MEDIAN = ("median exponent {:.3f}", largest_exponent)


def exponent_claims(data: Data) -> Iterator[Claim]:
    ideal = Evidence.of(data, "recognition").sel(noise=0)
    m_adnn = Evidence.of(data, "m_adnn")
    yield _with_log_n(ideal, "ideal-exponent", "Ideal-M-AdNN", "log N + log k_r", power=1.0)
    yield _with_log_n(m_adnn, "m-adnn-exponent", "M-AdNN", "½ log N + log k_r", power=0.5)
    along_k_r = Evidence.of(data, "adnn_k_r")
    yield judge(
        along_k_r.sel(stimulus=["random"]),
        lambda runs: _distance_from_formula(runs) < CLOSE,
        id="adnn-along-k-r",
        claim="As k_r varies, the AdNN's largest exponent is the greater of log k_f and log k_r",
        paper="very close to it (Figure 7a)",
        test=f"within {CLOSE} of it, for k_r from 0 to 1, with a random cue",
        median=("median difference {:.3f}", _distance_from_formula),
        other_runs=("with P4 or at rest", along_k_r.sel(stimulus=["p4", "rest"])),
        figure="fig07",
    )
    resting, fixed = by_start(Evidence.of(data, "adnn_rest"))
    yield judge(
        resting,
        lambda runs: abs(largest_exponent(runs) - np.log(runs["k_r"])) < CLOSE,
        id="adnn-largest",
        claim="At k_r = 0.9 the resting AdNN's largest exponent is log k_r",
        paper="log 0.9 = −0.105",
        test=f"within {CLOSE} of it after 50,000 steps, from a random start",
        median=_MEDIAN,
        other_runs=(FROM_FIXED_STARTS, fixed),
        figure="exponents",
    )
    yield judge(
        Evidence.of(data, "adnn_spectrum"),
        lambda runs: _on_formula(runs).all("exponent"),
        id="adnn-spectrum",
        claim="Each of the AdNN's 200 exponents is log k_f or log k_r",
        paper="−1.609 and −0.105",
        test=f"all are within {CLOSE} of one, at rest from P1 to P4, over steps 1,001 to 1,500",
        median=("median {:.0f} of the 200", lambda runs: _on_formula(runs).sum("exponent")),
        figure="exponents",
    )


def _with_log_n(evidence: Evidence, id: str, name: str, formula: str, power: float) -> Claim:
    """The claim that a network's largest exponent is `power` times log N, plus log k_r."""
    runs = evidence.runs[PUBLISHED]
    claimed = power * np.log(runs.sizes["neuron"]) + np.log(runs["k_r"].item())
    highest = max(largest_exponent(runs).max().item() for runs in evidence.runs.values())
    return judge(
        evidence,
        lambda runs: abs(largest_exponent(runs) - claimed) < 0.1 * claimed,
        id=id,
        claim=f"The {name}'s largest exponent is {formula} = {claimed:.1f}",
        paper=f"{claimed:.2f}",
        test="the largest exponent is within 10% of it, for stored cues, random ones and rest",
        median=_MEDIAN,
        remark=f"the highest exponent of any run is {highest:.2f}",
        figure="exponents",
    )


def _distance_from_formula(runs: xr.Dataset) -> xr.DataArray:
    return abs(largest_exponent(runs) - np.log(np.maximum(runs["k_f"], runs["k_r"])))


def _on_formula(runs: xr.Dataset) -> xr.DataArray:
    near_k_f = abs(runs["lyapunov"] - np.log(runs["k_f"])) < CLOSE
    near_k_r = abs(runs["lyapunov"] - np.log(runs["k_r"])) < CLOSE
    return near_k_f | near_k_r
