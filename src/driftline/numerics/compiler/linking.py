"""Optimise an entry point and its kernels together, once.

Left to itself, Numba optimises each kernel and turns it into machine code, and then does both
again inside every caller. Here a kernel stays as unoptimised LLVM code until an entry point needs
it. Each entry point keeps its copies private: copies differ in the order of their sums, so sharing
them would make the last digits of a result depend on what else the process had loaded.
"""

import uuid
from typing import Any

from llvmlite.binding import Linkage
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.environment import lookup_environment
from numba.core.registry import CPUDispatcher


class _KernelCode(JITCodeLibrary):
    """One kernel's own code, and a list of what it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def own_module(self) -> Any:
        return super()._get_module_for_linking()

    def _get_module_for_linking(self) -> Any:
        """For a caller that is compiled by Numba's own rules."""
        module = self._final_module.clone()
        _link_callees(module, self._linking_libraries)
        for function in module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        return module


def _link_callees(module: Any, callees: list[Any]) -> None:
    """Callers go first, as the linker drops a function that nothing has asked for yet."""
    callees_first: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in callees_first:
            for callee in library._linking_libraries if isinstance(library, _KernelCode) else ():
                visit(callee)
            callees_first[library] = None

    for library in callees:
        visit(library)
    for library in reversed(callees_first):
        is_kernel = isinstance(library, _KernelCode)
        module.link_in(
            library.own_module() if is_kernel else library._get_module_for_linking(), preserve=True
        )


class _EntryCode(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        _link_callees(self._final_module, self._linking_libraries)
        self._linking_libraries = []
        super().finalize()
        for variable in self._final_module.global_variables:
            if (environment := lookup_environment(variable.name)) is not None:
                self._codegen.set_env(variable.name, environment)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
                # The optimiser may now change how it is called, so no one else may find it by name.
                function.name += ".private"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class KernelCompiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _KernelCode(state.targetctx.codegen(), state.func_id.func_qualname)
        state.targetctx = state.targetctx.subtarget()
        state.targetctx.get_executable = _placeholder
        return super().define_pipelines()


def _placeholder(library: Any, description: Any, environment: Any) -> Any:
    """Numba files each kernel under a built-in function. Any will do, as none is called."""
    return [environment].copy


class KernelDispatcher(CPUDispatcher):
    """Compiles a kernel once for whole numbers, where Numba would for each constant passed."""

    def get_call_template(self, arguments: Any, named: dict[str, Any]) -> Any:
        return super().get_call_template(
            tuple(map(_general, arguments)), {name: _general(kind) for name, kind in named.items()}
        )


def _general(kind: Any) -> Any:
    is_number = isinstance(kind, types.IntegerLiteral | types.BooleanLiteral)
    return kind.literal_type if is_number else kind


class EntryCompiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        # Numba numbers symbols within a process, but cached code comes from many processes.
        state.func_id.unique_id = uuid.uuid4().int >> 64
        state.library = _EntryCode(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()
