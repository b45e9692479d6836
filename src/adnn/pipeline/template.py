"""The workflow files that ship with the package, and new study folders made from them."""

import json
from pathlib import Path

from adnn.base.disk import NO_ROOM
from adnn.base.errors import InputError
from adnn.base.fingerprint import PACKAGE
from adnn.pipeline.atomic import replacing

SCHEMA_FILE = "config.schema.json"
_USERS_FILES = (Path("Snakefile"), Path("config.yaml"))


def workflow_folder() -> Path:
    """A wheel carries a copy of the repository's workflow files; a clone has them at its top."""
    shipped = PACKAGE / "shipped"
    return shipped if shipped.is_dir() else PACKAGE.parent.parent


def config_schema() -> str:
    from adnn.api.config import Config

    return json.dumps(Config.model_json_schema(), indent=1) + "\n"


def start_folder(folder: Path, refresh: bool = False) -> list[str]:
    """Write the files that the folder lacks, and say what became of those that were there.

    `refresh` also renews the profiles and the schema.
    """
    source = workflow_folder()
    profiles = [path.relative_to(source) for path in sorted(source.glob("profiles/*/*"))]
    texts = {name: (source / name).read_text("utf-8") for name in (*_USERS_FILES, *profiles)}
    texts[Path(SCHEMA_FILE)] = config_schema()
    notes = []
    try:
        for name, text in texts.items():
            path = folder / name
            if path.exists() and (name in _USERS_FILES or not refresh):
                notes.append(f"Kept the existing {path}.")
                continue
            # A file that was cut short would be kept as the user's own by the next call.
            with replacing([path]) as (draft,):
                draft.write_text(text, encoding="utf-8")
                if name in profiles and path.exists() and path.read_bytes() != text.encode():
                    old = path.replace(path.with_name(f"{path.name}.old")).name
                    notes.append(f"Renewed {path}. Any settings of yours are in {old} beside it.")
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        raise InputError(f"{path!s:.200}: {error.strerror}; choose another folder") from None
    return notes
