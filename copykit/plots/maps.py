"""Pictures of an instance space."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from copykit.classifiers import spelt
from copykit.instance_space import Instance, InstanceSpace
from copykit.instance_space.instances import unpack_sketch
from copykit.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    Picture,
    class_colours,
    dots,
    panels,
    plain,
    tint,
)
from copykit.studies import Cohort

_KINDS = {"relabelled": ORANGE, "generated": GREEN, "aimed": PINK}
_SHADE = 0.22


def _label(ax: Axes) -> None:
    ax.set(xlabel="z1 (harder to the right)", ylabel="z2")


def _mark(ax: Axes, marks: Mapping[str, Any] | None) -> None:
    for name, (x, y) in (marks or {}).items():
        ax.plot(x, y, "*", color="white", markeredgecolor=INK, markersize=16, zorder=5)
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        ax.annotate(
            plain(name, 24), (x, y), (0, 11), textcoords="offset points", ha="center", bbox=box, zorder=6
        )


def plot_map(
    space: InstanceSpace, marks: Mapping[str, Any] | None = None, *, ax: Axes | Sequence[Axes] | None = None
) -> Figure:
    """Tables coloured by their best classifier, on regions shaded by the recommended one. `marks` are named places.

    Parameters
    ----------
    space : InstanceSpace
        From `map_instances`.
    marks : dict of str and place, optional
        Further places to mark, such as those from `InstanceSpace.place`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (7.8, 5))
    names = list(space.accuracies)
    ranked = space.accuracies.mean().sort_values(ascending=False).index  # the palest colours come last
    colours = dict(zip(ranked, class_colours(range(len(names))).values(), strict=True))
    everything = np.vstack([space.points, *(marks or {}).values()])
    ticks = np.linspace(
        everything.min(axis=0) - space.cell_size, everything.max(axis=0) + space.cell_size, 140
    ).T
    best = space.shortfall(np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)).to_numpy().argmin(axis=1)
    ax.pcolormesh(
        *ticks, np.array([tint(colours[name], _SHADE) for name in names])[best].reshape(140, 140, 3)
    )
    shaded = [name for name in ranked if names.index(name) in best]
    colours["a tie"] = to_rgb(GREY)
    fill = [colours[name] for name in space.best]
    ax.scatter(space.points["z1"], space.points["z2"], s=26, c=fill, edgecolors=INK, linewidths=0.3)
    _mark(ax, marks)
    _label(ax)
    dot: dict[str, Any] = {"marker": "o", "linestyle": "", "markeredgecolor": INK, "markeredgewidth": 0.3}
    bests = [
        Line2D([], [], color=colour, label=plain(spelt(name), 24), **dot) for name, colour in colours.items()
    ]
    shades = [
        Patch(color=tuple(tint(colours[name], _SHADE)), label=plain(spelt(name), 24)) for name in shaded
    ]
    beside: dict[str, Any] = {"frameon": False, "alignment": "left", "fontsize": 9}
    ax.legend(handles=bests, title="Dot: the best", loc="upper left", bbox_to_anchor=(1, 1), **beside)
    labels, beside["title"] = [str(each.get_label()) for each in shades], "Shade: recommended"
    ax.add_artist(Legend(ax, shades, labels, loc="lower left", bbox_to_anchor=(1, 0), **beside)).set_clip_on(
        False
    )
    return figure


def _small_maps(n: int) -> tuple[Picture, list[Axes]]:
    rows = -(-n // 4)
    figure, axes = panels(None, (9.5, 0.2 + 2.1 * rows), rows, 4)
    for ax in axes:
        ax.set(xticks=[], yticks=[], visible=ax in axes[:n])
    return figure, axes[:n]


def plot_footprints(space: InstanceSpace) -> Figure:
    """For each classifier, the tables on which it is good, and its footprint.

    Parameters
    ----------
    space : InstanceSpace
        From `map_instances`.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, axes = _small_maps(len(space.shapes))
    for ax, (name, shape) in zip(axes, space.shapes.items(), strict=True):
        ax.add_collection(PolyCollection(list(shape.triangles), color=tint(BLUE, 0.3), linewidths=0.3))
        ax.scatter(
            space.points["z1"],
            space.points["z2"],
            s=8,
            c=np.where(space.good[name], BLUE, "#bbbbbb"),
            linewidths=0,
        )
        figures = f"area {shape.area:.0%}, purity {shape.purity:.0%}" if shape.tables else "no footprint"
        ax.set_title(f"{plain(spelt(name), 24)}\n{figures}", loc="left", size=9)
    return figure


def plot_features(space: InstanceSpace) -> Figure:
    """Each meta-feature across the map, darker where it is larger, with the variance that the plane explains.

    Parameters
    ----------
    space : InstanceSpace
        From `map_instances`.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, axes = _small_maps(space.features.shape[1])
    for ax, (name, values) in zip(axes, space.features.items(), strict=True):
        ax.scatter(
            space.points["z1"], space.points["z2"], s=12, c=values.rank(), cmap="viridis_r", linewidths=0
        )
        ax.set_title(
            f"{name} ({np.nan_to_num(space.projection.explained['feature', name]):.0%})", loc="left", size=9
        )
    return figure


def plot_cohort(
    cohort: Cohort, marks: Mapping[str, Any] | None = None, *, ax: Axes | Sequence[Axes] | None = None
) -> Figure:
    """Evolved datasets among the real tables, on the grid that coverage counts.

    Lines show how relabelling moved a table.

    Parameters
    ----------
    cohort : Cohort
        From `evolve_cohort`.
    marks : dict of str and place, optional
        Further places to mark, such as those from `InstanceSpace.place`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (7.5, 4.8))
    space, table = cohort.space, cohort.to_frame()
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * space.cell_size / 2
    for places, colour in [(table[["z1", "z2"]], tint(ORANGE, 0.15)), (space.points, "#e4e4e4")]:
        centres = space.centres(np.unique(space.cells(places), axis=0))
        ax.add_collection(
            PolyCollection(list(centres[:, None] + square), facecolors=[colour], edgecolors="white")
        )
    relabelled = table[table["kind"] == "relabelled"]
    for row in relabelled.itertuples():
        start = cohort.origins.loc[row.source]
        ax.plot([start["z1"], row.z1], [start["z2"], row.z2], color=ORANGE, linewidth=0.5, alpha=0.5)
    ax.scatter(space.points["z1"], space.points["z2"], s=12, color=GREY, linewidths=0, label="real")
    for kind, some in table.groupby("kind", sort=False):
        ax.scatter(some["z1"], some["z2"], s=24, color=_KINDS[kind], linewidths=0, label=kind, zorder=3)
    if len(origins := cohort.origins[cohort.origins.index.isin(relabelled["source"])]):
        ring: dict[str, Any] = {"s": 50, "color": "white", "edgecolors": INK, "zorder": 4}
        ax.scatter(origins["z1"], origins["z2"], label="before\nrelabelling", **ring)
    _mark(ax, marks)
    _label(ax)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def plot_instance(instance: Instance) -> Figure:
    """A table's thumbnail, beside each classifier's accuracy on it.

    Parameters
    ----------
    instance : Instance
        One of a map's `instances`, or from its `describe`.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [left, right] = panels(None, (7.5, 2.7), 1, 2)
    x, y, labels = unpack_sketch(instance.sketch).T
    dots(left, x, y, labels.tolist(), class_colours(labels.tolist()))
    left.set(xticks=[], yticks=[], xlabel="component 1 (standardised)", ylabel="component 2")
    left.set_title(f"{plain(instance.name, 26)}: {len(x)} of its rows", loc="left", size=10)
    bars = right.barh(
        [plain(spelt(name), 24) for name in instance.accuracies],
        list(instance.accuracies.values()),
        color=tint(BLUE, 0.55),
    )
    right.bar_label(bars, fmt="{:.1%}", padding=3, size=9)
    right.set(xlim=(0, 1.18), xticks=[])
    right.set_title("Cross-validated accuracy", loc="left", size=10)
    right.spines["bottom"].set_visible(False)
    right.invert_yaxis()
    return figure
