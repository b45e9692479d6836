"""How evidence becomes a verdict. No rule knows which claim it judges."""

from collections.abc import Mapping
from typing import NamedTuple

from adnn.analysis.intervals import wilson
from adnn.patterns.sources import DRAWN

HOLDS, SOME, FAILS = "holds", "holds in some cases", "fails"
USUALLY, RARELY = 0.9, 0.1

RULES = {
    "direct": "One computation, which either meets the stated test (holds) or does not (fails).",
    "general": (
        f"A claim about networks in general. It holds if the 95% interval of its rate lies above "
        f"{USUALLY:.0%} in both families of unselected sets, and fails if it lies below "
        f"{RARELY:.0%} in both. Otherwise it holds in some cases."
    ),
    "example": (
        "A report of one run. It holds if it is also general, holds in some cases if any run "
        "here shows it, and fails if none does."
    ),
    "comparison": (
        "It holds if the 95% interval of the share of wins, ties left out, lies above one half in "
        "both families, holds in some cases if it does in one, and otherwise fails."
    ),
}


class Rate(NamedTuple):
    passed: int
    runs: int

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.passed / self.runs, self.runs) if self.runs else (0.0, 1.0)

    def __str__(self) -> str:
        if self.runs < 20:
            return f"{self.passed} of {self.runs}"
        low, high = self.interval
        return f"{self.passed / self.runs:.1%} of {self.runs:,} ({low:.1%} to {high:.1%})"


class Claim(NamedTuple):
    id: str
    claim: str
    paper: str
    measured: str
    verdict: str
    evidence: str
    rule: str
    test: str


def direct(passed: object) -> str:
    return HOLDS if passed else FAILS


def general(rates: Mapping[str, Rate]) -> str:
    intervals = [rates[family].interval for family in DRAWN]
    if all(low > USUALLY for low, _ in intervals):
        return HOLDS
    return FAILS if all(high < RARELY for _, high in intervals) else SOME


def example(rates: Mapping[str, Rate]) -> str:
    if general(rates) == HOLDS:
        return HOLDS
    return SOME if any(rate.passed for rate in rates.values()) else FAILS


def comparison(rates: Mapping[str, Rate]) -> str:
    better = [rates[family].interval[0] > 0.5 for family in DRAWN]
    return HOLDS if all(better) else SOME if any(better) else FAILS
