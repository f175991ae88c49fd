"""Rows that were predicted and are kept until their targets can be learned."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.streams.job import SeriesRows
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays


@dataclass
class RowBuffer:
    """`facts` has each row's place, target and prediction; `features`, what the model saw."""

    facts: RowArrays
    features: RowArrays

    @classmethod
    def none(cls) -> "RowBuffer":
        return cls({}, {})

    def __len__(self) -> int:
        return len(self.facts.get("instant", ()))

    def __getitem__(self, rows: Any) -> "RowBuffer":
        return RowBuffer(row_arrays.take(self.facts, rows), row_arrays.take(self.features, rows))

    def followed_by(self, later: "RowBuffer") -> "RowBuffer":
        lengths = len(self), len(later)
        facts = row_arrays.join([self.facts, later.facts], lengths) if len(self) else later.facts
        features = (
            row_arrays.join([self.features, later.features], lengths)
            if len(self)
            else later.features
        )
        return RowBuffer(facts, features)

    def copy(self) -> "RowBuffer":
        """The same rows, without the larger arrays that they may be views of."""
        return self[np.arange(len(self))] if len(self) else RowBuffer.none()

    def fill_in(self, seen: SeriesRows) -> Integers:
        """Copy the targets that `seen` has and these rows lack, and give those rows' indices.

        A target brings the features beside it, as the row may have been half written before.
        """
        if not len(self) or not len(seen):
            return np.empty(0, np.int64)
        identities = zip(seen.instants.tolist(), seen.ties.tolist(), strict=True)
        offered = dict(zip(identities, range(len(seen)), strict=True))
        empty = np.flatnonzero(np.isnan(self.facts["target"]))
        wanted = zip(
            *(self.facts[name][empty].tolist() for name in ("instant", "tie")), strict=True
        )
        sources = np.array([offered.get(identity, -1) for identity in wanted], np.int64)
        found = (sources >= 0) & ~np.isnan(seen.targets[sources])
        filled, sources = empty[found], sources[found]
        self.facts["target"][filled] = seen.targets[sources]
        for name, values in seen.features.items():
            if name in self.features and self.features[name].dtype == values.dtype:
                self.features[name][filled] = values[sources]
        return filled

    def first_unlabelled(self) -> int | None:
        """The instant of the oldest row without a target."""
        if not len(self):
            return None
        instants = self.facts["instant"][np.isnan(self.facts["target"])]
        return int(instants[0]) if len(instants) else None

    def to_tree(self) -> dict[str, Any]:
        return {"facts": self.facts, "features": row_arrays.to_tree(self.features)}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "RowBuffer":
        return cls(tree["facts"], row_arrays.from_tree(tree["features"]))
