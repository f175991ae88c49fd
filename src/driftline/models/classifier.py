"""The default model for a target that is a class."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from driftline._checks import one_of, probability
from driftline.features.batch import NO_SCRIPT, Batch, weights_of_rows
from driftline.features.labels import Label, Labels, checked_label, checked_labels
from driftline.features.rows import Name, Rows, many_rows, one_row
from driftline.models.base import Effect, effects_of
from driftline.models.class_trace import ClassTrace, class_trace_of, members_of_sets
from driftline.models.online_model import RUN, OnlineModel
from driftline.models.options import checked_memory
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers
from driftline.online.classes.engine import LINE_UPS, ClassEngine
from driftline.online.classes.pending import MAX_CLASSES
from driftline.online.classes.pipeline import FIRST_CLASS, THRESHOLD
from driftline.online.saving import young
from driftline.online.saving.latent import classes as saving
from driftline.state.checked import Saved


class Classifier(OnlineModel):
    """Online classification with calibrated probabilities, and nothing to tune.

    Each class has its own linear models and small networks, whose weights Kalman filters track.
    They are pooled with the nearest recent rows, and with how labels follow each other. A class
    may first appear at any time, up to 128 of them. Time and memory per row do not grow with the
    stream, and grow linearly with the number of classes and of features.

    A label is text, a boolean or an integer.

    Parameters
    ----------
    effort
        "fast", "default" or "best": how many networks run, and how large they are.
    memory
        Whether the model may use the stream's recent labels and changes of features. Pass False
        if the rows are not in time order, or to predict a held-out table.
    false_alarm_rate
        How often, per row of a steady stream, each kind of alarm may go off.
    seed
        One seed gives the same numbers by row, in bulk and after a restart, with one version of
        Driftline on one kind of processor.

    Examples
    --------
    >>> import numpy as np
    >>> import driftline as dl
    >>> X = np.random.default_rng(0).uniform(-2, 2, (1000, 2))
    >>> y = np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite")
    >>> model = dl.Classifier(seed=0)
    >>> trace = model.run(X, y)
    >>> model.predict_one([1.0, -1.0]), model.predict_proba_one([1.0, 1.0])["same"] > 0.95
    ('opposite', True)
    """

    _PENDING_FORM = saving.PENDING_FORM
    _PENDING_WIDTH = _PENDING_FORM.width

    def __init__(
        self,
        *,
        effort: str = "default",
        memory: bool = True,
        false_alarm_rate: float = 1e-4,
        seed: int = 0,
    ) -> None:
        self._labels = Labels(MAX_CLASSES)
        super().__init__(false_alarm_rate=false_alarm_rate, seed=seed)
        self._effort, self._memory = one_of("effort", effort, LINE_UPS), checked_memory(memory)
        self._engine = ClassEngine(
            LINE_UPS[effort],
            memory=self._memory,
            false_alarm_rate=self._false_alarm_rate,
            seed=self._seed,
        )
        self._first_rows = young.FirstRows()

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels learned so far, in the order in which they first came."""
        return self._labels.names

    def learn_one(
        self, x: Any, y: Label | None, elapsed: float = 1.0, *, weight: float = 1.0
    ) -> None:
        """Learn one row.

        Parameters
        ----------
        x
            A dict or a 1-D array. None or NaN is missing, and text is a category.
        y
            The label. If it is None or NaN, only time passes.
        elapsed
            Steps since the previous row, which scale the drift.
        weight
            Multiplies the row's log likelihood, in proportion to the other rows' weights.
        """
        label = checked_label(y)
        with self._lock:
            if (number := self._labels.numbers.get(label)) is not None:
                self._learn_one(x, number, elapsed, weight)
            else:
                self._feed(RUN, one_row(x), np.array([label], object), elapsed, weight=weight)

    def predict_one(self, x: Any, *, elapsed: float = 1.0) -> Label | None:
        """The likeliest label, or None before any has been learned."""
        chances = self.predict_proba_one(x, elapsed=elapsed)
        return max(chances, key=chances.__getitem__, default=None)

    def predict_proba_one(self, x: Any, *, elapsed: float = 1.0) -> dict[Label, float]:
        """The probability of each class, `elapsed` steps after the last row learned."""
        with self._lock:
            single = self._asking(x, elapsed)
            self._pass(report.PREDICT, single)
            return dict(zip(self.classes, single.report[0, FIRST_CLASS:].tolist(), strict=True))

    def predict_set_one(self, x: Any, level: float = 0.9, *, elapsed: float = 1.0) -> set[Label]:
        """The labels that together hold the true one in a share `level` of rows, even under drift.

        The likeliest is always among them, so where it is nearly always right they hold more.
        """
        with self._lock:
            single = self._asking(x, elapsed)
            self._predicted, asked = None, np.array([probability("level", level)])
            self._pass(report.PREDICT, single._replace(probabilities=asked))
            members = members_of_sets(single.report[:, FIRST_CLASS:], single.report[:, THRESHOLD])
            return {self.classes[number] for number in np.flatnonzero(members)}

    def learn_many(self, X: Any, y: Any, *, elapsed: Any = 1.0, weight: Any = 1.0) -> None:
        """Learn rows in order, exactly as `learn_one` would.

        `X` is a 2-D array, a pandas or Polars frame, a dict of columns or a list of dicts.
        `elapsed` and `weight` are each one number, or one for each row.
        """
        labels = self._targets(y)
        self._feed(RUN, many_rows(X, size=len(labels)), labels, elapsed, weight=weight)

    def predict_many(self, X: Any, *, elapsed: Any = 1.0) -> np.ndarray:
        """The label of each row, as `predict_one` would give it."""
        return self._predictions(X, elapsed).predicted

    def predict_proba_many(self, X: Any, *, elapsed: Any = 1.0) -> Floats:
        """The probabilities of each row, with a column for each of `classes`."""
        return self._predictions(X, elapsed).probabilities

    def run(
        self, X: Any, y: Any, *, level: float | None = 0.9, elapsed: Any = 1.0, weight: Any = 1.0
    ) -> ClassTrace:
        """Predict each row and then learn it.

        Parameters
        ----------
        X, y, elapsed, weight
            As for `learn_many`.
        level
            How often the sets should hold the label; None leaves them empty.
        """
        return self._trace(RUN, X, y, elapsed, level, (), weight=weight)[0]

    def effects(self, x: Any, label: Label | None = None) -> dict[Name, tuple[float, float]]:
        """The slope of a class's log odds in each feature at `x`, and its standard deviation.

        The class is `label`. By default it is the predicted one or, if there are just two, the
        later in sorted order, such as True, 1 or "yes".
        """
        with self._lock:
            effects = self._effects(self._asking(x, 1.0).features[0], label)
        return {effect.feature: (effect.slope, effect.std) for effect in effects}

    def importance(self, label: Label | None = None) -> list[Effect]:
        """(feature, slope, std, size) at the last row learned, the largest size first.

        The size is how far the log odds move when the feature moves by its usual spread.
        """
        with self._lock:
            return sorted(self._effects(self._latest, label), key=lambda effect: -effect.size)

    def _effects(self, features: Floats, label: Label | None) -> list[Effect]:
        if label is not None and label not in self.classes:
            raise ValueError(f"label must be a class that has been learned, not {label!r:.40}")
        usual = self._explained_class(features)  # Its pass leaves the slopes in the engine.
        number = self._labels.numbers[usual if label is None else label] if self.classes else 0
        return effects_of(self._columns, self._engine.slopes(int(number)))

    def _explained_class(self, features: Floats | None = None) -> Label | None:
        """Whose log odds the effects are, by default. Without `features`, at the last row."""
        row = self._latest if features is None else features
        self._predicted = None
        batch = self._batch(row[None, :].copy(), np.full(1, math.nan), np.ones(1))
        self._pass(report.PREDICT, batch)
        if len(self.classes) <= 2:
            return max(self.classes, key=lambda name: (isinstance(name, str), name), default=None)
        return self.classes[batch.report[0, FIRST_CLASS:].argmax()]

    def _predictions(self, X: Any, elapsed: Any) -> ClassTrace:
        rows = many_rows(X)
        labels, outliers = np.full(rows.size, None), np.zeros(rows.size, bool)
        with self._lock:
            batch, missing = self._feed(report.PREDICT, rows, labels, elapsed)
            return class_trace_of(batch, self.classes, labels, missing, outliers, None)

    def _trace(
        self,
        action: int,
        X: Any,
        y: Any,
        elapsed: Any,
        level: float | None,
        quantiles: Iterable[float],
        *,
        keep_pending: bool = False,
        weight: Any = 1.0,
    ) -> tuple[ClassTrace, Floats]:
        if tuple(quantiles):
            raise ValueError("a class has no `quantiles`")
        labels, levels = self._targets(y), () if level is None else (probability("level", level),)
        with self._lock:
            batch, missing, outliers = self._describe(
                action, X, labels, elapsed, levels, keep_pending=keep_pending, weight=weight
            )
            trace = class_trace_of(
                batch, self.classes, labels, missing, outliers, level, self._faults
            )
        return trace, batch.pending_rows

    def _targets(self, y: Any) -> np.ndarray:
        return checked_labels(y)

    def _feed(
        self,
        action: int,
        rows: Rows,
        targets: np.ndarray,
        elapsed: Any,
        pending_rows: Floats | None = None,
        probabilities: tuple[float, ...] = (),
        *,
        weight: Any = 1.0,
        script: Integers = NO_SCRIPT,
    ) -> tuple[Batch, np.ndarray]:
        """`targets` are labels as objects, or else the numbers of known classes."""
        with self._lock:
            if targets.dtype == object:
                if action & report.LEARN and len(targets) == rows.size:
                    teaches = weights_of_rows(weight, rows.size) > 0.0
                    self._adopt_labels(self._labels.with_those_of(targets, teaches))
                targets = self._labels.encode(targets)
            try:
                return super()._feed(
                    action,
                    rows,
                    targets,
                    elapsed,
                    pending_rows,
                    probabilities,
                    weight=weight,
                    script=script,
                )
            finally:  # Rows that were refused, or never reached, leave no class behind.
                if self._engine.classes < len(self.classes):
                    self._adopt_labels(Labels(MAX_CLASSES, self.classes[: self._engine.classes]))

    def _adopt_labels(self, labels: Labels) -> None:
        if len(labels.names) != len(self.classes):
            self._labels, self._predicted = labels, None
            self._engine.make_room(len(labels.names))
            self._single = self._batch(self._single.features, np.empty(1), np.empty(1))

    def _batch(
        self,
        features: Floats,
        targets: Floats,
        elapsed: Floats,
        pending_rows: Floats | None = None,
        probabilities: tuple[float, ...] = (),
    ) -> Batch:
        """Its `probabilities` hold the level of the sets, if any."""
        batch = super()._batch(features, targets, elapsed, pending_rows, probabilities)
        shape = len(targets), FIRST_CLASS + len(self.classes)
        return batch._replace(report=np.full(shape, math.nan))

    def _pass(self, action: int, batch: Batch) -> None:
        if action & report.LEARN and self._first_rows.is_whole:
            issued = None if action & report.PREDICT else batch.pending_rows
            self._first_rows.add(batch.features, batch.rows, issued)
        self._check_inputs(action, batch)
        self._engine.run(action, batch)

    def _widen(self, width: int) -> None:
        self._engine.widen(width)

    def _options(self) -> dict[str, Any]:
        return {
            "effort": self._effort,
            "memory": self._memory,
            "false_alarm_rate": self._false_alarm_rate,
            "seed": self._seed,
        }

    def _state_tree(self) -> dict[str, Any]:
        engine, classes = self._engine, {"classes": list(self.classes)}
        if not self._first_rows.is_whole:
            return classes | saving.write(engine, self._columns.saved_names())
        rows = self._first_rows.write(self._columns.width, engine.expert_names, self._PENDING_FORM)
        # The label of a row that taught nothing may be of no class.
        rows["rows"]["target"][rows["rows"]["weight"] == 0.0] = math.nan
        return classes | {"young": rows}

    def _adopt_state(self, saved: Saved) -> None:
        engine = self._engine
        self._adopt_labels(Labels.from_saved(saved["classes"], MAX_CLASSES))
        if not (first_rows := saved.get("young")):
            self._first_rows.is_whole = False
            self._widen(self._columns.width)
            saving.read(saved, engine, self._columns.saved_names(), len(self.classes))
            return
        log = young.read(first_rows, self._columns.width, engine.expert_names, self._PENDING_FORM)
        taught = log.rows["target"][(log.rows["weight"] > 0.0) & ~np.isnan(log.rows["target"])]
        first_rows.require(
            np.array_equal(np.unique(taught), np.arange(len(self.classes))), "has other classes"
        )
        for action, batch in log.passes():
            if batch.features.shape[1] > len(engine.experts.scalers):
                self._widen(batch.features.shape[1])
            self._pass(action, batch)
