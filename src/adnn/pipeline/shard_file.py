"""A shard on disk: a NumPy archive of one box's measures, whose members carry checksums."""

import json
import zipfile
from pathlib import Path

import numpy as np

from adnn.pipeline.files import replacing
from adnn.study.grid import Box


class DamagedShardError(Exception):
    def __init__(self, path: Path) -> None:
        super().__init__(f"the shard {path} is damaged")
        self.path = path


def write_shard(path: Path, box: Box, measures: dict[str, np.ndarray]) -> None:
    with replacing(path) as partial:
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **measures)
        with zipfile.ZipFile(partial, "a") as archive:
            contents = {"name": path.parts[-2:], "box": box.to_json(), "measures": list(measures)}
            archive.writestr(zipfile.ZipInfo("contents.json"), json.dumps(contents))


def read_box(path: Path, verify: bool) -> Box:
    """The box that a shard holds. `verify` reads the whole file against its checksums."""
    try:
        with zipfile.ZipFile(path) as archive:
            contents = json.loads(archive.read("contents.json"))
            members = [archive.getinfo(f"{name}.npy") for name in contents["measures"]]
            for member in members * verify:
                archive.read(member)
        if tuple(contents["name"]) == path.parts[-2:]:
            return Box.from_json(contents["box"])
    except PermissionError:
        raise
    except Exception as error:  # A flipped bit can raise nearly anything in zipfile.
        raise DamagedShardError(path) from error
    raise DamagedShardError(path)


def read_measure(path: Path, name: str) -> np.ndarray:
    with np.load(path) as archive:
        return archive[name]
