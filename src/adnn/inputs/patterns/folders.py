"""Which files in a folder are patterns."""

from pathlib import Path

from adnn.base.errors import InputError
from adnn.inputs.patterns.drawings import CELL
from adnn.inputs.patterns.images import IMAGES
from adnn.inputs.reading.opening import ARRAYS, TEXT, reading, shown
from adnn.inputs.reading.text_tables import is_word

# These cannot be read, but to pass over them could lose a pattern unnoticed.
_OTHER_DATA = (
    *(".xlsx", ".xls", ".ods", ".numbers", ".pkl", ".pickle", ".pt", ".h5", ".hdf5", ".parquet"),
    *(".svg", ".eps", ".heic", ".avif", ".jp2", ".psd", ".xcf", ".xbm", ".xpm", ".ico", ".tga"),
)
_LEFT_BY_SYSTEMS = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
_NOTES = ("readme", "license", "licence", "notes", "requirements", "changelog")


def visible(folder: Path) -> list[Path]:
    """A folder's entries in name order, without those that systems and editors leave behind."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{shown(folder)}: it cannot be listed ({error.strerror})") from None
    return [
        path
        for path in entries
        if not path.name.startswith((".", "~$"))
        and not path.name.endswith("~")
        and path.name.casefold() not in _LEFT_BY_SYSTEMS
    ]


def is_pattern_file(path: Path) -> bool:
    """Whether a file in a folder is meant as a pattern, and is not a script or notes."""
    suffix = path.suffix.casefold()
    if suffix not in TEXT:
        return suffix in (*ARRAYS, *IMAGES, *_OTHER_DATA)
    if path.stem.casefold() in _NOTES:
        return False
    return suffix != ".txt" or not _is_prose(path)


def _is_prose(path: Path) -> bool:
    """Whether it has words, and no line like a row of pixels, not even of mistyped ones."""
    with reading(path), path.open(encoding="utf-8", errors="replace") as stream:
        text = stream.read(2**16)
    if "\0" in text or any(map(_may_be_pixels, text.splitlines())):
        return False
    letters = set(filter(str.isalpha, text.casefold()))
    return len(letters) > 3


def _may_be_pixels(line: str) -> bool:
    cells = CELL.findall(line)
    marks = set("".join(cells))
    # Prose has lines of few marks too: empty ones, underlinings and a lone #.
    is_decoration = marks <= set("-=_") or cells == ["#"]
    is_drawn = len(marks) <= 2 and not is_decoration
    is_mostly_numbers = len(cells) > 1 and 2 * sum(map(is_word, cells)) < len(cells)
    return is_drawn or is_mostly_numbers
