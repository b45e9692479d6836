"""The equations in plain form, with a full weight matrix. The fast kernel is tested against it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


@dataclass
class DenseNetwork:
    """A state is the array (eta, xi, x), of shape (3, neuron)."""

    weights: np.ndarray
    source: np.ndarray  # b(i): the neuron whose eta and xi neuron i takes over
    drive: np.ndarray
    k_f: float
    k_r: float
    alpha: float
    epsilon: float
    bias: np.ndarray | float = 0.0  # What an open gate adds to eta.

    def step(self, state: np.ndarray) -> np.ndarray:
        eta, xi, x = state
        # Summing row by row gives equal neurons equal sums, which a BLAS product need not.
        eta = self.k_f * eta[self.source] + (self.weights * x).sum(axis=1) + self.bias
        xi = self.k_r * xi[self.source] - self.alpha * x + self.drive
        return np.array([eta, xi, expit((eta + xi) / self.epsilon)])

    def jacobian(self, state: np.ndarray) -> np.ndarray:
        """The derivative of the next (eta, xi) by this one."""
        x = state[2]
        slope = np.diag(x * (1 - x) / self.epsilon)
        copy = np.eye(len(x))[self.source]
        feedback, refractory = self.weights @ slope, -self.alpha * slope
        return np.block(
            [[self.k_f * copy + feedback, feedback], [refractory, self.k_r * copy + refractory]]
        )

    def orbit(self, state: np.ndarray, steps: int) -> np.ndarray:
        """The states at t = 0 .. steps."""
        states = [state]
        for _ in range(steps):
            states.append(self.step(states[-1]))
        return np.array(states)

    def exponents(self, orbit: np.ndarray, transient: int, count: int) -> np.ndarray:
        """The leading exponents along an orbit, by QR (the paper's Algorithm 2)."""
        vectors = np.random.default_rng(0).normal(size=(2 * len(self.drive), count))
        total = np.zeros(count)
        for t, state in enumerate(orbit[:-1]):
            vectors, triangle = np.linalg.qr(self.jacobian(state) @ vectors)
            if t >= transient:
                with np.errstate(divide="ignore"):
                    total += np.log(np.abs(np.diag(triangle)))
        return np.sort(total)[::-1] / (len(orbit) - 1 - transient)
