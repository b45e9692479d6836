"""Images as grey levels, where lighter is greater."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.patterns.levels import check_finite, otsu
from adnn.inputs.reading.opening import check_values

IMAGES = (
    *(".png", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".pnm"),
)
_FORMATS = ("PNG", "BMP", "GIF", "JPEG", "TIFF", "WEBP", "PPM")
_PHOTOMETRIC_TAG = 262  # The TIFF tag that says whether 0 is black or white,
_WHITE_IS_ZERO = 0  # and its value for the latter.


class Picture(NamedTuple):
    greys: np.ndarray  # (frame, row, column)
    threshold: float  # the default


def read_image(path: Path) -> Picture:
    from PIL import Image

    try:
        opened = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(f"it is too large ({error}); shrink it") from None
    with opened:
        # A camera's JPEG may carry previews as further frames.
        count = 1 if opened.format == "MPO" else getattr(opened, "n_frames", 1)
        frames = []
        for index in range(count):
            opened.seek(index)
            check_values((count, opened.height, opened.width))
            frames.append(_greys(opened))
    if len({frame.shape for frame in frames}) > 1:
        raise InputError("its frames differ in size; save each in a file of its own")
    greys = np.array(frames)
    return Picture(greys, _threshold(greys))


def _full_scale(greys: np.ndarray) -> float:
    """The level of white: that of the smallest usual scale that holds all the levels."""
    top = float(greys.max())
    return next((scale for scale in (1, 255, 65535) if top <= scale), top)


def _greys(opened: Any) -> np.ndarray:
    from PIL import ImageOps

    image = ImageOps.exif_transpose(opened)
    if image.mode.startswith(("I", "F")):  # Pillow would clip integers and floats to 8 bits.
        greys = np.asarray(image, float)
        check_finite(greys)
        if opened.format == "TIFF" and opened.tag_v2.get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO:
            return _full_scale(greys) - greys  # Pillow does this only up to 8 bits.
        return greys
    colours = image.convert("RGBA")
    greys, alpha = np.moveaxis(np.asarray(colours.convert("LA")), -1, 0)
    opaque = alpha >= 128
    if not opaque.all():
        return _on_opposite_background(greys, opaque)
    if np.ptp(greys) <= 1:
        rgb_ranges = np.ptp(np.asarray(colours), axis=(0, 1))[:3]
        if rgb_ranges.max() > 16:
            raise InputError("its colours are equally light; save it in black and white")
    return greys


def _on_opposite_background(greys: np.ndarray, opaque: np.ndarray) -> np.ndarray:
    """A drawing in one colour on a transparent background, which gets the other colour."""
    if not opaque.any():
        raise InputError("it is wholly transparent; save it in black and white")
    ink = greys[opaque]
    white = ink > _full_scale(ink) / 2
    has_one_colour = white.any() == white.all() and np.ptp(ink) <= 25
    if not has_one_colour:
        raise InputError("its transparent pixels could be black or white; fill them in")
    return 255 * (opaque == white[0]).astype(np.uint8)


def _threshold(greys: np.ndarray) -> float:
    """Mid-grey for an image that is plainly dark and light, and Otsu's for any other."""
    levels, counts = np.unique(greys, return_counts=True)
    scale = _full_scale(levels)
    shades = levels / scale
    has_shades = len(levels) > 2
    is_blank = len(levels) == 1 or (has_shades and shades[0] > 0.9)  # such as an empty page's scan
    has_dark_and_light = shades[0] <= 0.5 < shades[-1]
    has_few_mid_greys = counts[np.abs(shades - 0.5) < 0.1].sum() <= 0.1 * counts.sum()
    if is_blank or (has_shades and has_dark_and_light and has_few_mid_greys):
        return scale / 2
    return otsu(levels, counts)
