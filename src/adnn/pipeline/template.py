"""The workflow files that ship with the package, and new study folders made from them."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from adnn.base.disk import NO_ROOM
from adnn.base.errors import InputError
from adnn.base.fingerprint import PACKAGE
from adnn.pipeline.atomic import read_json, replacing

SCHEMA_FILE = "config.schema.json"
_USERS_FILES = (Path("Snakefile"), Path("config.yaml"))
# Each profile's text as adnn last shipped it to the folder, which tells the user's edits apart.
_ORIGINALS = Path("profiles/.originals.json")
# The default profile of 0.1.0, which kept no originals, switched off Snakemake's protections.
_RETIRED = {"rerun-triggers": "mtime", "ignore-incomplete": True, "keep-incomplete": True}


def workflow_folder() -> Path:
    """A wheel carries a copy of the repository's workflow files; a clone has them at its top."""
    shipped = PACKAGE / "shipped"
    return shipped if shipped.is_dir() else PACKAGE.parent.parent


def config_schema() -> str:
    from adnn.api.config import Config

    return json.dumps(Config.model_json_schema(), indent=1) + "\n"


def start_folder(folder: Path, refresh: bool = False) -> list[str]:
    """Write the files that the folder lacks, and say what became of those that were there.

    `refresh` also renews the schema and the profiles, and keeps the user's edits to the profiles.
    """
    source = workflow_folder()
    profiles = [path.relative_to(source) for path in sorted(source.glob("profiles/*/*"))]
    texts = {name: (source / name).read_text("utf-8") for name in (*_USERS_FILES, *profiles)}
    texts[Path(SCHEMA_FILE)] = config_schema()
    originals = _originals(folder)
    notes = []
    try:
        for name, text in texts.items():
            path = folder / name
            if path.exists() and (name in _USERS_FILES or not refresh):
                notes.append(f"Kept the existing {path}.")
                continue
            if path.exists() and name in profiles:
                notes += _renew_profile(path, originals.get(str(name)), text)
            else:
                _write(path, text)
            if name in profiles:
                originals[str(name)] = text
        path = folder / _ORIGINALS
        _write(path, json.dumps(originals, indent=1))
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        raise InputError(f"{path!s:.200}: {error.strerror}; choose another folder") from None
    return notes


def _originals(folder: Path) -> dict[str, str]:
    try:
        return dict(read_json(folder / _ORIGINALS))
    except (OSError, TypeError, ValueError):
        return {}


def _write(path: Path, text: str) -> None:
    # A file that was cut short would be kept as the user's own by the next call.
    with replacing([path]) as (draft,):
        draft.write_text(text, "utf-8", "surrogateescape")


def _renew_profile(path: Path, original: str | None, shipped: str) -> list[str]:
    """Bring the changes from `original` to `shipped` into a file, where its user made none."""
    mine = path.read_text("utf-8", "surrogateescape")
    if shipped in (mine, original):
        return []
    if mine == original:
        _write(path, shipped)
        return [f"Renewed {path}."]
    notes, complete = [], False
    if path.suffix == ".yaml":
        merged, changed, complete = _merge(mine, original, shipped)
        if changed:
            _write(path, merged)
            notes.append(f"Renewed {', '.join(changed)} in {path}, and kept the rest.")
    if not complete:
        new = path.with_name(f"{path.name}.new")
        _write(new, shipped)
        notes.append(f"Kept your changes to {path}. Compare it with this release's, {new.name}.")
    return notes


class _Setting(NamedTuple):
    value: Any
    lines: range


def _settings(text: str) -> dict[str, _Setting]:
    """The top-level keys of a profile."""
    values, tree = yaml.safe_load(text), yaml.compose(text, yaml.SafeLoader)
    if tree is None:
        return {}
    if not isinstance(values, dict):
        raise yaml.YAMLError("a profile is a mapping")
    settings = {}
    for key, value in tree.value:
        # A value of several lines ends at the start of the line that follows it.
        stop = value.end_mark.line + (value.end_mark.column > 0)
        settings[key.value] = _Setting(values.get(key.value), range(key.start_mark.line, stop))
    return settings


def _values(text: str) -> dict[str, Any]:
    return {key: setting.value for key, setting in _settings(text).items()}


def _comments(text: str) -> set[str]:
    return set(re.findall(r"^#.*", text, re.M))


def _merge(mine: str, original: str | None, shipped: str) -> tuple[str, list[str], bool]:
    """Merge a profile key by key. Outdated lines become comments, and new ones go to the end.

    It returns the text, the keys that it changed, and whether all that is new could be taken in.
    """
    try:
        own, wanted = _settings(mine), _values(mine)
        before = _values(original or "")
        if original is None and _RETIRED.items() <= wanted.items():
            before = _RETIRED
        new, after = _settings(shipped), _values(shipped)
        lines, changed = mine.removesuffix("\n").split("\n"), []
        # The commands for other schedulers are comments, which their users have made settings.
        complete = _comments(shipped) <= _comments(original or mine)
        for key in before | after:
            if after.get(key) in (before.get(key), wanted.get(key)):
                continue
            switched_off = key not in own and re.search(rf"^# *{re.escape(key)}:", mine, re.M)
            if switched_off or wanted.get(key) != before.get(key):
                complete &= key not in after
                continue
            changed.append(key)
            if key in own:
                del wanted[key]
                for number in own[key].lines:
                    lines[number] = f"# {lines[number]}"
            if key in new:
                wanted[key] = after[key]
                lines += [shipped.split("\n")[number] for number in new[key].lines]
        merged = "\n".join(lines) + "\n"
        if _values(merged) == wanted:  # Lines cannot be edited in every layout that YAML allows.
            return merged, changed, complete
    except yaml.YAMLError:
        pass
    return mine, [], False
