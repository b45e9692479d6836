"""Which stored pattern a user's cue belongs to, and a name of its own for each cue."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from adnn.base.errors import InputError
from adnn.inputs.patterns.pattern import Pattern, in_words

_BREAK = re.compile("[-_. ]")  # where the stored pattern's name may end in a cue's, as in a-2


def target_of(cue: Pattern, stored: Mapping[str, None]) -> str:
    """The stored pattern of that label, or the longest name with which the cue's name starts."""
    if cue.label:
        if cue.label in stored:
            return cue.label
        fix = "rename it, or leave it out (in a file, with 'only')"
        if any(name.rpartition("-")[0] == cue.label for name in stored):  # such as 7-1203
            fix = "store one pattern per label, with 'take' or 'average: true'"
        raise InputError(
            f"{cue.origin} belongs to '{cue.label}', but the stored patterns are "
            f"{in_words(list(stored))}; {fix}"
        )
    if cue.stack_file:
        raise InputError(
            f"{cue.stack_file} has no labels; add 'labels', or give it under its stored "
            f"pattern, as in {{{next(iter(stored))}: {{file: ...}}}}"
        )
    breaks = [mark.start() for mark in _BREAK.finditer(cue.name)]
    for end in [len(cue.name), *reversed(breaks)]:
        if cue.name[:end] in stored:
            return cue.name[:end]
    raise InputError(
        f"{cue.origin} is named after no stored pattern; put it in a subfolder of that name, or "
        f"list cues by stored pattern, as in {{{next(iter(stored))}: [{cue.origin}]}}"
    )


def named_apart(cues: list[Pattern], taken: set[str]) -> list[Pattern]:
    """Where names clash, put the folders' names before them, as in noisy-0.

    Each round takes one more folder. Cues that no folder tells apart keep their names.
    """
    names = [cue.name for cue in cues]
    for depth in count(1):
        uses = Counter(names)
        lengthened = False
        for index, cue in enumerate(cues):
            if uses[names[index]] > 1 or names[index] in taken:
                folders = _folders_of(cue)
                names[index] = "-".join([*folders[-depth:], cue.name])
                if depth <= len(folders):
                    lengthened = True
        if not lengthened:
            break
    uses = Counter(names)
    return [
        cue if name == cue.name or uses[name] > 1 else replace(cue, name=name)
        for cue, name in zip(cues, names, strict=True)
    ]


def _folders_of(cue: Pattern) -> list[str]:
    """The names that may go before a cue's, the outermost first.

    Results hold these names, so one word stands for the study's folder and those above it.
    """
    if cue.from_array:
        return ["cue"]
    folders = Path(os.path.relpath(Path(cue.origin).parent)).parts
    if ".." in folders:
        return ["outside", *(folder for folder in folders if folder != "..")]
    return ["cue", *folders]
