"""The job of `driftline predict`, `run_table` and `Stream`: its settings, and its series."""

from typing import Any

from driftline.streams.predictions.series import PredictSeries
from driftline.streams.predictions.settings import PredictSettings


class PredictJob(PredictSettings):
    def start(self, *, resumable: bool) -> PredictSeries:
        # A fleet that reads one file, without ids, is never told of a row again.
        revisable = resumable or self.by is None or self.id is not None
        return PredictSeries.start(self, window=self.window * revisable, revisable=revisable)

    def brief(self, series: Any) -> None:
        series.job.classes.extend(self.classes[len(series.job.classes) :])

    def restore(self, tree: dict[str, Any]) -> PredictSeries:
        return PredictSeries.read(self, tree)
