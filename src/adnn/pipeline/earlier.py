"""Files that are in the way but must not be lost: adnn 0.1's results, and a user's own."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from adnn.pipeline.files import read_json

EARLIER = "_earlier"
OLD_STATE = ".state"


def old_results(results: Path) -> list[str]:
    """The files that adnn 0.1's last plan made. Figures are known from their captions."""
    try:
        jobs = read_json(results / OLD_STATE / "plan.json")["jobs"].values()
    except (FileNotFoundError, ValueError):
        return []
    outputs = [path for job in jobs if job["stage"] != "simulate" for path in job["outputs"]]
    files = [path.removeprefix("results/") for path in outputs]
    for folder in [file for file in files if file.endswith("/figures")]:
        with suppress(FileNotFoundError, ValueError):
            captions = f"{folder}/captions.json"
            files += [captions, *(f"{folder}/{stem}.png" for stem in read_json(results / captions))]
    return [file for file in files if (results / file).is_file()]


def set_aside(results: Path, files: Iterable[str]) -> Path:
    """Move files to a dated folder, in their own layout, and return that folder."""
    folder = results / EARLIER / time.strftime("%Y-%m-%d_%H%M%S")
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(results / file, folder / file)
    return folder
