"""Small jobs that between them use all compiled code, so that a later process finds it ready.

A new entry point joins by being called from one of these, or from a new one in `JOBS`.
"""

from collections.abc import Callable

import numpy as np

from driftline import curves
from driftline.curves.advice.training import LabelledRows
from driftline.curves.setting import make_setting
from driftline.forecasting.ensemble import FIRST_REVIEW
from driftline.models import persist
from driftline.models.bootstrap import BootstrapRegressor
from driftline.models.classifier import Classifier
from driftline.models.forecaster import Forecaster
from driftline.models.predictive import Predictive
from driftline.models.regressor import Regressor
from driftline.models.row_by_row import RowByRow
from driftline.numerics.arrays import Floats
from driftline.online.saving.young import YOUNG_ROWS

_ROWS = YOUNG_ROWS + 1
_FEATURES_TO_PROJECT = 40


def _rows(features: int) -> tuple[Floats, Floats]:
    inputs = np.random.default_rng(0).normal(size=(_ROWS, features))
    return inputs, inputs[:, 0] + inputs[:, 1] ** 2


def _ask(law: Predictive) -> None:
    _ = law.mean, law.interval(), law.cdf(0.0), law.logpdf(0.0)


def _regressor() -> None:
    inputs, targets = _rows(_FEATURES_TO_PROJECT)
    model = Regressor()
    model.run(inputs, targets)
    by_row = RowByRow(model, 0.9, ())
    by_row.judge(inputs[0], 0.0, 1.0, by_row.predict(inputs[0], 0.0, 1.0, 1.0)[1])
    model.importance()
    model.gains()
    older = persist.to_tree(model)
    del older["state"]["calibrator"]
    persist.from_tree(older)  # It warms what the file lacks.
    _ask(model.predict_dist_one(inputs[0]))


def _counts() -> None:
    inputs, targets = _rows(2)
    model = Regressor(kind="count")
    model.run(inputs, np.abs(targets).round())
    _ask(model.predict_dist_one(inputs[0]))


def _classifier() -> None:
    inputs, targets = _rows(2)
    Classifier().run(inputs, targets > 0)


def _forecaster() -> None:
    values = np.random.default_rng(0).poisson(20.0, FIRST_REVIEW + 1)
    for series in (values[:20] + 0.5, values):  # the cloud alone, and then every member
        model = Forecaster()
        model.learn_many(series)
        _ask(model.forecast_dist(2)[0])
        model.parts(2)
        model.paths(2)
    model._ensemble.fit().members["networks"].paths(np.empty((2, 0)), 2, 0)


def _bootstrap_filter() -> None:
    inputs, targets = _rows(2)
    BootstrapRegressor(particles=50, function=_own_function, parameters=1).run(inputs, targets)
    model = BootstrapRegressor(particles=50)
    model.run(inputs, targets)
    _ask(model.predict_dist_one(inputs[0]))


def _own_function(x: Floats, w: Floats) -> float:
    return x[0] * w[0]


def _own_rule(student_fields: Floats, teacher_fields: Floats) -> Floats:
    return np.sign(teacher_fields) * (student_fields * teacher_fields < 0)


def _learning_curves() -> None:
    curves.theory(_own_rule, [0.1], batch=2, similarity=0.5)
    for engine in ("microscopic", "reduced"):
        for rule in ("perceptron", _own_rule):
            curves.simulate(
                rule, [0.1], batch=2, dimension=50, runs=2, engine=engine, workers=1, progress=False
            )
    inputs, targets = _rows(2)
    curves.Student("perceptron", dimension=2).learn_batch(inputs, np.sign(targets))
    rows = LabelledRows(inputs, np.sign(targets), range(len(targets)))
    rows.train(make_setting("perceptron", 1, 0.0), 0.1, planned=1, most=1)


JOBS: dict[str, Callable[[], None]] = {
    "the regressor": _regressor,
    "counts": _counts,
    "the classifier": _classifier,
    "the forecaster": _forecaster,
    "the bootstrap filter": _bootstrap_filter,
    "the learning curves": _learning_curves,
}
