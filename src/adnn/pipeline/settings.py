"""Reading config files into studies, refusing bad ones before any job starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from adnn.errors import InputError
from adnn.paper.bitmaps import load_bitmaps
from adnn.study.config import Config, PaperConfig, parse
from adnn.study.resolve import resolve, under_key
from adnn.study.spec import Study

DEFAULT_CONFIG = Path("config.yaml")


@dataclass(frozen=True)
class Settings:
    studies: dict[str, Study]
    paper: dict[str, Any] | None
    shard_seconds: float


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the config model to type, so that `no` or `010` can be a name."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [pair for pair in resolvers if pair[0].endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (text := str(key.value)) in seen:
                line = key.start_mark.line + 1
                raise InputError(f"line {line}: the key '{text}' is repeated; remove or rename one")
            seen.add(text)
        return super().construct_mapping(node, deep)


def _read(path: Path) -> dict[str, Any]:
    with under_key(str(path)):
        try:
            given = yaml.load(path.read_bytes(), _Loader)
        except OSError as error:
            raise InputError(f"{error.strerror}; `adnn init DIR` starts a study folder") from None
        except yaml.YAMLError as error:
            raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(given, dict):
            raise InputError("it has no keys; add `studies:` or `paper: true`")
    return given


def _merged(base: Any, update: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(update, Mapping)):
        return update
    return {**base, **{str(key): _merged(base.get(str(key)), new) for key, new in update.items()}}


def load_settings(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Settings:
    """Later files, and then the overrides, update earlier ones. With no file, config.yaml."""
    files = files or [DEFAULT_CONFIG]
    given: Any = {}
    for update in [*map(_read, files), overrides or {}]:
        given = _merged(given, update)
    with under_key(", ".join(path.name for path in files)):
        config = parse(Config, given)
        if not (config.studies or config.paper):
            raise InputError("it asks for nothing; add a study or `paper: true`")
        studies = {}
        for name, study in config.studies.items():
            with under_key(f"studies.{name}"):
                studies[name] = resolve(study)
        paper = PaperConfig() if config.paper is True else config.paper
        with under_key("paper"):
            bitmaps = load_bitmaps(paper) if isinstance(paper, PaperConfig) else None
    return Settings(studies, bitmaps, config.shard_seconds)
