"""Numba's passes, less the work that only code with reference counts needs."""

import gc
import hashlib
import uuid
from typing import Any

from numba.core import itanium_mangler, typed_passes, types
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.registry import CPUDispatcher

from driftline.numerics.compiler.linking import EntryCode, KernelCode
from driftline.numerics.compiler.lowering import DATA_MODELS, LeanLowering


@register_pass(mutates_CFG=True, analysis_only=False)
class _TypingWithViews(typed_passes.NopythonTypeInference):
    """Lets a kernel return part of an array. It allocates none, so the array outlives the call."""

    _name = "driftline_typing"

    def run_pass(self, state: Any) -> bool:
        state.typemap, state.return_type, state.calltypes, state.typing_errors = (
            typed_passes.type_inference_stage(
                state.typingctx,
                state.targetctx,
                state.func_ir,
                state.args,
                state.return_type,
                state.locals,
            )
        )
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _RewritesForFieldNames(typed_passes.NopythonRewrites):
    """Of these rewrites, only the one for a field's name in a variable can apply to a kernel."""

    _name = "driftline_rewrites"

    def run_pass(self, state: Any) -> bool:
        has_names = any(isinstance(kind, types.StringLiteral) for kind in state.typemap.values())
        return has_names and super().run_pass(state)


class _LeanCompiler(Compiler):
    replacements: tuple[tuple[type, type], ...] = (
        (typed_passes.NopythonRewrites, _RewritesForFieldNames),
        (typed_passes.NativeLowering, LeanLowering),
    )

    def compile_extra(self, function: Any) -> Any:
        # Compiling makes millions of objects that stay alive, and the collector would spend a
        # tenth of the time looking at them.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()

    def define_pipelines(self) -> Any:
        context = self.state.targetctx = self.state.targetctx.subtarget()
        context.mangler = _short_symbol
        context.data_model_manager = DATA_MODELS
        [manager] = super().define_pipelines()
        replaced = dict(self.replacements)
        manager.passes = [
            (replaced.get(step, step), words)
            for step, words in manager.passes
            if step is not typed_passes.IRLegalization  # It marks where references are released.
        ]
        manager.finalize()
        return [manager]


def _short_symbol(name: str, arguments: Any, *, abi_tags: Any = (), uid: int | None = None) -> str:
    """Numba spells out every type in a symbol, which takes kilobytes for nested records."""
    spelling = itanium_mangler.mangle(name, arguments, abi_tags=abi_tags, uid=uid)
    tag = hashlib.sha256(spelling.encode()).hexdigest()[:16]
    return itanium_mangler.mangle(name, (), abi_tags=[tag])


class KernelCompiler(_LeanCompiler):
    replacements = (
        *_LeanCompiler.replacements,
        (typed_passes.NopythonTypeInference, _TypingWithViews),
    )

    def define_pipelines(self) -> Any:
        pipelines, state = super().define_pipelines(), self.state
        state.library = KernelCode(state.targetctx.codegen(), state.func_id.func_qualname)
        state.targetctx.get_executable = _placeholder
        return pipelines


def _placeholder(library: Any, description: Any, environment: Any) -> Any:
    """Numba files each kernel under a built-in function. Any will do, as none is called."""
    return [environment].copy


class EntryCompiler(_LeanCompiler):
    def define_pipelines(self) -> Any:
        state = self.state
        # Numba numbers symbols within a process, but cached code comes from many processes.
        state.func_id.unique_id = uuid.uuid4().int >> 64
        state.library = EntryCode(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class KernelDispatcher(CPUDispatcher):
    """Compiles a kernel once for whole numbers, where Numba would for each constant passed."""

    def get_call_template(self, arguments: Any, named: dict[str, Any]) -> Any:
        return super().get_call_template(
            tuple(map(_general, arguments)), {name: _general(kind) for name, kind in named.items()}
        )


def _general(kind: Any) -> Any:
    is_number = isinstance(kind, types.IntegerLiteral | types.BooleanLiteral)
    return kind.literal_type if is_number else kind
