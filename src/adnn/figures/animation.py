"""Output frames in motion: as a GIF, and as JSON that the report plays and pauses."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from adnn.figures import style
from adnn.figures.fonts import find_glyphs
from adnn.figures.text import plain, short

_MILLISECONDS = 350  # Under three flashes a second, the usual limit for photosensitive readers.
_DPI = 100


class Clip(NamedTuple):
    title: str
    frames: np.ndarray  # (time, rows, columns)
    cue: np.ndarray | None = None  # (rows, columns); None at rest
    target: np.ndarray | None = None  # the stored pattern that the cue stands for
    target_name: str = ""
    first_step: int = 1


def save_animation(clips: Sequence[Clip], gif_path: Path, json_path: Path) -> None:
    """Play clips of one length side by side, each with its title, its cue and its target."""
    first, *rest = _pictures(clips)
    first.save(gif_path, "GIF", save_all=True, append_images=rest, duration=_MILLISECONDS, loop=0)
    rows, columns = clips[0].frames.shape[1:]
    film = {"rows": rows, "columns": columns, "milliseconds": _MILLISECONDS}
    panels = [_as_json(clip) for clip in clips]
    json_path.write_text(json.dumps({**film, "panels": panels}), encoding="utf-8")


def _bits(pixels: np.ndarray | None) -> str | None:
    """The pixels row by row, as a text such as "0110"."""
    return None if pixels is None else (pixels.astype(np.uint8) + ord("0")).tobytes().decode()


def _as_json(clip: Clip) -> dict[str, Any]:
    return {
        "title": clip.title,
        "first_step": int(clip.first_step),
        "cue": _bits(clip.cue),
        "target": _bits(clip.target),
        "target_name": clip.target_name,
        "frames": [_bits(frame) for frame in clip.frames],
    }


@style.styled()
def _pictures(clips: Sequence[Clip]) -> list[Image.Image]:
    """The still parts are drawn once, and each frame is painted over them."""
    shape = clips[0].frames.shape[1:]
    figure = style.new_figure(3.2 * len(clips), 2.6)
    figure.set_dpi(_DPI)
    moving = []
    for clip, part in zip(clips, figure.subfigures(1, len(clips), squeeze=False)[0], strict=True):
        grid = part.add_gridspec(2, 2, width_ratios=[1, 2.3])
        part.suptitle(plain(clip.title), fontsize="medium")
        stills = {"cue": clip.cue, f"target {short(clip.target_name)}".strip(): clip.target}
        for row, (title, pixels) in enumerate(stills.items()):
            axes = part.add_subplot(grid[row, 0])
            if pixels is None:
                axes.text(0.5, 0.5, f"no {title}", ha="center", va="center", color=style.GREY)
                axes.set_axis_off()
            else:
                style.bitmap(axes, pixels, shape, title)
        moving.append(part.add_subplot(grid[:, 1]))
        style.bitmap(moving[-1], clip.frames[0], shape, " ")
    find_glyphs(figure)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    pictures = []
    for time in range(len(clips[0].frames)):
        canvas.restore_region(background)
        for clip, axes in zip(clips, moving, strict=True):
            axes.images[0].set_data(clip.frames[time])
            axes.title.set_text(f"output at step {clip.first_step + time:,}")
            for artist in (axes.images[0], axes.title, *axes.spines.values()):
                axes.draw_artist(artist)
        pictures.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("L"))
    return pictures
