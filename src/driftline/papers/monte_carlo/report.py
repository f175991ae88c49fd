"""The first paper's seven figures and our tables, written into a folder."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driftline.charts.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED
from driftline.papers.claims import Claim, markdown_table, write_verdicts
from driftline.papers.monte_carlo import experiments as paper
from driftline.papers.monte_carlo.data import NOISE, steady_experiment
from driftline.papers.monte_carlo.experiments import Results, Variant
from driftline.papers.monte_carlo.verdicts import RULE
from driftline.plots.figures import new_figure, save_figure
from driftline.plots.monte_carlo import draw_fit, draw_over_time, use_log_scale

MEDIAN_HEADINGS = (
    "experiment",
    "setting",
    "squared error, second half",
    "last β",
    "last γ",
    "squared error of a draw",
)

_COLOURS = (BLUE, ORANGE, RED, PURPLE, GREEN) * 2  # in the order of paper.SETTINGS
_FIT_FROM = 500
_ERROR_WINDOW = 50


def medians(results: Results) -> list[tuple[int, str, float, float, float, float]]:
    """The cells under `MEDIAN_HEADINGS`: medians over the seeds."""
    return [
        (
            setting.experiment,
            setting.label,
            float(np.median(results[setting].second_half_errors())),
            float(np.median(results[setting].noise_precisions[:, -1])),
            float(np.median(results[setting].drift_precisions[:, -1])),
            float(np.median(results[setting].second_half_errors(of_draws=True))),
        )
        for setting in paper.SETTINGS
    ]


def _colour(setting: Variant) -> str:
    return _COLOURS[paper.SETTINGS.index(setting)]


def _fits(results: Results, *settings: Variant) -> Figure:
    figure, panels = new_figure(
        1, len(settings), size=(2.5 + 4.5 * len(settings), 4.5), share_y=True
    )
    x, _, truth = (array[_FIT_FROM:] for array in steady_experiment(seed=0))
    for setting, axes in zip(settings, panels, strict=True):
        means = results[setting].means[0, _FIT_FROM:]
        draw_fit(x[:, 0], means, truth, colour=_colour(setting), axes=axes).set_title(setting.label)
    figure.suptitle(f"Experiment 1: predictions after row {_FIT_FROM}, first seed")
    return figure


def _draw_errors(results: Results, axes: Axes, *settings: Variant) -> None:
    for setting in settings:
        errors, colour = results[setting].squared_errors, _colour(setting)
        draw_over_time(errors, label=setting.label, colour=colour, window=_ERROR_WINDOW, axes=axes)
    axes.axhline(NOISE**2, color=GREY, linestyle="--", linewidth=1, label="the noise alone")
    axes.set_ylabel(f"squared error, mean of {_ERROR_WINDOW} rows")
    use_log_scale(axes)


def _draw_noise(results: Results, axes: Axes, *settings: Variant) -> None:
    for setting in settings:
        paths = results[setting].noise_precisions
        draw_over_time(paths, label=setting.label, colour=_colour(setting), axes=axes)
    axes.axhline(NOISE**-2, color=GREY, linestyle="--", linewidth=1, label="the true β")
    axes.set(ylabel="β, the precision of the noise", ylim=(0, None))


def _draw_drift(results: Results, axes: Axes, *settings: Variant) -> None:
    for setting in settings:
        paths = results[setting].drift_precisions
        draw_over_time(paths, label=setting.label, colour=_colour(setting), axes=axes)
    axes.set(ylabel="γ, the precision of the drift", ylim=(0, None))


def figures(results: Results) -> Iterator[tuple[str, Figure]]:
    """The paper's figures in its order, each with a name for its file."""
    yield "fit_fixed", _fits(results, paper.FIXED[0])
    yield "fit_learned", _fits(results, paper.LEARNED, paper.DEFAULT_STEADY)
    learned = paper.LEARNED_MANY, paper.LEARNED_FEW
    for name, drawers, settings in (
        ("steady_error", [_draw_errors], paper.STEADY),
        ("steady_precisions", [_draw_noise, _draw_drift], [paper.LEARNED]),
        ("drifting_error", [_draw_errors], paper.DRIFTING),
        ("drifting_noise_precision", [_draw_noise], learned),
        ("drifting_drift_precision", [_draw_drift], learned),
    ):
        figure, panels = new_figure(1, len(drawers), size=(9, 4.8))
        for draw, axes in zip(drawers, panels, strict=True):
            draw(results, axes, *settings)
        figure.legend(
            *panels[0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=3,
            frameon=False,
        )
        number = settings[0].experiment
        figure.suptitle(f"Experiment {number}: median and middle half of {results.seeds} seeds")
        yield name, figure


def write_report(folder: Path, results: Results, claims: list[Claim]) -> list[Path]:
    """Write the figures and `verdicts.md`, and return their paths."""
    paths = []
    for number, (name, figure) in enumerate(figures(results), start=1):
        paths.append(folder / f"figure{number}_{name}.png")
        save_figure(figure, paths[-1])
    cells = (
        [str(number), label, *("" if math.isnan(value) else f"{value:.4g}" for value in values)]
        for number, label, *values in medians(results)
    )
    notes = [
        RULE,
        paper.SOURCE,
        f"Medians of {results.seeds} seeds. The noise alone gives a squared error of {NOISE**2:g}.",
        markdown_table(MEDIAN_HEADINGS, cells),
        *(f"![Figure {number}]({path.name})" for number, path in enumerate(paths, start=1)),
    ]
    paths.append(folder / "verdicts.md")
    write_verdicts(paths[-1], "On-line Monte Carlo learning, repeated", claims, notes=notes)
    return paths
