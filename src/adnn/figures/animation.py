"""Output frames as an animated image."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_SIDE, _MARGIN, _TITLE = 180, 16, 24
_MILLISECONDS = 350  # Under three flashes a second, the usual limit for photosensitive readers.


def save_animation(clips: dict[str, np.ndarray], path: Path) -> None:
    """Play clips of shape (time, rows, columns) side by side, each under its title, as a GIF."""
    font = ImageFont.load_default(14)
    pictures = []
    for time, frames in enumerate(zip(*clips.values(), strict=True)):
        size = len(clips) * (_SIDE + _MARGIN) + _MARGIN, _SIDE + 2 * _TITLE
        picture = Image.new("L", size, 225)
        pen = ImageDraw.Draw(picture)
        for number, (title, frame) in enumerate(zip(clips, frames, strict=True)):
            left = _MARGIN + number * (_SIDE + _MARGIN)
            pixels = Image.fromarray(255 * frame.astype(np.uint8))
            picture.paste(pixels.resize((_SIDE, _SIDE), Image.Resampling.NEAREST), (left, _TITLE))
            pen.text((left, 4), title, 0, font)
        pen.text((_MARGIN, _TITLE + _SIDE + 4), f"frame {time + 1}", 0, font)
        pictures.append(picture)
    first, *rest = pictures
    first.save(path, "GIF", save_all=True, append_images=rest, duration=_MILLISECONDS, loop=0)
