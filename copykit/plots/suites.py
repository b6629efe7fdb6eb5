"""Pictures of a suite."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copykit._core.errors import InputError
from copykit._core.validation import check_count
from copykit.classifiers import spelt
from copykit.evolve import Evolved
from copykit.evolve.regions import telling_plane
from copykit.plots.canvas import BLUE, GREY, INK, RED, class_colours, dots, panels, percent_ticks, plain, tint
from copykit.studies import Suite

_IN_A_ROW = 4


def _sketch(ax: Axes, found: Evolved) -> list[str]:
    """Far outliers are left out of the picture."""
    names, points = telling_plane(found.X, found.y)
    low, high = np.quantile(points, [0.08, 0.92], axis=0)
    near = (np.abs(points - (low + high) / 2) <= 1.5 * (high - low) + 1e-12).all(axis=1)
    dots(
        ax,
        points[near, 0],
        points[near, 1],
        found.y[near].tolist(),
        class_colours(found.y.tolist()),
        scale=0.35,
    )
    ax.set(xticks=[], yticks=[])
    return names


def plot_suite(suite: Suite) -> Figure:
    """Each dataset on the plane that shows its classes best, with the traits that its gap needs.

    Parameters
    ----------
    suite : Suite
        From `evolve_suite`.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    if not len(suite):
        raise InputError("This suite has no dataset to draw.")
    rows, columns = -(-len(suite) // _IN_A_ROW), min(len(suite), _IN_A_ROW)
    figure, axes = panels(None, (2.4 * columns, 2.45 * rows), rows, columns)
    for k, (ax, found, reason) in enumerate(zip(axes, suite, suite.reasons, strict=False)):
        _sketch(ax, found)
        traits = plain("; ".join(reason.traits), 32, lines=3)
        ax.set_title(f"{k}: {reason.winner} wins by {found.gap:.2f}\n{traits}", loc="left", size=9)
    for ax in axes[len(suite) :]:
        ax.set_visible(False)
    return figure


def plot_loss(suite: Suite, dataset: int, *, ax: Sequence[Axes] | None = None) -> Figure:
    """One dataset of a suite, every classifier's accuracy on it, and the gap after each remedy.

    Parameters
    ----------
    suite : Suite
        From `evolve_suite`.
    dataset : int
        Its position.
    ax : array of three Axes, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    found = suite[check_count("dataset", dataset, least=0, most=len(suite) - 1)]
    figure, (left, middle, right) = panels(ax, (9.5, 2.9), 1, 3)
    names = _sketch(left, found)
    left.set(xlabel=plain(names[0], 28), ylabel=plain(names[1], 28))
    left.set_title("Standardised rows", loc="left", size=10)
    accuracies, reason = suite.accuracies.loc[dataset].sort_values(), suite.reasons[dataset]
    colours = [RED if name == suite.accuracies.columns[0] else tint(BLUE, 0.55) for name in accuracies.index]
    middle.barh(
        np.arange(len(accuracies)),
        accuracies,
        color=colours,
        tick_label=[plain(spelt(name), 22) for name in accuracies.index],
    )
    middle.axvline(found.largest_class, color=INK, linestyle="--", linewidth=0.8)
    middle.set_title("Accuracy (dashed: guessing)", loc="left", size=10)
    percent_ticks(middle.xaxis)
    remedies = reason.to_frame().dropna()[::-1]
    bars = right.barh(
        remedies.index,
        remedies["gap"].clip(lower=0),
        color=[BLUE if each else tint(GREY) for each in remedies["closes"]],
    )
    right.bar_label(bars, [f"{gap:z.2f}" for gap in remedies["gap"]], padding=2, size=9)
    right.set(xticks=[], xlim=(0, 1.3 * remedies["gap"].max()))
    right.set_title("Gap after a remedy", loc="left", size=10)
    for each in (middle, right):
        each.tick_params(labelsize=9)
    return figure
