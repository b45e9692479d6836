"""The class that every model derives from. docs/model-class.md is its reference."""

import inspect
import sys
from collections.abc import Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any, ClassVar

from adnn.compiler.tracing.faults import UntraceableError
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.inputs.connections.build import CONNECT

# A NumPy array or number, or what the compiler puts in its place.
Value = Any
# What a model may read of its network and its run: net.weights, net.cue and so on.
Net = Any

# A class may give these a default, but the study has the value in use.
_ONLY_DEFAULTS = frozenset({"start", "neurons", *CONNECTION_AXES} - {"weights"})
# A subclass can replace these methods and still have the same equations.
_NOT_EQUATIONS = ("energy", "observe", "events", "initial", "check_study")
_METHODS = (FunctionType, property, staticmethod, classmethod)


class Model:
    """A map's equations in plain array code, which adnn differentiates and compiles.

    A subclass names its `state`, declares its parameters as annotated attributes with defaults,
    and defines `step(self, net, *state)`, which returns the next value of each state variable.
    If it defines `output(self, *state)`, then `step` and the other traced methods take that
    output x before the state, as in `step(self, net, x, *state)`.

    Attributes:
        state: The names of the state variables.
        shapes: The shape of each variable that has other than a value per neuron, as a tuple of up
            to two lengths. Each is "neurons", "patterns", a number or an integer parameter's name.
        initial: The default initial state, as a dict with a number or a distribution for each
            variable, or as a method `initial(self, net)` that returns a dict of arrays.
        neurons: The default number of neurons, in a study without patterns.
        connect: Optional method `(self, net)` on plain NumPy, which returns the weights, or a dict
            of several matrices.
        setup: Optional method `(self, net)` on plain NumPy, which returns a dict of constants.
            The other methods read them as attributes.
        observe: Optional traced method, which returns a dict of single numbers to measure.
        events: Optional traced method, which returns a dict of single numbers. An event happens
            whenever its number rises through zero.
        energy: Optional traced method, which returns one number for the measure of that name.
        escaped: Optional traced method, whose comparison is true once the state cannot return.

    Examples:
        >>> class Henon(adnn.Model):
        ...     state = ("x", "y")
        ...     initial = {"x": 0.1, "y": 0.1}
        ...     a: float = 1.4
        ...     b: float = 0.3
        ...
        ...     def step(self, net, x, y):
        ...         return 1 - self.a * x**2 + y, self.b * x
    """

    state: ClassVar[tuple[str, ...]] = ()
    shapes: ClassVar[Any] = None
    label: ClassVar[str] = ""  # in figures; the class's name by default
    neurons: ClassVar[int | None] = None
    # At most one of these two says how runs begin. With patterns and neither, they start at zero.
    start: ClassVar[str | None] = None
    initial: ClassVar[Any] = None
    threshold: ClassVar[float] = 0.5  # A frame is x > threshold.
    weights: Any = "hebbian"
    fitted: ClassVar[bool] = False  # Whether a graph's links are fitted to the full network's.
    # The study's keys for connections that apply to the model. None stands for all of them.
    connection_axes: ClassVar[tuple[str, ...] | None] = None

    output: ClassVar[Any] = None
    step: ClassVar[Any] = None
    connect: ClassVar[Any] = None
    setup: ClassVar[Any] = None
    observe: ClassVar[Any] = None
    energy: ClassVar[Any] = None
    escaped: ClassVar[Any] = None

    _defined_at: ClassVar[tuple[str, int]] = (__file__, 1)

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # `inspect` cannot find a class that was typed into a notebook.
        caller = sys._getframe(1)
        cls._defined_at = (caller.f_code.co_filename, caller.f_lineno)
        # A label names one network, and a proof of escape holds for one set of equations.
        if "label" not in vars(cls):
            cls.label = cls.__name__
        if _changes_equations(cls, since=_owner(cls, "escaped")):
            cls.escaped = None
        # An inherited energy takes the state variables of the class that defined it.
        if cls.state != getattr(_owner(cls, "energy"), "state", cls.state):
            cls.energy = None
        # A subclass's own way to begin, or to get its weights, replaces the inherited one.
        if "start" in vars(cls) and "initial" not in vars(cls):
            cls.initial = None
        elif vars(cls).get("initial") is not None and "start" not in vars(cls):
            cls.start = None
        if vars(cls).get("connect") is not None and "weights" not in vars(cls):
            cls.weights = CONNECT

    if not TYPE_CHECKING:  # A type checker would accept any attribute.

        def __getattribute__(self, name: str) -> Any:
            if name in _ONLY_DEFAULTS and name not in object.__getattribute__(self, "__dict__"):
                if name == "neurons":
                    fix = "write net.neurons"
                else:
                    fix = (
                        "declare a parameter of another name, or work it out from net.weights in "
                        "setup()"
                    )
                raise UntraceableError(f"self.{name} would not follow the study's {name}; {fix}")
            return object.__getattribute__(self, name)

    @classmethod
    def check_study(cls, given: Mapping[str, list[Any]], neurons: int, patterns: int) -> None:
        """Raise InputError to refuse a study. `given` lists the values of the axes it sets."""


def _owner(cls: type, name: str) -> type:
    """The class or base whose own body gives `cls` this attribute."""
    return next(base for base in cls.__mro__ if name in vars(base))


def _changes_equations(cls: type, since: type) -> bool:
    """Whether a class has replaced any method that the equations of its base `since` may call."""
    for name in dir(since):
        if name in _NOT_EQUATIONS or name.startswith("__"):
            continue
        inherited = inspect.getattr_static(since, name)
        if isinstance(inherited, _METHODS) and inspect.getattr_static(cls, name) is not inherited:
            return True
    return False
