"""Gathering finished tables and figures into one self-contained page."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined

from adnn.analysis import metadata
from adnn.analysis.scores import goal, search_keys
from adnn.analysis.table_files import table_names
from adnn.api.config import PaperConfig
from adnn.figures.keys import figure_names
from adnn.paper import contents
from adnn.pipeline.report import facts
from adnn.pipeline.report.embedding import charting_library, licence_notices, packed, picture
from adnn.pipeline.report.explanations import (
    ATTRACTOR_GLOSSARY,
    EVENT_GLOSSARY,
    FLOW_GLOSSARY,
    GLOSSARY,
    MEASURE_GLOSSARY,
    PATTERN_GLOSSARY,
    WINNERS_LEGEND,
)
from adnn.pipeline.report.explorer import explorer
from adnn.pipeline.report.html_tables import read_rows, table
from adnn.pipeline.report.winners import FRESH_SCORE, winners
from adnn.study.spec import Study
from adnn.study.store.netcdf import open_results

_PICTURE_BYTES = 6_000_000  # for the figures of all studies
_CHART_BYTES = 2_500_000  # for their interactive charts
_LEAST_CHART_BYTES = 400_000
# The chart has all their values, so a long one needs no sample of its rows.
_CHARTED_TABLES = ("recognition.csv", "summary.csv")
_VERDICTS = ("fails", "holds in some cases", "holds")
# Figures that say nothing on whether a network recognises, and so need no caveat on that.
_NEUTRAL_FIGURES = ("patterns", "lyapunov", "period", "spectrum", "bifurcation")


def write_report(
    results: Path,
    studies: Mapping[str, Study],
    keys: Mapping[str, Any],
    paper: PaperConfig | None,
    out: Path,
) -> None:
    """Write the page from the datasets, tables and figures under `results`.

    `keys` holds each study's part of config.yaml, as the user wrote it.
    """
    results = Path(results)
    with ExitStack() as files:
        data = {n: files.enter_context(open_results(results / n / "runs.nc")) for n in studies}
        sections = _sections(results, studies, keys, data)
        glossary = _glossary(studies.values(), data.values(), with_paper=bool(paper))
    pages = Environment(
        loader=PackageLoader("adnn.pipeline", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    library = charting_library() if sections else b""
    page = pages.get_template("page.html.jinja").render(
        studies=sections,
        paper=_paper(results / "paper", paper) if paper else None,
        glossary=glossary,
        library=packed(library),
        notices=licence_notices(library),
    )
    Path(out).write_text(page, encoding="utf-8")


def _glossary(
    studies: Collection[Study], data: Collection[xr.Dataset], with_paper: bool
) -> dict[str, str]:
    """The terms that this page uses."""
    parts = [
        (GLOSSARY, True),
        (FLOW_GLOSSARY, any(study.is_flow for study in studies)),
        *((terms, any(name in runs for runs in data)) for name, terms in MEASURE_GLOSSARY.items()),
        (ATTRACTOR_GLOSSARY, any("attractor" in study.measures for study in studies)),
        (EVENT_GLOSSARY, any(study.event_names for study in studies)),
        (PATTERN_GLOSSARY, with_paper or any(map(metadata.has_patterns, data))),
    ]
    return {term: text for terms, is_used in parts if is_used for term, text in terms.items()}


def _sections(
    results: Path,
    studies: Mapping[str, Study],
    keys: Mapping[str, Any],
    data: Mapping[str, xr.Dataset],
) -> list[dict[str, Any]]:
    """Each study's part of the page.

    The charts share their bytes by the sizes of their grids. The pictures share theirs evenly, and
    what one study leaves over goes to those after it.
    """
    sizes = {name: runs["regime"].size // runs.sizes["trial"] for name, runs in data.items()}
    picture_bytes_left = _PICTURE_BYTES
    sections: list[dict[str, Any]] = []
    for name, study in studies.items():
        chart_bytes = max(_LEAST_CHART_BYTES, _CHART_BYTES * sizes[name] // sum(sizes.values()))
        picture_bytes = picture_bytes_left // (len(studies) - len(sections))
        section = _study(results / name, study, keys[name], data[name], chart_bytes, picture_bytes)
        picture_bytes_left -= sum(_bytes_of(figure) for figure in section["figures"])
        sections.append(section)
    return sections


def _bytes_of(figure: Mapping[str, Any]) -> int:
    return len(figure["picture"].source) if figure["picture"] else 0


def _figures(folder: Path, budget: float, first: Sequence[str] = ()) -> list[dict[str, Any]]:
    """In reading order. Past the budget a figure is only named; `first` are served first."""
    captions = json.loads((folder / "captions.json").read_text(encoding="utf-8"))
    figures = {name: {"name": name, "caption": text} for name, text in captions.items()}
    for name in sorted(figures, key=lambda name: name not in first):
        figures[name]["picture"] = picture(folder / f"{name}.png") if budget > 0 else None
        budget -= _bytes_of(figures[name])
    return list(figures.values())


def _film(folder: Path) -> dict[str, Any]:
    return json.loads((folder / contents.FILM).read_text(encoding="utf-8"))


def _tables(folder: Path, study: Study, runs: xr.Dataset) -> list[dict[str, Any]]:
    names = [name for name in table_names(study) if name != "best.csv" or facts.has_a_choice(runs)]
    labels = [*metadata.axes(runs), *metadata.label_coords(runs), "study_noise"]
    shown = []
    if study.search:  # Its best.csv has all of the main table.
        names = [name for name in names[1:] if name != "best.csv"]
        shown.append(_winners_cells(folder / "best.csv", runs, labels))
    for name in names:
        # A schedule's segments have their own noise, whatever the study's is.
        stated = [] if name == "switching.csv" else facts.fixed_axes(runs)
        sampled = name not in _CHARTED_TABLES
        shown.append(table(folder / name, labels, stated, sampled))
    return [one for one in shown if one["count"]]


def _winners_cells(path: Path, runs: xr.Dataset, labels: Sequence[str]) -> dict[str, Any]:
    """A search's best.csv with its scores first, less what the table of the winners says."""
    keys = search_keys(runs)
    first = [FRESH_SCORE, "search_worst", "runs", goal(keys)[0], "note"]
    without = ["rank", *keys["ranges"], *([] if "variant" in runs.dims else ["variant"])]
    cells = table(path, labels, facts.fixed_axes(runs), first=first, without=without)
    return cells | {"legend": WINNERS_LEGEND}


def _study(
    folder: Path,
    study: Study,
    keys: Mapping[str, Any],
    runs: xr.Dataset,
    chart_bytes: int,
    picture_bytes: int,
) -> dict[str, Any]:
    caveats = facts.caveats(runs)
    models = metadata.models(runs)
    users = {models[name]["label"]: one for name, one in study.variants.items() if not one.built_in}
    swept = [axis for axis in metadata.swept(runs) if axis != "variant"]
    asked = [request["name"] for request in study.figures]
    figures = _figures(folder / "figures", picture_bytes, asked)
    for figure in figures:
        neutral = figure["name"].startswith(_NEUTRAL_FIGURES) and figure["name"] not in asked
        figure["caveats"] = [] if neutral else caveats
    return {
        "name": folder.name,
        "labels": [model["label"] for model in models.values()],
        "swept": [*swept, *metadata.point_axes(runs)],
        "has_patterns": metadata.has_patterns(runs),
        "records": runs["regime"].size,
        "winners": winners(runs) if study.search else None,
        "facts": facts.described(runs),
        "states": {label: facts.state_variables(variant) for label, variant in users.items()},
        "fixed": facts.fixed_parameters(runs),
        "config": facts.config_text(folder.name, keys),
        "best_point": facts.best_point_config(folder.name, keys, runs) if study.search else None,
        "sources": {label: models[variant.name]["source"] for label, variant in users.items()},
        "remarks": facts.remarks(runs),
        "caveats": caveats,
        "chart": explorer(runs, folder.name, keys, chart_bytes),
        "tables": _tables(folder, study, runs),
        "figures": figures,
        "film": _film(folder / "figures") if contents.FILM in figure_names(study) else None,
    }


def _paper(folder: Path, config: PaperConfig) -> dict[str, Any]:
    claims = list(read_rows(folder / "claims.csv"))
    figures = _figures(folder / "figures", float("inf"))
    first_study = next(iter(contents.STUDIES))
    with open_results(folder / "data" / f"{first_study}.nc") as dataset:
        made_by = facts.provenance(dataset)
    return {
        "claims": {
            verdict: [claim for claim in claims if claim["verdict"] == verdict]
            for verdict in dict.fromkeys([*_VERDICTS, *(claim["verdict"] for claim in claims)])
        },
        "count": len(claims),
        "facts": {**contents.facts(config), "Made by": made_by},
        "rules": contents.RULES,
        "titles": contents.FIGURE_TITLES,
        "table1": table(folder / "table1.csv"),
        "figures": figures,
        "film": _film(folder / "figures"),
    }
