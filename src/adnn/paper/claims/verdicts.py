"""How evidence becomes a verdict, as contents.RULES words it. No rule knows its claim."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from adnn.paper.contents import PUBLISHED, RARELY, SETS, USUALLY
from adnn.paper.evidence import Evidence, Rate, Test

HOLDS, SOME, FAILS = "holds", "holds in some cases", "fails"
Rates = Mapping[str, Rate]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A row of claims.csv. Only a claim about whole networks has a cell for each set."""

    id: str
    claim: str
    paper: str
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
    in_place = (r[onset].share - r[-1].share > r[0].share - r[onset].share for r in series.values())
    return HOLDS if all(in_place) else SOME


def together(rates: Rates, others: Rates) -> Rates:
    return {**rates, **{f"{name}, others": rate for name, rate in others.items()}}


def in_short(what: str, rates: Rates) -> str:
    shares = (rate.bare() for rate in rates.values())
    return "{}: {}, {} and {} in the three sets".format(what, *shares)


def findings(
    evidence: Evidence, whole: Mapping[str, object], brief: Mapping[str, str], remark: str = ""
) -> dict[str, str]:
    """The fields of a Claim that say what was found on each set, and where."""
    parts = [f"{evidence.labels[name]}: {whole[name]}" for name in SETS]
    cells = zip(("published", "table1", "table1_bitmaps"), SETS, strict=True)
    return {
        "measured": "; ".join([*parts, remark] if remark else parts),
        "remark": remark,
        "dataset": evidence.files,
        **{column: brief[name] for column, name in cells},
    }


def judge(
    evidence: Evidence,
    passes: Test,
    rule: Callable[[Rates], str] = general,
    *,
    remark: str = "",
    on_published: str = "",
    lead: tuple[str, Test] | None = None,
    beside: tuple[str, Evidence] | None = None,
    **wording: str,
) -> Claim:
    """A claim whose rate is the share of runs that pass.

    `on_published` words a single run. `lead` is a format and a quantity, whose median on each set
    is stated before the rate. `beside` names runs of another kind, which the claim covers too:
    their rates come second, and count for the verdict.
    """
    rates, others = evidence.rates(passes), {}
    if beside:
        others = beside[1].rates(passes)
        remark = "; ".join(filter(None, [remark, in_short(beside[0], others)]))
    single = {PUBLISHED: on_published} if on_published else {}
    whole = {name: str(rate) for name, rate in rates.items()}
    brief = {name: rate.brief() for name, rate in rates.items()}
    if lead:
        words, quantity = lead
        for name in rates:
            median = words.format(evidence.median(quantity, name))
            whole[name] = f"{median}, and the formula fits {whole[name]}"
            brief[name] = f"{median}, fits {brief[name]}"
    for name, rate in others.items():
        brief[name] += f"; {rate.bare()}"
    found = findings(evidence, whole | single, brief | single, remark)
    return Claim(verdict=rule(together(rates, others)), rule=rule.__name__, **found, **wording)
