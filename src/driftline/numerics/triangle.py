"""A symmetric matrix of which only the lower triangle is stored, in bands of four rows.

Band b holds rows 4b to 4b + 3, each with 4(b + 1) entries, so its square on the diagonal is
stored in full. Four rows at a time share their loads of the vector, and a smaller matrix is a
prefix of a larger one, so that it can grow in place. Sizes are multiples of four.
"""

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel, vector_kernel

BAND = 4


@kernel
def padded(size: int) -> int:
    return (size + BAND - 1) // BAND * BAND


@kernel
def entries(size: int) -> int:
    """How many numbers a matrix of this padded size takes."""
    return size * (size + BAND) // 2


@kernel
def position(row: int, column: int) -> int:
    if column // BAND > row // BAND:
        row, column = column, row
    first = row - row % BAND
    return entries(first) + (row - first) * (first + BAND) + column


@kernel
def diagonal(row: int) -> int:
    """`position(row, row)`, in shifts, as this one is in the inner loops."""
    band = row >> 2
    return 4 * (band + 1) * (2 * band + (row & 3)) + row


@kernel
def put(matrix: Floats, row: int, column: int, value: float) -> None:
    matrix[position(row, column)] = value
    matrix[position(column, row)] = value


@kernel
def _band(matrix: Floats, first: int) -> tuple[Floats, Floats, Floats, Floats]:
    start, width = entries(first), first + BAND
    return (
        matrix[start:],
        matrix[start + width :],
        matrix[start + 2 * width :],
        matrix[start + 3 * width :],
    )


@vector_kernel
def multiply(matrix: Floats, vector: Floats, product: Floats) -> None:
    """product ← matrix · vector, in one pass over the triangle."""
    for first in range(0, len(vector), BAND):
        row0, row1, row2, row3 = _band(matrix, first)
        v0, v1, v2, v3 = vector[first], vector[first + 1], vector[first + 2], vector[first + 3]
        sum0 = sum1 = sum2 = sum3 = 0.0
        for j in range(first + BAND):
            a0, a1, a2, a3, v = row0[j], row1[j], row2[j], row3[j], vector[j]
            sum0 += a0 * v
            sum1 += a1 * v
            sum2 += a2 * v
            sum3 += a3 * v
            product[j] += a0 * v0 + a1 * v1 + a2 * v2 + a3 * v3
        # This overwrites what the loop left in the band's own four entries.
        product[first], product[first + 1] = sum0, sum1
        product[first + 2], product[first + 3] = sum2, sum3


@vector_kernel
def subtract_outer(matrix: Floats, vector: Floats) -> None:
    """matrix ← matrix − vector · vectorᵀ."""
    for first in range(0, len(vector), BAND):
        row0, row1, row2, row3 = _band(matrix, first)
        v0, v1, v2, v3 = vector[first], vector[first + 1], vector[first + 2], vector[first + 3]
        for j in range(first + BAND):
            v = vector[j]
            row0[j] -= v0 * v
            row1[j] -= v1 * v
            row2[j] -= v2 * v
            row3[j] -= v3 * v


@kernel
def scale_variable(matrix: Floats, size: int, variable: int, factor: float) -> None:
    """The covariance after w[variable] ← factor · w[variable]."""
    for other in range(size):
        put(matrix, variable, other, factor * matrix[position(variable, other)])
    matrix[position(variable, variable)] *= factor


@kernel
def add_variable(matrix: Floats, size: int, target: int, source: int, factor: float) -> None:
    """The covariance after w[target] ← w[target] + factor · w[source]."""
    cross, own = matrix[position(target, source)], matrix[diagonal(source)]
    variance = matrix[diagonal(target)] + factor * (2.0 * cross + factor * own)
    for other in range(size):
        value = matrix[position(target, other)] + factor * matrix[position(source, other)]
        put(matrix, target, other, value)
    matrix[diagonal(target)] = variance
