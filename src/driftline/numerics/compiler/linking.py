"""Optimise an entry point and its kernels together, once.

Left to itself, Numba optimises each kernel and turns it into machine code, and then does both
again inside every caller. Here a kernel stays as unoptimised LLVM code until an entry point needs
it. Each entry point keeps its copies private: copies differ in the order of their sums, so sharing
them would make the last digits of a result depend on what else the process had loaded.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import lookup_environment


class _DeferredCode(JITCodeLibrary):
    """One function's own code, and a list of the kernels that it calls."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self._kernels: list[KernelCode] = []

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, KernelCode):
            library._ensure_finalized()
            self._kernels.append(library)
        else:
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _with_kernels(self, module: Any) -> Any:
        """The module, with one copy of each kernel that it can reach."""
        reached = list(dict.fromkeys(self._kernels))
        for kernel in reached:
            reached += [other for other in dict.fromkeys(kernel._kernels) if other not in reached]
        return _joined([module, *(kernel._final_module.clone() for kernel in reached)])


def _joined(modules: list[Any]) -> Any:
    """Link in halves, as each link takes time in proportion to the module that receives it."""
    if len(modules) == 1:
        return modules[0]
    first = _joined(modules[: len(modules) // 2])
    first.link_in(_joined(modules[len(modules) // 2 :]))
    return first


def _definitions(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


class KernelCode(_DeferredCode):
    def finalize(self) -> None:
        for library in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that is compiled by Numba's own rules."""
        module = self._with_kernels(self._final_module.clone())
        for function in _definitions(module):
            if function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        return module


class EntryCode(_DeferredCode):
    def finalize(self) -> None:
        super().finalize()
        for variable in self._final_module.global_variables:
            if (environment := lookup_environment(variable.name)) is not None:
                self._codegen.set_env(variable.name, environment)

    def _optimize_final_module(self) -> None:
        module = self._final_module
        public = {each.name for each in _definitions(module) if each.linkage == Linkage.external}
        for function in _definitions(self._with_kernels(module)):
            if function.name not in public:
                function.linkage = Linkage.internal
                # The optimiser may now change how it is called, so no one else may find it by name.
                function.name += ".private"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(module, builder)
