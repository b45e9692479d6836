"""Which tables a study gets, and writing them. Naming them imports nothing heavy."""

from collections.abc import Mapping
from pathlib import Path

from adnn.study.spec import Study


def table_names(study: Study) -> list[str]:
    with_cues = any(stimulus.kind == "cue" for stimulus in study.stimuli)
    wanted = {
        "recognition.csv": True,
        "best.csv": True,
        "retrievals.csv": True,
        "confusion.csv": with_cues,
        "answers.csv": with_cues,
        "transitions.csv": "transitions" in study.measures,
        "basins.csv": "attractor" in study.measures,
        "switching.csv": bool(study.schedule),
    }
    return [name for name, is_wanted in wanted.items() if is_wanted]


def write_tables(study: Study, folder: Path, out: Mapping[str, Path]) -> None:
    """Write each table of `out`, by its name in `table_names`, from the datasets in `folder`."""
    from adnn.analysis import basins, confusion, ranking, rates, retrievals, switches
    from adnn.analysis.csv import write_csv
    from adnn.store.netcdf import open_results

    makers = {
        "recognition.csv": rates.recognition_blocks,
        "best.csv": lambda runs: [ranking.best_points(runs)],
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
