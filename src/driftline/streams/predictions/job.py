"""The job of `driftline predict` and `run_table`: its settings, and the series that they make."""

from typing import Any

from driftline.streams.job import Series
from driftline.streams.predictions.predictor import Predictor
from driftline.streams.predictions.settings import PredictSettings


class PredictJob(PredictSettings):
    def start(self, *, resumable: bool) -> Series:
        return Predictor.start(self, resumable=resumable)

    def restore(self, tree: dict[str, Any]) -> Series:
        return Predictor.from_tree(self, tree)
