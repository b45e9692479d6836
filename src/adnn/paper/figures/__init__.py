"""The paper's figures and five of ours, drawn from stored datasets.

Begin with `paper_figures`, which yields them all with their captions. `neuron_figures` has the
paper's Figures 1 to 6, `network_figures` has 7 to 17, and `rate_figures` has ours, A to E.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from adnn.figures.animation import Clip, save_animation
from adnn.figures.saving import save_captions, save_figure
from adnn.figures.style import NamedFigure, styled
from adnn.paper.bitmaps import SHAPE
from adnn.paper.contents import ANIMATION, FILM, PUBLISHED
from adnn.paper.evidence import Data, open_data
from adnn.paper.figures.network_figures import network_figures
from adnn.paper.figures.neuron_figures import neuron_figures
from adnn.paper.figures.rate_figures import rate_figures

_CLIPS = {"p5": "P5: 15% noise", "p4-noise33": "33% noise", "p6": "P6: untrained"}
_FRAMES = 56


def paper_figures(data: Data) -> Iterator[NamedFigure]:
    yield from rate_figures(data)
    yield from neuron_figures(data)
    yield from network_figures(data)


def animation_clips(data: Data) -> list[Clip]:
    """The last of the Ideal-M-AdNN's first 500 output frames, for each cue that is not stored."""
    output = data["orbits"]["output"].isel(time=slice(-_FRAMES, None))
    patterns = data["patterns"].sel(set=PUBLISHED)
    grids = {p: patterns["pixels"].sel(pattern=p).values.reshape(SHAPE) for p in ("p4", *_CLIPS)}
    drawn = json.loads(patterns.attrs["drawn"])
    clips = []
    for cue, title in _CLIPS.items():
        is_untrained = cue == "p6"
        clip = Clip(
            f"{title} (ours, unselected)" if cue in drawn else title,
            output.sel(run=cue).values.reshape(-1, *SHAPE),
            grids[cue],
            target=None if is_untrained else grids["p4"],
            target_name="" if is_untrained else "P4",
            first_step=output["time"][0].item(),
        )
        clips.append(clip)
    return clips


def draw_figures(folder: Path, out: Mapping[str, Path]) -> None:
    """Draw the datasets in `folder`, and write each of contents.FIGURE_FILES to its path."""
    data = open_data(folder)
    with styled():
        captions = {figure.name: save_figure(figure, out) for figure in paper_figures(data)}
    save_captions(captions, out)
    save_animation(animation_clips(data), out[ANIMATION], out[FILM])
