"""The streams behind the files in fixtures/, and the script that writes a release's files.

    python tests/saved_states.py tests/fixtures/format-1

Run it with the release itself. It uses public names only, adds the files that the folder lacks, and
replaces none. Beside each state it records what the release said of it, and answered next.
"""

import json
import lzma
import pickle
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from stream_support import driftline, read_rows

import driftline as dl
from driftline.river import RiverForecaster, RiverRegressor
from driftline.sklearn import SklearnRegressor

FOLDER = Path(__file__).parent / "fixtures"
MORE = 48
HORIZON = 8
NOISE = 0.1
LEVEL = 0.9
SENSORS = tuple(f"s{number}" for number in range(16))
MIXED = ("x", "flow", "grade")


def log(rows):
    """Its first rows are the same at any length, and need no random generator."""
    step = np.arange(rows)
    x = np.sin(step * np.pi / 4)
    noise = (step * step * 7919 % 1009 / 1009 - 0.5) * NOISE * 12**0.5
    return pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=rows, freq="h"),
            "site": np.where(step % 3 == 0, "north", "south"),
            "x": x.round(6),
            "y": (10 + 3 * x + noise).round(6),
        }
    )


def _normals(rows, columns):
    # NumPy promises that this generator's numbers never change.
    return np.random.RandomState(1).normal(size=(rows, columns))


def plant(rows):
    """A bent relation, with a category that matters and a sensor that sometimes fails."""
    table, (flow, grade) = log(rows), _normals(rows, 2).T
    grade = np.digitize(grade, (-0.5, 0.5))
    fails = np.arange(rows) % 41 == 17
    flow = np.where(fails, 0.0, flow)
    return table.assign(
        flow=np.where(fails, np.nan, flow.round(4)),
        grade=np.array(["fine", "coarse", "größe 3"])[grade],
        y=(table["y"] + 2 * np.tanh(flow) + np.array([0, 2, -3])[grade]).round(4),
    )


def wide(rows):
    """Three of many sensors matter, and they are not the first."""
    table, sensors = log(rows), _normals(rows, len(SENSORS)).round(3)
    effect = sensors[:, 13] - 2 * np.tanh(sensors[:, 15]) + 0.5 * sensors[:, 4]
    return table.assign(**dict(zip(SENSORS, sensors.T, strict=True)), y=table["y"] + effect)


def shop(rows):
    """A season, and a price that is known ahead."""
    table, price = log(rows), _normals(rows, 1)[:, 0].round(3)
    return table.assign(price=price, y=(table["y"] - price).round(4))


def shops(rows):
    """Three series, with a row for each at each time."""
    one = shop(rows // 3 + 1)
    parts = [one.assign(site=site, y=one["y"] * size) for size, site in enumerate("abc", 1)]
    return pd.concat(parts).sort_values("when", kind="stable", ignore_index=True)[:rows]


def _answers(actual, mean, lower, upper):
    columns = {"actual": actual, "mean": mean, "lower": lower, "upper": upper}
    return {name: np.asarray(values).tolist() for name, values in columns.items()}


def _answers_of(laws, actual):
    return _answers(actual, *zip(*((law.mean, *law.interval(LEVEL)) for law in laws), strict=True))


@dataclass(frozen=True)
class SavedModel:
    make: Callable
    table: Callable = log
    features: tuple = ("x",)
    rows: int = 300

    def split(self, *ends):
        table = self.table(self.rows + MORE)
        for start, end in zip((0, *ends), ends, strict=False):
            part = table[start:end]
            yield part[list(self.features)] if self.features else None, part["y"]

    def begin(self, path):
        model = self.make()
        [(X, y)] = self.split(self.rows)
        if isinstance(model, dl.Forecaster):
            model.learn_many(y, X)
        elif self.rows:
            model.learn_many(X, y)
        if path.suffix == ".pickle":
            path.write_bytes(pickle.dumps(model, protocol=5))
        else:
            model.save(path)

    def open(self, path):
        return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else dl.load(path)

    def describe(self, path):
        model = self.open(path)
        facts = {"class": type(model).__name__, "rows_learned": model.rows_learned}
        return facts | {"features": list(getattr(model, "features", ()))}

    def go_on(self, path):
        model = self.open(path)
        if not isinstance(model, dl.Forecaster):
            _, (X, y) = self.split(self.rows, self.rows + MORE)
            trace = model.run(X, y)
            return _answers(y, trace.mean, trace.lower, trace.upper)
        laws = []
        for X, y in list(self.split(*range(self.rows, self.rows + MORE + 1, HORIZON)))[1:]:
            laws += model.forecast_dist(HORIZON, X)
            model.learn_many(y, X)
        return _answers_of(laws, self.table(self.rows + MORE)["y"][self.rows :])


@dataclass(frozen=True)
class SavedObject:
    """A pickle of something other than a model, which names the modules of its parts."""

    make: Callable
    use: Callable

    def begin(self, path):
        path.write_bytes(pickle.dumps(self.make(), protocol=5))

    def describe(self, path):
        return {"class": type(pickle.loads(path.read_bytes())).__name__}

    def go_on(self, path):
        return self.use(pickle.loads(path.read_bytes()))


def _ask_river(model, rows, delay=3):
    table = shop(rows.stop)
    xs, ys = table[["x", "price"]].to_dict("records"), table["y"].tolist()
    laws = []
    for row in rows:
        laws.append(model.predict_dist_one(xs[row]))
        if row >= delay:
            model.learn_one(xs[row - delay], ys[row - delay])
    return _answers_of(laws, ys[rows.start :])


def _river_regressor():
    model = RiverRegressor(effort="fast")
    _ask_river(model, range(300))
    return model


def _river_forecaster():
    model = RiverForecaster(lags=1, seasons=8, effort="fast")
    for value in log(100)["y"]:
        model.learn_one(value)
    return model


def _ask_sklearn(model):
    later = shop(300 + MORE)[300:]
    X = later[["x", "price"]].to_numpy()
    return _answers(later["y"], model.predict(X), *model.predict_interval(X).T)


def _sklearn_regressor():
    table = shop(300)
    return SklearnRegressor(effort="fast").fit(table[["x", "price"]].to_numpy(), table["y"])


def _ran(model):
    table = log(60)
    return model, model.run(table[["x"]], table["y"], quantiles=[0.5])


def _ask_law(law):
    return {
        "moments": [law.mean, law.std],
        "quantiles": law.quantile([0.01, 0.5, 0.9]).tolist(),
        "cdf": law.cdf([9.9, 10.1]).tolist(),
        "logpdf": law.logpdf([9.9, 10.1]).tolist(),
    }


def _teach(student):
    for X in _normals(200, 10).reshape(-1, 5, 10) / 10**0.5:
        student.learn_batch(X, np.sign(X.sum(axis=1)))
    return student


@dataclass(frozen=True)
class SavedCommand:
    """A command on a file that grows. Its last `unfilled` targets, and `holes`, come later."""

    arguments: str
    table: Callable = log
    rows: int = 300
    unfilled: int = 0
    holes: tuple = ()
    effort: str = "fast"
    appends: bool = False
    ends_its_line: bool = True
    more: int = MORE

    @property
    def is_forecast(self):
        return self.arguments.startswith("forecast")

    def run(self, state, rows, *options, unfilled=0):
        table, source = self.table(rows), state.with_name("log.csv")
        table.loc[rows - unfilled :, "y"] = np.nan
        if rows == self.rows:
            table.loc[list(self.holes), "y"] = np.nan
        text = table.to_csv(index=False, lineterminator="\n")
        source.write_bytes((text if self.ends_its_line else text.rstrip()).encode())
        name, *own = self.arguments.split()
        output = ["--out", state.with_name("out.csv"), *(["--append"] if self.appends else [])]
        return driftline(name, source, "--target", "y", "--state", state, *own, *output, *options)

    def begin(self, path):
        outcome = self.run(path, self.rows, "--effort", self.effort, unfilled=self.unfilled)
        assert outcome.status == 0, outcome.err

    def describe(self, path):
        whole = driftline("inspect", path, "--json")
        assert whole.status == 0, whole.err
        keys = sorted(set(self.table(self.rows)["site"])) if "--by" in self.arguments else []
        each = {key: driftline("inspect", path, "--json", "--key", key).summary for key in keys}
        return whole.summary | {"by_key": each}

    def go_on(self, path):
        rows = self.rows + self.more
        outcome = self.run(path, rows, unfilled=self.unfilled if self.is_forecast else 0)
        assert outcome.status == 0, outcome.err
        output = read_rows(path.with_name("out.csv"))
        if self.is_forecast:
            keys = [name for name in ("site", "when") if name in output]
            truth = self.table(rows + MORE).astype({"when": str})
            output["actual"] = output[keys].merge(truth, how="left")["y"]
        elif self.appends:
            assert output["row"].tolist() == list(range(1, rows + 1))
            output = output[self.rows :]
        names = ("row", "site", "when", "origin", "step", "actual", "mean", "lower", "upper")
        return {name: output[name].tolist() for name in names if name in output}


_FORECAST = "forecast --time when --horizon 4 --lags 1 --seasons 8"
CASES = {
    "regressor.state": SavedModel(dl.Regressor),
    "regressor-fast.state": SavedModel(lambda: dl.Regressor(effort="fast", bounds=(0, None))),
    "regressor-best.state": SavedModel(lambda: dl.Regressor(effort="best"), rows=150),
    "regressor-categories.state": SavedModel(dl.Regressor, plant, MIXED, rows=700),
    "regressor-wide.state": SavedModel(dl.Regressor, wide, ("x", *SENSORS), rows=600),
    "regressor-young.state": SavedModel(dl.Regressor, plant, MIXED, rows=20),
    "regressor-unused.state": SavedModel(dl.Regressor, rows=0),
    "regressor.pickle": SavedModel(lambda: dl.Regressor(effort="fast", seed=3), plant, MIXED),
    "bootstrap.state": SavedModel(lambda: dl.BootstrapRegressor(particles=200, hidden=3)),
    "bootstrap.pickle": SavedModel(lambda: dl.BootstrapRegressor(particles=200, hidden=3)),
    "forecaster.state": SavedModel(
        lambda: dl.Forecaster(lags=1, seasons=8, effort="fast"), features=()
    ),
    "forecaster-young.state": SavedModel(lambda: dl.Forecaster(seasons=8), features=(), rows=20),
    "forecaster.pickle": SavedModel(
        lambda: dl.Forecaster(lags=(1, 2), seasons=8, effort="fast"), shop, ("price",)
    ),
    "river-regressor.pickle": SavedObject(
        _river_regressor, lambda model: _ask_river(model, range(300, 300 + MORE))
    ),
    "river-forecaster.pickle": SavedObject(
        _river_forecaster, lambda model: _answers_of(model.forecast_dist(16), log(116)["y"][100:])
    ),
    "sklearn.pickle": SavedObject(_sklearn_regressor, _ask_sklearn),
    "predictive.pickle": SavedObject(
        lambda: _ran(dl.Regressor(bounds=(0, None)))[0].predict_dist_one({"x": 0.0}), _ask_law
    ),
    "predictive-bootstrap.pickle": SavedObject(
        lambda: _ran(dl.BootstrapRegressor(particles=50))[0].predict_dist_one({"x": 0.0}), _ask_law
    ),
    "trace.pickle": SavedObject(
        lambda: _ran(dl.Regressor(effort="fast"))[1], lambda trace: trace.to_frame().to_dict("list")
    ),
    "student.pickle": SavedObject(
        lambda: _teach(dl.curves.Student("adatron", dimension=10, rate=0.5)),
        lambda student: {"weights": _teach(student).weights.tolist(), "steps": [student.steps]},
    ),
    "predict.state": SavedCommand(
        "predict --time when --ignore site --lags 4 --delay 2 --no-calendar"
    ),
    "predict-waiting.state": SavedCommand(
        "predict --time when --time-zone Europe/Berlin --ignore site --lags 4 --delay 3h",
        plant,
        unfilled=10,
        effort="default",
        appends=True,
    ),
    "predict-untimed.state": SavedCommand(
        "predict --ignore site,when --min 0", plant, unfilled=5, ends_its_line=False
    ),
    "predict-young.state": SavedCommand("predict --time when --ignore site", plant, rows=5),
    "predict-bootstrap.state": SavedCommand(
        "predict --time when --features x --no-calendar --method bootstrap --delay 2",
        unfilled=4,
        effort="default",
    ),
    "fleet.state": SavedCommand("predict --time when --by site --no-calendar"),
    "fleet-waiting.state": SavedCommand(
        "predict --time when --by site --delay 2 --no-calendar", plant, unfilled=9, appends=True
    ),
    "forecast.state": SavedCommand(_FORECAST),
    "forecast-inputs.state": SavedCommand(
        "forecast --time when --horizon 8 --seasons 8 --features price --backtest",
        shop,
        unfilled=8,
        holes=(270,),
        more=3,
    ),
    "forecast-young.state": SavedCommand(
        "forecast --time when --horizon 4", rows=60, effort="default", more=8
    ),
    "forecast-fleet.state": SavedCommand(
        f"{_FORECAST} --by site --features price --backtest", shops, 450, unfilled=12, more=6
    ),
}


def stored(folder, name):
    """The bytes of a fixture, or None. All but the oldest are compressed."""
    plain, packed = folder / name, folder / f"{name}.xz"
    if packed.exists():
        return lzma.decompress(packed.read_bytes())
    return plain.read_bytes() if plain.exists() else None


def unpack(folder, name, into):
    """A copy of a fixture to work on, with the output that it had written."""
    if (output := stored(folder, f"{name}.csv")) is not None:
        (into / "out.csv").write_bytes(output)
    (into / name).write_bytes(stored(folder, name))
    return into / name


def recorded(folder, name):
    """The release's `description` of a fixture, and its next `answers`."""
    return json.loads(stored(folder, f"{name}.json"))


def _store(folder, name, data):
    with (folder / f"{name}.xz").open("xb") as file:
        file.write(lzma.compress(data, preset=9 | lzma.PRESET_EXTREME))


def write(folder, cases):
    folder.mkdir(exist_ok=True)
    for name, case in cases.items():
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / name
            if stored(folder, name) is None:
                case.begin(path)
                _store(folder, name, path.read_bytes())
                if getattr(case, "appends", False):
                    _store(folder, f"{name}.csv", path.with_name("out.csv").read_bytes())
        with tempfile.TemporaryDirectory() as scratch:
            if stored(folder, f"{name}.json") is None:
                path = unpack(folder, name, Path(scratch))
                record = {"description": case.describe(path), "answers": case.go_on(path)}
                _store(folder, f"{name}.json", json.dumps(record).encode())


if __name__ == "__main__":
    write(Path(sys.argv[1]), CASES)
