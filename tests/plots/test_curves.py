import numpy as np

from driftline.curves import plan, simulate, theory
from driftline.plots.curves import plot_comparison


def small_simulation(batch):
    return simulate("hebb", [0, 1, 2], batch=batch, dimension=20, engine="reduced")


def test_theory_is_a_line_and_its_simulation_has_the_same_colour_and_a_spread():
    curve, simulated = theory("hebb", [0, 1, 2], batch=5), small_simulation(5)
    axes = simulated.plot(curve.plot(theory("hebb", [1, 2]).plot()))
    other, line, symbols = axes.get_lines()
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert other.get_color() != line.get_color() == symbols.get_color()
    np.testing.assert_array_equal(line.get_ydata(), curve.error[1:])
    bars = np.array(axes.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars.mean(axis=1), simulated.error[1:])
    np.testing.assert_allclose(np.ptp(bars, axis=1), 2 * simulated.error_std[1:])


def test_a_comparison_names_what_differs_in_its_legend_and_the_rest_in_its_title():
    curves = [theory("hebb", [1, 2], batch=size, decay=0.5) for size in (1, 1000)]
    axes = plot_comparison(curves, [small_simulation(1)])
    assert axes.get_title() == "Hebb, a = 0, η = 1, λ = 0.5"
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    assert labels == ["K = 1", "K = 1,000", "reduced simulation, ± 1 sd of runs"]


def test_a_plan_marks_its_limit():
    planned = plan("hebb", 0.05, similarity=0.6, dimension=100)
    cost, _, limit = planned.plot().get_lines()
    np.testing.assert_array_equal(cost.get_ydata(), planned.cost)
    assert limit.get_xdata()[0] == planned.limit


def test_problems_with_one_description_are_told_apart_and_keep_their_simulations():
    def warm(t):
        return 1.0

    axes = theory("hebb", [1, 2], rate=warm).plot()
    for scale in (1, 2):
        theory("hebb", [1, 2], rate=lambda t, scale=scale: scale / (1 + t)).plot(axes)
    simulate("hebb", [1, 2], rate=lambda t: 2 / (1 + t), dimension=20, engine="reduced").plot(axes)
    theory("hebb", [1, 2]).plot(axes, label="mine", linestyle="--")
    *lines, symbols, mine = axes.get_lines()
    assert len({line.get_color() for line in (*lines, mine)}) == 4
    assert symbols.get_color() == lines[2].get_color()
    assert (mine.get_label(), mine.get_linestyle()) == ("mine", "--")
    rates = [line.get_label().removeprefix("Hebb, K = 1, a = 0, ") for line in lines]
    assert rates == ["η = warm(t)", "η(t)", "η(t) (2)"]
