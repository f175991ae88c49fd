"""The job of `driftline forecast`: its settings, and the series that they make."""

from typing import Any

from driftline.state.checked import Saved
from driftline.streams.forecasts.revision import RevisableSeries
from driftline.streams.forecasts.saved_shapes import check_revisable
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.settings import ForecastSettings
from driftline.streams.job import Series

BACK_FILL_ROWS = 1000


class ForecastJob(ForecastSettings):
    def start(self, *, resumable: bool) -> Series:
        return RevisableSeries(ForecastSeries.start(self), BACK_FILL_ROWS if resumable else 0)

    def restore(self, tree: dict[str, Any]) -> Series:
        check_revisable(Saved(tree))
        return RevisableSeries.from_tree(self, tree)
