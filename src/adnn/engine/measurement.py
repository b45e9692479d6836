"""The fast pass over some runs: exponents, counts and proposed periods, with no trajectory kept.

A few runs are then stepped again from their start, where their exponents are in doubt or a measure
needs it. `adnn.measures.measuring` is the outline, and checks the periods before they are used.
"""

import math

import numpy as np

from adnn.compiler.tracing.equations import EVENT
from adnn.engine import frames
from adnn.engine.aperiodic_signatures import aperiodic_signatures
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.observables import read_statistics
from adnn.engine.onlookers import observed_sums
from adnn.engine.packing import Prepared, prepare
from adnn.engine.period_check import lasting_periods
from adnn.engine.periods import NEEDS_CHECK
from adnn.engine.rank_check import unresolved_bounds
from adnn.engine.signatures import Signatures, signatures
from adnn.engine.transients import output_transients, state_transients
from adnn.engine.window import Request, Window

_UNLIKE_SIZES = 1e4  # Variables whose sizes differ by this factor may be in unlike units.
_SIGNATURE_STEPS = 512  # the fewest after the window, for the signature of a run without a period
_RUNS_AT_ONCE = 2**13


class Measurement:
    """Runs that fit in memory together, and their `window`."""

    def __init__(self, inputs: GraphInputs, request: Request) -> None:
        self.inputs, self.request = inputs, request
        self.window = Window(self.at_start(slice(None)), request)
        self.window.growth[self.window.outcome["diverged"]] = np.nan
        self._check_ranks()
        if inputs.units is None and request.exponents > 1:
            self._check_units()

    def at_start(self, chosen: np.ndarray | slice) -> Prepared:
        """These runs, before their first step."""
        return prepare(
            self.inputs.take(chosen),
            self.request.exponents,
            observes=self._is_summed,
        )

    def _is_summed(self, observable: str) -> bool:
        if observable == "energy":
            return observable in self.request.optional
        return not observable.startswith(EVENT)

    def proposed_periods(self) -> np.ndarray:
        """For each run a multiple of the period that it seems to have, or 0."""
        window, request = self.window, self.request
        period = np.where(window.outcome["diverged"], 0, window.outcome["period"])
        chosen = np.flatnonzero(period == NEEDS_CHECK)
        if len(chosen) > 0:
            period[chosen] = lasting_periods(
                self.at_start(chosen),
                request.transient,
                request.steps,
                window.excusing_scale[chosen],
                leading=window.growth[chosen, -1, 0],
            )
        return period

    def values(
        self, period: np.ndarray, diverged: np.ndarray, aperiodic: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The counts, the statistics and the optional measures, by their names in runs.nc.

        The `aperiodic` runs are known to be on an attractor that has no period.
        """
        window, optional, steps = self.window, self.request.optional, self.request.steps
        self._observe_hidden()
        window.tallies[diverged] = window.sums[diverged] = 0
        values = read_statistics(window.sums, window.prepared.observed)
        cues = self.inputs.runs.cues
        if cues and window.counts_frames:
            values |= frames.read_counts(window.tallies, self.inputs.patterns, optional)
            values["closest"][diverged] = self.inputs.neurons
            values["echoes"] *= ~cues.resting  # A run at rest has no cue to echo.
        if "transverse" in optional:
            values["transverse"] = np.where(diverged, np.nan, window.outcome["transverse"] / steps)
        if "attractor" in optional:
            signature, error = self._signatures(period, aperiodic)
            values |= {"attractor_signature": signature, "attractor_error": error}
        if "transient_length" in optional:
            values["transient_length"] = self._transient_lengths(period)
        return values

    def _check_ranks(self) -> None:
        """An exponent that an unresolved one may exceed has no known rank, and becomes -inf too."""
        request, growth, outcome = self.request, self.window.growth, self.window.outcome
        needed = np.where(outcome["diverged"], 0, outcome["rank_check"])
        for vectors in np.unique(needed[needed > 0]):
            chosen = np.flatnonzero(needed == vectors)
            bounds = unresolved_bounds(
                self.at_start(chosen),
                int(vectors),
                request.warm_up_at,
                request.transient,
                request.steps,
            )
            after_first = growth[chosen, :, 1:]
            unranked = after_first[:, -1:] <= bounds[:, None, None]  # by the last mark
            growth[chosen, :, 1:] = np.where(unranked, -np.inf, after_first)

    def _check_units(self) -> None:
        """Measure again in each variable's own size, where its unit may have hidden an exponent.

        Exponents do not depend on the units, but whether a direction is lost in rounding does. A
        small size may also be that of a variable that has died away, so the better result counts.
        """
        growth, scale = self.window.growth, self.window.scale
        resolved = np.isfinite(growth[:, -1]).sum(axis=1)
        largest = scale.max(axis=1, keepdims=True)
        # Powers of two change no digit. A variable that is always 0 has no size of its own.
        units = np.ldexp(1.0, np.frexp(np.where(scale > 0, scale, largest))[1])
        unlike = units.max(axis=1) / _UNLIKE_SIZES > units.min(axis=1)
        chosen = np.flatnonzero((resolved > 0) & (resolved < self.request.exponents) & unlike)
        if len(chosen) > 0:
            again = Measurement(self.inputs.take(chosen).in_units(units[chosen]), self.request)
            better = np.isfinite(again.window.growth[:, -1]).sum(axis=1) > resolved[chosen]
            growth[chosen[better]] = again.window.growth[better]

    def _observe_hidden(self) -> None:
        """Sum the observables of the runs whose classes hide them."""
        window, request = self.window, self.request
        hides = window.prepared.packed.runs["hides_observables"] > 0
        chosen = np.flatnonzero(hides & ~window.outcome["diverged"])
        if window.prepared.observed and len(chosen) > 0:
            window.sums[chosen] = observed_sums(
                self.inputs.take(chosen), self.at_start(chosen), request.transient, request.steps
            )

    def _signatures(self, period: np.ndarray, aperiodic: np.ndarray) -> Signatures:
        window, request = self.window, self.request
        found = Signatures.unknown(len(period))
        for chosen in _in_parts(period > 0):
            exponent = window.growth[chosen, -1, 0] / request.steps
            found.values[chosen], found.error[chosen] = signatures(
                window.prepared.take(chosen), period[chosen], exponent, window.earlier[chosen]
            )
        for chosen in _in_parts(aperiodic):
            if "time" in self.inputs.equations.reads:  # Its drive may change after the window.
                runs, transient, steps = self.at_start(chosen), request.transient, request.steps
            else:
                runs, transient = window.at_end(chosen), 0
                steps = max(request.steps, _SIGNATURE_STEPS)
            found.values[chosen], found.error[chosen] = aperiodic_signatures(
                runs, transient, steps, window.earlier[chosen]
            )
        return found

    def _transient_lengths(self, period: np.ndarray) -> np.ndarray:
        lengths = np.full(len(period), np.nan)
        chosen = np.flatnonzero(period)
        if len(chosen) == 0:
            return lengths
        again, horizon = self.at_start(chosen), self.request.end
        if again.equations.output is None:
            scale = self.window.excusing_scale[chosen]
            lengths[chosen] = state_transients(again, period[chosen], horizon, scale)
        else:
            lengths[chosen] = output_transients(again, period[chosen], horizon)
        return lengths


def _in_parts(is_chosen: np.ndarray) -> list[np.ndarray]:
    """The indices of the chosen runs in parts of like size, so that their scratch stays small."""
    chosen = np.flatnonzero(is_chosen)
    return np.array_split(chosen, math.ceil(len(chosen) / _RUNS_AT_ONCE)) if len(chosen) else []
