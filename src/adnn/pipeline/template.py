"""The workflow files that ship with the package, and new study folders made from them."""

import json
from pathlib import Path

from adnn.base.disk import NO_ROOM
from adnn.base.errors import InputError
from adnn.base.fingerprint import PACKAGE
from adnn.pipeline.atomic import read_json, replacing
from adnn.pipeline.profiles import merge_profile

SCHEMA_FILE = "config.schema.json"
_USERS_FILES = (Path("Snakefile"), Path("config.yaml"))
# Each profile's text as adnn last shipped it to the folder, which tells the user's edits apart.
_ORIGINALS = Path("profiles/.originals.json")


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
        merged, changed, complete = merge_profile(mine, original, shipped)
        if changed:
            _write(path, merged)
            notes.append(f"Renewed {', '.join(changed)} in {path}, and kept the rest.")
    if not complete:
        new = path.with_name(f"{path.name}.new")
        _write(new, shipped)
        notes.append(f"Kept your changes to {path}. Compare it with this release's, {new.name}.")
    return notes
