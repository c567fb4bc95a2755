"""Numba's pipeline, without the work that our kernels do not need. Compiling is the first thing a user waits for.

Numba optimises each function twice, to pair up reference counts, and makes machine code for every helper. Our
kernels count no references, and a helper only ever runs inside a kernel.
"""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from numba.core import codegen, compiler, types

_resolve = types.BaseFunction.get_call_type
_resolved: dict[tuple[Any, ...], Any] = {}


def _resolve_once(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Each `values[at]` or `a + b` would try every overload of its operator anew, three times over."""
    if keywords or getattr(function.typing_key, "__module__", None) != "_operator":
        return _resolve(function, context, arguments, keywords)
    if (key := (id(function), *arguments)) not in _resolved:
        _resolved[key] = _resolve(function, context, arguments, keywords), function  # which keeps its id
    return _resolved[key][0]


@contextlib.contextmanager
def _hurried() -> Iterator[None]:
    """Under the compiler's lock, so no other user of Numba sees it. A collection would walk all of pandas too."""
    was_collecting, resolve = gc.isenabled(), types.BaseFunction.get_call_type
    gc.disable()
    types.BaseFunction.get_call_type = _resolve_once
    try:
        yield
    finally:
        types.BaseFunction.get_call_type = resolve
        if was_collecting:
            gc.enable()


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """The pass over the whole module covers it."""
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """The kernel's own pass covers it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy, for kernels to link
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # so no machine code is made of it
        super()._finalize_final_module()


class Pipeline(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        kind = _HelperLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with _hurried():
            return super().compile_extra(function)
