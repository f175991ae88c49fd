"""What the saved tree of every model holds, in a file or in a pickle."""

from typing import Any

from driftline.features.columns import Columns
from driftline.state.checked import Saved, as_damage
from driftline.state.components import Tree
from driftline.state.migrations.models import upgrade_model

FORMAT = 2


def envelope(model: Any) -> Tree:
    return {
        "format": FORMAT,
        "class": type(model).__name__,
        "options": model._options(),
        "columns": model._columns.to_tree(),
        "rows_learned": model._rows_learned,
    }


def open_envelope(model: Any, tree: Tree) -> Saved:
    """Start the model with its saved options and columns, and give the tree in today's format."""
    saved = Saved(tree, "model")
    found = saved["format"].integer(1) if saved.get("format") else 1
    if found > FORMAT:
        raise ValueError(
            f"the model was saved by a newer Driftline (format {found}; this one reads up to "
            f"{FORMAT}): upgrade Driftline to open it"
        )
    with as_damage("model's options"):
        type(model).__init__(model, **saved["options"].value)
    model._columns = Columns.from_tree(saved["columns"].value)
    model._rows_learned = saved["rows_learned"].integer()
    return Saved(upgrade_model(saved), "model") if found == 1 else saved
