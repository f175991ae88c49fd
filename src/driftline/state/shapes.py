"""Declared shapes of saved trees, for the parts of a state that are plain data.

A shape is a dict of shapes, with exactly the keys that the tree has; a list of one shape, which
each item has; or a function that checks a `Saved` value.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from driftline.state.checked import MOST_COUNT, Saved

Shape = dict[str, Any] | list[Any] | Callable[[Saved], object]

# Instants and positions stay far enough from 2⁶³ that the sum of two does not overflow.
FARTHEST = 2**62


def conform(saved: Saved, shape: Shape) -> None:
    if isinstance(shape, dict):
        entries = saved.entries()
        for key, entry in entries.items():
            entry.require(key in shape, "is unknown")
        for key, part in shape.items():
            conform(entries.get(key) or saved[key], part)
    elif isinstance(shape, list):
        for item in saved.items():
            conform(item, shape[0])
    else:
        shape(saved)


def checked_elsewhere(saved: Saved) -> None:
    """For a part, such as a model, whose own reader checks it."""


def optional(shape: Shape) -> Shape:
    return lambda saved: None if saved.value is None else conform(saved, shape)


def mapping(shape: Shape) -> Shape:
    """Any keys, each with a value of this shape."""

    def check(saved: Saved) -> None:
        for value in saved.entries().values():
            conform(value, shape)

    return check


def whole(least: int = 0, most: int = MOST_COUNT) -> Shape:
    return lambda saved: saved.integer(least, most)


def among(*choices: str) -> Shape:
    return lambda saved: saved.text(choices)


def floats(*shape: int | None) -> Shape:
    return lambda saved: saved.array(np.float64, *shape)


def integers(length: int | None, least: int = -(2**63), most: int = 2**63 - 1) -> Shape:
    return lambda saved: saved.array(np.int64, length, within=(least, most))


def fields_of(record: type, **special: Shape) -> dict[str, Shape]:
    """A dataclass's fields, each as its annotation says, unless it has a `special` shape."""
    return {
        name: special[name] if name in special else _annotated(annotation)
        for name, annotation in _annotations(record).items()
    }


@cache
def _annotations(record: type) -> dict[str, Any]:
    hints = get_type_hints(record)
    return {field.name: hints[field.name] for field in fields(record)}


def _annotated(annotation: Any) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        (kind,) = set(arguments) - {NoneType}
        return optional(_annotated(kind))
    if origin in (list, tuple):
        return [_annotated(arguments[0])]
    if origin is dict:
        return mapping(_annotated(arguments[1]))
    if origin is Literal:
        return among(*arguments)
    if isinstance(annotation, type) and is_dataclass(annotation):
        return fields_of(annotation)
    plain: dict[type, Shape] = {
        bool: Saved.flag,
        str: Saved.text,
        float: Saved.number,
        int: whole(-FARTHEST, FARTHEST),
    }
    return plain[annotation]
