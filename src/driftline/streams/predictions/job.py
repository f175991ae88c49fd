"""The job of `driftline predict` and `run_table`: its settings, and the series that they make."""

from typing import Any

from driftline.state.checked import Saved
from driftline.streams.job import Series
from driftline.streams.predictions.predictor import Predictor
from driftline.streams.predictions.saved_shapes import check_predictor
from driftline.streams.predictions.settings import PredictSettings


class PredictJob(PredictSettings):
    def start(self, *, resumable: bool) -> Series:
        return Predictor.start(self, resumable=resumable)

    def restore(self, tree: dict[str, Any]) -> Series:
        check_predictor(Saved(tree))
        return Predictor.from_tree(self, tree)
