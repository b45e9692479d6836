"""How evidence becomes a verdict, as contents.RULES words it. No rule knows its claim."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from adnn.paper.contents import PUBLISHED, RARELY, SETS, USUALLY
from adnn.paper.evidence import Evidence, Quantity, Rate, Test

HOLDS, SOME, FAILS = "holds", "holds in some cases", "fails"
Rates = Mapping[str, Rate]  # by the name of the set


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A row of claims.csv. Only a claim about whole networks has a cell for each set."""

    id: str
    claim: str
    paper: str  # what the paper says
    measured: str
    verdict: str
    published: str = ""
    table1: str = ""
    table1_bitmaps: str = ""
    remark: str = ""
    figure: str
    dataset: str
    rule: str
    test: str


def direct(passed: object) -> str:
    return HOLDS if passed else FAILS


def general(rates: Rates) -> str:
    if all(rate.low > USUALLY for rate in rates.values()):
        return HOLDS
    return FAILS if all(rate.high < RARELY for rate in rates.values()) else SOME


def example(rates: Rates) -> str:
    own = rates[PUBLISHED]
    if not own.passed:
        return FAILS
    return HOLDS if own.passed == own.runs else SOME


def capability(rates: Rates) -> str:
    if general(rates) == HOLDS:
        return HOLDS
    return SOME if any(rate.passed for rate in rates.values()) else FAILS


def comparison(of_all: Rates, of_untied: Rates) -> str:
    if all(rate.low > 0.5 for rate in of_all.values()):
        return HOLDS
    return SOME if any(rate.low > 0.5 for rate in of_untied.values()) else FAILS


def trend(series: Mapping[str, Sequence[Rate]], onset: int) -> str:
    """`onset` is the place in each series from which the paper says that the rate falls."""
    for rates in series.values():
        falls = all(later.high < earlier.low for earlier, later in pairwise(rates))
        if not falls or rates[-1].high >= RARELY:
            return FAILS
    for rates in series.values():
        fall_before = rates[0].share - rates[onset].share
        fall_after = rates[onset].share - rates[-1].share
        if not fall_after > fall_before:
            return SOME
    return HOLDS


def together(rates: Rates, others: Rates) -> Rates:
    """The rates of two kinds of run, for a rule that must count both."""
    return dict(rates) | {f"{name}, others": rate for name, rate in others.items()}


def in_short(what: str, rates: Rates) -> str:
    shares = (rate.without_interval() for rate in rates.values())
    return "{}: {}, {} and {} in the three sets".format(what, *shares)


def findings(
    evidence: Evidence, in_full: Mapping[str, object], brief: Mapping[str, str], remark: str = ""
) -> dict[str, str]:
    """The fields of a Claim that say what was found on each set, and where.

    `in_full` has each set's part of the field `measured`, and `brief` has the set's own cell.
    """
    parts = [f"{evidence.labels[name]}: {in_full[name]}" for name in SETS]
    if remark:
        parts.append(remark)
    return {
        "measured": "; ".join(parts),
        "remark": remark,
        "dataset": evidence.files,
        "published": brief[PUBLISHED],
        "table1": brief["table1"],
        "table1_bitmaps": brief["table1-bitmaps"],
    }


def judge(
    evidence: Evidence,
    passes: Test,
    rule: Callable[[Rates], str] = general,
    *,
    remark: str = "",
    on_published: str = "",
    median: tuple[str, Quantity] | None = None,
    other_runs: tuple[str, Evidence] | None = None,
    **wording: str,
) -> Claim:
    """A claim whose rate is the share of runs that pass. `wording` has its other fields.

    `on_published` stands in place of the published set's rate, where that is a single run. `median`
    is a format and a quantity, whose median on each set is stated before the rate. `other_runs`
    names and holds runs of another kind, which the claim covers too: their rates come second, and
    count for the verdict.
    """
    rates = evidence.rates(passes)
    in_full = {name: str(rate) for name, rate in rates.items()}
    brief = {name: rate.brief() for name, rate in rates.items()}
    if median:
        template, quantity = median
        for name in rates:
            stated = template.format(evidence.median(quantity, name))
            in_full[name] = f"{stated}, and the formula fits {in_full[name]}"
            brief[name] = f"{stated}, fits {brief[name]}"
    other_rates = {}
    if other_runs:
        description, others = other_runs
        other_rates = others.rates(passes)
        remark = "; ".join(filter(None, [remark, in_short(description, other_rates)]))
        for name, rate in other_rates.items():
            brief[name] += f"; {rate.without_interval()}"
    if on_published:
        in_full[PUBLISHED] = brief[PUBLISHED] = on_published
    verdict = rule(together(rates, other_rates))
    found = findings(evidence, in_full, brief, remark)
    return Claim(verdict=verdict, rule=rule.__name__, **found, **wording)
