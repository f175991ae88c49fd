"""Small operations on vectors, for kernels, which cannot allocate."""

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel, vector_kernel


@vector_kernel
def dot(left: Floats, right: Floats) -> float:
    """The inner product over the length of `left`."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@vector_kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@kernel
def copy(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@kernel
def clip(value: float, lower: float, upper: float) -> float:
    return min(max(value, lower), upper)


@kernel
def order_statistic(values: Floats, rank: int) -> float:
    """The value with `rank` others below it, by Hoare's selection. It reorders `values`."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if rank < left:
            high = right
    return values[rank]
