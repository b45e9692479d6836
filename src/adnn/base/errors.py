"""The error that bad input raises, and the common parts of its messages."""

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


def closest(word: object, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that was probably meant, whatever its case, or None if none is close.

    `cutoff` is how alike the two must be, from 0 to 1.
    """
    names = _by_casefold(known)
    close = get_close_matches(str(word).casefold(), names, n=1, cutoff=cutoff)
    return names[close[0]] if close else None


def suggest(word: object, known: Iterable[str]) -> str:
    """The end of a message: the known name that was probably meant, or else the choices."""
    names = list(_by_casefold(known).values())
    if (meant := closest(word, names)) is not None:
        return f"did you mean '{meant}'?"
    return "use one of " + ", ".join(names[:30])


def _by_casefold(names: Iterable[str]) -> dict[str, str]:
    return {name.casefold(): name for name in names}


@contextmanager
def under_key(key: str) -> Iterator[None]:
    """Say in which key of the config a fault lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
