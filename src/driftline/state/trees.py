"""Records of arrays, as the kernels take them, to and from the trees that state files hold."""

from collections.abc import Collection
from typing import Any

import numpy as np


def tree_of(state: Any, *, skip: Collection[str] = ()) -> dict[str, Any]:
    """Copies of the arrays in a named tuple, and in those inside it."""
    return {
        name: part.copy() if isinstance(part, np.ndarray) else tree_of(part, skip=skip)
        for name, part in state._asdict().items()
        if name not in skip and isinstance(part, np.ndarray | tuple)
    }


def fill_from_tree(state: Any, tree: dict[str, Any], *, skip: Collection[str] = ()) -> None:
    """Kernels check no index, so each array must have the form that a new model gives it."""
    for name, part in state._asdict().items():
        if name in skip:
            continue
        if isinstance(part, tuple):
            fill_from_tree(part, tree[name], skip=skip)
        elif isinstance(part, np.ndarray):
            if (tree[name].shape, tree[name].dtype) != (part.shape, part.dtype):
                raise ValueError(f"the saved array {name!r} does not fit the saved model")
            part[...] = tree[name]
