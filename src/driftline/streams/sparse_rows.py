"""Rows that leave out their zeros, as those of river's encoders and hashers do."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from driftline.features.rows import Name


@dataclass
class SparseRows:
    """`is_sparse` says of each key learned so far whether its absence means 0."""

    is_sparse: dict[Name, bool] = field(default_factory=dict)

    def learn(self, features: dict[Name, Any], sparse: bool | None) -> None:
        """With `sparse` None, it does for a hash bucket, and for a key that has only been ±1."""
        for name, value in features.items():
            if value is not None and self.is_sparse.get(name, True):
                is_number = isinstance(value, Real)
                is_likely = isinstance(name, int) or (is_number and abs(value) == 1)
                self.is_sparse[name] = is_number and (is_likely if sparse is None else sparse)

    def filled(self, features: dict[Name, Any]) -> dict[Name, Any]:
        absent = (name for name, zero in self.is_sparse.items() if zero and name not in features)
        return features | dict.fromkeys(absent, 0.0)
