"""Finding events in a series that comes piece by piece, in memory that does not grow with it.

An event is a rise through zero, or a maximum. Times count the steps from the series' first value.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.engine import interpolation
from adnn.engine.interpolation import BEFORE, SAMPLES
from adnn.engine.jit import helper, kernel
from adnn.engine.tangents import generic_entry

_TALLY = np.dtype(
    [
        ("count", np.int64),
        ("first", np.float64),  # the time of the first event
        ("last", np.float64),
        ("first_interval", np.float64),
        ("squares", np.float64),  # the sum of (interval - first_interval) ** 2
        ("late_from", np.float64),  # The events after this time are also counted apart,
        ("late", np.int64),  # here.
        ("rising", np.bool_),  # whether the series' latest change was upward
    ],
    align=True,
)


class Kept(NamedTuple):
    """A random sample of each run's events, as (run, slot). A slot without one has NaN."""

    time: np.ndarray
    interval: np.ndarray  # since the event before
    value: np.ndarray  # of the quantity that is shown


class _Piece(NamedTuple):
    trigger: np.ndarray  # (run, time): the series whose events are found
    shown: np.ndarray  # the same: the one whose values are kept
    begins: int  # the time of its first value
    # The steps to look at are those that lead on from these indices.
    first: int
    stop: int


class EventFinder:
    """Tallies the events of some runs, and keeps up to `keep` of each run's."""

    def __init__(self, runs: int, maxima: bool, interpolates: bool, keep: int = 0) -> None:
        self._maxima, self._interpolates = maxima, interpolates
        self.tally = np.zeros(runs, _TALLY)
        self.kept = Kept(*np.full((3, runs, keep), np.nan))
        self._previous: _Piece | None = None

    def add(self, runs: slice, trigger: np.ndarray, shown: np.ndarray, is_last: bool) -> None:
        """Take the next values of these runs. Other runs may follow only after their last ones."""
        begins = first = 0
        if (before := self._previous) is not None:  # Its end is needed for interpolation.
            dropped = max(0, before.trigger.shape[1] - SAMPLES)
            begins, first = before.begins + dropped, before.stop - dropped
            is_one_series = shown is trigger
            trigger = np.hstack([before.trigger[:, dropped:], trigger])
            shown = trigger if is_one_series else np.hstack([before.shown[:, dropped:], shown])
        length = trigger.shape[1]
        stop = length - 1 if is_last else (length - 1 - BEFORE if length >= SAMPLES else 0)
        piece = _Piece(
            np.ascontiguousarray(trigger), np.ascontiguousarray(shown), begins, first, stop
        )
        kept = Kept(*(part[runs] for part in self.kept))
        _scan(piece, self._maxima, self._interpolates, self.tally[runs], kept, np.empty(SAMPLES))
        self._previous = None if is_last else piece

    def intervals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each run's mean interval, if it has one, and their deviation, if it has two."""
        tally = self.tally
        count = np.where(tally["count"] > 1, tally["count"] - 1, np.nan)
        mean = (tally["last"] - tally["first"]) / count
        variance = tally["squares"] / count - (mean - tally["first_interval"]) ** 2
        return mean, np.where(count > 1, np.sqrt(np.maximum(variance, 0)), np.nan)


@kernel
def _scan(
    piece: _Piece,
    maxima: bool,
    interpolates: bool,
    tallies: np.ndarray,
    kept: Kept,
    polynomial: np.ndarray,
) -> None:
    for run in range(len(tallies)):
        series, rising = piece.trigger[run], tallies[run].rising
        for step in range(piece.first, piece.stop):
            now, following = series[step], series[step + 1]
            if maxima:  # That of a plateau lies at its end.
                happens = rising and following < now
                rising = following > now or (rising and following == now)
            else:
                happens = now < 0 <= following
            if happens:
                time, value = _locate(piece, run, step, maxima, interpolates, polynomial)
                _note(tallies[run], kept, run, time, value)
        tallies[run].rising = rising


@helper
def _locate(
    piece: _Piece, run: int, step: int, maxima: bool, interpolates: bool, polynomial: np.ndarray
) -> tuple[float, float]:
    """An event's time, and the shown value then."""
    series, shown = piece.trigger[run], piece.shown[run]
    is_plateau = maxima and series[step - 1] == series[step]
    if is_plateau or not interpolates:
        index = step if maxima else step + 1
        return float(piece.begins + index), shown[index]
    first = max(0, min(step - BEFORE, len(series) - SAMPLES))
    interpolation.fit(series[first : first + SAMPLES], polynomial)
    if maxima:
        position = interpolation.peak(polynomial, step - first)
    else:
        position = interpolation.passage(polynomial, step - first, 0.0)
    interpolation.fit(shown[first : first + SAMPLES], polynomial)
    return (piece.begins + first) + position, interpolation.evaluate(polynomial, position)[0]


@helper
def _note(tally: Any, kept: Kept, run: int, time: float, value: float) -> None:
    interval = time - tally.last if tally.count > 0 else math.nan
    if tally.count == 0:
        tally.first = time
    elif tally.count == 1:
        tally.first_interval = interval
    else:
        tally.squares += (interval - tally.first_interval) * (interval - tally.first_interval)
    if time > tally.late_from:
        tally.late += 1
    # Reservoir sampling (Vitter, 1985). Every n-th event would show only one branch of a doubling.
    slot, slots = tally.count, kept.time.shape[1]
    if slot >= slots:
        slot = int(abs(generic_entry(np.int64(0), np.int64(0), tally.count)) * (tally.count + 1))
    if slot < slots:
        kept.time[run, slot], kept.interval[run, slot] = time, interval
        kept.value[run, slot] = value
    tally.count += 1
    tally.last = time
