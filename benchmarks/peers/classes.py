"""The classifiers to beat, on streams whose labels are 0, 1, 2, …. All know the classes in advance.

- `previous_label` counts past transitions, with a prior that learns how often a label repeats.
- river's models have their defaults, and the linear ones stand behind its scaler.
  `linear_previous` also gets a flag for the previous label, and ten times the default step.
- `lgbm` is refitted 25 times on all the past, with the previous label as a category.
- `blend` mixes them all, with weights that it learns online.
"""

from itertools import pairwise

import lightgbm
import numpy as np
from river import forest, linear_model, optim, preprocessing, tree

BURN_IN, FLOOR, REFITS = 0.10, 1e-3, 25
# Smaller and more regularised than the defaults, which are overconfident on a few hundred rows.
TREES = {"num_leaves": 15, "lambda_l2": 1.0, "max_bin": 63, "min_data_in_leaf": 10}
TREES |= {"num_iterations": 60, "num_threads": 1, "verbose": -1, "force_col_wise": True, "seed": 0}


# Every peer takes (x, y, number of classes) and returns a row of probabilities for each row.


def class_shares(x, y, classes):
    flags = np.eye(classes)[y]
    return np.cumsum(flags, axis=0) - flags + 0.5


def previous_label(x, y, classes):
    counts, repeats, out = np.zeros((classes, classes)), 0, np.ones((len(y), classes))
    for row in range(1, len(y)):
        last, stay = y[row - 1], (repeats + 1 / classes) / row
        prior = np.full(classes, (1 - stay) / (classes - 1))
        prior[last] = stay
        out[row] = counts[last] + classes * prior
        counts[last, y[row]] += 1
        repeats += last == y[row]
    return out


def online(model, x, y, classes):
    out = np.zeros((len(y), classes))
    for row, (values, label) in enumerate(zip(x.tolist(), y.tolist(), strict=True)):
        features = dict(enumerate(values))
        for name, probability in model.predict_proba_one(features).items():
            out[row, int(name)] = probability
        model.learn_one(features, bool(label) if classes == 2 else label)
    return out


def linear(x, y, classes, step=0.01):
    kind = linear_model.LogisticRegression if classes == 2 else linear_model.SoftmaxRegression
    return online(preprocessing.StandardScaler() | kind(optim.SGD(step)), x, y, classes)


def linear_previous(x, y, classes):
    return linear(np.column_stack([x, np.eye(classes)[np.r_[0, y[:-1]]]]), y, classes, step=0.1)


def lgbm(x, y, classes):
    x, out = np.column_stack([np.r_[0, y[:-1]], x]), np.ones((len(y), classes))
    task = (
        {"objective": "multiclass", "num_class": classes}
        if classes > 2
        else {"objective": "binary"}
    )
    edges = np.linspace(0, len(y), REFITS + 2).astype(int)[1:]
    for begin, end in pairwise(edges):
        past = lightgbm.Dataset(x[:begin], y[:begin], categorical_feature=[0])
        p = lightgbm.train(TREES | task, past).predict(x[begin:end], num_threads=1)
        out[begin:end] = p if classes > 2 else np.column_stack([1 - p, p])
    return out


def blend(experts, y):
    """A mixture whose weights follow each expert's recent share of the credit (online EM)."""
    experts = np.stack(experts, axis=1)
    weights, out = np.full(experts.shape[1], 1 / experts.shape[1]), np.empty_like(experts[:, 0])
    for row, label in enumerate(y):
        out[row] = weights @ experts[row]
        weights += 0.02 * (weights * experts[row, :, label] / out[row, label] - weights)
        weights += 1e-4 * (1 / len(weights) - weights)
    return out


RIVALS = {
    "class_shares": class_shares,
    "previous_label": previous_label,
    "linear": linear,
    "linear_previous": linear_previous,
    "hat": lambda *data: online(tree.HoeffdingAdaptiveTreeClassifier(seed=0), *data),
    "arf": lambda *data: online(forest.ARFClassifier(seed=0), *data),
    "lgbm": lgbm,
}


def clipped(p):
    p = np.maximum(p / np.maximum(p.sum(axis=1, keepdims=True), 1e-300), FLOOR)
    return p / p.sum(axis=1, keepdims=True)


def score(p, y):
    rows = np.arange(int(BURN_IN * len(y)), len(y))
    hits = p[rows].argmax(axis=1) == y[rows]
    return {"log_loss": -np.log(p[rows, y[rows]]).mean(), "accuracy": hits.mean()}


def scores(x, y):
    """Each rival's scores, and those of their blend."""
    chances = {name: clipped(rival(x, y, y.max() + 1)) for name, rival in RIVALS.items()}
    chances["blend"] = blend(list(chances.values()), y)
    return {name: score(each, y) for name, each in chances.items()}
