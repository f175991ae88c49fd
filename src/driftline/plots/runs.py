"""The figure of a run of `predict`, gathered while its rows pass."""

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from driftline.charts.classes import ClassPlotData
from driftline.charts.plot_data import PlotData
from driftline.plots.predictions import (
    class_figure,
    fleet_figure,
    prediction_figure,
    stacked_figure,
)
from driftline.runs.driver import Run
from driftline.runs.summary import accounts_of, series_scores
from driftline.streams.predictions.several import rows_of_target
from driftline.tables.row_arrays import RowArrays

MOST_TARGETS = 10


class RunPlot:
    """A part for each of the first `MOST_TARGETS` targets."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._job: Any = run.job
        time_name, is_calendar = " ".join(run.job.time) or None, run.intake.is_calendar
        self._parts = [
            ClassPlotData()
            if member.has_classes
            else PlotData(time_name=time_name, is_calendar=is_calendar)
            for member in run.job.members[:MOST_TARGETS]
        ]

    def add(self, answers: RowArrays) -> None:
        for index, data in enumerate(self._parts if self._job.by is None else ()):
            data.add(rows_of_target(self._job, index, answers))

    def figure(self) -> Figure:
        return stacked_figure([self._drawer(index) for index in range(len(self._parts))])

    def _drawer(self, index: int) -> Callable[..., Figure]:
        job, data = self._job, self._parts[index]
        target = job.targets[index]
        if job.by is not None:
            scores = series_scores(accounts_of(job, index, self._run.ledger.accounts))
            return partial(fleet_figure, scores, target=target, level=job.level)
        if isinstance(data, ClassPlotData):
            return partial(class_figure, data, target=target)
        return partial(prediction_figure, data, target=target, level=job.level)
