"""What every result file has in common."""

from typing import Any, NamedTuple

from adnn.base.provenance import provenance

FORMAT_VERSION = 4


class Variable(NamedTuple):
    """The description of a file's variable, without its values."""

    dims: tuple[str, ...]
    dtype: type
    attrs: dict[str, Any]


def file_attributes() -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **provenance()}


def entry_coordinate(dim: str, length: int) -> tuple[str, Any, dict[str, Any]]:
    """For a dimension of a state variable that is neither `neuron` nor `pattern`."""
    return dim, range(length), {"long_name": dim.replace("_", " "), "of_state": 1}
