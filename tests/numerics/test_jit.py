import re
from typing import NamedTuple

import numba
import numpy as np
import pytest

from driftline.numerics import triangle
from driftline.numerics.compiler.pipeline import EntryCompiler
from driftline.numerics.dispatch import FixedTypes
from driftline.numerics.jit import entry, kernel, vector_kernel


def test_reordered_arithmetic_still_sees_nan():
    @vector_kernel
    def count_missing(values):
        count = 0
        for index in range(len(values)):
            count += np.isnan(values[index])
        return count

    assert count_missing(np.tile([1.0, np.nan], 50)) == 50


def test_a_kernel_keeps_its_order_of_arithmetic_under_a_reordering_caller():
    @kernel
    def rounded(x):
        return (x + 2.0**53) - 2.0**53

    assert vector_kernel(lambda x: rounded(x))(0.25) == 0.0


def test_division_by_zero_follows_numpy():
    assert kernel(lambda x: 1.0 / x)(0.0) == np.inf


def test_an_entry_shares_no_kernel_with_other_code():
    """Copies of a shared kernel would differ in their last digits, and any of them could run."""

    def twice(matrix, vector, product):
        triangle.multiply(matrix, vector, product)
        triangle.multiply(matrix, product, vector)

    def shared_kernels(**options):
        compiled = numba.njit(twice, **options)
        compiled(np.zeros(16), np.zeros(4), np.zeros(4))
        code = compiled.inspect_llvm(compiled.signatures[0])
        return re.findall("define linkonce_odr .*driftline", code)

    assert shared_kernels()
    assert not shared_kernels(pipeline_class=EntryCompiler)


class Part(NamedTuple):
    record: object
    values: object


def test_a_kernel_returns_views_and_records_that_still_point_into_their_arrays():
    @kernel
    def tail(values):
        return values[1:]

    @kernel
    def part(records, values):
        return Part(records[1], tail(values))

    @kernel
    def mark(records, values):
        found = part(records, values)
        found.record.count = 7
        found.values[0] = 1.0

    records, values = np.zeros(2, [("count", np.int64)]), np.zeros(3)
    mark(records, values)
    assert (records["count"].tolist(), values.tolist()) == ([0, 7], [0.0, 1.0, 0.0])


def test_a_kernel_is_compiled_once_for_all_constants():
    @kernel
    def double(number):
        return 2 * number

    assert kernel(lambda: double(1) + double(2))() == 6
    assert len(double._for_kernels.signatures) == 1


def test_an_error_in_a_kernel_reaches_python():
    @kernel
    def refuse(x):
        if x < 0:
            raise ValueError("negative")

    with pytest.raises(ValueError, match="negative"):
        kernel(lambda x: refuse(x))(-1)


def test_fixed_types_notices_another_record_or_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    @FixedTypes
    @entry
    def total(state, more):
        return state.record[0].count + state.values[1] + more[1]

    values = np.arange(6.0)
    state = Part(np.array([(10,)], [("count", np.int64)]), values)
    other = Part(np.array([(5, 20)], [("first", np.int64), ("count", np.int64)]), values)
    assert total(state, values) == total(state, values) == 12
    assert total(state, values[::2]) == 13
    assert total(other, values) == 22
    assert total(state._replace(values=values[::3]), values) == 14
    assert total(state, values) == 12


@pytest.mark.parametrize("arrange", [np.array, np.asfortranarray, lambda x: np.tile(x, 2)[:, ::2]])
def test_elements_are_read_and_written_as_in_numpy(arrange):
    def shuffle(matrix, flags, row):
        matrix[row, -1] = matrix[np.uint8(1), row] + flags[-1]
        matrix[0][1] = 2.5
        flags[0] = matrix[-1, 0]

    compiled, plain = ((arrange(np.arange(12).reshape(3, 4)), np.arange(2) > 0) for _ in range(2))
    kernel(shuffle)(*compiled, -2)
    shuffle(*plain, -2)
    assert [each.tolist() for each in compiled] == [each.tolist() for each in plain]


def test_bounds_are_checked_when_that_is_asked_for(monkeypatch):
    @kernel
    def third(values):
        return values[2]

    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    try:
        with pytest.raises(IndexError):
            kernel(lambda values: third(values))(np.zeros(4)[:2])
    finally:
        monkeypatch.undo()
        numba.config.reload_config()


def test_a_field_may_be_named_by_a_constant_argument():
    @kernel
    def field(record, name):
        return record[name]

    assert kernel(lambda records: field(records[0], "a"))(np.ones(1, [("a", float)])) == 1.0
