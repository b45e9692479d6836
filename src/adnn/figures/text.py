"""Text in figures: symbols are typeset, and users' names stay as they were written."""

import re
from typing import Any

import xarray as xr

# The dimension of a figure's groups of cues. Like the other names that figures add to a table, it
# has a space, so that no parameter or measure can have it too.
GROUP = "group of cues"
_LETTER = "[A-Za-zΑ-Ωα-ω]"
_SUBSCRIPTED = re.compile(rf"\b({_LETTER})_([A-Za-z0-9]{{1,4}})\b")
_MATH = re.compile(r"(?<!\\)\$([^$]+)\$")
_GREEK = {"epsilon": "ε", "alpha": "α", "eta": "η", "xi": "ξ"}
_LONGEST_NAME = 32
_LONGEST_LABEL = 30


def plain(text: object) -> str:
    """Text that is drawn as it is written, dollar signs included."""
    return str(text).replace("$", r"\$")


def short(name: object) -> str:
    """A user's name for a tick, a title or a legend, where a long one would crowd out the data."""
    text = " ".join(str(name).split())
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME // 2]}…{text[1 - _LONGEST_NAME // 2 :]}"
    return plain(text)


def with_subscripts(text: str) -> str:
    """A phrase with real subscripts in place of `k_r` and the like."""
    return _SUBSCRIPTED.sub(r"$\1_{\2}$", plain(text))


def symbol(name: str) -> str:
    """A parameter or a state variable, typeset: a single letter is in italics."""
    name = _GREEK.get(name, name)
    return f"${name}$" if re.fullmatch(_LETTER, name) else with_subscripts(name)


def title(*names: str) -> str:
    """The names that are not empty, each made `short`, with commas between them."""
    return ", ".join(filter(None, map(short, names)))


def axis_symbol(values: xr.DataArray) -> str:
    return symbol(values.attrs.get("symbol") or str(values.name))


def axis_label(values: xr.DataArray) -> str:
    """With any units, which a measure's own dimension may have."""
    name, units = _axis_name(values), values.attrs.get("units")
    return f"{name} ({plain(units)})" if units else name


def _axis_name(values: xr.DataArray) -> str:
    """Such as "refractory decay k_r" or "cue gain", or else the axis's name alone."""
    long_name = values.attrs.get("long_name", "")
    written = axis_symbol(values)
    if long_name in ("", values.name) or len(long_name) > _LONGEST_LABEL:
        return written
    if written.startswith("$"):  # It is typeset, and not a word.
        return f"{with_subscripts(long_name)} {written}"
    return with_subscripts(long_name) if written in long_name else written


def value_text(value: Any) -> str:
    """Short, but with the digits that tell 0.90001 from 0.90002."""
    if not isinstance(value, float):
        return short(value)
    return f"−{-value:.6g}" if value < 0 else f"{value:.6g}"


def entry_name(entry: xr.DataArray) -> str:
    """One value of an axis, such as "k_r = 0.9". Names that explain themselves stand alone."""
    if entry.name in ("variant", "pattern", GROUP) and entry.dtype.kind in "UO":
        return short(entry.item())
    return f"{axis_symbol(entry)} = {value_text(entry.item())}"


def untypeset(text: str) -> str:
    """The plain form of a label, for a caption."""
    return without_math(text).replace(r"\$", "$")


def without_math(text: str) -> str:
    """Turn `$k_{r}$` back into `k_r`. A user's escaped dollar signs stay escaped."""
    return _MATH.sub(lambda match: re.sub("[{}]", "", match[1]), text)


def percentage(share: float) -> str:
    """In three digits, so that a few runs among hundreds are not rounded away."""
    return f"{100 * share:.3g}%"
