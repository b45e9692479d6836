"""Which tables a study gets, and writing them. Naming them imports nothing heavy."""

from collections.abc import Mapping
from pathlib import Path

from adnn.measures.catalogue import MEASURES
from adnn.study.memory.layout import layout_of
from adnn.study.memory.spec import MemoryStudy
from adnn.study.spec import Study

_REGIMES = "periodic stable chaotic unstable undecided diverged"
# Each table's columns that are neither an axis nor a variable of the runs. A star stands for the
# two ends of an interval beside the name.
_COLUMNS = {
    "summary.csv": "runs " + " ".join(f"{regime}*" for regime in _REGIMES.split()),
    "recognition.csv": (
        f"runs {_REGIMES} ideal* recognised* nearest_rule* hopfield* "
        "target_seen other_seen echoed note"
    ),
    "best.csv": "rank tied search_worst held_out_worst search_ideal note",
    "search.csv": "",
    "sensitivity.csv": "quantity parameter explained* total_variance",
    "retrievals.csv": "negatives",
    "confusion.csv": "truth answer network",
    "answers.csv": "method accepted wrong rejected",
    "transitions.csv": "share",
    "basins.csv": "branch starts share* negative matched_along",
    "switching.csv": "switched within_200 within_low within_high median_steps most_steps",
}


def table_names(study: Study) -> list[str]:
    """The main table comes first."""
    wanted = {"summary.csv": True}
    if isinstance(study, MemoryStudy):
        with_cues = any(stimulus.kind == "cue" for stimulus in study.stimuli)
        wanted = dict.fromkeys(("recognition.csv", "best.csv", "retrievals.csv"), True) | {
            "confusion.csv": with_cues,
            "answers.csv": with_cues,
            "transitions.csv": "transitions" in study.measures,
            "switching.csv": bool(study.schedule),
        }
    wanted["basins.csv"] = "attractor" in study.measures
    wanted["sensitivity.csv"] = "sample" in study.config
    if study.search:
        wanted |= {"best.csv": True, "search.csv": True}
    return [name for name, is_wanted in wanted.items() if is_wanted]


def table_columns(study: Study) -> list[str]:
    names = [name for table in table_names(study) for name in _COLUMNS[table].split()]
    ends = [name.replace("*", end) for name in names for end in ("", "_low", "_high")]
    measured = [quantity.name for name in study.measures for quantity in MEASURES[name].quantities]
    counts = [f"{name}_runs" for name in ("dimension", *study.measures, *measured)]
    return list(dict.fromkeys([*ends, *counts]))


def rate_names(study: Study) -> list[str]:
    """The shares in the study's main table, its user's booleans included."""
    columns = _COLUMNS[table_names(study)[0]].replace("*", "").split()
    own = [name for name, v in layout_of(study).users_variables.items() if "rate" in v.attrs]
    return [name for name in (*columns, *own) if name not in ("runs", "note")]


def score_names(study: Study) -> list[str]:
    """The rates and the numbers per run that a search can maximise or minimise."""
    labels = ("regime", "attractor", "run_id", "system_id", "drawn_network")
    variables = layout_of(study).variables.items()
    numbers = [n for n, v in variables if v.dims == tuple(study.sizes) and n not in labels]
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
