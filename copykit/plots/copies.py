"""Pictures of queries, boundaries and fidelity."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from copykit._core.display import plural
from copykit._core.validation import choose
from copykit.copying import BoundarySlice, Copy, Score
from copykit.plots.canvas import (
    GREY,
    class_colours,
    class_legend,
    dots,
    interval_bars,
    name_axis,
    panels,
    plain,
    principal_plane,
    tint,
)
from copykit.samplers import Queries
from copykit.space import embed

_MOST_DOTS = 5_000
_MOST_BARS = 40


def plot_queries(
    result: Copy | Queries, *, view: str = "auto", ax: Axes | Sequence[Axes] | None = None
) -> Figure:
    """The queries by class: a scatter "matrix" of up to five features, or their "pca" plane.

    Parameters
    ----------
    result : Copy or Queries
        Whose queries to draw.
    view : {"auto", "matrix", "pca"}, default="auto"
        "auto" is the matrix for up to four features.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    queries = (result.queries if isinstance(result, Copy) else result).public()
    space, rng = queries.space, np.random.default_rng(0)
    few = len(space) == 2 or (2 < len(space) <= 4 and ax is None)
    matrix = choose("view", view, {"auto": few, "matrix": len(space) > 1, "pca": False})
    shown = rng.permutation(len(queries.y))[:_MOST_DOTS]
    points, labels = queries.points[shown], queries.y.iloc[shown].tolist()
    colours = class_colours(queries.y.unique().tolist())
    side = min(len(space), 5) - 1 if matrix else 1
    size = (7, 4.4) if side == 1 else (2.1 * side + 2.5, 2.1 * side + 0.6)
    figure, axes = panels(ax, size, side, side, sharex="col", sharey="row")
    if matrix:
        points = np.clip(points, space.core_low, space.core_high)  # far values would leave the rest no room
        points += rng.uniform(-0.3, 0.3, points.shape) * space.discrete  # whole values would hide each other
        for (row, column), each in zip(np.ndindex(side, side), axes, strict=True):
            each.set_visible(column <= row)
            if column <= row:
                dots(each, points[:, column], points[:, row + 1], labels, colours, scale=side**-0.5)
                name_axis(each.xaxis, space.features[column])
                name_axis(each.yaxis, space.features[row + 1])
                if side > 1:
                    each.label_outer()
    else:
        plane, names = principal_plane(embed(space, points))
        dots(axes[0], plane[:, 0], plane[:, 1], labels, colours)
        axes[0].set(xlabel=names[0], ylabel=names[1])
    part = f"{len(shown):,} of " if len(shown) < queries.n_queries else ""
    axes[0].set_title(f"{part}{queries.n_queries:,} queries", loc="left")
    class_legend(figure if ax is None else axes[-1], colours, "Original's answer")
    return figure


def plot_boundaries(result: BoundarySlice | Copy, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """Original and copy side by side, darker where they disagree. Given a copy, it asks for a slice.

    Parameters
    ----------
    result : BoundarySlice or Copy
        A slice, or a copy whose slice is then paid for.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, axes = panels(ax, (9, 3.9), 1, 2, sharey=True)
    cut = result.boundary_slice() if isinstance(result, Copy) else result
    colours = class_colours([*cut.original_labels.ravel().tolist(), *cut.copy_labels.ravel().tolist()])
    places = [
        ticks if feature.numeric else np.arange(len(ticks))
        for feature, ticks in zip(cut.features, cut.ticks, strict=True)
    ]
    edges = [_edges(each) for each in [*places, np.zeros(1)][:2]]
    shade = np.where(cut.original_labels != cut.copy_labels, 0.5, 1)[..., None]
    for each, title, labels in zip(
        axes, ["Original", "Copy"], [cut.original_labels, cut.copy_labels], strict=True
    ):
        image = np.array([[tint(colours[label]) for label in row] for row in labels.tolist()])
        each.pcolormesh(*edges, image * shade)
        each.set_title(title, loc="left")
        each.yaxis.set_visible(len(cut.features) > 1)
        for axis, feature, ticks in zip([each.xaxis, each.yaxis], cut.features, cut.ticks, strict=False):
            name_axis(axis, feature, ticks)
    axes[1].set_ylabel("")
    tints = {label: tint(colour) for label, colour in colours.items()}
    class_legend(
        figure if ax is None else axes[1],
        tints,
        "Answer",
        [Patch(color="#666666", label="darker: they\ndisagree")],
    )
    return figure


def _edges(centres: np.ndarray) -> np.ndarray:
    if len(centres) == 1:
        return centres + np.array([-0.5, 0.5])
    padded = np.r_[2 * centres[0] - centres[1], centres, 2 * centres[-1] - centres[-2]]
    return (padded[1:] + padded[:-1]) / 2


def plot_fidelity(score: Score, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """The fidelity error within each of the original's classes, with exact 95% intervals.

    Parameters
    ----------
    score : Score
        From `Copy.evaluate`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    table = score.per_class
    if cut := len(table) > _MOST_BARS:
        table = table.nlargest(_MOST_BARS, "fidelity_error")
    figure, [ax] = panels(ax, (7, 1.5 + 0.28 * len(table)))
    names = [f"{plain(label, 24)} ({plural(rows, 'row')})" for label, rows in table["rows"].items()]
    interval_bars(ax, table, "fidelity_error", names)
    ax.axvline(score.fidelity_error, color=GREY, linestyle="--", linewidth=1)
    ax.set_xlabel("Rows where the copy disagrees (95% interval; dashed: all rows)")
    title = f"Fidelity error on {'synthetic' if score.synthetic else 'real'} rows, by the original's answer"
    ax.set_title(title + (f": worst {_MOST_BARS}" if cut else ""), loc="left")
    return figure
