import os
import re
import subprocess
import sys

import numba
import numpy as np
import pytest

from driftline.numerics import triangle
from driftline.numerics.compiler.linking import EntryCompiler
from driftline.numerics.jit import kernel, vector_kernel

CALLEE = """
from driftline.numerics.jit import kernel

@kernel
def step(x):
    return x + {}
"""
CALLER = """
from callee import step
from driftline.numerics.jit import entry, on_first_compilation

@entry
def once(x):
    return step(x)

@entry
def twice(x):
    return step(step(x))

with on_first_compilation(lambda: print("compiling")):
    print(once(0), twice(0))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "package"
    folder.mkdir()
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def fresh_process(package, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", str(package / "caller.py")]
    result = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def test_compilation_is_announced_once_and_again_when_a_callee_changes(package):
    assert fresh_process(package) == ["compiling", "1 2"]
    assert fresh_process(package) == ["1 2"]
    (package / "callee.py").write_text(CALLEE.format(5))
    assert fresh_process(package) == ["compiling", "5 10"]


def forbid_writing(package):
    """A file where the cache folder would go stops even the superuser."""
    blocked = package / "__pycache__"
    blocked.touch()
    return blocked


def test_a_read_only_install_caches_in_the_users_folder(package, tmp_path):
    forbid_writing(package)
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    assert fresh_process(package, **home) == ["compiling", "1 2"]
    assert fresh_process(package, **home) == ["1 2"]


def test_with_nowhere_to_write_the_code_still_runs(package):
    nowhere = str(forbid_writing(package))
    assert fresh_process(package, HOME=nowhere, XDG_CACHE_HOME=nowhere) == ["compiling", "1 2"]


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
