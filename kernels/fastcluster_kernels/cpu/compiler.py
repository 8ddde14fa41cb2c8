"""How kernels are compiled: lazily, once per machine, without the GIL and without fastmath."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import overload

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    dispatcher = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = KernelCache(f"{function.__module__.rpartition('.')[2]}.{function.__name__}")
    return cast(Function, dispatcher)


class _Fragment(JITCodeLibrary):  # type: ignore[misc]
    """Code that only runs inside a kernel, so optimising and assembling it alone would be wasted."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _FragmentCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Fragment(self.state.targetctx.codegen(), function.__qualname__)
        # Numba files each result under its entry point. A fragment has none: any new builtin will do.
        self.state.targetctx.get_executable = lambda *_: object().__sizeof__
        return super().compile_extra(function)


_INLINE = {
    "pipeline_class": _FragmentCompiler,
    "forceinline": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # No reference counts, so such a function neither allocates nor returns arrays.
}
_methods: dict[str, set[Any]] = {}


def allocator(function: Function) -> Function:
    """As `inline`, for a function that allocates and returns arrays. Only a kernel itself can call it."""
    return inline(function, _INLINE | {"_nrt": True})


def inline(function: Function, options: dict[str, Any] = _INLINE) -> Function:
    """Let kernels call a function, or a method of a named tuple; its code becomes part of theirs.

    Methods of one name are one interface: they take the same parameters in every class. Numba
    cannot call methods of a tuple that has no fields.
    """
    name, signature = function.__name__, inspect.signature(function)
    is_method = "self" in signature.parameters

    def choose(*operands: Any) -> Any:
        return getattr(operands[0].instance_class, name) if is_method else function

    choose.__signature__ = signature  # type: ignore[attr-defined]
    overload(choose if is_method else function, jit_options=options, strict=False)(choose)
    if is_method:
        if name not in _methods:
            _declare_method(name, choose)
        _methods.setdefault(name, set()).add(function)
    return function


def _declare_method(name: str, choose: Callable[..., Any]) -> None:
    """Numba's `overload_method`, but only for our classes: it would hide this field in anyone's named tuple."""
    template = make_overload_method_template(types.BaseNamedTuple, name, choose, inline="never")
    resolve = template._resolve

    def resolve_ours(self: Any, owner: Any, attribute: str) -> Any:
        ours = getattr(owner.instance_class, name, None) in _methods[name]
        return resolve(self, owner, attribute) if ours else None

    template._resolve = resolve_ours
    infer_getattr(template)
