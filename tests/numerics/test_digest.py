from collections import namedtuple

import numba
import numpy as np
import pytest

from driftline.numerics import jit
from driftline.numerics.compiler.digest import digest_of

SOURCE = """
import enum, numpy as np
from typing import NamedTuple
from numba.extending import overload

TABLE = np.array([1.0, 2.0])
LIMITS = (0.5, 8)

class Kind(enum.IntEnum):
    PLAIN = 11

class Pair(NamedTuple):
    low: float
    high: float

def stub(x): ...

@overload(stub)
def _stub(x):
    return lambda x: x + 21

@kernel
def step(x, by=31):
    return Pair(x * TABLE[0], by + LIMITS[1] + Kind.PLAIN).low + stub(x) + 41

def top(x):
    return step(x)
"""


def digest(source=SOURCE, signature=(), processor=("x86",)):
    scope = {"__name__": "sample", "kernel": jit.kernel, "vector_kernel": jit.vector_kernel}
    exec(source, scope)
    return digest_of(scope["top"], {}, signature, processor)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0]", "2.0000000000001]"),
        ("8)", "8.0)"),
        ("11", "12"),
        ("21", "22"),
        ("31", "32"),
        ("41", "42"),
        ("low: float\n    high: float", "high: float\n    low: float"),
        ("@kernel", "@vector_kernel"),
        ("x * TABLE", "x / TABLE"),
    ],
)
def test_whatever_the_code_can_reach_is_in_its_digest(old, new):
    assert digest() == digest()
    assert digest(SOURCE.replace(old, new)) != digest()


def test_the_processor_and_the_order_of_fields_are_in_the_digest():
    def signature(fields):
        return (numba.typeof(namedtuple("Pair", fields)(np.zeros(1), np.zeros(1))),)

    assert digest(signature=signature("a b")) == digest(signature=signature("a b"))
    assert digest(signature=signature("a b")) != digest(signature=signature("b a"))
    assert digest(processor=("arm",)) != digest()
