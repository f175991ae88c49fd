"""From typed code to LLVM's language, in fewer instructions than Numba would write."""

from typing import Any

from numba.core import cgutils, typed_passes, types
from numba.core.compiler_machinery import register_pass
from numba.core.datamodel import DataModelManager, default_manager, models
from numba.core.lowering import Lower
from numba.np import arrayobj


class _LeanLower(Lower):
    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        """As Numba's, which first loads the old value in order to release it."""
        if name in self._singly_assigned_vars or self._disable_sroa_like_opt:
            super().storevar(value, name, argidx)
        else:
            self.builder.store(value, self.getvar(name))

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, call: Any) -> Any:
        kind = self.typeof(array.name)
        if not _picks_one_element(kind, call.args[1]):
            return super().lower_getitem(result, expression, array, index, call)
        pointer = self._element(array, index, call.args[1])
        value = arrayobj.load_item(self.context, self.builder, kind, pointer)
        return self.context.cast(self.builder, value, kind.dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, call: Any) -> Any:
        kind = self.typeof(array.name)
        if not _picks_one_element(kind, call.args[1]):
            return super().lower_setitem(array, index, value, call)
        item = self.context.cast(
            self.builder, self._cast_var(value, call.args[2]), call.args[2], kind.dtype
        )
        pointer = self._element(array, index, call.args[1])
        return arrayobj.store_item(self.context, self.builder, kind, item, pointer)

    def _element(self, array: Any, index: Any, index_type: Any) -> Any:
        """An element's address. Numba copies the array's whole description to the stack for it."""
        context, builder, kind = self.context, self.builder, self.typeof(array.name)
        model, value = context.data_model_manager[kind], self.loadvar(array.name)
        shape = cgutils.unpack_tuple(builder, model.get(builder, value, "shape"))
        strides = cgutils.unpack_tuple(builder, model.get(builder, value, "strides"))
        indices = self._cast_var(index, index_type)
        is_tuple = isinstance(index_type, types.BaseTuple)
        parts = cgutils.unpack_tuple(builder, indices) if is_tuple else [indices]
        places = [
            arrayobj.fix_integer_index(context, builder, part_type, part, size)
            for part_type, part, size in zip(_parts(index_type), parts, shape, strict=True)
        ]
        data = model.get(builder, value, "data")
        checked = context.enable_boundscheck
        return cgutils.get_item_pointer2(
            context, builder, data, shape, strides, kind.layout, places, boundscheck=checked
        )


def _parts(index_type: Any) -> list[Any]:
    return list(index_type) if isinstance(index_type, types.BaseTuple) else [index_type]


def _picks_one_element(kind: Any, index_type: Any) -> bool:
    parts = _parts(index_type)
    return (
        type(kind) is types.Array
        and len(parts) == kind.ndim > 0
        and all(isinstance(part, types.Integer) for part in parts)
    )


@register_pass(mutates_CFG=True, analysis_only=False)
class LeanLowering(typed_passes.NativeLowering):
    _name = "driftline_lowering"
    lowering_class = _LeanLower


class _TupleWithRecords(models.TupleModel):
    """Returned as it is held, so that a record in it still points into its array."""

    def get_return_type(self) -> Any:
        return self.get_value_type()

    def as_return(self, builder: Any, value: Any) -> Any:
        return value

    from_return = as_return


def _tuple_model(manager: Any, kind: Any) -> Any:
    return (_TupleWithRecords if _holds_record(kind) else models.TupleModel)(manager, kind)


def _holds_record(kind: Any) -> bool:
    is_tuple = isinstance(kind, types.BaseTuple)
    return any(map(_holds_record, kind)) if is_tuple else isinstance(kind, types.Record)


DATA_MODELS = DataModelManager().chain(default_manager)
DATA_MODELS.register(types.Tuple, _tuple_model)
DATA_MODELS.register(types.NamedTuple, _tuple_model)
