import numpy as np
import pytest

from driftline.charts.plot_data import MOST_GROUPS, PlotData
from driftline.plots.figures import save_figure
from driftline.plots.predictions import fleet_figure, prediction_figure
from driftline.tables.row_arrays import take


def answers(rows):
    mean = 100 + np.sin(np.arange(rows) / 50)
    actual = mean + np.random.default_rng(0).normal(0, 0.1, rows)
    return {
        "row": np.arange(1, rows + 1),
        "wall_time": np.arange(rows) * 3_600_000_000,
        "actual": actual,
        "mean": mean,
        "lower": mean - 0.2,
        "upper": mean + 0.2,
        "baseline": np.append(np.nan, actual[:-1]),
        "noise": np.full(rows, 0.1),
        "drift": np.full(rows, 0.01),
        "alarm": np.full(rows, "", dtype=object),
    }


def history_of(columns, block=1024, **clock):
    history = PlotData(**clock)
    for start in range(0, len(columns["row"]), block):
        history.add(take(columns, slice(start, start + block)))
    return history


def test_groups_are_bounded_and_lose_no_extreme():
    columns = answers(100_000)
    history = history_of(columns, block=777)
    bins, size = history.bins(), history.group
    assert MOST_GROUPS / 2 <= len(bins["time"]) <= MOST_GROUPS
    starts = np.arange(0, 100_000, size)
    np.testing.assert_array_equal(bins["highest"], np.maximum.reduceat(columns["actual"], starts))
    assert bins["mean"][3] == pytest.approx(columns["mean"][3 * size : 4 * size].mean())


def test_alarms_are_drawn_and_wild_values_do_not_flatten_the_band():
    columns = answers(20_000)
    columns["actual"][500], columns["alarm"][[500, 900]] = 1e9, ("outlier", "change")
    columns["lower"][0] = columns["mean"][0] = 0
    whole = prediction_figure(history_of(columns), target="y", level=0.9).axes[0]
    assert 95 < whole.get_ylim()[0] < 99 and 101 < whole.get_ylim()[1] < 105
    assert {"outlier", "change", "90% interval"} <= {
        text.get_text() for text in whole.get_legend().get_texts()
    }


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("rows", "actual"), [(1, 1.0), (300, np.nan), (300, 0.0)])
def test_degenerate_streams_and_formula_like_names_are_drawn(tmp_path, rows, actual):
    columns = answers(rows) | {"actual": np.full(rows, actual)}
    history = history_of(columns, time_name="t", is_calendar=True)
    save_figure(prediction_figure(history, target=r"$\bad{$", level=0.9), tmp_path / "plot.png")
    assert (tmp_path / "plot.png").stat().st_size > 10_000


def test_a_fleets_figure_names_the_worst_at_the_top():
    series = [
        {"key": f"s{i}", "ratio": ratio, "coverage": 0.9}
        for i, ratio in enumerate([2, np.nan, 0.5])
    ]
    worst = fleet_figure(series, target="y", level=0.9).axes[0]
    assert [label.get_text() for label in worst.get_yticklabels()] == ["s2", "s0"]


def test_no_prediction_is_drawn_across_an_outage():
    columns = take(answers(300), np.r_[:100, 200:300])
    figure = prediction_figure(
        history_of(columns, time_name="when", is_calendar=True), target="y", level=0.9
    )
    (line,) = (each for each in figure.axes[0].lines if each.get_label() == "predicted")
    assert np.flatnonzero(np.isnan(line.get_ydata())).tolist() == [0, 100]
