"""From a model's equations to the programs that make up a step.

A program maps the names of variables to their new values, which are all computed from the old
ones. One step runs `update`, then `tangent` for each tangent vector and `within`, then `output`.
"""

import operator
from dataclasses import dataclass
from functools import partial, reduce
from graphlib import CycleError, TopologicalSorter

from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import (
    ACROSS,
    MEMBERS,
    OUTPUT,
    TIME,
    Node,
    Shape,
    ancestors,
    rewrite,
)
from adnn.compiler.tracing.operations.table import operation_of
from adnn.compiler.tracing.rewrite import Form, for_the_machine, fuse_sums
from adnn.compiler.tracing.singularities import Derivative

Program = dict[str, Node]

# Added to tangent vectors at every step, so that no part of one dies out or turns subnormal.
FLOOR = 1e-150
COLLAPSED = 1e-280  # A squared length that holds little but the floor.
# A squared length, relative to the longest vector, below which orthogonalising leaves rounding.
UNRESOLVED = 1e-24
CLOSE_CALL = 1e-6  # An output this near the threshold may cross it while the state converges.
MOST_CLASS_VARIABLES = 16  # With a longer state, the exponents within classes cost too much code.
_MOST_FUSED_SQUARES = 8


@dataclass(frozen=True)
class Programs:
    constants: Program  # computed once per run; the other programs read them as inputs
    update: Program  # the state, `net.time`, and `net.signature`: a cheap test for recurrence
    output: Program  # x, if the model has an output
    # The values that `update` and `output` must also store if tangent vectors follow.
    update_keeps: Program
    output_keeps: Program
    tangent: Program  # `tangent.<variable>`, and for a short state `tangent.net.square`
    # For the j-th kind of difference between like neurons: its growth so far, which is
    # `mantissa.<j>` times 2 to the `power.<j>`, and unit vectors `within<j>.<variable>` if it
    # takes some. Empty if classes are not used.
    within: Program
    within_logs: Program  # `record.<j>`: this step's factor of that growth
    # These write to the step's record. Each is empty if it does not apply to the model.
    close_calls: Program
    escaped: Program
    observables: Program  # `record.observable.<name>`, for all that the model has

    @property
    def update_and_tangent(self) -> Program:
        """Both at once for a single tangent vector, so that they can share a pass over a matrix."""

        def rule(old: Node, new: Node) -> Node:
            return self.update_keeps.get(old.value, new) if old.op == "variable" else new

        return self.update | self.update_keeps | rewrite(self.tangent, rule)


def allows_classes(equations: Equations, form: Form) -> bool:
    """Whether neurons that are alike in every constant and in their start stay alike."""
    matrix = "weights" in equations.reads and form in (Form.DENSE, Form.SPARSE)
    return equations.allows_classes and not matrix and len(equations.step) <= MOST_CLASS_VARIABLES


def _total(nodes: list[Node]) -> Node:
    return reduce(operator.add, nodes)


def build(equations: Equations, form: Form, exponents: int) -> Programs:
    graph, names = equations.recording.graph, list(equations.step)
    lowered = partial(for_the_machine, form=form, reordered=equations.reordered)
    # The map is fused alone, so that its rounding depends on nothing else that is asked for.
    step = lowered(equations.step)
    output = lowered({OUTPUT: equations.output} if equations.output else {})
    linear = _Linearised(step, output.get(OUTPUT))

    vector = [graph.variable(f"tangent.{name}") for name in names]
    tangent = dict(zip((v.value for v in vector), linear.times(vector), strict=True))
    if len(names) <= _MOST_FUSED_SQUARES:
        tangent["tangent.net.square"] = graph.sum(_total([v * v for v in tangent.values()]))
    tangent = fuse_sums(_normalised(linear.cut(tangent)))
    within = _within_classes(linear, exponents) if allows_classes(equations, form) else {}
    logs = {name: within.pop(name) for name in list(within) if name.startswith("record.")}
    for kind, factor in enumerate(logs.values()):
        product = graph.variable(f"mantissa.{kind}", factor.shape) * factor
        power = graph.variable(f"power.{kind}", factor.shape) + product.apply("binary_exponent")
        within |= {f"mantissa.{kind}": product.apply("mantissa"), f"power.{kind}": power}

    close_calls = lowered(_close_calls(equations))
    escaped = {"record.escaped": graph.sum(equations.escaped)} if equations.escaped else {}
    observables: Program = {}
    for name, node in equations.observables.items():
        observables |= lowered({f"record.observable.{name}": node})
    update = step | {"net.signature": graph.sum(_total([step[n] for n in equations.declared]))}
    update[TIME] = graph.variable(TIME, Shape.ONE) + 1

    constants: dict[Node, Node] = {}
    hoisted = {
        "update": _hoist(update, constants),
        "output": _hoist(output, constants),
        "update_keeps": _hoist(linear.update_keeps, constants),
        "output_keeps": _hoist(linear.output_keeps, constants),
        "tangent": _hoist(tangent, constants),
        "within": _hoist(within, constants),
        "within_logs": _hoist(logs, constants),
        "close_calls": _hoist(close_calls, constants),
        # All of them, so that the classes do not depend on which are asked for.
        "observables": _hoist(observables, constants),
        "escaped": _hoist(lowered(escaped), constants, rare=True),
    }
    named = {leaf.value: node for node, leaf in constants.items()}
    return Programs(constants=named, **hoisted)


def _close_calls(equations: Equations) -> Program:
    """How many values are so near a jump of the frame or an observable that they may cross it."""
    graph, sides = equations.recording.graph, []
    if equations.threshold is not None:
        sides.append((graph.variable(OUTPUT), graph.number(equations.threshold)))
    for node in equations.observed_jumps():
        jump_of = operation_of(node).jump
        value, level = (node, 0) if jump_of is None else jump_of(*node.args)
        sides.append((value, graph.as_node(level)))
    counts = []
    for value, jump in dict.fromkeys(sides):
        smooth = ancestors([value, jump], stop=lambda node: operation_of(node).is_stepwise)
        if not any(node.op == "variable" for node in smooth):
            continue  # Such as a truth value, which changes only where another value jumps.
        margin = jump.apply("absolute").apply("maximum", 1) * CLOSE_CALL
        near = (value - jump).apply("absolute").apply("less", margin)
        counts.append(near if near.shape is Shape.ONE else graph.sum(near))
    return {"record.close_calls": _total(counts)} if counts else {}


class _Linearised:
    """The map's Jacobian, and the values of the orbit that must be kept for it."""

    def __init__(self, step: Program, output: Node | None) -> None:
        self.graph, self.step = next(iter(step.values())).graph, step
        self._derivative = Derivative(step, output)
        self.update_keeps: Program = {}
        self.output_keeps: Program = {}
        self._directions: set[Node] = set()

    def times(self, vector: list[Node] | list[Node | None], within: bool = False) -> list[Node]:
        graph = self.graph
        self._directions |= {entry for entry in vector if entry}
        found = self._derivative.times(list(vector), within)
        return [graph.fill(entry or graph.number(0), Shape.NEURON) for entry in found]

    def cut(self, program: Program) -> Program:
        """Read the orbit's values from memory, rather than compute them for each vector."""
        directed = set(self._directions)
        for node in ancestors(program.values()):
            if not directed.isdisjoint(node.args):
                directed.add(node)
        needed = {arg for node in directed for arg in node.args} | set(program.values())

        def rule(old: Node, new: Node) -> Node:
            if (
                old in directed
                or old not in needed
                or not old.varies
                or old.value in (OUTPUT, MEMBERS)
            ):
                return new
            name = f"kept.{old.age}"
            if name not in self.update_keeps:
                of_output = old in self._derivative.of_output
                (self.output_keeps if of_output else self.update_keeps)[name] = old
            return self.graph.variable(name, old.shape)

        return rewrite(program, rule)


def _normalised(program: Program) -> Program:
    """Scale the vector to length 1 as it is read, which saves a pass over it."""

    def rule(old: Node, new: Node) -> Node:
        leaf = old.args[0] if old.op == "pick" else old
        if leaf.op == "variable" and leaf.value.startswith("tangent."):
            return old.apply("fma", old.graph.variable("tangent.net.scale", Shape.ONE), FLOOR)
        return new

    return rewrite(program, rule)


def _within_classes(linear: _Linearised, exponents: int) -> Program:
    """A difference between two like neurons has its own small Jacobian, and its own exponents.

    If that is triangular, they are the mean logarithms of its diagonal. Otherwise they take QR.
    """
    graph, count = linear.graph, len(linear.step)
    unit = graph.variable("net.unit")
    columns = [
        linear.times([unit if row == column else None for row in range(count)], within=True)
        for column in range(count)
    ]
    zero = graph.fill(graph.number(0), Shape.NEURON)
    feeds = {
        j: [i for i in range(count) if i != j and columns[j][i] is not zero] for j in range(count)
    }
    try:
        TopologicalSorter(feeds).prepare()
    except CycleError:
        return fuse_sums(linear.cut(_gram_schmidt(linear, min(count, exponents))))
    diagonal = linear.cut({f"record.{j}": columns[j][j] for j in range(count)})
    diagonal = rewrite(diagonal, lambda old, new: graph.number(1) if old is unit else new)
    return fuse_sums(
        {n: (v.args[0] if v.op == "fill" else v).apply("absolute") for n, v in diagonal.items()}
    )


def _gram_schmidt(linear: _Linearised, count: int) -> Program:
    """One step of `count` orthonormal vectors per class. A collapsed one regrows from the floor."""
    graph, program = linear.graph, {}
    done: list[list[Node]] = []
    longest = graph.number(0)

    def dot(one: list[Node], other: list[Node]) -> Node:
        return _total([a * b for a, b in zip(one, other, strict=True)])

    for j in range(count):
        old = [graph.variable(f"within{j}.{name}") for name in linear.step]
        vector = [entry + FLOOR for entry in linear.times(old, within=True)]
        longest = longest.apply("maximum", dot(vector, vector))
        for earlier in done:
            share = dot(earlier, vector)
            vector = [entry - share * part for entry, part in zip(vector, earlier, strict=True)]
        square = dot(vector, vector)
        length = square.apply("sqrt")
        collapsed = square.apply("less_equal", longest * UNRESOLVED + COLLAPSED)
        program[f"record.{j}"] = collapsed.apply("where", 0, length)
        scale = graph.apply("less", 0, square).apply("where", 1 / length, 0)
        done.append([scale.apply("where", entry * scale, 0) for entry in vector])
        program |= dict(zip((entry.value for entry in old), done[-1], strict=True))
    return program


def _hoist(program: Program, constants: dict[Node, Node], rare: bool = False) -> Program:
    """Replace whatever does not depend on the state by an input, noted in `constants`.

    A program that is `rare`ly run makes do with the rows of constants that there are, if it can.
    """
    derived: set[Node] = set()
    for node in ancestors(program.values() if rare else []):
        rows = [arg for arg in node.args if arg.shape is not Shape.ONE]
        # Like neurons have the same bound on their weights, so that row parts no class.
        known = all(
            arg in constants or arg in derived or arg.value == "weight_bound" for arg in rows
        )
        if rows and known and node not in constants and node.op not in ACROSS:
            derived.add(node)

    def stays(node: Node) -> bool:
        return node.varies or node in derived

    nodes = ancestors(program.values(), stop=lambda node: not stays(node))
    frontier = {node for node in nodes if not stays(node) and node.op != "number"}

    def rule(old: Node, new: Node) -> Node:
        if old not in frontier:
            return new if stays(old) else old
        return constants.setdefault(old, old.graph.input(f"constant.{len(constants)}", old.shape))

    return rewrite(program, rule)
