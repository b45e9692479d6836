"""Reading config files into studies, refusing bad ones before any job starts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from adnn.api.config import Config, PaperConfig, resolve
from adnn.base.errors import InputError, under_key
from adnn.base.parsing import parse
from adnn.base.paths import with_shareable_paths
from adnn.study.spec import Study

DEFAULT_CONFIG = Path("config.yaml")
# Of YAML's guesses at what an unquoted word means, only those for null and `<<` are kept.
TEXT_RESOLVERS = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


@dataclass(frozen=True)
class Settings:
    studies: dict[str, Study]
    paper: PaperConfig | None
    shard_seconds: float
    keys: dict[str, Any]  # each study's keys as the user wrote them, as the report shows them


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the config model to type, so that `no` or `010` can be a name."""

    yaml_implicit_resolvers = TEXT_RESOLVERS

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if isinstance(node, yaml.MappingNode):  # A tag such as `!!map 3` brings other nodes here.
            _refuse_repeated_keys(node)
        return super().construct_mapping(node, deep)


def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in node.value:
        text = str(key.value)
        if text in seen:
            line = key.start_mark.line + 1
            raise InputError(f"line {line}: the key '{text}' is repeated; remove or rename one")
        seen.add(text)


def read_config(path: Path, loader: type[yaml.SafeLoader] = _TextLoader) -> dict[str, Any]:
    with under_key(f"{path!s:.200}"):
        try:
            given = yaml.load(path.read_bytes(), loader)
        except OSError as error:
            raise InputError(f"{error.strerror}; `adnn init DIR` starts a study folder") from None
        except InputError:  # It is a ValueError, which would be reworded below.
            raise
        except yaml.YAMLError as error:
            said = " ".join(str(error).replace('in "<byte string>", ', "in ").split())
            raise InputError(f"not valid YAML: {said:.300}") from None
        except (ValueError, LookupError, AttributeError) as error:  # as from `!!int many`
            raise InputError(f"a value does not fit its YAML tag or form: {error!s:.100}") from None
        except RecursionError:
            raise InputError("it is nested too deeply") from None
        if not isinstance(given, dict):
            raise InputError("it has no keys; add `studies:` or `paper: true`")
    return given


def _merged(base: Any, update: Any) -> Any:
    """Mappings are merged at every depth, with their keys as text. Anything else is replaced."""
    if not (isinstance(base, Mapping) and isinstance(update, Mapping)):
        return update
    base = {str(key): value for key, value in base.items()}
    return base | {str(key): _merged(base.get(str(key)), new) for key, new in update.items()}


def load_settings(files: Sequence[Path], overrides: Mapping[str, Any]) -> Settings:
    """Later files, and then the overrides, update earlier ones key by key."""
    given: Any = {}
    for update in [*map(read_config, files), overrides]:
        given = _merged(given, update)
    with under_key(", ".join(path.name for path in files) or "config"):
        config = parse(Config, given)
        if not (config.studies or config.paper):
            raise InputError("it asks for nothing; add a study or `paper: true`")
        studies = {}
        for name, study in config.studies.items():
            with under_key(f"studies.{name}"):
                studies[name] = resolve(study)
    paper = PaperConfig() if config.paper is True else (config.paper or None)
    keys = {str(name): study for name, study in given.get("studies", {}).items()}
    plain_keys = json.loads(json.dumps(keys, default=str))  # They travel in a request, as JSON.
    return Settings(studies, paper, config.shard_seconds, with_shareable_paths(plain_keys))
