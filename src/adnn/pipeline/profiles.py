"""Bringing a release's changes into a Snakemake profile that its user has edited."""

import re
from typing import Any, NamedTuple

import yaml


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


class Merged(NamedTuple):
    text: str
    changed: list[str]  # the keys that were renewed
    complete: bool  # whether all that is new in the release could be taken in


def merge_profile(mine: str, original: str | None, shipped: str) -> Merged:
    """Make the changes from `original` to `shipped` in `mine`, for each key that it left alone.

    Outdated lines become comments, and new ones go to the end. Without an `original`, every key
    that differs counts as the user's edit.
    """
    try:
        merged = _merge(mine, original, shipped)
    except yaml.YAMLError:
        merged = None
    return merged or Merged(mine, [], complete=False)


def _merge(mine: str, original: str | None, shipped: str) -> Merged | None:
    own, new = _settings(mine), _settings(shipped)
    wanted, before, after = _values(mine), _values(original or ""), _values(shipped)
    lines, changed = mine.removesuffix("\n").split("\n"), []
    # The commands for other schedulers are comments, which their users have made settings.
    complete = _comments(shipped) <= _comments(original or mine)
    for key in before | after:
        if after.get(key) in (before.get(key), wanted.get(key)):
            continue
        switched_off = key not in own and re.search(rf"^# *{re.escape(key)}:", mine, re.M)
        if switched_off or wanted.get(key) != before.get(key):  # Both have changed it.
            complete = complete and key not in after
            continue
        changed.append(key)
        if key in own:
            del wanted[key]
            for number in own[key].lines:
                lines[number] = f"# {lines[number]}"
        if key in new:
            wanted[key] = after[key]
            lines += [shipped.split("\n")[number] for number in new[key].lines]
    text = "\n".join(lines) + "\n"
    # Lines cannot be edited in every layout that YAML allows.
    return Merged(text, changed, complete) if _values(text) == wanted else None
