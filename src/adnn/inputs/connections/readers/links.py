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
        if (bad := (ids < first) | (ids >= first + neurons) | (ids % 1 != 0)).any():
            raise InputError(
                f"line {self.lines[bad.any(axis=1).argmax()]} has the id {ids[bad][0]:.15g}, but "
                f"ids run from {first} to {first + neurons - 1}; {fix}"
            )
        targets, sources = ids.T.astype(np.int64) - first
        return self._replace(targets=targets, sources=sources)

    def mirrored(self, fix: str, sign: int = 1, undirected: np.ndarray | bool = True) -> "Links":
        """Add the reverse of each link that is `undirected`. A self-loop has none."""
        doubled = undirected & (self.targets != self.sources)
        reverse = Links(self.sources, self.targets, sign * self.weights, self.lines)
        pairs, reversed_pairs = (links.targets << 32 | links.sources for links in (self, reverse))
        if (twice := doubled & np.isin(pairs, reversed_pairs[doubled])).any():
            one = twice.argmax()
            other = (doubled & (reversed_pairs == pairs[one])).argmax()
            raise InputError(
                f"line {self.lines[other]} is the reverse of line {self.lines[one]}, which would "
                f"count twice; {fix}"
            )
        return Links(*(np.concatenate([a, b[doubled]]) for a, b in zip(self, reverse, strict=True)))

    def matrix(self, neurons: int) -> Any:
        """Repeated links add up."""
        from scipy.sparse import coo_array

        return coo_array((self.weights, (self.targets, self.sources)), shape=(neurons, neurons))
