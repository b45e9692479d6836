"""Gathering finished tables and figures into one self-contained page."""

import base64
import csv
import json
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from adnn.models.variants import AXES
from adnn.paper.contents import ANIMATION

_MOST_ROWS = 150
_TABLES = {
    "switching": "Steps to lock and to release",
    "answers": "Accepted, wrong and rejected shares",
    "recognition": "Recognition rates, beside the two baselines",
    "best": "The best points on the first half of the trials, and their rates on the second",
}


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(islice(csv.DictReader(file), _MOST_ROWS + 1))


def _cell(text: str) -> str:
    try:
        return f"{float(text):.4g}" if "." in text else text
    except ValueError:
        return text


def _table(path: Path, title: str, swept: list[str]) -> dict[str, Any]:
    rows = _rows(path)
    columns = [name for name in rows[0] if name not in AXES or name in swept]
    cells = [[row[c] if c == "stimulus" else _cell(row[c]) for c in columns] for row in rows]
    table = {"title": title, "file": path.name, "columns": columns, "rows": cells[:_MOST_ROWS]}
    return table | {"cut": len(rows) > _MOST_ROWS}


def _image(path: Path) -> str:
    return f"data:image/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _figures(folder: Path) -> list[dict[str, str]]:
    captions = json.loads((folder / "captions.json").read_text(encoding="utf-8"))
    return [
        {"name": name, "caption": caption, "source": _image(folder / f"{name}.png")}
        for name, caption in captions.items()
    ]


def _paper(folder: Path) -> dict[str, Any]:
    from adnn.paper.claims.rules import RULES

    claims = _rows(folder / "claims.csv")
    return {
        "claims": claims,
        "tally": Counter(claim["verdict"] for claim in claims),
        "rules": RULES,
        "table1": _table(folder / "table1.csv", "Table 1: inner products", []),
        "figures": _figures(folder / "figures"),
        "animation": _image(folder / "figures" / ANIMATION),
    }


def render(results: Path, studies: dict[str, dict[str, Any]], paper: bool) -> str:
    """`studies` gives each study's `note`, its `swept` axes and its number of `runs`."""
    sections = []
    for name, facts in studies.items():
        paths = {results / name / f"{stem}.csv": title for stem, title in _TABLES.items()}
        tables = [
            _table(path, title, facts["swept"]) for path, title in paths.items() if path.exists()
        ]
        figures = _figures(results / name / "figures")
        sections.append({"name": name, **facts, "tables": tables, "figures": figures})
    pages = Environment(
        loader=PackageLoader("adnn", "report"), autoescape=True, undefined=StrictUndefined
    )
    return pages.get_template("page.html.jinja").render(
        studies=sections, paper=_paper(results / "paper") if paper else None
    )
