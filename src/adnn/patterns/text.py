"""Reading a grid of numbers from text, as people type it and spreadsheets save it."""

import re

import numpy as np

from adnn.errors import InputError

_COMMENT = re.compile(r"(^|\s)#\s.*")  # The space tells it from a spreadsheet's #N/A.
_WORDS = {"true": 1.0, "false": 0.0}
_TIDY = str.maketrans({"−": "-", "–": "-", '"': "", "'": "", "[": "", "]": ""})


def _cells(line: str) -> list[str]:
    for separator in ";\t|":
        if separator in line.strip():
            # Beside such a separator, a comma can only be a decimal mark.
            return [cell.strip().replace(",", ".") for cell in line.split(separator)]
    if "," in line and not re.fullmatch(r"\s*\S+,\d+(\s+\S+,\d+)+\s*", line):
        return [cell.strip() for cell in line.split(",")]
    cells = line.replace(",", ".").split()
    return list(cells[0]) if len(cells) == 1 and re.fullmatch("[01]+", cells[0]) else cells


def _number(cell: str) -> float | None:
    try:
        return float(_WORDS.get(cell.casefold(), cell))
    except ValueError:
        return None


def _is_title(cells: list[str], below: list[str]) -> bool:
    """Whether a line above the grid is a title or a header, rather than a row with a typo."""
    filled = [cell for cell in cells if cell]
    if len(filled) == 1 and len(filled[0]) == len(below) > 1:
        filled = list(filled[0])
        return 2 * sum(letter in "01" for letter in filled) <= len(filled)
    numbers = [number for cell in filled if (number := _number(cell)) is not None]
    if len(numbers) == len(filled):
        return _counts_up(numbers)
    return 2 * sum(number in (0, 1, -1, 255) for number in numbers) <= len(filled)


def _counts_up(numbers: list[float] | np.ndarray) -> bool:
    """Whether these are row or column numbers, which three pixels can never be."""
    return len(numbers) > 2 and numbers[0] in (0, 1) and bool(np.all(np.diff(numbers) == 1))


def parse_grid(text: str) -> np.ndarray:
    lines = enumerate(text.translate(_TIDY).splitlines(), start=1)
    rows = [(n, cells) for n, line in lines if any(cells := _cells(_COMMENT.sub("", line)))]
    while len(rows) > 1 and _is_title(rows[0][1], rows[-1][1]):
        del rows[0]
    if not rows:
        raise InputError("it is empty; it should hold a grid of 0 and 1")

    margin = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in rows)
    grid: list[list[float | None]] = []
    for line, cells in rows:
        cells = cells[margin : 1 + max(i for i, cell in enumerate(cells) if cell)]
        grid.append([_number(cell) for cell in cells])
        if None in grid[-1]:
            cell = cells[grid[-1].index(None)]
            found = repr(cell[:20]) if cell else "an empty cell"
            raise InputError(f"line {line} has {found}; write 0 or 1 there")
        if len(cells) != len(grid[0]):
            raise InputError(
                f"line {line} has {len(cells)} values but line {rows[0][0]} has {len(grid[0])}; "
                "make all rows equally long"
            )
    values = np.array(grid, float)
    return values[:, 1:] if values.shape[1] > 1 and _counts_up(values[:, 0]) else values
