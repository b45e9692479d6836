"""What can be said of a run with yes or no. The share of runs with a yes is a rate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xarray as xr

from adnn.analysis.metadata import has_flows, has_patterns
from adnn.analysis.pieces import Piece
from adnn.measures.regimes import Regime, regime_names
from adnn.study.memory.recognition import own_hits


class Outcome(NamedTuple):
    long_name: str
    test: Callable[[Piece], np.ndarray]
    has_interval: bool = False
    is_baseline: bool = False  # Then it depends on the cue alone, and not on the network's run.


def nearest_rule(piece: Piece) -> np.ndarray:
    """The baseline's answer: the nearest pattern's position, or -1 past this point's tolerance."""
    tolerance = piece.read("default_tolerance")
    if "tolerance" in piece.runs.coords:
        given = piece.read("tolerance")
        tolerance = np.where(np.isnan(given), tolerance, given)
    near = piece.read("nearest_distance") <= np.round(tolerance * piece.read("neurons"))
    return piece.position(np.where(near, piece.read("nearest"), -1))


def hopfield_answer(piece: Piece) -> np.ndarray:
    return piece.position(piece.read("hopfield"))


def _in_regime(name: str, has_interval: bool) -> Outcome:
    regime = Regime[name.upper()]
    return Outcome(f"share of {name} runs", lambda piece: piece.regime == regime, has_interval)


_OF_RECOGNITION = {
    "ideal": Outcome(
        "share of ideal runs", lambda piece: piece.read("ideal") == 1, has_interval=True
    ),
    "recognised": Outcome(
        "share of runs that recognise their cue",
        lambda piece: piece.read("recognised") == 1,
        has_interval=True,
    ),
}
_OF_PATTERNS = {
    "target_seen": Outcome(
        "share of runs that show the cue's pattern",
        lambda piece: own_hits(piece.hits, piece.target) > 0,
    ),
    "other_seen": Outcome(
        "share of runs that show another stored pattern",
        lambda piece: piece.hits.sum(axis=-1) > own_hits(piece.hits, piece.target),
    ),
    "echoed": Outcome(
        "share of runs that show the cue itself", lambda piece: piece.read("echoes") > 0
    ),
    "nearest_rule": Outcome(
        "share of cues on which the nearest-pattern rule is right",
        lambda piece: nearest_rule(piece) == piece.target,
        has_interval=True,
        is_baseline=True,
    ),
    "hopfield": Outcome(
        "share of cues on which a Hopfield network is right",
        lambda piece: hopfield_answer(piece) == piece.target,
        has_interval=True,
        is_baseline=True,
    ),
}


def outcomes_of(runs: xr.Dataset) -> dict[str, Outcome]:
    with_patterns = has_patterns(runs)
    regimes = {
        name: _in_regime(name, has_interval=not with_patterns)
        for name in regime_names(has_flows(runs))
    }
    return _OF_RECOGNITION | regimes | _OF_PATTERNS if with_patterns else regimes
