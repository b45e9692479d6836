"""Reading one pattern, a grid of 0 and 1, from a file."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from adnn import limits
from adnn.errors import InputError
from adnn.patterns.text import parse_grid

_TEXT = (".txt", ".csv", ".tsv")
_IMAGES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff", ".pbm", ".pgm", ".webp")
_STRAYS = ("thumbs.db", "desktop.ini", "readme", "readme.md", "readme.txt", "license")


def pattern_files(folder: Path) -> list[Path]:
    """A folder's files in name order, without those that systems and editors leave behind."""
    return sorted(
        path
        for path in folder.iterdir()
        if not path.is_dir()
        and not path.name.startswith((".", "~$"))
        and not path.name.endswith("~")
        and path.name.casefold() not in _STRAYS
    )


def to_bits(values: ArrayLike) -> np.ndarray:
    """0/1, -1/+1 or 0/255 values as 0 and 1."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError("it is not a regular array of numbers") from None
    if array.size == 0:
        raise InputError("it is empty; it should hold a grid of 0 and 1")
    levels = np.unique(array).tolist()
    if not any(set(levels) <= pair for pair in ({0, 1}, {-1, 1}, {0, 255})):
        shown = ", ".join(f"{level:g}" for level in levels[:6]) + ", ..." * (len(levels) > 6)
        raise InputError(f"it has the values {shown}; use 0 and 1, -1 and 1, or 0 and 255")
    return (array > 0).astype(np.uint8)


def read_pattern(path: Path) -> np.ndarray:
    try:
        grid = _read(path)
        _check_size(grid.size)
        if grid.ndim > 2:
            raise InputError(f"it has shape {grid.shape}; save each pattern as a 2-D array")
        return np.atleast_2d(grid)
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: it cannot be read ({error}); save it again") from None


def _check_size(pixels: int) -> None:
    if pixels > limits.NEURONS:
        raise InputError(
            f"it has {pixels:,} pixels, over the {limits.NEURONS:,} allowed; shrink it"
        )


def _read(path: Path) -> np.ndarray:
    suffix = path.suffix.casefold()
    if path.stat().st_size > limits.PATTERN_FILE_BYTES:
        raise InputError(f"it is over {limits.PATTERN_FILE_BYTES >> 20} MiB; shrink it")
    if suffix in _TEXT:
        return to_bits(parse_grid(path.read_text(encoding="utf-8-sig")))
    if suffix == ".npy":
        return to_bits(np.squeeze(np.load(path)))
    if suffix in _IMAGES:
        return _read_image(path)
    raise InputError("it is not a .txt, .csv, .npy or image file; convert it or move it away")


def _read_image(path: Path) -> np.ndarray:
    from PIL import Image, ImageOps

    try:
        opened = Image.open(path)
    except Image.DecompressionBombError as error:
        raise InputError(f"it is too large ({error}); shrink it") from None
    with opened:
        _check_size(opened.width * opened.height)
        if getattr(opened, "n_frames", 1) > 1:
            raise InputError("it has several frames; save each pattern in a file of its own")
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to 8 bits.
        grey, opaque = np.asarray(image, float), np.ones(image.size[::-1], bool)
    else:
        grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA"), float), -1, 0)
        opaque = alpha >= 128
    if not opaque.any():
        raise InputError("it is wholly transparent; save it in black and white")
    level = grey / next(top for top in (1, 255, 65535, np.inf) if grey.max() <= top)
    white, seen = level > 0.5, level[opaque]
    one_colour = white[opaque].all() or not white[opaque].any()
    if np.mean(np.abs(seen - 0.5) < 0.1) > 0.1 or (one_colour and np.ptp(seen) > 0.1):
        raise InputError("its shades do not split into dark and light; save it in black and white")
    if not opaque.all():
        if not one_colour:
            raise InputError("its transparent pixels could be black or white; fill them in")
        white[~opaque] = not white[opaque][0]  # A drawing in one colour: the ground is the other.
    return white.astype(np.uint8)
