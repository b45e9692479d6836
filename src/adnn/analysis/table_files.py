"""Which tables a study gets, and writing them. Naming them imports nothing heavy."""

from collections.abc import Mapping
from pathlib import Path

from adnn.analysis.exponents import MOST_EXPONENTS
from adnn.measures.catalogue import LYAPUNOV, MEASURES
from adnn.measures.regimes import regime_names
from adnn.study.memory.layout import layout_of
from adnn.study.spec import Study

_SHARES_WITH_PATTERNS = [
    "ideal",
    "recognised",
    "nearest_rule",
    "hopfield",
    "target_seen",
    "other_seen",
    "echoed",
]
# The variables of runs.nc that have a number for each run, but only as a name or a flag.
_NO_SCORES = ("regime", "attractor", "run_id", "system_id", "drawn_network")


def _with_intervals(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


# Each table's columns that are neither an axis, a regime nor a variable of the runs.
_COLUMNS = {
    "summary.csv": ["runs"],
    "recognition.csv": [
        "runs",
        *_SHARES_WITH_PATTERNS,
        *_with_intervals("ideal", "recognised", "nearest_rule", "hopfield"),
        "note",
    ],
    "best.csv": ["rank", "tied", "search_worst", "held_out_worst", "search_ideal", "note"],
    "search.csv": [],
    "sensitivity.csv": [
        "quantity",
        "parameter",
        "explained_at_least",
        "explained_low",
        "explained_high",
        "unexplained",
        "total_variance",
    ],
    "retrievals.csv": ["negatives"],
    "confusion.csv": ["truth", "answer", "network"],
    "answers.csv": ["method", "accepted", "wrong", "rejected"],
    "transitions.csv": ["share"],
    "basins.csv": ["branch", "starts", *_with_intervals("share"), "negative", "matched_along"],
    "switching.csv": [
        "switched",
        "within_200",
        "within_low",
        "within_high",
        "median_steps",
        "most_steps",
    ],
}


def table_names(study: Study) -> list[str]:
    """The main table comes first."""
    if study.patterns:
        names = ["recognition.csv", "best.csv", "retrievals.csv"]
        if "cue" in study.stimulus_kinds.values():
            names += ["confusion.csv", "answers.csv"]
        if "transitions" in study.measures:
            names.append("transitions.csv")
        if study.schedule:
            names.append("switching.csv")
    else:
        names = ["summary.csv"]
    if "attractor" in study.measures:
        names.append("basins.csv")
    if "sample" in study.config:
        names.append("sensitivity.csv")
    if study.search:
        names += ["best.csv", "search.csv"]
    return list(dict.fromkeys(names))


def table_columns(study: Study) -> list[str]:
    """The names that the study's tables add, and that a user's own names must therefore avoid."""
    names = [name for table in table_names(study) for name in _COLUMNS[table]]
    if "attractor" in study.measures:
        names += ["basin_entropy", "boundary_entropy"]
    regimes = regime_names(study.is_flow)
    names += regimes if study.patterns else _with_intervals(*regimes)
    measures = [*study.measures, "flow"] if study.is_flow else study.measures
    quantities = [quantity for name in measures for quantity in MEASURES[name].quantities]
    measured = [quantity.name for quantity in quantities]
    counts = [f"{name}_runs" for name in ("dimension", *study.measures, *measured)]
    exponents = [one.name for one in (LYAPUNOV, *quantities) if one.colour_scale == "exponent"]
    exponents += [f"lyapunov_{rank}" for rank in range(2, min(study.exponents, MOST_EXPONENTS) + 1)]
    names += [*counts, *(f"{name}_minus_inf" for name in exponents)]
    # Where a user's own mean would need one of their own names, it does without its interval.
    layout = layout_of(study)
    own = layout.variables.keys() - layout.users_variables.keys()
    means = [name for name in own if "role" in layout.variables[name].attrs]
    if study.patterns:
        means.append("hopfield_overlap")
    return list(dict.fromkeys([*names, *_with_intervals(*exponents, *sorted(means))]))


def rate_names(study: Study) -> list[str]:
    """The shares in the study's main table, its user's booleans included."""
    shares = [*regime_names(study.is_flow), *(_SHARES_WITH_PATTERNS if study.patterns else ())]
    users = layout_of(study).users_variables
    return [*shares, *(name for name, variable in users.items() if "rate" in variable.attrs)]


def score_names(study: Study) -> list[str]:
    """The rates and the numbers per run that a search can maximise or minimise."""
    numbers = [
        name
        for name, variable in layout_of(study).variables.items()
        if variable.dims == tuple(study.sizes) and name not in _NO_SCORES
    ]
    return list(dict.fromkeys([*rate_names(study), "lyapunov", *numbers]))


def write_tables(study: Study, folder: Path, out: Mapping[str, Path]) -> None:
    """Write each table of `out`, by its name in `table_names`, from the datasets in `folder`."""
    from adnn.analysis import (
        basins,
        confusion,
        main_table,
        ranking,
        retrievals,
        scores,
        sensitivity,
        switches,
    )
    from adnn.analysis.csv import write_csv
    from adnn.study.store.netcdf import open_results

    best = scores.winners_table if study.search else ranking.best_points
    makers = {
        "summary.csv": main_table.summary_blocks,
        "recognition.csv": main_table.recognition_blocks,
        "best.csv": lambda runs: [best(runs)],
        "search.csv": lambda runs: [scores.search_table(runs)],
        "sensitivity.csv": sensitivity.sensitivity_blocks,
        "retrievals.csv": retrievals.retrieval_blocks,
        "confusion.csv": confusion.confusion_blocks,
        "answers.csv": confusion.answer_blocks,
        "transitions.csv": retrievals.transition_blocks,
        "basins.csv": basins.basin_blocks,
        "switching.csv": switches.switching_blocks,
    }
    for name, path in out.items():
        source = "switching.nc" if name == "switching.csv" else "runs.nc"
        with open_results(Path(folder) / source) as dataset:
            write_csv(makers[name](dataset), Path(path))
