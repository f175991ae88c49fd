"""The cases of format 2: those of format 1, and what it could not hold.

python tests/saved_states_2.py tests/fixtures/format-2
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import saved_states
from saved_states import MIXED, MORE, SavedCommand, SavedModel, plant, shop, shops
from stream_support import driftline

import driftline as dl


def kinds(rows):
    table = plant(rows)
    names = np.array(["low", "high", "größer"])
    return table.assign(y=names[np.digitize(table["y"], (9, 13))])


def counts(rows):
    table = shop(rows)
    return table.assign(y=(table["y"] - 8).round().clip(0))


def _chances(labels, classes, chances):
    """The chances of some classes, each scored as a number between 0 and 1."""
    ones = [1.0] * len(labels)
    actual = [float(label == name) for label, name in zip(labels, classes, strict=True)]
    return {"actual": actual, "mean": chances, "lower": [0.0] * len(labels), "upper": ones}


@dataclass(frozen=True)
class SavedClassifier(SavedModel):
    def describe(self, path):
        return super().describe(path) | {"classes": list(self.open(path).classes)}

    def go_on(self, path):
        model, (_, (X, y)) = self.open(path), self.split(self.rows, self.rows + MORE)
        trace = model.run(X, y)
        chances = trace.probabilities[:, model.classes.index("high")].tolist()
        return _chances(y, ["high"] * MORE, chances)


@dataclass(frozen=True)
class SavedStream:
    """Labels come three rows late. Once it is reopened, an old one is corrected."""

    table: Callable = plant
    options: dict = field(default_factory=dict)
    rows: int = 200

    def _play(self, stream, rows):
        table = self.table(rows.stop)
        features = table[[*MIXED, *filter(None, [self.options.get("by")])]].to_dict("records")
        labels, answers = table["y"].tolist(), []
        for row in rows:
            answers.append(stream.predict(features[row], id=f"r{row}"))
            if row >= 3:
                stream.label(f"r{row - 3}", labels[row - 3])
        return labels[rows.start :], answers

    def begin(self, path):
        with dl.Stream(target="y", state=path, **self.options) as stream:
            self._play(stream, range(self.rows))

    def describe(self, path):
        return driftline("inspect", path, "--json").summary

    def go_on(self, path):
        with dl.Stream(state=path) as stream:
            status = stream.label("r150", self.table(self.rows)["y"].tolist()[142])["status"]
            labels, answers = self._play(stream, range(self.rows, self.rows + MORE))
        if self.options.get("kind") == "class":
            columns = ([each[name] for each in answers] for name in ("predicted", "probability"))
            told = _chances(labels, *columns)
        else:
            names = ("mean", "lower", "upper")
            told = {"actual": labels} | {name: [each[name] for each in answers] for name in names}
        return told | {"correction": [status] * len(labels)}


_SHOPS = "forecast --time when --horizon 4 --seasons 8 --by site --features price"
CASES = saved_states.CASES | {
    "classifier.state": SavedClassifier(dl.Classifier, kinds, MIXED),
    "counts.state": SavedModel(lambda: dl.Regressor(kind="count"), counts, ("x", "price")),
    "forecaster-counts.state": SavedModel(lambda: dl.Forecaster(seasons=8), counts, (), rows=100),
    "forecaster-grown.state": SavedModel(
        lambda: dl.Forecaster(seasons=8, effort="fast"), shop, ("price",), rows=700
    ),
    "stream.state": SavedStream(),
    "stream-classes.state": SavedStream(kinds, {"kind": "class", "effort": "fast"}),
    "stream-fleet.state": SavedStream(options={"by": "site", "effort": "fast"}),
    "predict-targets.state": SavedCommand("predict --target price --time when --ignore site", shop),
    "predict-summed.state": SavedCommand(
        "predict --time when --ignore site --aggregate mean --step 3h --no-calendar", rows=301
    ),
    "fleet-shared.state": SavedCommand(
        "predict --time when --by site --share --no-calendar", shops, 60
    ),
    "forecast-shared.state": SavedCommand(f"{_SHOPS} --share", shops, 90, unfilled=12, more=6),
}

if __name__ == "__main__":
    saved_states.write(Path(sys.argv[1]), CASES)
