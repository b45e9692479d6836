"""Write the tables of the README and docs/ from result files, so that no rate is typed by hand.

    python scripts/tables.py [PAGE ...]       rewrite the tables whose results exist
    python scripts/tables.py --check          fail if the verdicts differ from claims.csv

A table stands between two comments. The first says in YAML where its cells come from:

    <!-- table
    file: examples/gated/results/table1/recognition.csv
    value: ideal
    corner: Network
    rows: {AdNN: {variant: adnn}, Hopfield: {variant: adnn, value: hopfield}}
    columns: {Clean: {kind: stored, noise: 0}, Rest: {kind: rest, noise: 0}}
    -->
    <!-- end table -->

A cell takes the top-level keys, then its column's, then its row's. `file` is relative to the
repository, `value` is the CSV column to show, and `format` is `percent` (the default) or a Python
format such as `.3f`. Every other key filters the CSV, and must leave one value.

`verdicts: all` (or `networks`, `direct`, or a list of ids) lists claims from claims.csv instead.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

ROOT = Path(__file__).resolve().parents[1]
TABLE = re.compile(
    r"^<!-- table\n(?P<spec>.*?)^-->\n(?P<body>.*?)^<!-- end table -->$", re.DOTALL | re.MULTILINE
)
SETS = {"published": "Published set", "table1": "`table1`", "table1_bitmaps": "`table1-bitmaps`"}
Rows = list[list[str]]


class TableError(Exception):
    """A table that cannot be made from its results."""


@cache
def read(file: str, results: Path) -> pd.DataFrame:
    first, _, rest = file.partition("/")
    return pd.read_csv(results / rest if first == "results" else ROOT / file)


def percent(share: float) -> str:
    """One decimal, or as many as keep a share apart from 0% and 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    decimals = 1
    while round(100 * share, decimals) in (0, 100):
        decimals += 1
    return f"{share:.{decimals}%}"


def cell(keys: dict[str, Any], results: Path) -> str:
    filters = dict(keys)
    file, value = filters.pop("file"), filters.pop("value", "ideal")
    style = filters.pop("format", "percent")
    table = read(file, results)
    for name in {value, *filters} - set(table):
        raise TableError(f"{file} has no column '{name}'")
    for name, wanted in filters.items():
        table = table[table[name] == wanted]
    found = table[value].unique()
    if len(found) != 1:
        raise TableError(f"{file} has {len(found)} values of '{value}' at {filters}, not one")
    if pd.isna(found[0]):
        return ""
    text = percent(found[0]) if style == "percent" else format(found[0], style)
    return re.sub("^-", "−", text)


def rate_rows(spec: dict[str, Any], results: Path) -> Rows:
    common = {key: spec[key] for key in spec.keys() - {"corner", "rows", "columns"}}
    columns = spec["columns"].values()
    return [
        [spec.get("corner", ""), *map(str, spec["columns"])],
        *(
            [str(label), *(cell(common | column | row, results) for column in columns)]
            for label, row in spec["rows"].items()
        ),
    ]


def verdict_rows(which: str | list[str], results: Path) -> Rows:
    claims = read("results/paper/claims.csv", results).fillna("").set_index("id")
    on_sets = claims["published"] != ""
    if isinstance(which, list):
        for unknown in set(which) - set(claims.index):
            raise TableError(f"claims.csv has no claim '{unknown}'")
        claims = claims.loc[which]
    elif which != "all":
        claims = claims[{"networks": on_sets, "direct": ~on_sets}[which]]
    columns = SETS if on_sets[claims.index].all() else {"measured": "Measured"}
    rows = [["Claim", "Verdict", *columns.values()]]
    for _, claim in claims.iterrows():
        verdict = "**fails**" if claim["verdict"] == "fails" else claim["verdict"]
        # A leading apostrophe only guards the text from spreadsheets.
        cells = [claim[column].removeprefix("'") for column in columns]
        rows.append([claim["claim"], verdict, *cells])
    return rows


def markdown(rows: Rows) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    lines.insert(1, "|" + "---|" * len(rows[0]))
    return "\n" + "\n".join(lines) + "\n\n"


def rewrite(page: Path, results: Path) -> None:
    def fresh(match: re.Match[str]) -> str:
        spec = yaml.safe_load(match["spec"])
        try:
            if "verdicts" in spec:
                rows = verdict_rows(spec["verdicts"], results)
            else:
                rows = rate_rows(spec, results)
        except FileNotFoundError as error:
            print(f"{page}: left a table as it is, since {error.filename} is missing")
            return match[0]
        return f"<!-- table\n{match['spec']}-->\n{markdown(rows)}<!-- end table -->"

    page.write_text(TABLE.sub(fresh, page.read_text("utf-8")), "utf-8")


def verdict_faults(pages: Iterable[Path], results: Path) -> Iterator[str]:
    """Only verdicts are compared: rates of chaotic runs move a little with the engine's version."""
    listed: set[str] = set()
    for page in pages:
        for match in TABLE.finditer(page.read_text("utf-8")):
            spec = yaml.safe_load(match["spec"])
            if "verdicts" not in spec:
                continue
            lines = match["body"].strip().splitlines()[2:]
            written = {tuple(line.strip("| ").split(" | ")[:2]) for line in lines}
            measured = {tuple(row[:2]) for row in verdict_rows(spec["verdicts"], results)[1:]}
            listed |= {claim for claim, _ in measured}
            for claim, verdict in sorted(written - measured):
                yield f"{page} says '{claim}: {verdict}', but claims.csv does not"
            for claim, verdict in sorted(measured - written):
                yield f"{page} lacks '{claim}: {verdict}', which claims.csv has"
    for claim in sorted(set(read("results/paper/claims.csv", results)["claim"]) - listed):
        yield f"no page lists '{claim}'"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pages", nargs="*", type=Path, help="the README and docs/ by default")
    parser.add_argument("--check", action="store_true", help="compare verdicts, and write nothing")
    parser.add_argument(
        "--results", type=Path, default=ROOT / "results", help="stands for results/"
    )
    options = parser.parse_args(arguments)
    pages = options.pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    try:
        if not options.check:
            for page in pages:
                rewrite(page, options.results)
        elif faults := list(verdict_faults(pages, options.results)):
            sys.exit("\n".join([*faults, "run scripts/tables.py, and read the text around them"]))
    except (TableError, FileNotFoundError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
