"""The workflow files that ship with the package, and new study folders made from them."""

import json
from pathlib import Path

from adnn.errors import InputError
from adnn.fingerprint import PACKAGE

SCHEMA_FILE = "config.schema.json"


def workflow_folder() -> Path:
    """A wheel carries a copy of the repository's workflow files; a clone has them at its top."""
    shipped = PACKAGE / "shipped"
    return shipped if shipped.is_dir() else PACKAGE.parent.parent


def config_schema() -> str:
    from adnn.study.config import Config

    return json.dumps(Config.model_json_schema(), indent=1) + "\n"


def start_folder(folder: Path) -> list[Path]:
    """Write the files that the folder lacks, and return those that were there already."""
    source = workflow_folder()
    copied = [
        source / "Snakefile",
        source / "config.yaml",
        *sorted((source / "profiles").glob("*/*.yaml")),
    ]
    texts = {path.relative_to(source): path.read_text(encoding="utf-8") for path in copied}
    texts[Path(SCHEMA_FILE)] = config_schema()
    kept = [folder / name for name in texts if (folder / name).exists()]
    try:
        for name, text in texts.items():
            if folder / name not in kept:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; choose another folder") from None
    return kept
