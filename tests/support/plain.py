"""A model class run on plain NumPy arrays: the reference for every compiled kernel."""

from copy import copy

import numpy as np

from adnn.base import streams
from adnn.engine.runs import Cues, Runs
from adnn.inputs.connections.forms import LowRank


def make_runs(model, stored, cue, weights=None, start=None, target=None, **reals):
    """A batch with a run per row of `cue`, from the zero start unless a state is given."""
    count, neurons = cue.shape
    return Runs(
        model=model,
        reals={name: np.full(count, values, float) for name, values in reals.items()},
        cues=Cues(
            stored=np.asarray(stored, np.uint8)[None],
            stored_index=np.zeros(count, int),
            cue=np.asarray(cue, np.uint8),
            resting=~cue.any(axis=1),
            target=np.full(count, -1 if target is None else target),
        ),
        weights=weights or LowRank(2.0 * stored[None] - 1),
        weight_scale=np.full(count, 0.8),
        neurons=neurons,
        start=np.zeros((1, len(model.state) * neurons))
        if start is None
        else start.reshape(len(start), -1),
        start_output=np.zeros((1, neurons)) if start is None else None,
        seed=0,
        trial=np.arange(count),
    )


class PlainRun:
    """One run of a batch. It serves as `net`; the state is (variable, neuron), delays last."""

    def __init__(self, runs, run):
        index = runs.cues.stored_index[run]
        self.model = copy(runs.model)
        vars(self.model).update({name: values[run] for name, values in runs.reals.items()})
        self.neurons = runs.neurons
        self.unscaled_weights = runs.weights.matrix(index)
        self.weights = runs.weight_scale[run] * self.unscaled_weights
        self.patterns = 2.0 * runs.cues.stored[index] - 1
        self.cue, self.resting = runs.cues.cue[run] * 1.0, runs.cues.resting[run]
        self.ramp = np.linspace(-1, 1, self.neurons) if self.neurons > 1 else np.zeros(1)
        keys = streams.words(runs.noise_key[run : run + 1], self.neurons)[0]
        self._keys = keys >> np.uint64(12) | np.uint64(1023 << 52)
        if getattr(self.model, "setup", None):
            vars(self.model).update(self.model.setup(self))
        self._start = runs.start[run % len(runs.start)].reshape(-1, self.neurons)
        self._x = None if runs.start_output is None else runs.start_output[0]

    def delayed(self, value, lag):
        """Each call has its own line, so a model under test delays each value once."""
        first = len(self.model.state) + len(self._lines)
        past = [
            self._state[i] if i < len(self._state) else 0 * self.cue
            for i in range(first, first + lag)
        ]
        self._lines += [value + 0 * self.cue, *past[:-1]]
        return past[-1]

    def series(self, array, repeat=False):
        return array[self.time % len(array) if repeat else self.time]

    def noise(self):
        self._draws += 1
        first = streams.branch(self._keys, np.array([self.time + (self._draws << 40)]))
        radius, angle = (
            ((bits >> np.uint64(12)) + 0.5) / 2.0**52
            for bits in (first, streams.branch(first, np.zeros(1)))
        )
        return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)

    def output(self, state):
        return self.model.output(*state[: len(self.model.state)]) + 0 * self.cue

    def observe(self, state, time):
        self.time = time
        return self.model.observe(self, self.output(state), *state[: len(self.model.state)])

    def step(self, state, time, x=None):
        self._state, self._lines, self._draws, self.time = state, [], 0, time
        x = self.output(state) if x is None else x
        following = self.model.step(self, x, *state[: len(self.model.state)])
        return np.array([value + 0 * self.cue for value in (*following, *self._lines)])

    def orbit(self, steps):
        """(time from 1, variable, neuron)"""
        states = [self.step(self._start, 0, self._x)]
        for time in range(1, steps):
            states.append(self.step(states[-1], time))
        return np.array(states)

    def push_forward(self, state, time, vector, h=1e-6):
        """The Jacobian times a vector, by central differences."""
        return (self.step(state + h * vector, time) - self.step(state - h * vector, time)) / (2 * h)

    def cycle(self, steps):
        """The period and the whole spectrum, if a short cycle is reached within that many steps."""
        orbit = self.orbit(steps)
        units = np.eye(orbit[0].size).reshape(-1, *orbit[0].shape)
        for period in (1, 2):
            if np.abs(orbit[-1] - orbit[-1 - period]).max() < 1e-7 * 0.01 ** (period - 1):
                lap = np.eye(len(units))
                for state in orbit[-period:]:
                    lap = lap @ [self.push_forward(state, 0, unit).ravel() for unit in units]
                sizes = np.maximum(np.abs(np.linalg.eigvals(lap)), 1e-300)
                return period, -np.sort(-np.log(sizes)) / period
