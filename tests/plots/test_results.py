import dataclasses

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import driftline as dl
from driftline.charts.fans import draw_fan, draw_past
from driftline.models.steps import Parts
from driftline.plots.figures import new_figure, save_figure

X = np.random.default_rng(0).normal(size=(200, 1))
Y = 2 * X[:, 0] + np.random.default_rng(1).normal(0, 0.1, 200)


@pytest.fixture
def axes():
    return new_figure()[1][0]


@pytest.fixture(scope="module")
def trace():
    return dl.Regressor().run(X, Y, quantiles=[0.25])


@pytest.fixture(scope="module")
def steps():
    forecaster = dl.Forecaster()
    forecaster.learn_many(Y)
    return forecaster.forecast_dist(10)


def drawn(axes, label):
    return next(artist for artist in axes.get_children() if artist.get_label() == label)


def test_a_trace_is_drawn_on_the_callers_axes(trace, axes):
    assert trace.plot(axes) is axes
    np.testing.assert_array_equal(drawn(axes, "actual").get_ydata(), Y)
    np.testing.assert_array_equal(drawn(axes, "predicted").get_ydata(), trace.mean)


def test_without_axes_the_figure_is_one_that_a_notebook_shows(steps):
    figure = steps.plot().figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


def test_a_long_trace_is_drawn_in_groups_that_keep_its_alarms(trace, axes):
    names = ("actual", "mean", "lower", "upper", "noise", "drift")
    alarm = np.full(100_000, "", "U7")
    alarm[70_000] = "change"
    long = {name: np.tile(getattr(trace, name), 500) for name in names}
    dataclasses.replace(trace, alarm=alarm, **long).plot(axes)
    assert len(drawn(axes, "predicted").get_xdata()) <= 400
    assert drawn(axes, "change").get_segments()[0][0, 0] == pytest.approx(70_000, abs=256)


def test_a_trace_without_intervals_has_no_band_and_an_empty_one_is_refused(axes):
    dl.Regressor().run(X, Y, level=None).plot(axes)
    assert not any("interval" in label for label in axes.get_legend_handles_labels()[1])
    with pytest.raises(ValueError, match="no rows"):
        dl.Regressor().run(X[:0], Y[:0]).plot(axes)


def test_the_fan_follows_the_series_and_spans_each_interval(steps, axes):
    steps.plot(axes)
    assert drawn(axes, "actual").get_xydata()[-1].tolist() == [0, Y[-1]]
    assert drawn(axes, "forecast").get_xydata()[0].tolist() == [1, steps[0].mean]
    for level in (0.5, 0.9):
        corners = drawn(axes, f"{level:.0%} interval").get_paths()[0].vertices
        assert set(corners[corners[:, 0] == 4, 1]) == set(steps[3].interval(level))


def test_a_fan_of_one_step_and_a_lone_value_show_among_dates(axes, tmp_path):
    days = np.arange("2024-01-01", "2024-01-06", dtype="datetime64[D]")
    draw_past(axes, days[:4], np.array([1.0, np.nan, 2.0, 3.0]))
    draw_fan(axes, days[4:], np.array([4.0]), {0.8: (np.array([3.0]), np.array([5.0]))})
    save_figure(axes.figure, tmp_path / "fan.png")
    assert drawn(axes, "actual").get_markevery().tolist() == [True, False, False, False]
    assert drawn(axes, "80% interval").get_segments()[0][:, 1].tolist() == [3, 5]


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_results_turn_into_frames(trace, steps, backend):
    rows, ahead = trace.to_frame(backend), steps.to_frame(backend, level=0.5)
    assert type(rows).__module__.startswith(backend)
    assert list(rows["mean"]) == trace.mean.tolist()
    assert list(rows["q0.25"]) == trace.quantiles[:, 0].tolist()
    assert list(rows["alarm"]) == trace.alarm.tolist()
    assert list(ahead["step"]) == list(range(1, 11))
    assert list(ahead["upper"]) == [step.interval(0.5)[1] for step in steps]


def test_results_describe_themselves_briefly(trace, steps):
    rmse = np.sqrt(np.mean((Y - trace.mean) ** 2))
    assert repr(trace).startswith(f"Trace(200 rows, RMSE {rmse:.4g}, 90% interval covers")
    lines = repr(steps).splitlines()
    assert lines[0] == "Forecast of 10 steps" and len(lines) < 10
    assert f"mean={steps[-1].mean:.6g}" in lines[-1]


def test_each_part_that_is_not_zero_has_a_panel():
    forecaster = dl.Forecaster(seasons=12)
    forecaster.learn_many(Y[:100], {"$x$": X[:100, 0], "idle": np.ones(100)})
    parts = forecaster.parts(6, {"$x$": X[100:106, 0], "idle": np.ones(6)})
    figure = parts.plot()
    assert figure is pyplot.gcf()
    panels = {axes.get_title("left"): axes.lines[0].get_ydata() for axes in figure.axes}
    assert list(panels) == ["trend", "season 12", r"input \$x\$", "other"]
    np.testing.assert_array_equal(panels["season 12"], parts.seasons[12])
    pyplot.close(figure)


def test_the_smallest_of_many_parts_are_drawn_with_the_rest():
    inputs = {f"x{size}": np.full(3, float(size)) for size in range(1, 31)}
    figure = Figure()
    assert Parts(np.zeros(3), {}, inputs, np.zeros(3)).plot(figure) is figure
    titles = [axes.get_title("left") for axes in figure.axes]
    assert titles == ["trend", *(f"input x{size}" for size in range(23, 31)), "other"]
    assert sum(axes.lines[0].get_ydata()[0] for axes in figure.axes) == sum(range(1, 31))
