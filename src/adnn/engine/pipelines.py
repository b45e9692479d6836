"""numba's compiler, with the work left out that the engine's loops gain nothing from.

That halves the wait on an empty cache. If numba renames a method here, the wait is all that grows.
"""

import gc
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OptimisedOnce(JITCodeLibrary):
    """numba takes three rounds, for the sake of reference counts, and unrolls every loop."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = True
        tuning.loop_unrolling = tuning.loop_interleaving = tuning.slp_vectorization = False
        passes = binding.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(self._final_module, passes)


class _LinkedOnly(_OptimisedOnce):
    """A helper is optimised and translated within the kernels that use it, and not alone too."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps a copy.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_specific()


class KernelCompiler(Compiler):
    library = _OptimisedOnce

    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        code = self.library(target.codegen(), "adnn")
        code.enable_object_caching()
        super().__init__(typing, target, code, *others)

    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects, which the garbage collector would scan in vain."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class HelperCompiler(KernelCompiler):
    library = _LinkedOnly
