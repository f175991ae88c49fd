import ast
import subprocess
import sys
from pathlib import Path

import pytest

import driftline

SOURCE = Path(driftline.__file__).parent
LAYERS = [
    {"__main__"},
    {"cli"},
    {"service", "papers"},
    {"plots", "river", "sklearn"},
    {"runs", "stream"},
    {"streams"},
    {"models"},
    {"forecasting"},
    {"online", "smc", "curves"},
    {"features"},
    {"tables", "state", "numerics", "parallel"},
    {"_notebook"},
    {"_atomic", "_checks", "_extras", "_text", "__version__"},
]
DEPTH = {package: depth for depth, row in enumerate(LAYERS) for package in row}
MODULES = sorted(path for path in SOURCE.rglob("*.py") if path != SOURCE / "__init__.py")


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("driftline."))


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(SOURCE)))
def test_a_package_imports_only_from_rows_below_its_own(path):
    own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
    upward = {name for name in imported_packages(path) if DEPTH[name] <= DEPTH[own]}
    assert upward <= {own}


def test_import_and_help_load_nothing_heavy():
    script = (
        "import sys, driftline\n"
        "from driftline.cli.app import app\n"
        "app(['--help'], standalone_mode=False)\n"
        "heavy = {'numpy', 'numba', 'scipy', 'matplotlib', 'river', 'sklearn', 'dask', 'pandas'}\n"
        "sys.exit(', '.join(heavy & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
