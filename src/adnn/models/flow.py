"""The class of models in continuous time. docs/flows.md is its guide."""

from typing import Any, ClassVar

from adnn.models.base import Model


class Flow(Model):
    """Ordinary differential equations, which adnn integrates with a fixed step.

    A subclass is written like any `Model`, with `derivative(self, net, *state)` in place of `step`.
    That returns each state variable's rate of change. The method is the classical Runge-Kutta
    method of fourth order (Kutta, 1901), and the exponents come from the exact derivative of its
    step. Times and exponents are in the flow's own unit of time.

    Attributes:
        dt: The default size of the step. A study's key `dt` replaces it.

    Examples:
        >>> class Lorenz(adnn.Flow):
        ...     state = ("x", "y", "z")
        ...     initial = {"x": 1, "y": 1, "z": 20}
        ...     dt = 0.01
        ...     rho: float = 28
        ...
        ...     def derivative(self, net, x, y, z):
        ...         return 10 * (y - x), x * (self.rho - z) - y, x * y - 8 / 3 * z
        >>> runs = adnn.sweep(variant=Lorenz, duration=2000, exponents=3)
        >>> round(runs.dimension.item(), 2)
        2.06
    """

    dt: Any = None
    derivative: ClassVar[Any] = None

    _is_flow: ClassVar[bool] = True
