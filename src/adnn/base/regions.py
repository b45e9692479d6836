"""Cutting sequences and arrays into parts of bounded size."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any


def cut(values: Any, parts: int) -> list[Any]:
    """At most that many slices of like length."""
    size = len(values)
    parts = min(parts, size)
    return [values[size * part // parts : size * (part + 1) // parts] for part in range(parts)]


def block_shape(shape: Sequence[int], items: int) -> list[int]:
    """The largest block of at most that many items that is contiguous in C order."""
    block = []
    for size in reversed(shape):
        block.append(max(1, min(size, items)))
        items //= size
    return block[::-1]


def regions(shape: Sequence[int], items: int) -> Iterator[tuple[slice, ...]]:
    """Cover an array with blocks of at most that many items, in C order."""
    block = block_shape(shape, items)
    cuts = [
        [slice(first, min(first + step, size)) for first in range(0, size, step)]
        for size, step in zip(shape, block, strict=True)
    ]
    return product(*cuts)
