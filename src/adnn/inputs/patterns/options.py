"""The keys of `{file: ...}` and `{folder: ...}`."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from adnn.base.errors import InputError, suggest
from adnn.base.parsing import Strict, parse

_THRESHOLDS = ("otsu", "median", "mean")


def _text(given: Any) -> Any:
    if isinstance(given, os.PathLike):
        return os.fspath(given)
    return label_text(given) if isinstance(given, int | float) else given


def label_text(label: Any) -> str:
    """A label as a name, in which 3.0 is 3."""
    if isinstance(label, bytes):
        label = label.decode(errors="replace")
    if isinstance(label, float | np.floating) and float(label).is_integer():
        label = int(label)
    return " ".join(str(label).split())


def _listed(given: Any) -> Any:
    """Python's sequences as a config would give them: a rising range as keys, others as lists."""
    if isinstance(given, range) and given.step > 0:
        return {"start": given.start, "stop": given.stop - 1, "step": given.step}
    if isinstance(given, range | tuple) or hasattr(given, "__array__"):
        return np.atleast_1d(given).tolist()
    return given


def _threshold(given: Any) -> Any:
    try:
        return given if given in _THRESHOLDS else float(given)
    except (TypeError, ValueError):
        raise ValueError(f"'{given}' is no number; {suggest(given, _THRESHOLDS)}") from None


def _size(given: Any) -> Any:
    given = _listed(given)
    if not isinstance(given, list) or len(given) != 2:
        raise ValueError("give rows and columns, as in [8, 8]")
    return given


def _positions(given: Any) -> Any:
    given = _listed(given)
    if isinstance(given, Mapping):
        return parse(Positions, given)
    if not isinstance(given, list) or not given or any(type(item) is not int for item in given):
        raise ValueError("give positions from 0, as in [0, 1, 2] or {start: 0, stop: 99}")
    return given


def _one_or_more(given: Any) -> Any:
    given = _listed(list(given) if isinstance(given, range) else given)
    return given if isinstance(given, list) else [given]


def _column_or_names(given: Any) -> Any:
    given = _listed(list(given) if isinstance(given, range) else given)
    if isinstance(given, list):
        return [label_text(label) for label in given]
    return given if type(given) is int else _text(given)


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[list[Text], BeforeValidator(_one_or_more, Text | list[Text]), Field(min_length=1)]
Side = Annotated[int, Field(ge=1)]
Size = Annotated[tuple[Side, Side], BeforeValidator(_size)]


class Positions(Strict):
    """Positions from start to stop, both included."""

    start: Annotated[int, Field(ge=0)] = Field(
        default=0, description="The first position, counted from 0"
    )
    stop: Annotated[int, Field(ge=0)] | None = Field(
        default=None, description="The last position; by default the last pattern"
    )
    step: Annotated[int, Field(ge=1)] = Field(
        default=1, description="The distance between positions"
    )


class Treatment(Strict):
    """What is done to the pictures that were read."""

    take: Annotated[list[int] | Positions | None, BeforeValidator(_positions)] = Field(
        default=None, description="Keep these patterns, counted from 0"
    )
    shape: Size | None = Field(
        default=None,
        description="Rows and columns of a pattern in the file; by default square if it can be",
    )
    resize: Size | None = Field(
        default=None,
        description="Scale each pattern to these rows and columns, by averaging, before "
        "`threshold`",
    )
    threshold: Annotated[
        float | Literal["otsu", "median", "mean"] | None, BeforeValidator(_threshold)
    ] = Field(
        default=None,
        description="A value above this is 1; 8-bit images count to 255. `median` and `mean` are "
        "each pattern's own, and `otsu` is the whole file's",
    )
    invert: bool = Field(default=False, description="Swap black and white, so that dark ink is 1")

    def taken(self, count: int) -> list[int]:
        """The positions that `take` keeps of so many patterns."""
        take = Positions() if self.take is None else self.take
        ends = take if isinstance(take, list) else [take.start, take.stop or 0]
        if outside := [end for end in ends if not -count <= end < count]:
            raise InputError(f"take: there is no pattern {outside[0]}; use 0 to {count - 1}")
        if isinstance(take, Positions):
            stop = count if take.stop is None else take.stop + 1
            take = list(range(take.start, stop, take.step))
        positions = [position % count for position in take]
        if not positions or len(set(positions)) < len(positions):
            raise InputError("take: it keeps no pattern, or one twice; name each once")
        return positions


class FolderSource(Treatment):
    """A folder with a pattern in each file."""

    folder: Text = Field(description="The path of the folder")


class FileSource(Treatment):
    """Many patterns in one file."""

    file: Text = Field(description="The path of the file")
    key: Texts | None = Field(
        default=None,
        description="The array in an .npz or .mat file, or a list of arrays of one pattern each",
    )
    axis: int | None = Field(
        default=None, description="The array's axis along which the patterns lie"
    )
    order: Literal["rows", "columns"] = Field(
        default="rows", description="How a pattern was flattened; MATLAB's `(:)` goes by columns"
    )
    labels: Annotated[int | str | list[str] | None, BeforeValidator(_column_or_names)] = Field(
        default=None,
        description="What names the patterns: an array in the file, a column's name or position, "
        "`first` or `last` (which may be one-hot columns), another file, or a list of names",
    )
    only: Texts | None = Field(
        default=None, description="Keep the patterns with these labels, after `take`"
    )
    average: bool = Field(
        default=False,
        description="Give one pattern per label: each pixel's majority, and 0 on a tie",
    )


def parse_source(given: Mapping[str, Any]) -> FileSource | FolderSource:
    if "file" in given and "folder" not in given:
        return parse(FileSource, given)
    if "folder" in given and "file" not in given:
        return parse(FolderSource, given)
    raise InputError("give either 'file' or 'folder', as in {file: digits.npz}")
