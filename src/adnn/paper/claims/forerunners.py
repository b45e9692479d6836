"""What the paper says of the M-AdNN and the AdNN, in its sections 1 to 4."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from adnn.measures.outcomes import Regime
from adnn.paper import designs
from adnn.paper.claims import rules
from adnn.paper.claims.benchmark import regime_shares
from adnn.paper.claims.rules import Claim, judge
from adnn.paper.contents import SETS
from adnn.paper.evidence import Data, Evidence, Rate, recalled, recognised_under_masks, variable

_LENGTH = variable("transient_length")
_STARTS = "at rest from zero, P1 to P4 and random starts"


def m_adnn_claims(data: Data) -> Iterator[Claim]:
    m_adnn = Evidence.of(data, "m_adnn")
    untrained = m_adnn.sel(stimulus=["random"])
    yield judge(
        untrained,
        lambda runs: (runs["regime"] == Regime.PERIODIC) & (runs["echoes"] > 0),
        id="m-adnn-echo",
        claim="The M-AdNN periodically shows any cue, even an untrained one",
        paper="always",
        test="periodic with echoes, for a random cue",
        remark=regime_shares(untrained),
        figure="fig17",
    )
    yield judge(
        m_adnn,
        lambda runs: _LENGTH(runs) <= 3 * 30,
        id="m-adnn-transient",
        claim="The M-AdNN's transient is about 30 steps, taken as up to 90",
        paper="about 30",
        test="`transient_length` is at most 90, for stored cues, random ones and rest",
        remark=f"median {m_adnn.median(_LENGTH):,.0f}",
        figure="forerunners",
    )


def adnn_claims(data: Data) -> Iterator[Claim]:
    resting, memory = Evidence.of(data, "adnn_rest"), Evidence.of(data, "memory")
    yield judge(
        resting,
        lambda runs: runs["regime"].isin([Regime.PERIODIC, Regime.STABLE]),
        id="adnn-not-chaotic",
        claim="The resting AdNN is not really chaotic",
        paper="negative exponents",
        test=f"the regime is periodic or stable after 50,000 steps, {_STARTS}",
        remark=regime_shares(resting),
        figure="exponents",
    )
    yield judge(
        resting,
        lambda runs: runs["regime"] == Regime.PERIODIC,
        id="adnn-converges",
        claim="It converges to a cycle, taken as within 70,000 steps",
        paper="after a long transient",
        test=f"the regime is periodic, and not just stable, {_STARTS}",
        figure="forerunners",
    )
    yield judge(
        resting,
        lambda runs: (_LENGTH(runs) >= 21_000 / 3) & (_LENGTH(runs) <= 21_000 * 3),
        rules.capability,
        id="adnn-transient",
        claim="Its transient can be about 21,000 steps, within a factor of three",
        paper="about 21,000",
        test=f"`transient_length` is from 7,000 to 63,000, {_STARTS}",
        remark=f"median {resting.median(_LENGTH):,.0f} in the runs with a period",
        figure="forerunners",
    )
    yield judge(
        memory.sel(a=2),
        lambda runs: recalled(runs) == runs.sizes["pattern"],
        rules.capability,
        id="adnn-recall",
        claim="It can wander through all its stored patterns",
        paper="under certain settings",
        test=f"all four patterns, or their negatives, show within 5,000 steps, {_STARTS}",
        figure="forerunners",
    )
    yield _better_memory(memory)
    yield _occlusion(data)


def _gain_at_7(runs: xr.Dataset) -> xr.DataArray:
    return recalled(runs).sel(a=7, drop=True) - recalled(runs).sel(a=2, drop=True)


def _better_memory(memory: Evidence) -> Claim:
    wins = memory.rates(lambda runs: _gain_at_7(runs) > 0)
    losses = memory.rates(lambda runs: _gain_at_7(runs) < 0)
    untied = memory.rates(lambda runs: (_gain_at_7(runs) > 0).where(_gain_at_7(runs) != 0))
    whole = {
        name: f"better in {wins[name]} of all runs, and in {untied[name]} of the untied"
        for name in SETS
    }
    brief = {
        name: f"{wins[name].share:.1%} better, {losses[name].share:.1%} worse" for name in SETS
    }
    return Claim(
        id="adnn-memory",
        claim="It is a better associative memory at a = 7 than at a = 2",
        paper="better at a = 7",
        test=f"more patterns, or their negatives, show within 5,000 steps, {_STARTS}",
        verdict=rules.comparison(wins, untied),
        rule="comparison",
        figure="forerunners",
        **rules.findings(memory, whole, brief),
    )


def _occlusion(data: Data) -> Claim:
    """The paper names no alpha, so some masks choose the best one, and the others judge it."""
    recognised, (search, _) = recognised_under_masks(data), designs.mask_counts()
    shares = [
        runs.isel(trial=slice(search)).mean(["stimulus", "trial"]) for runs in recognised.values()
    ]
    alpha = recognised[SETS[0]]["alpha"].values[np.min(shares, axis=0).argmax()]
    held_out = {"alpha": alpha, "trial": slice(search, None)}
    rates = {name: Rate.of(runs.sel(held_out)) for name, runs in recognised.items()}
    brief = {name: rate.brief() for name, rate in rates.items()}
    return Claim(
        id="adnn-occlusion",
        claim=f"For some α it recognises occluded patterns, here {designs.OCCLUSION:.0%} masked",
        paper="as α varies",
        test=(
            f"`recognised`, with a random {designs.OCCLUSION:.0%} of the pixels black, at the α "
            f"from {min(designs.ALPHAS)} to {max(designs.ALPHAS)} that did best on other masks"
        ),
        verdict=rules.capability(rates),
        rule="capability",
        figure="occlusion",
        **rules.findings(Evidence.of(data, "occlusion"), rates, brief, f"at α = {alpha:g}"),
    )
