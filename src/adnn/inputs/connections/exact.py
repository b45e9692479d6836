"""Arithmetic whose bits depend on neither the CPU nor the version of NumPy.

Chaos amplifies the last digit of a weight. BLAS, LAPACK and `np.sum` choose their order of
operations by the machine, so whatever feeds an orbit uses only elementwise operations, which IEEE
754 rounds exactly, and the sum below.
"""

import numpy as np


def ordered_sum(terms: np.ndarray, axis: int = -1) -> np.ndarray:
    """The sum along an axis, by adding its second half to its first until one term is left."""
    terms = np.moveaxis(terms, axis, 0)
    while len(terms) > 1:
        half = len(terms) // 2
        folded = terms[:half] + terms[half : 2 * half]
        if len(terms) % 2:
            folded[0] += terms[-1]
        terms = folded
    return terms[0]
