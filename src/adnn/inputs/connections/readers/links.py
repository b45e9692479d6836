"""Links as arrays of their two ends and their weights, and the matrix that they make."""

from typing import Any, NamedTuple

import numpy as np

from adnn.base.errors import InputError


class Links(NamedTuple):
    targets: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    lines: np.ndarray  # in the file, for messages

    def counted_from(self, first: int, neurons: int, fix: str = "correct it") -> "Links":
        """Turn ids, of which `first` is neuron 0, into indices."""
        ids = np.column_stack([self.targets, self.sources])
        bad = (ids < first) | (ids >= first + neurons) | (ids % 1 != 0)
        if bad.any():
            line = self.lines[bad.any(axis=1).argmax()]
            raise InputError(
                f"line {line} has the id {ids[bad][0]:.15g}, but ids run from {first} to "
                f"{first + neurons - 1}; {fix}"
            )
        targets, sources = ids.T.astype(np.int64) - first
        return self._replace(targets=targets, sources=sources)

    def mirrored(self, fix: str, sign: int = 1, undirected: np.ndarray | bool = True) -> "Links":
        """Add the reverse of each link that is `undirected`, with its weight times `sign`.

        A self-loop has none. A pair that is listed both ways is refused, with the advice `fix`.
        """
        doubled = undirected & (self.targets != self.sources)
        reverse = Links(self.sources, self.targets, sign * self.weights, self.lines)
        # One integer for each pair of ends, so that pairs can be looked up.
        pairs = self.targets << 32 | self.sources
        reversed_pairs = self.sources << 32 | self.targets
        twice = doubled & np.isin(pairs, reversed_pairs[doubled])
        if twice.any():
            one = twice.argmax()
            other = (doubled & (reversed_pairs == pairs[one])).argmax()
            raise InputError(
                f"line {self.lines[other]} is the reverse of line {self.lines[one]}, which would "
                f"count twice; {fix}"
            )
        fields = zip(self, reverse, strict=True)
        return Links(*(np.concatenate([listed, added[doubled]]) for listed, added in fields))

    def matrix(self, neurons: int) -> Any:
        """Repeated links add up."""
        from scipy.sparse import coo_array

        return coo_array((self.weights, (self.targets, self.sources)), shape=(neurons, neurons))
