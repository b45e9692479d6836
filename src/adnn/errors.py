"""The error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it, and the fix."""


def suggest(word: object, known: Iterable[str]) -> str:
    """The known name that was probably meant, or else the choices."""
    names = {name.casefold(): name for name in known}
    if close := get_close_matches(str(word).casefold(), names, n=1):
        return f"did you mean '{names[close[0]]}'?"
    return "use one of " + ", ".join(list(names.values())[:30])
