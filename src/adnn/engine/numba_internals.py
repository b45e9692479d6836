"""All that relies on numba's internals, which is why pyproject.toml caps its version.

- The compilers leave out work that the engine's loops gain nothing from. With numba's public
  options alone, the first sweep on an empty cache waits 1.7 to 2 times as long.
- An index that is computed never counts from the end, so that no access tests for its sign. With
  the helpers inlined, that makes a sweep of a small map a tenth faster.
- The cache treats a damaged file as missing, and one that cannot be written as not needed.
- A named tuple of arrays is passed to helpers by its address. numba passes each array as seven
  numbers or more, which took a fifth of the scheduler's running time and half of its compiling.
"""

import gc
import pickle
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir import Expr, SetItem
from numba.core.typed_passes import NopythonRewrites, NopythonTypeInference
from numba.core.typing.templates import AttributeTemplate
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

_NEEDLESS_PASSES = (InlineClosureLikes, NopythonRewrites)  # for closures, and for whole arrays


class _OptimisedOnce(JITCodeLibrary):
    """numba takes three rounds, for the sake of reference counts, and unrolls every loop."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.helpers: dict[_LinkedOnly, None] = {}  # all that it needs, each after its callers

    def add_linking_library(self, library: Any) -> None:
        """numba would copy a helper's code into every helper on the way to the kernel."""
        if not isinstance(library, _LinkedOnly):
            super().add_linking_library(library)
            return
        for helper in (library, *library.helpers):
            self.helpers.pop(helper, None)
            self.helpers[helper] = None

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for helper in self.helpers:
            self._final_module.link_in(helper._get_module_for_linking(), preserve=True)
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:  # a helper
                function.linkage = "internal"  # So LLVM inlines one that has a single caller.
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


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):
    """Give arrays their indices as unsigned integers, but for negative constants."""

    _name = "adnn_unsigned_indices"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for access, signature in list(state.calltypes.items()):
            reads = isinstance(access, Expr) and access.op == "getitem"
            is_indexing = reads or isinstance(access, SetItem)
            if is_indexing and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                index = _unsigned(index, state.typemap[access.index.name])
                del state.calltypes[access]
                state.calltypes[access] = signature.replace(args=(array, index, *value))
        return True


def _unsigned(index: Any, given: Any) -> Any:
    """The type of an index. Only the type that it is `given` in tells whether it is a constant."""
    if isinstance(index, types.BaseTuple):
        return types.Tuple(list(map(_unsigned, index, given)))
    counts_from_end = isinstance(given, types.IntegerLiteral) and given.literal_value < 0
    return types.uintp if isinstance(index, types.Integer) and not counts_from_end else index


class _KernelCompiler(Compiler):
    library = _OptimisedOnce

    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        code = self.library(target.codegen(), "adnn")
        code.enable_object_caching()
        super().__init__(typing, target, code, *others)

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [one for one in passes.passes if one[0] not in _NEEDLESS_PASSES]
        passes.add_pass_after(_UnsignedIndices, NopythonTypeInference)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects, which the garbage collector would scan in vain."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _HelperCompiler(_KernelCompiler):
    library = _LinkedOnly


# The engine's loops allocate nothing, which lets them drop numba's reference counting.
_LEAN = {"_nrt": False, "no_cfunc_wrapper": True}
KERNEL_OPTIONS = _LEAN | {"pipeline_class": _KernelCompiler}
HELPER_OPTIONS = _LEAN | {"pipeline_class": _HelperCompiler, "no_cpython_wrapper": True}


class _CheckedFiles(IndexDataCacheFile):
    """numba's cache, in which a damaged file counts as missing. zlib brings the checksum."""

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):  # Unpickling damaged bytes can raise anything.
            return super()._load_index()
        return {}

    def _load_data(self, name: str) -> Any:
        with suppress(zlib.error):
            return pickle.loads(zlib.decompress(Path(self._data_path(name)).read_bytes()))
        return None

    def _save_data(self, name: str, data: Any) -> None:
        with self._open_for_write(self._data_path(name)) as file:
            file.write(zlib.compress(self._dump(data), 1))


class _OptionalCache(FunctionCache):
    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # The disk is full or read-only, and the code is in memory anyway.
            super().save_overload(signature, data)


def cache_in(folder: Path, compiled: Any) -> None:
    """Keep a function's machine code in this folder, if files can be made there."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        cache = _OptionalCache(compiled.py_func)
    except RuntimeError:  # numba has found no folder at all.
        return
    finally:
        numba.config.CACHE_DIR = users_folder
    if Path(cache.cache_path).is_relative_to(folder):  # Its other folders could hold stale code.
        cache._cache_file.__class__ = _CheckedFiles
        compiled._cache = cache


class Reference(types.Type):
    """Reads like the named tuple that it points to. A named tuple within is a reference again."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.target

    def field(self, name: str) -> tuple[int, Any]:
        index = self.target.fields.index(name)
        kind = self.target[index]
        return index, Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.field(name)[1]


@lower_getattr_generic(Reference)
def _read(_: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    index, field = kind.field(name)
    place = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(field, Reference):
        return place
    value = builder.load(place)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@intrinsic
def _refer_to(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        copy = cgutils.alloca_once_value(builder, values[0])
        # An empty instruction hands the address on, so that no reading moves before the copying.
        kind = ir.FunctionType(copy.type, [copy.type])
        return builder.asm(kind, "", "=r,0,~{memory}", [copy], side_effect=True)

    return Reference(value)(value), generate


# refer_to(named tuple), in a kernel and outside its loops. It holds until that kernel returns.
refer_to: Any = _refer_to
