"""From a model's equations to the programs that make up a step.

A program maps the names of variables to their new values, which are all computed from the old
ones. One step runs `update`, then `tangent` for each tangent vector and `within`, then `output`.
"""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from graphlib import CycleError, TopologicalSorter

from adnn.compiler.tracing.close_calls import count_close_calls
from adnn.compiler.tracing.constants import Constants
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import MEMBERS, OUTPUT, TIME, Node, ancestors, replace_nodes
from adnn.compiler.tracing.rewrite import Form, for_the_machine, fuse_sums, with_rolls
from adnn.compiler.tracing.shapes import Shape
from adnn.compiler.tracing.singularities import Derivative

Program = dict[str, Node]

# Added to a tangent vector's entries at every step, so that none dies out or turns subnormal. An
# exact 0 gets none, or a network without loops would seem to keep a perturbation alive.
FLOOR = 1e-150
COLLAPSED = 1e-280  # A squared length that holds little but the floor.
# A squared length, relative to the longest vector, below which orthogonalising leaves rounding.
UNRESOLVED = 1e-24
MOST_CLASS_VARIABLES = 16  # With a longer state, the exponents within classes cost too much code.
# Up to this many variables, the tangent's program also sums up its vector's squared length.
_MOST_FUSED_SQUARES = 8


@dataclass(frozen=True)
class Programs:
    """The names of their variables tell `adnn.compiler.llvm.memory_map` where each is kept."""

    constants: Program  # computed once per run; the other programs read them as inputs
    observers_constants: frozenset[str]  # those of them that only the observables need
    update: Program  # the state, any `net.time`, and `net.state_sum`: a cheap test for recurrence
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

    def update_and_tangent(self, with_classes: bool) -> Program:
        """Both at once for a single tangent vector, so that they can share a pass over a matrix."""

        def rule(old: Node, new: Node) -> Node:
            return self.update_keeps.get(old.value, new) if old.op == "variable" else new

        keeps = self.update_keeps if self.within and with_classes else {}  # for `within` alone
        return self.update | keeps | replace_nodes(self.tangent, rule)


def allows_classes(equations: Equations, form: Form) -> bool:
    """Whether neurons that are alike in every constant and in their start stay alike."""
    if equations.step_reads_weights and form in (Form.DENSE, Form.SPARSE):
        return False  # Each neuron has weights of its own.
    return equations.allows_classes and len(equations.step) <= MOST_CLASS_VARIABLES


def observes_by_position(equations: Equations, form: Form) -> bool:
    """Whether the observables need each neuron in its own place, as np.roll or a matrix does."""
    has_matrix = "weights" in equations.reads and form in (Form.DENSE, Form.SPARSE)
    return has_matrix or equations.observers_use_positions


def _total(nodes: list[Node]) -> Node:
    return reduce(operator.add, nodes)


def _sum_of_entries(nodes: list[Node]) -> Node:
    """Nodes of one shape are added first, and so take a single sum."""
    shapes = dict.fromkeys(node.shape for node in nodes)
    alike = [_total([node for node in nodes if node.shape is shape]) for shape in shapes]
    return _total([node.graph.quick_sum(node) for node in alike])


def build(
    equations: Equations, form: Form, exponents: int, in_units: bool, shifts: Mapping[str, int]
) -> Programs:
    """`exponents` is the most that are wanted of a difference within a class.

    With `in_units`, tangent vectors count the j-th variable in multiples of the input `unit.<j>`.
    `shifts` are the inputs whose indices only roll a row.
    """
    graph = equations.recording.graph

    def lowered(program: Program) -> Program:
        return for_the_machine(with_rolls(program, shifts), form, equations.reordered)

    def lowered_if_any(name: str, node: Node | None) -> Program:
        return {} if node is None else lowered({name: node})

    # Each part is fused alone, so that its rounding depends on nothing else that is asked for.
    step = lowered(equations.step)
    output = lowered_if_any(OUTPUT, equations.output)

    jacobian = _Jacobian(step, output.get(OUTPUT), in_units)
    tangent = _tangent(jacobian)
    within: Program = {}
    within_logs: Program = {}
    if allows_classes(equations, form) and equations.recording.lengths.neurons > 1:
        within, within_logs = _within_classes(jacobian, exponents)

    close_calls = lowered_if_any("record.close_calls", count_close_calls(equations))
    escapes = None if equations.escaped is None else graph.sum(equations.escaped)
    observables: Program = {}
    for name, node in equations.observables.items():
        observables |= lowered({f"record.observable.{name}": node})

    update = dict(step)
    update["net.state_sum"] = _sum_of_entries([step[name] for name in equations.declared])
    if equations.needs_clock:
        update[TIME] = graph.variable(TIME, Shape.ONE) + 1

    constants = Constants()
    of_the_map = {
        "update": constants.taken_out_of(update),
        "output": constants.taken_out_of(output),
        "update_keeps": constants.taken_out_of(jacobian.update_keeps),
        "output_keeps": constants.taken_out_of(jacobian.output_keeps),
        "tangent": constants.taken_out_of(tangent),
        "within": constants.taken_out_of(within),
        "within_logs": constants.taken_out_of(within_logs),
        "escaped": constants.taken_out_of(
            lowered_if_any("record.escaped", escapes), rarely_run=True
        ),
    }
    constants_of_the_map = constants.program
    return Programs(
        **of_the_map,
        close_calls=constants.taken_out_of(close_calls),
        observables=constants.taken_out_of(observables),
        # These come last, when all constants have been taken out.
        constants=constants.program,
        observers_constants=frozenset(constants.program.keys() - constants_of_the_map.keys()),
    )


class _Jacobian:
    """The map's Jacobian, and the values of the orbit that must be kept for it."""

    def __init__(self, step: Program, output: Node | None, in_units: bool) -> None:
        self.graph = next(iter(step.values())).graph
        self.variables = {name: node.shape for name, node in step.items()}
        self.update_keeps: Program = {}
        self.output_keeps: Program = {}
        self._derivative = Derivative(step, output)
        self._entries: set[Node] = set()  # of all the vectors that it has multiplied
        self._units = [
            self.graph.input(f"unit.{j}") if in_units else self.graph.number(1)
            for j in range(len(step))
        ]
        self._inverse_units = [1 / unit if in_units else unit for unit in self._units]

    def times(self, vector: list[Node] | list[Node | None], within: bool = False) -> list[Node]:
        """Its product with a vector that has a part for each variable. None stands for zeros."""
        graph = self.graph
        self._entries.update(entry for entry in vector if entry is not None)
        found = self._derivative.times(_each_times(vector, self._units), within)
        found = _each_times(found, self._inverse_units)
        shapes = self.variables.values()
        return [
            graph.fill(part or graph.number(0), s) for part, s in zip(found, shapes, strict=True)
        ]

    def reading_kept_values(self, program: Program) -> Program:
        """Read the orbit's values from memory, rather than compute them for each vector.

        In the product cos(u) * du, for example, cos(u) becomes a variable that `update` stores.
        """
        of_vector = set(self._entries)  # the nodes that depend on a vector
        for node in ancestors(program.values()):
            if of_vector.intersection(node.args):
                of_vector.add(node)
        needed = {arg for node in of_vector for arg in node.args} | set(program.values())
        # Of a vector that is spread over a matrix, only that vector is kept.
        of_orbit = {n.args[0] if n.op == "spread" else n for n in needed - of_vector if n.varies}

        def rule(old: Node, new: Node) -> Node:
            # The output and the members are still in memory when the vectors take their step.
            if old not in of_orbit or old.value in (OUTPUT, MEMBERS):
                return new
            name = f"kept.{old.serial}"
            if name not in self.update_keeps:
                of_output = old in self._derivative.of_output
                keeps = self.output_keeps if of_output else self.update_keeps
                keeps[name] = old
            return self.graph.variable(name, old.shape)

        return replace_nodes(program, rule)


def _each_times(vector: Sequence[Node | None], factors: list[Node]) -> list[Node | None]:
    return [entry and entry * factor for entry, factor in zip(vector, factors, strict=True)]


def _tangent(jacobian: _Jacobian) -> Program:
    """One step of a tangent vector."""
    graph = jacobian.graph
    shapes = {f"tangent.{name}": shape for name, shape in jacobian.variables.items()}
    product = jacobian.times([graph.variable(name, shape) for name, shape in shapes.items()])
    program = dict(zip(shapes, product, strict=True))
    if len(shapes) <= _MOST_FUSED_SQUARES:
        program["tangent.net.square"] = _sum_of_entries([part * part for part in product])
    return fuse_sums(_normalised(jacobian.reading_kept_values(program)))


def _dot(one: list[Node], other: list[Node]) -> Node:
    """The sum of products over the variables, at each neuron."""
    return _total([a * b for a, b in zip(one, other, strict=True)])


def _normalised(program: Program) -> Program:
    """Scale the vector to a length near 1 as it is read, which saves a pass over it."""

    def rule(old: Node, new: Node) -> Node:
        leaf = old.args[0] if old.op == "pick" else old
        if leaf.op == "variable" and leaf.value.startswith("tangent."):
            scaled = old.apply("fma", old.graph.variable("tangent.net.scale", Shape.ONE), FLOOR)
            return old.apply("where", scaled, 0)
        return new

    return replace_nodes(program, rule)


def _within_classes(jacobian: _Jacobian, exponents: int) -> tuple[Program, Program]:
    """The programs `within` and `within_logs`.

    A difference between two like neurons has its own small Jacobian, and its own exponents. If that
    is triangular, they are the mean logarithms of its diagonal. Otherwise they take Gram-Schmidt.
    """
    graph = jacobian.graph
    count = len(jacobian.variables)
    unit = graph.variable("net.unit")  # It stands for 1, but is known as a vector's entry.
    columns = [
        jacobian.times([unit if row == column else None for row in range(count)], within=True)
        for column in range(count)
    ]
    if _is_triangular(columns):
        both = _diagonal(jacobian, columns, unit)
    else:
        both = jacobian.reading_kept_values(_gram_schmidt(jacobian, min(count, exponents)))
    both = fuse_sums(both)

    logs = {name: node for name, node in both.items() if name.startswith("record.")}
    within = {name: node for name, node in both.items() if name not in logs}
    for j, factor in enumerate(logs.values()):
        product = graph.variable(f"mantissa.{j}", factor.shape) * factor
        power = graph.variable(f"power.{j}", factor.shape) + product.apply("binary_exponent")
        within[f"mantissa.{j}"] = product.apply("mantissa")
        within[f"power.{j}"] = power
    return within, logs


def _is_triangular(columns: list[list[Node]]) -> bool:
    """Whether some order of the variables makes it so, since none feeds back through another."""
    graph = columns[0][0].graph
    zero = graph.fill(graph.number(0), Shape.NEURON)
    feeds = {
        j: [i for i, entry in enumerate(column) if i != j and entry is not zero]
        for j, column in enumerate(columns)
    }
    try:
        TopologicalSorter(feeds).prepare()
    except CycleError:
        return False
    return True


def _diagonal(jacobian: _Jacobian, columns: list[list[Node]], unit: Node) -> Program:
    """The size of each entry on the diagonal, as one number if it is the same for all neurons."""
    program = {f"record.{j}": column[j] for j, column in enumerate(columns)}
    program = jacobian.reading_kept_values(program)
    program = replace_nodes(program, lambda old, new: unit.graph.number(1) if old is unit else new)
    sizes = {}
    for name, entry in program.items():
        unfilled = entry.args[0] if entry.op == "fill" else entry
        sizes[name] = unfilled.apply("absolute")
    return sizes


def _gram_schmidt(jacobian: _Jacobian, count: int) -> Program:
    """One step of `count` orthonormal vectors per class. A collapsed one regrows from the floor."""
    graph = jacobian.graph
    program = {}
    done: list[list[Node]] = []
    longest = graph.number(0)  # a squared length
    for j in range(count):
        names = [f"within{j}.{name}" for name in jacobian.variables]
        product = jacobian.times([graph.variable(name) for name in names], within=True)
        vector = [entry + FLOOR for entry in product]
        longest = longest.apply("maximum", _dot(vector, vector))
        for earlier in done:
            share = _dot(earlier, vector)
            vector = [entry - share * part for entry, part in zip(vector, earlier, strict=True)]
        square = _dot(vector, vector)
        length = square.apply("sqrt")
        collapsed = square.apply("less_equal", longest * UNRESOLVED + COLLAPSED)
        program[f"record.{j}"] = collapsed.apply("where", 0, length)
        scale = graph.apply("less", 0, square).apply("where", 1 / length, 0)
        normalised = [scale.apply("where", entry * scale, 0) for entry in vector]
        done.append(normalised)
        program.update(zip(names, normalised, strict=True))
    return program
