"""A classifier for callers that do not say which prediction a label answers."""

from typing import Any

import numpy as np

from driftline.features.labels import Label
from driftline.features.rows import Name
from driftline.models import late
from driftline.models.classifier import Classifier
from driftline.numerics.arrays import Floats
from driftline.state.checked import Saved
from driftline.streams.questions import MOST_OPEN, OpenQuestions


class ClassQuestions:
    """Once labels prove to come late, each new question is a row that passes without its label."""

    def __init__(self, model: Classifier) -> None:
        self._model, self._questions = model, OpenQuestions()
        self._pending: dict[int, Floats] = {}  # by the position of the question
        self._answer: dict[Label, float] | None = None  # to the last one that passed

    def ask(self, features: dict[Name, Any]) -> dict[Label, float]:
        questions = self._questions
        position = questions.position_of(features)
        if questions.delayed and position > questions.asked:
            trace, pending = late.run_with_tickets(self._model, [features], [None], level=None)
            self._answer = dict(zip(trace.classes, trace.probabilities[0].tolist(), strict=True))
            self._pending[position] = pending
            self._pending.pop(position - MOST_OPEN, None)
        answer = self._model.predict_proba_one(features) if self._answer is None else self._answer
        questions.add(features, None)
        return dict(answer)

    def learn(self, features: dict[Name, Any], label: Any, weight: float) -> None:
        question, index = self._questions.find(features)
        if question is None or question.position not in self._pending:
            self._model.learn_one(features, label, weight=weight)
        else:
            pending = self._pending[question.position]
            late.settle(self._model, [features], [label], pending, elapsed=0.0, weight=weight)
            if index is not None:
                del self._pending[question.position]
        self._questions.close(question, index)

    def __getstate__(self) -> dict[str, Any]:
        rows = np.vstack([np.empty((0, self._model._PENDING_WIDTH)), *self._pending.values()])
        saved = list(self._pending), late.pending_to_tree(self._model, rows)
        return vars(self) | {"_pending": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        positions, tree = state["_pending"]
        rows = late.pending_from_tree(self._model, Saved(tree, "pending"), len(positions))
        self._pending = dict(zip(positions, rows[:, None], strict=True))
