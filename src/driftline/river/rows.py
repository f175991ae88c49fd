"""From river's dicts and frames to a model's rows."""

from collections.abc import Hashable, Iterator, Mapping
from datetime import date
from typing import Any

import narwhals as nw
import numpy as np

from driftline.features.batch import weights_of_rows
from driftline.features.rows import Name
from driftline.streams.sparse_rows import SparseRows


class TakesSparseRows:
    sparse: bool | None = None  # as in pickles from before there was the option

    def _row(self, x: dict[Any, Any], *, learns: bool = False) -> dict[Name, Any]:
        features, rows = features_of(x), vars(self).get("_sparse_rows") or SparseRows()
        if learns:
            rows.learn(features, self.sparse)
            self._sparse_rows = rows
        return rows.filled(features)


def rows_of(X: Any, targets: np.ndarray, w: Any) -> Iterator[tuple[dict[Any, Any], Any, float]]:
    rows = nw.from_native(X, eager_only=True)
    if len(rows) != len(targets):
        raise ValueError(f"X has {len(rows)} rows, but y has {len(targets)}")
    weights = weights_of_rows(w, len(rows)).tolist()
    return zip(rows.iter_rows(named=True), targets.tolist(), weights, strict=True)


def features_of(x: Mapping[Hashable, Any] | None) -> dict[Name, Any]:
    """River lets any hashable name a feature, and leaves a row's time among its features."""
    return {
        name if isinstance(name, str | int) else str(name): value
        for name, value in ({} if x is None else x).items()
        if not isinstance(value, date)
    }
