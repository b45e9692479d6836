"""Figures 7 to 17: single runs of whole networks."""

import json
from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from adnn.figures import style
from adnn.figures.style import NamedFigure
from adnn.figures.text import symbol
from adnn.measures.regimes import Regime
from adnn.paper.bitmaps import SHAPE, STORED, cue_note
from adnn.paper.contents import PUBLISHED
from adnn.paper.evidence import Data, Evidence, variable

_ROLES = dict.fromkeys(STORED, "stored") | {"p5": "P4, 15% noise", "p6": "untrained"}
_HITS = "In these first 500 steps, a red dot marks a hit: an output that is exactly that pattern."


def _refractory(data: xr.Dataset) -> Figure:
    figure, (row,) = style.subplots(1, 2, (3.6, 3.0))
    formula = np.log(np.maximum(data["k_r"], data.attrs["k_f"]))
    formulas = formula, formula + np.log(data.attrs["neurons"])
    titles = {"adnn": "(a) AdNN", "ideal-m-adnn": "(b) Ideal-M-AdNN"}
    for axes, (variant, title), claimed in zip(row, titles.items(), formulas, strict=True):
        for stimulus, text in (("rest", "measured at rest"), ("p4", "measured with cue P4")):
            measured = data["lyapunov"].sel(variant=variant, stimulus=stimulus)
            axes.plot(data["k_r"], measured, ".-", linewidth=0.7, markersize=3.5, label=text)
        axes.plot(data["k_r"], claimed, "--", color=style.INK, label="the paper's formula")
        axes.set(title=title, xlabel=symbol("k_r"), ylabel=style.EXPONENT)
        style.zero_line(axes)
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _patterns(data: xr.Dataset) -> Figure:
    figure, grid = style.subplots(2, 6, (1.1, 1.15))
    for row, letter, name in zip(grid, "ab", data["set"].values, strict=True):
        for axes, (pattern, role) in zip(row, _ROLES.items(), strict=True):
            pixels = data["pixels"].sel(set=name, pattern=pattern).values
            style.bitmap(axes, pixels, SHAPE, f"{pattern.upper()}: {role}")
        row[0].set_ylabel(f"({letter}) {data['label'].sel(set=name).item()}", fontsize="small")
    return figure


def _frames(orbits: xr.Dataset) -> Figure:
    figure, grid = style.subplots(4, 9, (0.65, 0.8))
    output = orbits["output"].sel(run="rest").values
    frames = [np.zeros_like(output[0]), *output]  # Every run starts from x = 0.
    for time, (axes, frame) in enumerate(zip(grid.flat, frames, strict=False)):
        style.bitmap(axes, frame, SHAPE, f"t = {time}")
    return figure


def _distances(orbits: xr.Dataset, run: str, cue: str) -> Figure:
    names = list(dict.fromkeys([*STORED, cue]))
    figure, grid = style.subplots(len(names), 1, (6.2, 0.95), sharex=True, sharey=True)
    for axes, name in zip(grid.flat, names, strict=True):
        distance = orbits["distance"].sel(run=run, pattern=name)
        hits = distance["time"].values[distance.values == 0]
        axes.plot(distance["time"], distance, linewidth=0.5)
        axes.plot(hits, np.zeros(len(hits)), ".", color=style.RED, markersize=2.5)
        axes.set(ylim=(-8, 100), yticks=[0, 50, 100], xlim=(0, orbits.sizes["time"]))
        axes.set_title(
            f"{name.upper() if name in STORED else 'the cue'}: {len(hits)} hits", loc="left", pad=2
        )
    grid[-1, 0].set_xlabel("step")
    figure.supylabel("Hamming distance of the output", fontsize="medium")
    return figure


def _phases(phases: xr.Dataset, run: str) -> Figure:
    figure, grid = style.subplots(3, 3, (2.0, 1.7), sharex=True, sharey=True)
    potential = phases["potential"].sel(run=run)
    global_neuron = phases.attrs["global_neuron"]
    # Each distinct point is drawn once, from the first step that has it.
    _, first = np.unique(potential.round(6).transpose("time", ...), axis=0, return_index=True)
    points = len(first)
    for axes, number in zip(grid.flat, range(80, 89), strict=True):
        own = potential.sel(neuron=number - 1)
        style.dots(
            axes,
            potential.sel(neuron=global_neuron)[first],
            own[first],
            size=3.5 if points < 100 else 1.3,
            alpha=1,
        )
        axes.set(
            title=f"neuron {number}", xlabel=f"η + ξ of neuron {global_neuron + 1}", ylabel="η + ξ"
        )
        axes.label_outer()
    figure.suptitle(
        f"{points:,} distinct points in {phases.sizes['time']:,} steps", fontsize="medium"
    )
    return figure


def _shorter_period(frames: np.ndarray, period: int) -> int | None:
    """The output's own period, if thresholding hides the difference between parts of the cycle."""
    last = frames[-2 * period :]
    for lag in range(1, period):
        if period % lag == 0 and (last[lag:] == last[:-lag]).all():
            return lag
    return None


def _outcome(data: Data, cue: str) -> str:
    """What one cue gives after the transient, and how typical of its kind that is."""
    run = data["named_cues"].sel(stimulus=cue).squeeze()
    regime = Regime(run["regime"].item())
    period = run["period"].item()
    text = f"After the transient this run is {regime.name.lower()}"
    text += f", with period {period} and exponent" if period else ", with exponent"
    text += f" {run['lyapunov'].item():.3f}".replace("-", "−")
    if lag := _shorter_period(data["orbits"]["output"].sel(run=cue).values, period):
        text += f" (that is the state's period; the output drawn here repeats every {lag} steps)"
    others = Evidence.of(data, "recognition", (PUBLISHED,))
    if cue == "p6":
        untrained = others.sel(stimulus=["random"], noise=0)
        rate = untrained.rates(lambda runs: runs["regime"] == Regime.CHAOTIC)[PUBLISHED]
        return f"{text}. Of {rate.runs:,} random cues, {rate.share:.0%} are chaotic."
    alike = others.sel(stimulus=["p4"], noise=0.15 if cue == "p5" else 0.33)
    rate = alike.rates(variable("recognised"))[PUBLISHED]
    verb = "is" if run["recognised"] else "is not"
    return f"{text}; P4 {verb} recognised. Of {rate.runs:,} such cues, {rate.share:.0%} are."


def _numbered(data: Data) -> Iterator[tuple[int, Figure, str, tuple[str, ...]]]:
    """Each figure's number and caption, and which of the cues P5, P6 and P4-noise33 it shows."""
    orbits, phases, patterns = data["orbits"], data["phases"], data["patterns"]
    window = "Neurons are counted from 1, as in the paper. Our choice: steps 5,001 to 7,000."
    yield (
        7,
        _refractory(data["refractory_exponents"]),
        "The largest exponent against k_r in steps of 0.02, with k_f = 0.2: (a) by Algorithm 1, "
        "beside max(log k_f, log k_r); (b) by Algorithm 2, beside log N plus that. The paper "
        "names no input, so we show two, each for 2,000 steps, after 2,000 in (a) and 5,000 "
        "in (b).",
        (),
    )
    first, second = patterns["origin"].values
    caption = f"The two sets of 10 × 10 patterns. (a) {first} (b) {second}"
    yield 8, _patterns(patterns), caption, ("p5", "p6")
    yield 9, _frames(orbits), "The Ideal-M-AdNN's first 36 output frames at rest.", ()
    caption = f"The Ideal-M-AdNN shown the stored pattern P4. {_HITS}"
    yield 10, _distances(orbits, "p4", "p4"), caption, ()
    yield 11, _phases(phases, "p4"), f"Phase plots for the cue P4. {window}", ()
    for number, cue, what in (
        (12, "p5", "P5, which is P4 with 15% noise"),
        (14, "p4-noise33", "P4 with 33% noise"),
        (15, "p6", "the untrained pattern P6"),
    ):
        caption = f"The Ideal-M-AdNN shown {what}. {_HITS} {_outcome(data, cue)}"
        yield number, _distances(orbits, cue, cue), caption, (cue,)
        if cue in phases["run"]:
            caption = f"Phase plots for the cue {cue.upper()}. {window}"
            yield number + 1, _phases(phases, cue), caption, (cue,)
    caption = "The M-AdNN, with the last neuron as the global one, shown the untrained pattern P6."
    yield 17, _distances(orbits, "m-adnn p6", "p6"), f"{caption} {_HITS}", ("p6",)


def network_figures(data: Data) -> Iterator[NamedFigure]:
    drawn = json.loads(data["patterns"].attrs["drawn"])
    for number, figure, caption, cues in _numbered(data):
        note = cue_note(drawn, *cues)
        if number == 8 and note:
            note = f"In (a), {note}"
        style.footnote(figure, note)
        yield NamedFigure(f"fig{number:02}", figure, f"{caption} {note}".strip())
