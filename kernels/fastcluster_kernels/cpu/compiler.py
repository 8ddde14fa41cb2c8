"""How kernels are compiled: lazily, once per machine, without the GIL and without fastmath.

They also go without Numba's reference counts, which would triple the code to compile and make threads
contend for shared arrays. So a kernel creates and returns no NumPy array; `simd.allocate` gives it scratch.
"""

import gc
import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, cast

from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import overload

from .cache import KernelCache

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on its first call from Python, and keep the result on disk.

    Other kernels can call it too. Its source form stays at hand as `__wrapped__`.
    """
    dispatcher = njit(nogil=True, pipeline_class=_KernelCompiler, **_OPTIONS)(_unannotated(function))
    dispatcher._cache = KernelCache(f"{function.__module__.rpartition('.')[2]}.{function.__name__}")

    @wraps(function)
    def call(*args: Any) -> Any:
        return dispatcher(*args)

    call.dispatcher = dispatcher  # type: ignore[attr-defined]
    compile_as(call, function, forceinline=False)
    return cast(Function, call)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call a function, or a method of a named tuple; its code becomes part of theirs.

    Methods of one name are one interface: they take the same parameters in every class. Numba
    cannot call methods of a tuple that has no fields.
    """
    name = function.__name__
    if "self" not in inspect.signature(_unannotated(function)).parameters:
        compile_as(function, function)
    else:
        if name not in _methods:
            _declare_method(function)
        _methods.setdefault(name, set()).add(function)
    return function


def _unannotated[Function: Callable[..., Any]](function: Function) -> Function:
    """Numba has no use for annotations but evaluates them, and they may name what is not defined yet."""
    function.__annotations__ = {}
    return function


def compile_as(name: Callable[..., Any], function: Callable[..., Any], *, forceinline: bool = True) -> None:
    """Within kernels, let a call of `name` run `function`."""
    _overload(name, lambda *_: function, function, forceinline)


def free_on_return(builder: Any, pointer: Any) -> None:
    """Have the function being built free this block of `malloc`'s when it returns, or gets here again."""
    slot = cgutils.alloca_once(builder, cgutils.voidptr_t)  # Null on entry.
    _free(builder, slot)
    builder.store(pointer, slot)
    vars(builder.function).setdefault("owned", []).append(slot)


def _free(builder: Any, slot: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "free"), [builder.load(slot)])


def _overload(name: Callable[..., Any], choose: Any, like: Callable[..., Any], forceinline: bool) -> None:
    choose.__signature__ = inspect.signature(like)
    options = _OPTIONS | {"pipeline_class": _FragmentCompiler, "forceinline": forceinline}
    overload(name, jit_options=options, strict=False)(choose)


_methods: dict[str, set[Any]] = {}


def _declare_method(function: Callable[..., Any]) -> None:
    """Numba's `overload_method`, but only for our classes: it would hide this field in anyone's named tuple."""
    name = function.__name__

    def choose(*operands: Any) -> Any:
        return getattr(operands[0].instance_class, name)

    def resolve_ours(self: Any, owner: Any, attribute: str) -> Any:
        ours = attribute == name and getattr(owner.instance_class, name, None) in _methods[name]
        return resolve(self, owner, attribute) if ours else None

    _overload(choose, choose, function, forceinline=True)
    template = make_overload_method_template(types.BaseNamedTuple, name, choose, inline="never")
    resolve, template._resolve = template._resolve, resolve_ours
    infer_getattr(template)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            set.add(function.attributes, '"tune-cpu"="generic"')  # Some tunings unroll every loop, to no gain.
            for block in function.blocks if hasattr(function, "owned") else ():
                if isinstance(block.terminator, ir.Ret):
                    builder = ir.IRBuilder(block)
                    builder.position_before(block.terminator)
                    for slot in function.owned:
                        _free(builder, slot)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout  # The passes over the whole kernel do the rest.

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()  # Without Numba's round for reference counts.
        passes.run(self._final_module, builder)
        self._keep_stores_whole()

    def _keep_stores_whole(self) -> None:
        """LLVM would mask a store that leaves some lanes as they were, which AMD takes ten times as long over."""
        module: Any = self._final_module  # type: ignore[has-type]
        source = str(module)
        blends = set(re.findall(r"(%\S+) = select (?:\w+ )*<", source))
        kept = re.sub(r"store (?=<[^>]+> (%\S+),)", lambda found: found[0] + "volatile " * (found[1] in blends), source)
        if kept != source:
            self._final_module = binding.parse_assembly(kept)
            self._final_module.name = module.name


class _Fragment(_Library):
    """Code that only runs inside a kernel, so optimising and assembling it alone would be wasted."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LeanCompiler(Compiler):  # type: ignore[misc]
    """Kernels have no closures and no array expressions, so the passes that look for those are left out."""

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in (InlineClosureLikes, NopythonRewrites)]
        pipeline.finalize()
        return [pipeline]


class _KernelCompiler(_LeanCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # Collections would take a tenth of the time, and find next to nothing.
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _FragmentCompiler(_LeanCompiler):
    """Compiles a fragment once per signature. Numba would again for each set of its callers' options."""

    done: ClassVar[dict[Any, Any]] = {}

    def compile_extra(self, function: Any) -> Any:
        key = function, self.state.args
        if key not in self.done:
            self.state.library = _Fragment(self.state.targetctx.codegen(), function.__qualname__)
            # Numba files each result under its entry point. A fragment has none: any new builtin will do.
            self.state.targetctx.get_executable = lambda *_: object().__sizeof__
            self.done[key] = super().compile_extra(function)
        return self.done[key]._replace(metadata={})  # Each dispatcher writes its timings there.
