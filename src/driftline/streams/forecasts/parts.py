"""A forecast's mean as a sum of parts, under names that every series of a job shares."""

import numpy as np

from driftline.features.calendar import TERM_PREFIX
from driftline.numerics.arrays import Floats
from driftline.streams.forecasts.calendar.terms import is_of_month
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.settings import input_part, season_part
from driftline.tables.row_arrays import RowArrays


def forecast_parts(series: ForecastSeries, count: int, inputs: RowArrays) -> dict[str, Floats]:
    """Each of the job's `part_names`, over the next `count` steps."""
    assert series.model is not None
    parts = series.model.parts(count, inputs)
    named = {name: np.zeros(count) for name in series.job.part_names}
    named["trend"], named["other"] = parts.trend, parts.other
    cycles = {length: name for name, length in series.cycles.items()}
    for length, values in parts.seasons.items():
        part = cycles.get(length, season_part(length))
        named[part if part in named else "other"] += values  # a cycle that the model found
    for feature, values in parts.inputs.items():
        name = str(feature)
        if name in (series.job.features or ()) or not name.startswith(TERM_PREFIX):
            named[input_part(name)] += values
        else:
            named["monthly" if is_of_month(name) else "holidays"] += values
    return named
