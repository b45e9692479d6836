"""The error that bad input raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it, and the fix.

    Examples:
        >>> try:
        ...     adnn.sweep("adachi", k_rr=0.9)
        ... except adnn.InputError as error:
        ...     message = str(error)
    """


def suggest(word: object, known: Iterable[str]) -> str:
    """The known name that was probably meant, or else the choices."""
    names = {name.casefold(): name for name in known}
    if close := get_close_matches(str(word).casefold(), names, n=1):
        return f"did you mean '{names[close[0]]}'?"
    return "use one of " + ", ".join(list(names.values())[:30])


@contextmanager
def under_key(key: str) -> Iterator[None]:
    """Say in which key of the config a fault lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
