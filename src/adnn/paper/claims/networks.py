"""Claims about whole networks, each measured as a rate on every set of patterns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import xarray as xr

from adnn.analysis.rates import distinct
from adnn.measures.outcomes import Regime
from adnn.paper.claims import rules
from adnn.paper.claims.rules import Claim, Rate
from adnn.paper.contents import SETS
from adnn.patterns.sources import DRAWN

CLOSE = 0.01  # How near a measured exponent must be to a formula's: the noise of a chaotic run.
Test = Callable[[xr.Dataset], xr.DataArray]


@dataclass(frozen=True)
class Evidence:
    """One experiment's runs on each set of patterns."""

    experiment: str
    runs: dict[str, xr.Dataset]

    @classmethod
    def of(cls, data: Mapping[str, xr.Dataset], experiment: str) -> "Evidence":
        return cls(experiment, {name: data[f"{experiment}_{name}"] for name in SETS})

    def sel(self, **where: object) -> "Evidence":
        return Evidence(self.experiment, {n: runs.sel(where) for n, runs in self.runs.items()})

    def rates(self, test: Test) -> dict[str, Rate]:
        """A test gives 1 or 0 for each run, or NaN for a run that does not count."""
        found = {}
        for name, runs in self.runs.items():
            passed = test(runs).where(distinct(runs))
            found[name] = Rate(int(passed.sum()), int(passed.count()))
        return found

    def median(self, value: Test) -> float:
        """Over the unselected sets."""
        values = np.concatenate([value(self.runs[name]).values.ravel() for name in DRAWN])
        return float(np.median(values[~np.isnan(values)])) if np.isfinite(values).any() else np.nan

    def judge(
        self,
        id: str,
        claim: str,
        paper: str,
        wording: str,
        test: Test,
        rule: Callable[[Mapping[str, Rate]], str] = rules.general,
        remark: str = "",
    ) -> Claim:
        rates = self.rates(test)
        labels = {"adachi": "selected stand-in"} if self.runs["adachi"].attrs.get("note") else {}
        parts = [f"{labels.get(name, name)}: {rates[name]}" for name in (*DRAWN, *SETS[:2])]
        measured = "; ".join([remark, *parts] if remark else parts)
        files = "; ".join(f"data/{self.experiment}_{name}.nc" for name in SETS)
        return Claim(id, claim, paper, measured, rule(rates), files, rule.__name__, wording)


def _largest(runs: xr.Dataset) -> xr.DataArray:
    return runs["lyapunov"].isel(exponent=0)


def _is(regime: Regime) -> Test:
    return lambda runs: runs["regime"] == regime


def _measure(name: str) -> Test:
    return lambda runs: runs[name]


def _on_bitmap(clean: Evidence, stimulus: str) -> str:
    """What happened for one of the cues that the paper shows."""
    run = clean.runs["adachi"].sel(stimulus=stimulus, trial=0)
    whose = "the selected stand-in's" if run.attrs.get("note") else "the given"
    regime = Regime(run["regime"].item()).name.lower()
    return f"{whose} {stimulus.upper()} is {regime} ({_largest(run).item():+.3f})"


def benchmark_claims(data: Mapping[str, xr.Dataset]) -> Iterator[Claim]:
    """The Ideal-M-AdNN's recognition: the paper's section 5."""
    recognition = Evidence.of(data, "recognition")
    clean = recognition.sel(noise=0)
    untrained = clean.sel(stimulus="random")
    yield untrained.judge(
        "untrained-chaos",
        "The Ideal-M-AdNN is chaotic for an untrained cue",
        "always",
        "the regime is chaotic, for a random cue",
        _is(Regime.CHAOTIC),
        remark=_on_bitmap(clean, "p6"),
    )
    yield untrained.judge(
        "untrained-silent",
        "No stored pattern appears for an untrained cue",
        "never",
        "no hits, for a random cue",
        lambda runs: runs["hits"].sum("pattern") == 0,
    )
    yield clean.sel(stimulus="rest").judge(
        "rest-chaos",
        "It is chaotic at rest",
        "always",
        "the regime is chaotic",
        _is(Regime.CHAOTIC),
        remark=f"median exponent {clean.sel(stimulus='rest').median(_largest):.4f}",
    )
    yield Evidence.of(data, "resting").judge(
        "rest-frames",
        "At rest it shows only all-black and all-white frames",
        "1,000 steps",
        "each of the first 1,000 frames is black or white",
        lambda runs: runs["blanks"] == runs.attrs["steps"],
    )
    p4, opening = clean.sel(stimulus="p4"), Evidence.of(data, "first_steps").sel(stimulus="p4")
    joint = {
        name: runs.assign(period=p4.runs[name]["period"].variable)
        for name, runs in opening.runs.items()
    }
    yield Evidence("first_steps", joint).judge(
        "p4-391-14",
        "Shown P4, it retrieves P4 391 times in 500 steps, with period 14",
        "391 hits, period 14",
        "391 hits of P4 in steps 1 to 500, and period 14 in data/recognition_*.nc",
        lambda runs: (runs["hits"].sel(pattern="p4") == 391) & (runs["period"] == 14),
        rules.example,
    )
    stored = ["p1", "p2", "p3", "p4"]
    for id, cue, evidence in (
        ("p4", "P4", p4),
        ("others", "each other stored pattern", clean.sel(stimulus=stored[:3])),
        (
            "noise-15",
            "a stored pattern with 15% noise",
            recognition.sel(stimulus=stored, noise=0.15),
        ),
        (
            "noise-33",
            "a stored pattern with 33% noise",
            recognition.sel(stimulus=stored, noise=0.33),
        ),
    ):
        yield evidence.judge(
            f"{id}-recognised",
            f"Shown {cue}, it recalls that pattern and no other",
            "always",
            "`recognised`, the paper's own test",
            _measure("recognised"),
        )
        yield evidence.judge(
            f"{id}-ideal",
            f"Shown {cue}, it recalls that pattern alone and is periodic",
            "always",
            "`ideal`",
            _measure("ideal"),
        )
    yield _fading(recognition.sel(stimulus=stored))
    neurons = Evidence.of(data, "global_neuron")
    yield neurons.judge(
        "global-neuron",
        "Recognition does not depend on which neuron is global",
        "implied: the last in section 2, number 86 in section 5",
        "a stored cue gets the same `recognised` with each of the 100 neurons as the global one",
        lambda runs: (
            runs["recognised"].all("global_neuron") | ~runs["recognised"].any("global_neuron")
        ),
    )


def _fading(stored: Evidence) -> Claim:
    levels = (0.15, 0.34, 0.4, 0.5)
    rates = [stored.sel(noise=level).rates(_measure("recognised")) for level in levels]
    fades = all(
        later[name].interval[1] < earlier[name].interval[0]
        and rates[-1][name].interval[1] < rules.RARELY
        for earlier, later in pairwise(rates[1:])
        for name in DRAWN
    )
    measured = "; ".join(
        f"{name}: "
        + ", ".join(
            f"{rate[name].passed / rate[name].runs:.1%} at {level:.0%}"
            for level, rate in zip(levels, rates, strict=True)
        )
        for name in DRAWN
    )
    return Claim(
        "noise-fading",
        "Past 34% noise, recognition gradually disappears",
        "fades past 34%",
        measured,
        rules.direct(fades),
        "; ".join(f"data/recognition_{name}.nc" for name in DRAWN),
        "direct",
        f"in both families `recognised` falls from 34% to 40% to 50% noise with no overlap of "
        f"intervals, and ends below {rules.RARELY:.0%}",
    )


def exponent_claims(data: Mapping[str, xr.Dataset]) -> Iterator[Claim]:
    """The paper's section 4.2."""
    ideal = Evidence.of(data, "recognition").sel(noise=0)
    for id, name, formula, share, evidence in (
        ("ideal-exponent", "Ideal-M-AdNN", "log N + log k_r", 1.0, ideal),
        ("m-adnn-exponent", "M-AdNN", "(1/2) log N + log k_r", 0.5, Evidence.of(data, "m_adnn")),
    ):
        runs = evidence.runs[DRAWN[0]]
        claimed = share * np.log(runs.sizes["neuron"]) + np.log(runs["k_r"].item())
        highest = max(_largest(runs).max().item() for runs in evidence.runs.values())
        yield evidence.judge(
            id,
            f"The {name}'s largest exponent is {formula}",
            f"{claimed:.2f}",
            "the largest exponent is within 10% of it, for any cue or at rest",
            lambda runs, claimed=claimed: abs(_largest(runs) - claimed) < 0.1 * claimed,  # type: ignore[misc]
            remark=f"median {evidence.median(_largest):.3f}, highest {highest:.2f}",
        )
    yield Evidence.of(data, "adnn_k_r").judge(
        "adnn-along-k-r",
        "As k_r varies, the AdNN's largest exponent is the greater of log k_f and log k_r",
        "very close to it (Figure 7a)",
        f"within {CLOSE} of it, for k_r from 0 to 1, with cue P4 or at rest",
        lambda runs: abs(_largest(runs) - np.log(np.maximum(runs["k_f"], runs["k_r"]))) < CLOSE,
    )
    resting = Evidence.of(data, "adnn_rest")
    yield resting.judge(
        "adnn-largest",
        "At k_r = 0.9 the resting AdNN's largest exponent is log k_r",
        "log 0.9 = −0.105",
        f"within {CLOSE} of it at rest, after 50,000 steps, from six starts",
        lambda runs: abs(_largest(runs) - np.log(runs["k_r"])) < CLOSE,
        remark=f"median {resting.median(_largest):.3f}",
    )

    def on_formula(runs: xr.Dataset) -> xr.DataArray:
        near = [abs(runs["lyapunov"] - np.log(runs[decay])) < CLOSE for decay in ("k_f", "k_r")]
        return near[0] | near[1]

    spectra = Evidence.of(data, "adnn_spectrum")
    count = spectra.median(lambda runs: on_formula(runs).sum("exponent"))
    yield spectra.judge(
        "adnn-spectrum",
        "Each of the AdNN's exponents is log k_f or log k_r",
        "−1.609 and −0.105",
        f"all 200 are within {CLOSE} of one of them, at rest from P1, over steps 1,001 to 1,500",
        lambda runs: on_formula(runs).all("exponent"),
        remark=f"a median of {count:.0f} of the 200 are",
    )


def forerunner_claims(data: Mapping[str, xr.Dataset]) -> Iterator[Claim]:
    """What the paper says of the AdNN and the M-AdNN."""
    length, m_adnn = _measure("transient_length"), Evidence.of(data, "m_adnn")
    yield m_adnn.sel(stimulus="random").judge(
        "m-adnn-echo",
        "The M-AdNN periodically shows any cue, even an untrained one",
        "always",
        "periodic with echoes, for a random cue",
        lambda runs: (runs["regime"] == Regime.PERIODIC) & (runs["echoes"] > 0),
    )
    yield m_adnn.judge(
        "m-adnn-transient",
        "The M-AdNN's transient is short",
        "about 30",
        "`transient_length` is at most three times that, for any cue or at rest",
        lambda runs: length(runs) <= 3 * 30,
        remark=f"median {m_adnn.median(length):,.0f}",
    )
    resting = Evidence.of(data, "adnn_rest")
    cycled = resting.median(lambda runs: length(runs).notnull().mean())
    yield resting.judge(
        "adnn-transient",
        "The AdNN's transient can be very long",
        "about 21,000",
        "`transient_length` is within a factor of three of that, at rest from six starts",
        lambda runs: abs(np.log(length(runs) / 21_000)) <= np.log(3),
        rules.example,
        remark=f"median {resting.median(length):,.0f} in the {cycled:.0%} of runs with a period",
    )

    def wins(runs: xr.Dataset) -> xr.DataArray:
        recalled = (runs["retrievals"] > 0).sum("pattern")
        gain = recalled.sel(a=7, drop=True) - recalled.sel(a=2, drop=True)
        return (gain > 0).where(gain != 0)

    yield Evidence.of(data, "memory").judge(
        "adnn-memory",
        "The AdNN is a better associative memory at a = 7 than at a = 2",
        "better at a = 7",
        "more patterns, or their negatives, are retrieved in 5,000 steps at rest, from six starts",
        wins,
        rules.comparison,
    )
