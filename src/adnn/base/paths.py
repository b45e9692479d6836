"""Paths as they are written down: relative to the study's folder, which is the working one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ELSEWHERE = "..."  # stands for the folders of a path that leads out of the study's folder


def portable(path: str | Path) -> str:
    """A file's path, relative if it lies in the study folder, so that the folder can be moved."""
    whole = Path(os.path.normpath(Path(path).absolute()))
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def names_outer_folders(text: str) -> bool:
    """Whether a text is a path that begins above the study's folder, or climbs out of it."""
    return os.path.normpath(text).startswith(("/", "~", "../")) and "/" in text


def shareable(text: str) -> str:
    """A path as a result may hold it, which tells nothing of the folders above the study's.

    In the study folder /home/ada/study, "/home/ada/study/data/w.csv" becomes "data/w.csv", and
    "/home/ada/w.csv" becomes ".../w.csv". Any other text stays as it is.
    """
    if not names_outer_folders(text):
        return text
    path = Path(portable(os.path.expanduser(text)))  # noqa: PTH111 (Path's raises for ~nobody)
    return f"{ELSEWHERE}/{path.name}" if path.is_absolute() else str(path)


def with_shareable_paths(value: Any) -> Any:
    """Nested lists and dicts, such as a study's keys, with each path in them made shareable."""
    if isinstance(value, Mapping):
        return {key: with_shareable_paths(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [with_shareable_paths(entry) for entry in value]
    return shareable(value) if isinstance(value, str) else value
