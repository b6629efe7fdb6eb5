"""Pictures of searches and of the datasets that they found."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from copykit.classifiers import spelt
from copykit.evolve import Evolved
from copykit.plots.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    class_colours,
    class_legend,
    dots,
    panels,
    plain,
    principal_plane,
    tint,
)
from copykit.portfolio import standardise


def _players(found: Evolved) -> tuple[str, str]:
    favoured, *rivals = found.accuracies.index
    return plain(spelt(favoured)), plain(spelt(rivals[0])) if len(rivals) == 1 else "the best rival"


def _standardised(name: str) -> str:
    return name and f"{plain(name, 30)} (standardised)"


def plot_front(found: Evolved, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """The Pareto front as the search scored it, with the chosen point and where the check put that.

    Parameters
    ----------
    found : Evolved
        From `evolve_labels` or `evolve_dataset`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (7, 4.2))
    front, (favoured, rival) = found.front, _players(found)
    x, y = front["rival_accuracy"], front["favored_accuracy"]
    if not found.run.raw:
        x = np.maximum(x, front["largest_class"])
    checked = found.rival_accuracy if found.run.raw else max(found.rival_accuracy, found.largest_class)
    ax.plot(x, y, "o-", color=BLUE, markersize=4, linewidth=1, label="front, by the search's own score")
    ring: dict[str, Any] = {"markersize": 13, "markerfacecolor": "none", "markeredgewidth": 2}
    ax.plot(x[found.point], y[found.point], "o", color=ORANGE, **ring, label="chosen")
    ax.plot(
        checked,
        found.favored_accuracy,
        "*",
        color=RED,
        markersize=11,
        label=f"chosen, checked: gap {found.gap:.3f}",
    )
    for limit, values in [("xlim", [*x, checked]), ("ylim", [*y, found.favored_accuracy])]:
        room = max(0.12 * np.ptp(values), 0.03)
        ax.set(**{limit: (min(values) - room, min(max(values) + room, 1.005))})
    if not found.run.raw:
        level = np.array(ax.get_xlim())
        ax.plot(level, level + found.gap, ":", color=GREY, linewidth=1, label="the same gap")
    ax.set_xlabel(f"Accuracy of {rival}" + ("" if found.run.raw else ", or of guessing if higher"))
    ax.set_ylabel(f"Accuracy of {favoured}")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_title("Up and to the left is a wider gap", loc="left")
    ax.legend(edgecolor="none")
    return figure


def plot_history(found: Evolved, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """The best and mean gap of each generation, by the search's own score, with its stages shaded in turn.

    Parameters
    ----------
    found : Evolved
        From `evolve_labels` or `evolve_dataset`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (8, 3.8))
    history = found.history
    ax.plot(history["mean_gap"], color=tint(BLUE, 0.5), linewidth=1, label="population's mean")
    ax.plot(history["best_gap"], color=BLUE, linewidth=1, label="best")
    ax.axhline(found.gap, color=RED, linestyle="--", linewidth=1, label="checked gap of the result")
    stages = history["stage"]
    for k, (_, part) in enumerate(stages.groupby((stages != stages.shift()).cumsum())):
        ax.axvspan(part.index[0] - 0.5, part.index[-1] + 0.5, color=GREY, alpha=0.1 * (k % 2), linewidth=0)
        if len(part) > len(stages) / 14:
            ax.text(
                np.mean(part.index),
                1.01,
                part.iloc[0],
                transform=ax.get_xaxis_transform(),
                ha="center",
                size=9,
            )
    ax.set(xlabel="Generation", ylabel="Gap", xlim=(-0.5, len(stages) - 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, edgecolor="none")
    return figure


def plot_labels(found: Evolved, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """The chosen dataset between those at the two ends of the front, each on its principal plane.

    Parameters
    ----------
    found : Evolved
        From `evolve_labels` or `evolve_dataset`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, axes = panels(ax, (10, 3.7), 1, 3)
    favoured, rival = _players(found)
    shown = {
        f"{rival} lowest": found.at(0),
        "Chosen": found,
        f"{favoured} highest": found.at(len(found.front) - 1),
    }
    colours = class_colours(found.y.unique().tolist())
    for each, (title, one) in zip(axes, shown.items(), strict=True):
        plane, names = principal_plane(standardise(one.X))
        dots(each, plane[:, 0], plane[:, 1], one.y.tolist(), colours, scale=0.6)
        each.set(xlabel=names[0], ylabel=names[1])
        scores = f"{one.favored_accuracy:.0%} against {one.rival_accuracy:.0%}, gap {one.gap:.2f}"
        each.set_title(f"{title}\n{scores}", loc="left", size=10)
    class_legend(figure if ax is None else axes[-1], colours, "Label")
    return figure


def plot_regions(found: Evolved, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """Each classifier's boundary on one plane through the data. Rings mark rows that it got wrong.

    Parameters
    ----------
    found : Evolved
        From `evolve_labels` or `evolve_dataset`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    count = len(found.accuracies)
    figure, axes = panels(ax, (min(4 * count + 1.5, 14), 4.2), 1, count, sharey=True)
    cut, colours = found.regions(), class_colours(found.y.unique().tolist())
    palette, (x, y) = list(colours.values()), cut.points.T
    shades = ListedColormap([tint(colour, 0.25) for colour in palette])
    for each, (name, accuracy), grid, missed in zip(
        axes, found.accuracies.items(), cut.grids, cut.missed, strict=True
    ):
        each.pcolormesh(*cut.ticks, grid, cmap=shades, vmin=-0.5, vmax=len(palette) - 0.5, rasterized=True)
        size = dots(each, x, y, cut.codes, dict(enumerate(palette)), scale=0.8)
        each.scatter(x[missed], y[missed], s=1.6 * size, facecolors="none", edgecolors=INK, linewidths=0.6)
        each.set(
            xlim=cut.ticks[0][[0, -1]], ylim=cut.ticks[1][[0, -1]], xlabel=_standardised(cut.axis_names[0])
        )
        each.set_title(f"{plain(spelt(name), 28)}: {accuracy:.0%} right", loc="left")
    axes[0].set_ylabel(_standardised(cut.axis_names[1]))
    ring = Line2D([], [], marker="o", linestyle="", color=INK, markerfacecolor="none", label="got wrong")
    class_legend(figure if ax is None else axes[-1], colours, "Label", [ring])
    return figure
