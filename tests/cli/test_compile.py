import subprocess
import sys

import pytest
from typer.testing import CliRunner

from driftline.cli.app import app
from driftline.numerics.compiler import cache
from driftline.runs import warm_up

SCRIPT = """
import gc, importlib, pathlib, driftline
import numpy as np, pandas as pd
from driftline.cli.app import app
from driftline.numerics.jit import Entry

def signatures():
    entries = [each for each in gc.get_objects() if type(each) is Entry]
    return {f"{e.__module__}.{e.__name__}": len(e.for_python.signatures) for e in entries}

root = pathlib.Path(driftline.__file__).parent
for path in root.rglob("*.py"):
    if "\\n@entry" in path.read_text(encoding="utf-8"):
        importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
app(["compile"], standalone_mode=False)
compiled = signatures()
print("left out:", *(name for name, count in compiled.items() if not count))

values = np.random.default_rng(1).normal(size=(80, 3))
values.flags.writeable = False
frame = pd.DataFrame(values, columns=["a", "b", "y"])
for model in (driftline.Regressor(), driftline.BootstrapRegressor(particles=20)):
    model.run(values[::2, :2], values[::2, 2], elapsed=abs(values)[::2, 0])
    model.learn_many(np.asfortranarray(values[:, :2]), frame["y"])
    model.learn_one(values[0, :2], 1)
    model.predict_dist_one(values[0, :2]).cdf(values[:, 0])
driftline.run_table(frame, target="y")
forecaster = driftline.Forecaster()
forecaster.learn_many(frame["y"], frame[["a"]])
forecaster.forecast(3, frame[["a"]][:3])
print("compiled later:", *(name for name, n in signatures().items() if n != compiled[name]))
"""


def test_it_leaves_out_no_entry_point_and_no_usual_layout_of_arrays():
    """A new entry point needs a call in `driftline.runs.warm_up`."""
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-2:] == ["left out:", "compiled later:"]


def test_it_fails_if_the_code_cannot_be_kept(monkeypatch):
    monkeypatch.setattr(cache, "unsaved", set())
    monkeypatch.setattr(warm_up, "JOBS", {"a model": lambda: cache.unsaved.add("process")})
    with pytest.raises(OSError, match="NUMBA_CACHE_DIR"):
        CliRunner().invoke(app, ["compile"], catch_exceptions=False)
