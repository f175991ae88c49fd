"""How a classifier did: its rolling loss, its calibration and its confusions."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from driftline.charts.style import BLUE, GREY, INK, LEGEND, plain, style_axes
from driftline.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIZE = (11.0, 7.5)
_MOST_GROUPS = 1000
_WINDOWS = 25
_FEWEST_ROWS = 30
_BINS = 10
_MOST_CLASSES = 12


class ClassPlotData:
    """Sums over a bounded number of groups of rows, which double in size."""

    def __init__(self) -> None:
        self.rows, self.group = 0, 1
        self.losses = np.zeros((2, _MOST_GROUPS))  # scored rows, and their loss
        self.bins = np.zeros((3, _BINS))  # rows, their probability, and those that were right
        self.pairs: Counter[tuple[object, object]] = Counter()

    def add(self, answers: dict[str, np.ndarray]) -> None:
        """Take the columns actual, predicted, probability and log_loss."""
        scored = np.flatnonzero(np.isfinite(answers["log_loss"] + answers["probability"]))
        places = self.rows + scored
        self.rows += len(answers["log_loss"])
        while self.rows > self.group * _MOST_GROUPS:
            halved = self.losses.reshape(2, -1, 2).sum(axis=2)
            self.losses, self.group = np.hstack([halved, np.zeros_like(halved)]), 2 * self.group
        names = ("actual", "predicted", "probability", "log_loss")
        actual, predicted, chances, losses = (answers[name][scored] for name in names)
        self.losses += [np.bincount(places // self.group, w, _MOST_GROUPS) for w in (None, losses)]
        bins = np.minimum(chances * _BINS, _BINS - 1).astype(int)
        self.bins += [np.bincount(bins, w, _BINS) for w in (None, chances, actual == predicted)]
        self.pairs.update(zip(actual.tolist(), predicted.tolist(), strict=True))

    def counts(self) -> Counter[object]:
        counts: Counter[object] = Counter()
        for (actual, predicted), count in self.pairs.items():
            counts.update({actual: count})
            counts.update({predicted: 0})
        return counts


def draw_classes(data: ClassPlotData, title: str = "", figure: Figure | None = None) -> Figure:
    if figure is None:
        # Notebooks and `pyplot.show` display only the figures that pyplot has made.
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=SIZE, layout="constrained")
    panels = figure.subplot_mosaic("ll;cm", height_ratios=(1.0, 1.5))
    _draw_loss(style_axes(panels["l"]), data, f"{plain(title)}: " if title else "")
    _draw_calibration(style_axes(panels["c"]), data.bins)
    _draw_confusion(panels["m"], data)
    return figure


def _draw_loss(axes: Axes, data: ClassPlotData, prefix: str) -> None:
    groups = max(1, -(-data.rows // data.group))
    window = max(-(-_FEWEST_ROWS // data.group), groups // _WINDOWS)
    scored, losses = (np.convolve(sums, np.ones(window))[:groups] for sums in data.losses)
    rolling = losses / np.where(scored > 0, scored, np.nan)
    axes.plot(np.arange(1, groups + 1) * data.group, rolling, color=BLUE, label="Driftline")
    shares = np.array([count for count in data.counts().values() if count]) / data.pairs.total()
    entropy = -(shares * np.log(shares)).sum()
    axes.axhline(entropy, color=GREY, linestyle="--", linewidth=1, label="the class shares")
    axes.set_ylim(0, 1.1 * np.nanmax([entropy, 1e-3, *rolling[window:]]))
    axes.set_xlabel("row")
    axes.margins(x=0.005)
    axes.legend(**LEGEND)
    _title(axes, f"{prefix}log loss over the last {window * data.group:,} rows")


def _draw_calibration(axes: Axes, bins: Floats) -> None:
    rows, chances, hits = bins[:, bins[0] > 0]
    stated = chances / rows
    errors = 2 * np.sqrt(stated * (1 - stated).clip(0) / rows)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    axes.errorbar(stated, hits / rows, errors, fmt="o", color=BLUE, markersize=4, linewidth=1)
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    axes.set(xlabel="probability of the predicted class", ylabel="share that was right")
    _title(axes, "Calibration, ± 2 standard errors")


def _draw_confusion(axes: Axes, data: ClassPlotData) -> None:
    ranked = [name for name, _ in data.counts().most_common()]
    places = {name: min(at, _MOST_CLASSES - 1) for at, name in enumerate(ranked)}
    labels = [plain(str(name)[:20]) for name in ranked[:_MOST_CLASSES]] or [""]
    if len(ranked) > _MOST_CLASSES:
        labels[-1] = f"({len(ranked) - _MOST_CLASSES + 1} others)"
    matrix = np.zeros((len(labels), len(labels)), int)
    for (actual, predicted), count in data.pairs.items():
        matrix[places[actual], places[predicted]] += count
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    size = "small" if len(labels) < 8 else "x-small"
    for row, column in np.argwhere(matrix).tolist():
        colour, text = "white" if shares[row, column] > 0.6 else INK, f"{matrix[row, column]:,}"
        axes.text(column, row, text, color=colour, ha="center", va="center", fontsize=size)
    axes.set_xticks(range(len(labels)), labels, rotation=30, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted", ylabel="actual")
    _title(axes, "Confusion, shaded by the share of each actual class")


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize="medium")
