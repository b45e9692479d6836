"""Turning emitted code into machine code for this CPU."""

from collections.abc import Callable
from functools import cache

from llvmlite import binding, ir
from numba import config

from adnn.base.errors import InputError

# numba's settings can name another CPU, and then hold for all compiled code.
CPU_NAME: str = config.CPU_NAME or binding.get_host_cpu_name()
CPU_FEATURES: str = (
    binding.get_host_cpu_features().flatten()
    if config.CPU_FEATURES is None
    else config.CPU_FEATURES
)
NATIVE_LANES = 8 if "+avx512f" in CPU_FEATURES.split(",") else 4  # floats in a SIMD register


@cache
def _target() -> binding.Target:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    triple = binding.get_process_triple()
    if triple.startswith("x86") and "+fma" not in CPU_FEATURES.split(","):
        raise InputError(_why_no_fma())
    return binding.Target.from_triple(triple)


def _why_no_fma() -> str:
    fma = "fused multiply-add (FMA), without which the same results take hundreds of times as long"
    if config.CPU_FEATURES is None:
        fix = "use another, or let a virtual machine see its host's CPU"
        return f"this CPU ({CPU_NAME}) has no {fma}; {fix}"
    if CPU_NAME.lower() == "generic" and not CPU_FEATURES:  # For this name numba lists no features.
        return f"NUMBA_CPU_NAME={CPU_NAME} turns off {fma}; unset that variable"
    return f"NUMBA_CPU_FEATURES leaves out {fma}; unset that variable, or add +fma to it"


class MachineCode:
    """A compiled module. Its functions' addresses hold as long as it lives."""

    def __init__(self, module: ir.Module) -> None:
        machine = _target().create_target_machine(CPU_NAME, CPU_FEATURES, opt=2, jit=True)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        self._context = binding.create_context()
        parsed = binding.parse_assembly(str(module), self._context)
        parsed.verify()
        # No fast-math flags are set, so none of this can change a result.
        tuning = binding.create_pipeline_tuning_options(speed_level=1)
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
        passes = binding.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(parsed, passes)
        self._engine = binding.create_mcjit_compiler(parsed, machine)
        self._engine.finalize_object()
        self.address: Callable[[str], int] = cache(self._engine.get_function_address)
