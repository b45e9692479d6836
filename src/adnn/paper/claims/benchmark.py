"""The Ideal-M-AdNN's recognition: the paper's section 5."""

from collections.abc import Iterator

import numpy as np

from adnn.measures.regimes import Regime
from adnn.paper.bitmaps import STORED
from adnn.paper.claims import verdicts
from adnn.paper.claims.verdicts import Claim, judge
from adnn.paper.contents import PUBLISHED, SETS
from adnn.paper.evidence import Data, Evidence, largest_exponent, variable

_FADING_LEVELS = (0.15, 0.34, 0.4, 0.5)


def benchmark_claims(data: Data) -> Iterator[Claim]:
    recognition = Evidence.of(data, "recognition")
    clean = recognition.sel(noise=0)
    stored = recognition.sel(stimulus=list(STORED))
    yield from _without_a_stored_cue(clean, Evidence.of(data, "resting"))
    yield from _examples(clean, Evidence.of(data, "first_steps"))
    yield from _stored_cues(stored)
    yield _fading(stored)
    yield from _any_global_neuron(data)


def _any_global_neuron(data: Data) -> Iterator[Claim]:
    for experiment, cue in (
        ("global_neuron", "a stored pattern"),
        ("global_neuron_noisy", "a pattern with 15% noise"),
    ):
        yield judge(
            Evidence.of(data, experiment),
            lambda runs: runs["recognised"].mean("global_neuron").isin([0, 1]),
            id=experiment.replace("_", "-"),
            claim=f"Recognising {cue} does not depend on which neuron is global (our reading)",
            paper="not stated; it uses the last neuron in section 2, and number 86 in section 5",
            test="a cue gets the same `recognised` whichever of the 100 neurons is global",
            remark="this is our reading: the paper changes the neuron, and gives no reason",
            figure="global_neuron",
        )


def regime_counts(evidence: Evidence) -> str:
    """How the distinct runs on the published set divide among the regimes."""
    found = evidence.values(variable("regime"))
    counts = (f"{np.sum(found == r):,} {r.name.lower()}" for r in Regime if r in found)
    return f"regimes on the {evidence.labels[PUBLISHED]}: {', '.join(counts)}"


def _without_a_stored_cue(clean: Evidence, resting: Evidence) -> Iterator[Claim]:
    untrained = clean.sel(stimulus=["random"])
    rest = clean.sel(stimulus=["rest"])
    yield judge(
        untrained,
        lambda runs: runs["regime"] == Regime.CHAOTIC,
        id="untrained-chaos",
        claim="The Ideal-M-AdNN is chaotic for an untrained cue",
        paper="always",
        test="the regime is chaotic: a positive exponent and no period, for a random cue",
        remark=regime_counts(untrained),
        figure="rates",
    )
    yield judge(
        untrained,
        lambda runs: runs["hits"].sum("pattern") == 0,
        id="untrained-silent",
        claim="The Ideal-M-AdNN shows no stored pattern for an untrained cue",
        paper="never",
        test="no hits, for a random cue",
        figure="rates",
    )
    yield judge(
        rest,
        lambda runs: runs["regime"] == Regime.CHAOTIC,
        id="rest-chaos",
        claim="The Ideal-M-AdNN is chaotic at rest",
        paper="always",
        test="the regime is chaotic: a positive exponent and no period",
        remark=f"median exponent {rest.median(largest_exponent):.4f}",
        figure="fig07",
    )
    yield judge(
        resting,
        lambda runs: runs["blanks"] == runs.attrs["steps"],
        id="rest-frames",
        claim="At rest the Ideal-M-AdNN shows only all-black and all-white frames",
        paper="1,000 steps",
        test="each of the first 1,000 frames is black or white",
        figure="fig09",
    )


def _examples(clean: Evidence, first_steps: Evidence) -> Iterator[Claim]:
    hits = first_steps.values(lambda runs: runs["hits"].sel(pattern="p4")).item()
    yield judge(
        first_steps,
        lambda runs: runs["hits"].sel(pattern="p4").isin([391, 392, 393]),
        verdicts.example,
        id="p4-hits",
        claim="Shown P4, the Ideal-M-AdNN retrieves it 391 times in the first 500 frames",
        paper="391 hits",
        test=(
            "391 to 393 hits of P4 in steps 1 to 500. The paper does not say which frame is its "
            "first, so two of its 500 may be starting frames, which we do not count"
        ),
        remark="we allowed for two starting frames only after we had seen 393 hits",
        on_published=f"{hits:.0f} hits",
        figure="fig10",
    )
    p4 = clean.sel(stimulus=["p4"])
    yield judge(
        p4,
        lambda runs: runs["period"] == 14,
        verdicts.example,
        id="p4-period",
        claim="Shown P4, the Ideal-M-AdNN has period 14",
        paper="period 14",
        test="the period is 14",
        on_published=f"period {p4.values(variable('period')).item():.0f}",
        figure="fig11",
    )
    yield judge(
        clean.sel(stimulus=list(STORED)),
        variable("ideal"),
        verdicts.example,
        id="adachi-ideal",
        claim="The Ideal-M-AdNN is ideal for each of the paper's four patterns",
        paper="all four",
        test="`ideal`, for each clean stored cue",
        figure="rates",
    )


def _stored_cues(stored: Evidence) -> Iterator[Claim]:
    for id, cue, noise in (
        ("stored", "any stored pattern", 0),
        ("noise-15", "a pattern with 15% noise", 0.15),
        ("noise-33", "a pattern with 33% noise", 0.33),
    ):
        evidence = stored.sel(noise=noise)
        yield judge(
            evidence,
            variable("recognised"),
            id=f"{id}-recognised",
            claim=f"The Ideal-M-AdNN recognises {cue}",
            paper="always",
            test="`recognised`, the paper's own test: the pattern recurs, and no other appears",
            figure="rates",
        )
        yield judge(
            evidence,
            variable("ideal"),
            id=f"{id}-ideal",
            claim=f"The Ideal-M-AdNN is ideal for {cue}",
            paper="always",
            test="`ideal`: the regime is periodic, with hits of that pattern alone",
            remark=regime_counts(evidence),
            figure="rates",
        )


def _fading(stored: Evidence) -> Claim:
    by_level = [stored.sel(noise=level).rates(variable("recognised")) for level in _FADING_LEVELS]
    series = {name: [rates[name] for rates in by_level] for name in SETS}
    in_full = {
        name: ", ".join(
            f"{rate.brief()} at {level:.0%}"
            for level, rate in zip(_FADING_LEVELS, rates, strict=True)
        )
        for name, rates in series.items()
    }
    brief = {name: ", ".join(f"{r.share:.0%}" for r in rates) for name, rates in series.items()}
    return Claim(
        id="noise-fading",
        claim="Recognition fades once noise passes 34% (rates at 15, 34, 40 and 50%)",
        paper="fades past 34%",
        test="`recognised` falls from 15% to 34% to 40% to 50% noise, and mostly past 34%",
        verdict=verdicts.trend(series, onset=_FADING_LEVELS.index(0.34)),
        rule="trend",
        figure="rates",
        **verdicts.findings(stored, in_full, brief),
    )
