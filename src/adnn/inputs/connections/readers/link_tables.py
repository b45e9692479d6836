"""A matrix from a table with a row per link. The header says what each column holds."""

import re
from typing import Any

import numpy as np

from adnn.base import limits
from adnn.base.errors import InputError, suggest
from adnn.base.wording import some
from adnn.inputs.connections.readers.link_headers import Ends, link_table, plain_name
from adnn.inputs.connections.readers.links import Links
from adnn.inputs.connections.readers.matrix_keys import NO_WEIGHT, MatrixFile
from adnn.inputs.connections.readers.nodes import natural_order, node_names, refuse_twins
from adnn.inputs.reading.records import is_index
from adnn.inputs.reading.text_tables import Row, Table

_WEIGHT_NAMES = ("weight", "weights", "w", "strength", "value", "count", "synapses")
_TYPES = {"directed", "undirected"}
# A line that is no comment and ends in a dictionary: `0 1 {'weight': 0.5}` or `a,b,{}`
_NETWORKX_DATA = re.compile(r"^[^#\n]*[ \t,;]\{('\w+': .*)?\}\s*$", re.MULTILINE)


def refuse_networkx_data(text: str) -> None:
    """networkx's `write_edgelist` ends each line with a Python dictionary."""
    if _NETWORKX_DATA.search(text[:10_000]):
        raise InputError(
            "its last column is networkx's {'weight': ...}, which is not read; save the graph with "
            "write_weighted_edgelist, and write {file: ..., edges: true}, with 'directed: false' "
            "for an undirected graph"
        )


def read_links(
    header: Row | None, rows: list[Row], keys: MatrixFile, neurons: int | None
) -> tuple[Any, list[str]]:
    """The sparse matrix of a table's rows, and the nodes' names unless they are integers."""
    table, ends = link_table(header, rows)
    type_column = _type_column(table)
    before_ends = table.header[: min(ends)]
    index_columns = [column for column, name in enumerate(before_ends) if is_index(name)]
    weights = _weights(table, keys.weight, known={*ends, *index_columns, type_column})

    ids = table.values[:, ends]
    nodes_have_names = np.isnan(ids).any()
    if nodes_have_names:
        if keys.first:
            raise InputError("'first' is for integer ids, but the nodes have names; remove it")
        ids, nodes = _numbered_nodes(table, ends)
        first, size = 0, len(nodes)
    else:
        nodes = []
        first = _first_id(ids, neurons) if keys.first is None else keys.first
        size = neurons or int(np.clip(ids.max() + 1 - first, 1, limits.NEURONS))
    lines = np.array([row.line for row in table.rows])
    fix = f"correct it, set 'first: {1 - first}', or give the nodes names that are no numbers"
    sources, targets = ids.T
    links = Links(targets, sources, weights, lines).counted_from(first, size, fix)
    if keys.first is None and neurons is None:
        _refuse_gaps(ids, first, size)

    if keys.directed is False:
        links = links.mirrored("list each pair once, or remove 'directed: false'")
    elif keys.directed is None and type_column is not None:
        fix = "list an Undirected link once, or set 'directed: true'"
        links = links.mirrored(fix, undirected=_are_undirected(table, type_column))
    return links.matrix(size), nodes


def _type_column(table: Table) -> int | None:
    """Gephi's column `Type`. One of that name may also hold something else, such as "chemical"."""
    for column, name in enumerate(table.header):
        if plain_name(name) == "type" and _TYPES & set(map(str.casefold, table.column(column))):
            return column
    return None


def _are_undirected(table: Table, type_column: int) -> np.ndarray:
    types = [cell.casefold() for cell in table.column(type_column)]
    for row, kind in zip(table.rows, types, strict=True):
        if kind not in _TYPES:
            raise InputError(
                f"line {row.line} has the type {kind[:20]!r}; write Directed or Undirected there"
            )
    return np.array(types) == "undirected"


def _weights(table: Table, asked: str | None, known: set[int | None]) -> np.ndarray:
    """`asked` is the key `weight`, and `known` are the columns that hold something else."""
    others = [column for column in range(table.width) if column not in known]
    if asked == NO_WEIGHT:
        column = None
    elif table.header:
        names = {column: table.header[column] for column in others}
        column = _usual_weight(names) if asked is None else _named_weight(names, asked)
    elif asked is None and len(others) <= 1:
        column = others[0] if others else None
    else:
        raise InputError(
            f"it has {table.width} columns and no header; name them in one, as in "
            "source,target,weight, or set 'weight: none'"
        )
    return np.ones(len(table.rows)) if column is None else table.numbers([column])[:, 0]


def _usual_weight(names: dict[int, str]) -> int | None:
    """The column `weight`, or the only further one if it has a usual name for a weight."""
    usual = _WEIGHT_NAMES if len(names) == 1 else ("weight",)
    found = [column for column, name in names.items() if plain_name(name) in usual]
    if len(found) == 1:
        return found[0]
    if not names:
        return None
    choices = list(names.values())
    raise InputError(
        f"it is not clear which column holds the weights, if any: {some(choices):.200}; name it by "
        f"the key 'weight', as in {{file: ..., weight: {choices[-1]:.40}}}, or set 'weight: none'"
    )


def _named_weight(names: dict[int, str], asked: str) -> int:
    found = [column for column, name in names.items() if name == asked]
    if len(found) > 1:
        raise InputError(f"weight: several columns are named '{asked}'; rename the others")
    if not found:
        hint = suggest(asked, [*names.values(), NO_WEIGHT])
        raise InputError(f"weight: it has no column of weights named '{asked:.60}'; {hint}")
    return found[0]


def _first_id(ids: np.ndarray, neurons: int | None) -> int:
    """Ids count from 1 if none is 0, unless the study has room for a neuron 0 beside them."""
    has_room_for_0 = neurons is not None and ids.max() < neurons
    return 1 if ids.min() >= 1 and not has_room_for_0 else 0


def _refuse_gaps(ids: np.ndarray, first: int, size: int) -> None:
    """An id without links may be an idle neuron, or show that the ids are only names."""
    unused = np.setdiff1d(np.arange(first, first + size), ids)
    if len(unused):
        raise InputError(
            f"its ids go up to {ids.max():.0f}, with gaps: no link has the id {unused[0]}; if ids "
            "number the neurons, give the study's 'neurons' or write {file: ..., first: 0} or "
            "'first: 1', and otherwise give the nodes names that are no numbers"
        )


def _numbered_nodes(table: Table, ends: Ends) -> tuple[np.ndarray, list[str]]:
    """The indices (link, end) of the sources and targets, and the nodes' names in that order."""
    sources, targets = (node_names(table.column(end)) for end in ends)
    for row, source, target in zip(table.rows, sources, targets, strict=True):
        if not source or not target:
            raise InputError(f"line {row.line} has an empty cell; name both ends of the link")
    nodes = sorted({*sources, *targets}, key=natural_order)
    refuse_twins(nodes)
    position = {name: index for index, name in enumerate(nodes)}
    return np.array([[position[name] for name in end] for end in (sources, targets)]).T, nodes
