"""A model's compiled kernel, made once per process for each graph and size."""

import threading
from dataclasses import dataclass

from llvmlite import ir

from adnn.compiler.llvm.emit import Environment, emit
from adnn.compiler.llvm.machine import MachineCode
from adnn.compiler.llvm.memory_map import MemoryMap, Sizes
from adnn.compiler.llvm.stretch import emit_kernel
from adnn.compiler.llvm.vectors import INTEGER, POINTER, Cells, entry_at, new_function
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import Node, Shape, ancestors
from adnn.compiler.tracing.programs import allows_classes, build

_KEPT = 64  # kernels; one that is dropped is compiled again if it is needed
_kernels: dict[tuple[str, Sizes], "Kernel"] = {}
_compiling = threading.Lock()


@dataclass(frozen=True)
class Kernel:
    layout: MemoryMap
    code: MachineCode
    has_classes: bool
    can_escape: bool
    takes_assistants: bool  # whether it has tasks to share among threads
    # `prepare` works out one run's constants. It is given the addresses of these inputs, then
    # that of the constants, and needs this much scratch memory.
    inputs: tuple[str, ...]
    scratch: int


def compiled(equations: Equations, sizes: Sizes) -> Kernel:
    key = equations.structure, sizes
    with _compiling:
        kernel = _kernels.pop(key, None) or _compile(equations, sizes)
        _kernels[key] = kernel
        if len(_kernels) > _KEPT:
            del _kernels[next(iter(_kernels))]
        return kernel


def _compile(equations: Equations, sizes: Sizes) -> Kernel:
    programs = build(equations, sizes.form, sizes.exponents)
    layout = MemoryMap(programs, equations, sizes)
    module = emit_kernel(programs, layout, equations.threshold)
    inputs, scratch = _emit_prepare(module, layout.constants, sizes)
    has_classes, can_escape = allows_classes(equations, sizes.form), bool(programs.escaped)
    assisted = "assist" in module.globals
    return Kernel(layout, MachineCode(module), has_classes, can_escape, assisted, inputs, scratch)


def _emit_prepare(
    module: ir.Module, constants: dict[str, Node], sizes: Sizes
) -> tuple[tuple[str, ...], int]:
    """One run at a time and neuron by neuron, since the classes follow from the result."""
    nodes = ancestors(constants.values())
    inputs = [node.value for node in nodes if node.op == "input"]
    inputs += [f"net.{node.value}" for node in nodes if node.op in ("project", "expand")]
    inputs = list(dict.fromkeys(inputs))
    cells = {Shape.ONE: 1, Shape.PATTERN: sizes.patterns, Shape.NEURON: sizes.neurons}

    code = new_function(module, "prepare", 4)
    addresses, spare, _, settings = code.function.args
    *given, result = (
        Cells(code, entry_at(code, addresses, index, POINTER), 1)
        for index in range(len(inputs) + 1)
    )
    places, used = dict(zip(inputs, given, strict=True)), 0
    for name, node in constants.items():
        places[name], result = result, result + cells[node.shape]

    def scratch(size: int | Shape) -> Cells:
        nonlocal used
        first, used = used, used + (size if isinstance(size, int) else cells[size])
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
