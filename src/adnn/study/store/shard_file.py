"""A shard on disk: a zip archive of parts, each a sequence of records of named NumPy arrays.

An array is the member `<part>/<record>/<name>.npy`, with parts and records numbered from 0. The
members carry checksums, and `contents.json` says what each part is.
"""

import json
import time
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Record = Mapping[str, np.ndarray]

_LAYOUT = 1  # of contents.json. A shard of another layout counts as empty, and not as damaged.


class DamagedShardError(Exception):
    def __init__(self, path: Path) -> None:
        super().__init__(f"the shard {path} is damaged")


class Label(NamedTuple):
    """What a part holds, and all that decides whether its results are still current."""

    key: str  # a hash of adnn's code and of all the settings that its runs share
    box: Any  # the runs that it holds, as JSON
    # A hash of the model, for each combination of its integer and named parameters in the box.
    forms: dict[str, str]
    files: dict[str, str]  # the checksum of each file that the user's code read for it
    # A hash of what the user's plain methods and measures returned when they were tried on some
    # runs. Its key is the box of those runs, as JSON.
    returned: dict[str, str]


class ShardContents(NamedTuple):
    made: float  # when the shard was written, by `time.time`
    labels: list[Label]  # one for each part


def _member(part: int, record: int, name: str) -> str:
    return f"{part}/{record}/{name}.npy"


def write_shard(path: Path, parts: Iterable[tuple[Label, Iterable[Record]]]) -> None:
    """Write the parts as they come, so that only one record is in memory at a time."""
    listed = []
    with zipfile.ZipFile(path, "w") as archive:
        for part, (label, records) in enumerate(parts):
            names = []
            for number, record in enumerate(records):
                names.append(list(record))
                for name, array in record.items():
                    with archive.open(_member(part, number, name), "w", force_zip64=True) as file:
                        np.save(file, array, allow_pickle=False)
            listed.append({"label": label, "records": names})
        contents = {"layout": _LAYOUT, "name": path.name, "made": time.time(), "parts": listed}
        archive.writestr("contents.json", json.dumps(contents))


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # A flipped bit can raise nearly anything in zipfile.
        raise DamagedShardError(path) from error


def read_contents(path: Path, verify: bool = False) -> ShardContents:
    """What a shard holds. With `verify`, the whole file is read against its checksums."""
    with _opened(path) as archive:
        contents = json.loads(archive.read("contents.json"))
        members = {
            _member(part, number, name)
            for part, listed in enumerate(contents["parts"])
            for number, names in enumerate(listed["records"])
            for name in names
        }
        if contents["name"] != path.name or not members <= set(archive.namelist()):
            raise ValueError("it is another shard, or a part is missing")
        if verify and archive.testzip():
            raise ValueError("a checksum is wrong")
        parts = contents["parts"] if contents.get("layout") == _LAYOUT else []
        return ShardContents(contents["made"], [Label(*part["label"]) for part in parts])


def _array(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    with archive.open(member) as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def read_array(path: Path, part: int, name: str) -> np.ndarray:
    """One array of a part that is a single record."""
    with _opened(path) as archive:
        return _array(archive, _member(part, 0, name))


def read_records(path: Path, part: int) -> Iterator[dict[str, np.ndarray]]:
    with _opened(path) as archive:
        records = json.loads(archive.read("contents.json"))["parts"][part]["records"]
        for number, names in enumerate(records):
            yield {name: _array(archive, _member(part, number, name)) for name in names}
