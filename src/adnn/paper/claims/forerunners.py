"""What the paper says of the M-AdNN and the AdNN, in its sections 1 to 4."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from adnn.measures.regimes import Regime
from adnn.paper import designs
from adnn.paper.bitmaps import STORED
from adnn.paper.claims import verdicts
from adnn.paper.claims.benchmark import regime_counts
from adnn.paper.claims.verdicts import Claim, judge
from adnn.paper.contents import SETS
from adnn.paper.evidence import (
    FROM_FIXED_STARTS,
    Data,
    Evidence,
    Rate,
    by_start,
    recalled,
    recognised_under_masks,
    variable,
)

_LENGTH = variable("transient_length")
_ON_A_CYCLE = (Regime.PERIODIC, Regime.UNSTABLE)
_STARTS = "at rest from a random start"


def m_adnn_claims(data: Data) -> Iterator[Claim]:
    m_adnn = Evidence.of(data, "m_adnn")
    untrained = m_adnn.sel(stimulus=["random"])
    yield judge(
        untrained,
        lambda runs: runs["regime"].isin(_ON_A_CYCLE) & (runs["echoes"] > 0),
        id="m-adnn-echo",
        claim="The M-AdNN periodically shows any cue, even an untrained one",
        paper="always",
        test="the run is on a cycle, even an unstable one, and shows the cue, for a random cue",
        remark=regime_counts(untrained),
        figure="fig17",
    )
    yield judge(
        untrained,
        lambda runs: _LENGTH(runs) <= 3 * 30,
        id="m-adnn-transient",
        claim="The M-AdNN's transient is about 30 steps, taken as up to 90",
        paper="about 30",
        test="`transient_length` is at most 90, for a random cue",
        remark=f"median {untrained.median(_LENGTH):,.0f}",
        other_runs=("with a stored cue or at rest", m_adnn.sel(stimulus=[*STORED, "rest"])),
        figure="forerunners",
    )


def adnn_claims(data: Data) -> Iterator[Claim]:
    resting, fixed = by_start(Evidence.of(data, "adnn_rest"))
    yield judge(
        resting,
        lambda runs: runs["regime"].isin([*_ON_A_CYCLE, Regime.STABLE]),
        id="adnn-not-chaotic",
        claim="The resting AdNN is not really chaotic",
        paper="negative exponents",
        test=f"after 50,000 steps the run has a period or a negative exponent, {_STARTS}",
        remark=regime_counts(resting),
        other_runs=(FROM_FIXED_STARTS, fixed),
        figure="exponents",
    )
    yield judge(
        resting,
        lambda runs: runs["regime"] == Regime.PERIODIC,
        id="adnn-converges",
        claim="The resting AdNN converges to a cycle, taken as within 70,000 steps",
        paper="after a long transient",
        test=f"the regime is periodic, and neither stable nor unstable, {_STARTS}",
        other_runs=(FROM_FIXED_STARTS, fixed),
        figure="forerunners",
    )
    yield judge(
        resting,
        lambda runs: (_LENGTH(runs) >= 21_000 / 3) & (_LENGTH(runs) <= 21_000 * 3),
        verdicts.capability,
        id="adnn-transient",
        claim="The AdNN's transient can be about 21,000 steps, within a factor of three",
        paper="about 21,000",
        test=f"`transient_length` is from 7,000 to 63,000, {_STARTS}",
        remark=f"median {resting.median(_LENGTH):,.0f} in the runs with a period",
        other_runs=(FROM_FIXED_STARTS, fixed),
        figure="forerunners",
    )
    memory = Evidence.of(data, "memory")
    wandering, fixed = by_start(memory.sel(a=2))
    yield judge(
        wandering,
        lambda runs: recalled(runs) == runs.sizes["pattern"],
        verdicts.capability,
        id="adnn-recall",
        claim="The AdNN can wander through all its stored patterns",
        paper="under certain settings",
        test=f"all four patterns, or their negatives, show within 5,000 steps, {_STARTS}",
        other_runs=(FROM_FIXED_STARTS, fixed),
        figure="forerunners",
    )
    yield _better_memory(memory)
    yield _occlusion(data)


def _more_at_7(runs: xr.Dataset) -> xr.DataArray:
    """How many more stored patterns a run shows at a = 7 than at a = 2."""
    return recalled(runs).sel(a=7, drop=True) - recalled(runs).sel(a=2, drop=True)


def _wins(runs: xr.Dataset) -> xr.DataArray:
    return _more_at_7(runs) > 0


def _untied_wins(runs: xr.Dataset) -> xr.DataArray:
    return _wins(runs).where(_more_at_7(runs) != 0)


def _better_memory(every_start: Evidence) -> Claim:
    memory, fixed = by_start(every_start)
    wins = memory.rates(_wins)
    untied = memory.rates(_untied_wins)
    other_wins = fixed.rates(_wins)
    losses = memory.rates(lambda runs: _more_at_7(runs) < 0)
    remark = verdicts.in_short(f"better {FROM_FIXED_STARTS}", other_wins)
    in_full = {
        name: f"better in {wins[name]} with ties counted, and in {untied[name]} without"
        for name in SETS
    }
    brief = {
        name: f"{wins[name].share:.1%} better, {losses[name].share:.1%} worse; "
        f"{other_wins[name].without_interval()} better"
        for name in SETS
    }
    return Claim(
        id="adnn-memory",
        claim="The AdNN is a better associative memory at a = 7 than at a = 2",
        paper="better at a = 7",
        test=f"more patterns, or their negatives, show within 5,000 steps, {_STARTS}",
        verdict=verdicts.comparison(
            verdicts.together(wins, other_wins),
            verdicts.together(untied, fixed.rates(_untied_wins)),
        ),
        rule="comparison",
        figure="forerunners",
        **verdicts.findings(memory, in_full, brief, remark),
    )


def _occlusion(data: Data) -> Claim:
    """The paper names no alpha, so some masks choose the best one, and the others judge it."""
    recognised = recognised_under_masks(data)
    choosing, _ = designs.mask_counts()
    shares = [
        runs.isel(trial=slice(choosing)).mean(["stimulus", "trial"]) for runs in recognised.values()
    ]
    in_worst_set = np.min(shares, axis=0)  # for each alpha
    alpha = recognised[SETS[0]]["alpha"].values[in_worst_set.argmax()]
    held_out = {"alpha": alpha, "trial": slice(choosing, None)}
    rates = {name: Rate.of(runs.sel(held_out)) for name, runs in recognised.items()}
    brief = {name: rate.brief() for name, rate in rates.items()}
    return Claim(
        id="adnn-occlusion",
        claim=f"For some α the AdNN recognises occluded patterns ({designs.OCCLUSION:.0%} masked)",
        paper="as α varies",
        test=(
            f"`recognised`, with a random {designs.OCCLUSION:.0%} of the pixels black, at the α "
            f"from {min(designs.ALPHAS)} to {max(designs.ALPHAS)} that did best on other masks"
        ),
        verdict=verdicts.capability(rates),
        rule="capability",
        figure="occlusion",
        **verdicts.findings(Evidence.of(data, "occlusion"), rates, brief, f"at α = {alpha:g}"),
    )
