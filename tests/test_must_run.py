import os
import subprocess
import sys
from pathlib import Path

import pytest

PASSES = "@pytest.mark.server\ndef test_a(): pass\n"
SKIPS = "@pytest.mark.server\ndef test_b(): pytest.skip()\n"
UNMARKED = "def test_c(): pass\ndef test_d(): pytest.skip()\n"


@pytest.mark.parametrize(
    ("modules", "options", "fault"),
    [
        ([PASSES + UNMARKED], [], None),
        ([PASSES + SKIPS], ["--numprocesses=1"], "test_0.py::test_b was skipped"),
        ([UNMARKED], [], "no test marked server passed"),
        ([PASSES, "pytest.importorskip('absent_driver')"], [], "test_1.py was skipped"),
    ],
)
def test_a_run_fails_unless_the_marked_tests_ran(modules, options, fault, tmp_path):
    for number, text in enumerate(modules):
        (tmp_path / f"test_{number}.py").write_text("import pytest\n" + text)
    plugins = ["-p", "must_run", "-p", "xdist.plugin"]
    own = {"PYTHONPATH": str(Path(__file__).parent), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *plugins, "--must-run=server", *options],
        cwd=tmp_path,
        env=os.environ | own,
        capture_output=True,
        text=True,
    )
    assert result.returncode == (1 if fault else 0), result.stdout + result.stderr
    assert fault is None or f"MUST RUN: {fault}" in result.stdout
