"""The parts of a float, for the code that keeps a tangent vector's growth."""

from adnn.compiler.tracing.operations.floats import binary_exponent, mantissa

__all__ = ["binary_exponent", "mantissa"]
