"""Give each entry point private copies of the kernels that it calls.

Numba optimises a kernel again inside each of its callers, and the linker keeps whichever copy it
meets first. Copies differ in the order of their sums. So without this, the last digits of a
result would depend on whether the code was just compiled or came from the cache.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _SelfContained(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
                # The optimiser may now change how it is called, so no one else may find it by name.
                function.name += ".private"
        super()._optimize_final_module()


class SelfContainedCompiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _SelfContained(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()
