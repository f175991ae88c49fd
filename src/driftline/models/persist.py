"""Models to and from the trees that state files hold."""

from pathlib import Path
from typing import Any

from driftline.models.bootstrap import BootstrapRegressor
from driftline.models.classifier import Classifier
from driftline.models.forecaster import Forecaster
from driftline.models.regressor import Regressor
from driftline.state.checked import Saved
from driftline.state.container import read_state, reading

_CLASSES = {kind.__name__: kind for kind in (Regressor, Classifier, BootstrapRegressor, Forecaster)}


def to_tree(model: Any) -> dict[str, Any]:
    """A copy of all that the model holds."""
    return model.__getstate__()


def from_tree(tree: dict[str, Any]) -> Any:
    if Saved(tree, "model")["class"].text() not in _CLASSES:
        raise ValueError(f"the state holds a {tree['class']!r}, which this version does not know")
    model: Any = object.__new__(_CLASSES[tree["class"]])
    model.__setstate__(tree)
    return model


def load(path: str | Path) -> Any:
    """Read a model that `save` wrote, or the one in a command's state file.

    Loading runs no code from the file. A damaged or newer file raises ValueError.
    """
    tree = read_state(path)
    with reading(path):
        if (model := Saved(tree).get("model")) is not None:
            return from_tree(model.value)
    raise ValueError(f"{path} holds no single model; `driftline inspect` describes it")
