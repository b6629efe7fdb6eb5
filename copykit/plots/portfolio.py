"""Pictures that compare many classifiers."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from copykit.classifiers import spelt
from copykit.plots.canvas import BLUE, GREY, INK, panels, plain, tint
from copykit.portfolio import Comparison
from copykit.studies import PairTable


def plot_accuracies(comparison: Comparison, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """Each classifier's cross-validated accuracy, with its range over the splits.

    Parameters
    ----------
    comparison : Comparison
        From `compare_classifiers`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    table = comparison.to_frame()
    figure, [ax] = panels(ax, (7, 1.1 + 0.3 * len(table)))
    accuracy, places = table["accuracy"], np.arange(len(table))
    ax.barh(places, accuracy, height=0.65, color=tint(BLUE, 0.55))
    ax.hlines(places, table["lowest"], table["highest"], color=INK)
    ax.axvline(comparison.largest_class, color=GREY, linestyle="--", linewidth=1)
    for place, value in zip(places, accuracy, strict=True):
        ax.text(0.01, float(place), f"{value:.1%}", va="center")
    ax.set_yticks(places, [plain(spelt(name)) for name in table.index])
    ax.set(
        xlim=(0, 1),
        ylim=(len(table) - 0.4, -0.6),
        xlabel="Accuracy (dashed: always guessing the largest class)",
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def plot_pairs(table: PairTable, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """The checked gap of every pair as a heat map, beside the published table if there is one.

    Parameters
    ----------
    table : PairTable
        From `evolve_pairs`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    maps = {"Checked gap": table.gaps}
    if table.published is not None:
        maps["Published, by its search's own score"] = table.published.reindex_like(table.gaps)
    side = 1.9 + 0.48 * len(table.gaps)
    figure, axes = panels(ax, (max(side, 4) * len(maps), side - 0.3), 1, len(maps))
    for each, (title, gaps) in zip(axes, maps.items(), strict=True):
        each.imshow(gaps, cmap="Blues", vmin=0, vmax=0.5)
        for (row, column), gap in np.ndenumerate(gaps):
            if not np.isnan(gap):
                each.text(
                    column, row, f"{gap:.2f}", ha="center", va="center", color="white" if gap > 0.3 else INK
                )
        names = [plain(name, 20) for name in gaps.index]
        each.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
        each.set_yticks(range(len(names)), names)
        each.set(xlabel="Rival", ylabel="Favoured")
        each.set_title(title, loc="left", size=11)
        each.spines[:].set_visible(False)
    return figure
