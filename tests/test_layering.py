import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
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
    {"features", "charts"},
    {"tables", "state", "numerics", "parallel"},
    {"_notebook"},
    {"_atomic", "_checks", "_extras", "_text", "_version"},
]
DEPTH = {package: depth for depth, row in enumerate(LAYERS) for package in row}
MODULES = sorted(path for path in SOURCE.rglob("*.py") if path != SOURCE / "__init__.py")


def module_name(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


NAMES = {module_name(path) for path in MODULES}


def parsed(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def own_imports(tree):
    """The modules of Driftline that are imported anywhere in `tree`, for annotations too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            names = [name if name in NAMES else node.module for name in members]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            continue
        yield from (name for name in names if name.split(".")[0] == "driftline")


def hidden_imports(tree):
    """Imports of Driftline that wait for a call: inside a function, or by a string."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from own_imports(node)
        elif isinstance(node, ast.Call) and re.search(
            r"\b(import_module|__import__|require|resolve_name)\(f?'(driftline|\.)",
            ast.unparse(node),
        ):
            yield ast.unparse(node)


@pytest.mark.parametrize("path", MODULES, ids=module_name)
def test_a_package_imports_only_from_rows_below_its_own(path):
    own, imported = module_name(path).split(".")[1], set(own_imports(parsed(path)))
    assert "driftline" not in imported, "the top of the package leads to every row"
    packages = {name.split(".")[1] for name in imported}
    assert {package for package in packages if DEPTH[package] <= DEPTH[own]} <= {own}


def test_only_the_command_line_puts_off_an_import():
    library = [path for path in MODULES if SOURCE / "cli" not in path.parents]
    assert not [(module_name(p), found) for p in library for found in hidden_imports(parsed(p))]


def test_no_modules_import_each_other_in_a_circle():
    graph = {module_name(path): set(own_imports(parsed(path))) for path in MODULES}
    assert set(TopologicalSorter(graph).static_order()) >= NAMES  # A circle raises CycleError.


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    from driftline.plots import curves",
        "class A:\n    def f(self):\n        import driftline",
        "import_module(f'driftline.plots.{name}')",
        "importlib.import_module('.plots', package)",
    ],
)
def test_a_hidden_import_is_found(source):
    assert list(hidden_imports(ast.parse(source)))


def test_models_and_curves_leave_matplotlib_until_a_plot():
    script = (
        "import sys, driftline as dl\n"
        "dl.Regressor, dl.Forecaster, dl.run_table, dl.curves.plan\n"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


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
