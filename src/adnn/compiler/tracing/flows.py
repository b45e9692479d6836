"""A flow's step, made from its derivative by the classical Runge-Kutta method.

The step is a graph like any map's, so the rest of the compiler needs to know nothing of flows. Its
size `dt` is an input, so that another size compiles nothing.
"""

from adnn.compiler.tracing.equations import jumps
from adnn.compiler.tracing.faults import UntraceableError
from adnn.compiler.tracing.graph import OUTPUT, TIME, Node, ancestors, replace_nodes
from adnn.compiler.tracing.shapes import Shape

DT = "dt"  # the input's name
# A flow with this attribute is traced without the method, so that its "step" returns its rates.
RATES_ONLY = "_rates_only"


def runge_kutta(rates: dict[str, Node], output: Node | None) -> dict[str, Node]:
    """Each variable's value after one step, given its rate of change and the model's output."""
    graph = next(iter(rates.values())).graph
    dt = graph.input(DT)
    state = {name: graph.variable(name, rate.shape) for name, rate in rates.items()}

    def rates_after(share: float, slopes: dict[str, Node]) -> dict[str, Node]:
        """At the state that these slopes reach in that share of a step."""
        stage = {name: state[name] + (dt * share) * slopes[name] for name in state}
        stage[TIME] = graph.variable(TIME, Shape.ONE) + share
        if output is not None:
            stage |= _substituted({OUTPUT: output}, stage)
        return _substituted(rates, stage)

    first = rates
    second = rates_after(0.5, first)
    third = rates_after(0.5, second)
    fourth = rates_after(1, third)
    return {
        name: state[name]
        + (dt / 6) * (first[name] + (second[name] + third[name]) * 2 + fourth[name])
        for name in state
    }


def _substituted(roots: dict[str, Node], values: dict[str, Node]) -> dict[str, Node]:
    """With these values in place of the variables of their names."""

    def rule(old: Node, new: Node) -> Node:
        return values.get(old.value, new) if old.op == "variable" else new

    return replace_nodes(roots, rule)


def refuse_jumps(step: dict[str, Node]) -> None:
    """A derivative may jump in time, as under a pulse, but not as the state passes some level."""
    for jump in jumps(ancestors(step.values())):
        if any(node.op == "variable" and node.value != TIME for node in ancestors([jump])):
            raise UntraceableError(
                "the derivative jumps with the state, through a comparison, sign, floor, %, "
                "heaviside or arctan2, which would give wrong exponents; use a steep sigmoid, or "
                "for a kink abs, np.minimum or np.maximum"
            )
