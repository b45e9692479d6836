"""A model's compiled kernel, made once per process for each graph and size."""

import threading
from dataclasses import dataclass

from llvmlite import ir

from adnn.compiler.llvm.emit import emit
from adnn.compiler.llvm.environment import Environment
from adnn.compiler.llvm.machine import MachineCode
from adnn.compiler.llvm.memory_map import MemoryMap, Sizes
from adnn.compiler.llvm.stretch import emit_kernel
from adnn.compiler.llvm.vectors import INTEGER, POINTER, Cells, entry_at, new_function
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import Node, ancestors
from adnn.compiler.tracing.programs import allows_classes, build, observes_by_position
from adnn.compiler.tracing.shapes import Shape

_MOST_KEPT = 64  # kernels. The one that has gone unused the longest is dropped first.
_kernels: dict[tuple[str, Sizes], "Kernel"] = {}
_compiling = threading.Lock()


@dataclass(frozen=True)
class Kernel:
    """The functions of `stretch.py`, and `prepare`, which works out one run's constants."""

    layout: MemoryMap
    code: MachineCode
    has_classes: bool  # whether one neuron may stand for all that are like it
    observes_by_position: bool  # whether its observables need each neuron in its own place
    can_escape: bool  # whether the model has an `escaped`
    takes_assistants: bool  # whether it has tasks to share among threads
    inputs: tuple[str, ...]  # what `prepare` reads, by the graph's names
    scratch: int  # the floats of scratch memory that `prepare` needs


def compiled(equations: Equations, sizes: Sizes) -> Kernel:
    key = equations.structure, sizes
    with _compiling:
        kernel = _kernels.pop(key, None) or _compile(equations, sizes)
        _kernels[key] = kernel  # It is now the last in the dict's order.
        if len(_kernels) > _MOST_KEPT:
            del _kernels[next(iter(_kernels))]
        return kernel


def _compile(equations: Equations, sizes: Sizes) -> Kernel:
    # A run is packed by one kernel and stepped by another, which may stem from another model of
    # this structure. The order of the nodes decides where they keep each constant.
    equations = equations.in_standard_order()
    programs = build(equations, sizes.form, sizes.exponents, sizes.in_units, dict(sizes.shifts))
    layout = MemoryMap(programs, equations, sizes)
    module = emit_kernel(programs, layout, equations)
    inputs, scratch = _emit_prepare(module, layout.constants, sizes)
    return Kernel(
        layout=layout,
        code=MachineCode(module),
        has_classes=allows_classes(equations, sizes.form),
        observes_by_position=observes_by_position(equations, sizes.form),
        can_escape=bool(programs.escaped),
        takes_assistants="assist" in module.globals,
        inputs=inputs,
        scratch=scratch,
    )


def _emit_prepare(
    module: ir.Module, constants: dict[str, Node], sizes: Sizes
) -> tuple[tuple[str, ...], int]:
    """Emit prepare(addresses, scratch, unused, settings). Return its inputs and its scratch's size.

    The addresses are those of the inputs, and then that of the array for the constants. It takes
    one run at a time and goes neuron by neuron, since the classes follow from the result.
    """
    nodes = ancestors(constants.values())
    inputs = [node.value for node in nodes if node.op == "input"]
    inputs += [f"net.{node.value}" for node in nodes if node.op in ("project", "expand")]
    inputs = list(dict.fromkeys(inputs))
    cells = sizes.lengths.size

    code = new_function(module, "prepare", 4)
    addresses, spare, _, settings = code.function.args
    *given, result = (
        Cells(code, entry_at(code, addresses, index, POINTER), 1)
        for index in range(len(inputs) + 1)
    )
    places, used = dict(zip(inputs, given, strict=True)), 0
    for name, node in constants.items():
        places[name] = result
        result += cells(node.shape)

    def scratch(size: int | Shape) -> Cells:
        nonlocal used
        first = used
        used += size if isinstance(size, int) else cells(size)
        return Cells(code, spare, 1) + first

    env = Environment(
        code=code,
        settings=settings,
        sizes=sizes._replace(lanes=1),
        together=1,
        width=sizes.neurons,
        place=places.__getitem__,
        scratch=scratch,
        members=None,
        on_threads=False,
    )
    emit(constants, env)
    code.ret(INTEGER(0))
    return tuple(inputs), used
