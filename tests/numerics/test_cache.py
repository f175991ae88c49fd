import os
import shutil
import subprocess
import sys
import time

import numba
import numpy as np
import pytest

from driftline.numerics.compiler import cache
from driftline.numerics.jit import entry, on_first_compilation

CALLEE = """
from driftline.numerics.jit import kernel
from steps import sizes

@kernel
def step(x):
    return x + sizes.STEP
"""
CALLER = """
from steps import callee
from driftline.numerics.jit import entry, on_first_compilation

@entry
def once(x):
    return callee.step(x)

@entry
def twice(x):
    return callee.step(once(x))

with on_first_compilation(lambda: print("compiling")):
    print(once(0), twice(0))
"""
COMPILED, LOADED = ["compiling", "1 2"], ["1 2"]


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "package"
    (folder / "steps").mkdir(parents=True)
    (folder / "steps" / "sizes.py").write_text("STEP = 1")
    (folder / "steps" / "callee.py").write_text(CALLEE)
    (folder / "caller.py").write_text(CALLER)
    return folder


def start(package, **variables):
    environment = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    command = [sys.executable, "-B", str(package / "caller.py")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment | variables, text=True, **pipes)


def lines_of(process):
    output, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    return output.splitlines()


def fresh_process(package, **variables):
    return lines_of(start(package, **variables))


def test_code_is_compiled_again_when_what_it_reaches_changes(package):
    assert fresh_process(package) == COMPILED
    assert fresh_process(package) == LOADED
    (package / "steps" / "sizes.py").write_text("STEP = 5")
    assert fresh_process(package) == ["compiling", "5 10"]
    (package / "steps" / "callee.py").write_text(CALLEE.replace("+", "-"))
    assert fresh_process(package) == ["compiling", "-5 -10"]


def test_a_copy_with_other_comments_shares_the_code(package, tmp_path):
    shared = {"NUMBA_CACHE_DIR": str(tmp_path / "shared")}
    assert fresh_process(package, **shared) == COMPILED
    copy = shutil.copytree(package, tmp_path / "copy")
    commented = CALLEE.replace("(x):", '(x):\n    """One step."""\n    # Forwards.')
    (copy / "steps" / "callee.py").write_text(f"\n{commented}\ndef unrelated(): pass")
    assert fresh_process(copy, **shared) == LOADED
    assert fresh_process(copy, **shared, NUMBA_BOUNDSCHECK="1") == COMPILED


def test_two_processes_compile_a_function_once_between_them(package):
    (package / "caller.py").write_text(CALLER.replace("once(0), twice(0)", "twice(0)"))
    outputs = [lines_of(process) for process in [start(package), start(package)]]
    assert sorted(outputs) == [["2"], ["compiling", "2"]]


def forbid_writing(package):
    """A file where the cache folder would go stops even the superuser."""
    blocked = package / "__pycache__"
    blocked.touch()
    return blocked


def test_a_read_only_install_caches_in_the_users_folder(package, tmp_path):
    forbid_writing(package)
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    assert fresh_process(package, **home) == COMPILED
    assert fresh_process(package, **home) == LOADED


def test_with_nowhere_to_write_the_code_still_runs(package):
    nowhere = str(forbid_writing(package))
    assert fresh_process(package, HOME=nowhere, XDG_CACHE_HOME=nowhere) == COMPILED


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    numba.config.reload_config()
    yield tmp_path / "driftline"
    monkeypatch.undo()
    numba.config.reload_config()


def first_of(values):
    return values[0]


def has_to_compile():
    announcements = []
    with on_first_compilation(lambda: announcements.append(True)):
        assert entry(first_of)(np.array([3.0])) == 3.0
    return bool(announcements)


@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:900] + bytes(99) + data[999:]],
    ids=["empty", "cut", "overwritten"],
)
def test_a_damaged_file_is_compiled_again_and_mended(folder, spoil):
    assert has_to_compile()
    [path] = folder.glob("*.compiled")
    path.write_bytes(spoil(path.read_bytes()))
    assert has_to_compile()
    assert not has_to_compile()


def test_a_warmed_folder_is_used_though_it_is_read_only(folder, monkeypatch):
    def refuse(*arguments, **named):
        raise OSError(30, "Read-only file system")

    assert has_to_compile()
    monkeypatch.setattr(cache, "TemporaryFile", refuse)
    monkeypatch.setattr(os, "utime", refuse)
    assert not has_to_compile()


def test_only_files_long_unused_are_removed(folder):
    folder.mkdir()
    for name, days in {"old.compiled": 40, "recent.compiled": 20, "old.pyc": 40}.items():
        (folder / name).touch()
        os.utime(folder / name, (time.time() - days * 86400,) * 2)
    assert has_to_compile()
    left = {path.name for path in folder.iterdir() if not path.name.startswith("first_of")}
    assert left == {"recent.compiled", "old.pyc"}
