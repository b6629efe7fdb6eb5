"""Pictures of jobs that are under way, and of problems."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copykit.classifiers import spelt
from copykit.evolve.contest import CandidateScores
from copykit.evolve.genetic import pareto_set
from copykit.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    class_colours,
    class_legend,
    dots,
    panels,
    percent_ticks,
    plain,
    principal_plane,
)
from copykit.plots.copies import plot_queries
from copykit.portfolio import standardise
from copykit.samplers import Queries

_MOST_DOTS = 3_000


def plot_problem(X: pd.DataFrame, y: pd.Series, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """Labelled rows: as they are if they have two numeric features, and else on their principal plane.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,)
        The class of each row.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (7, 4.2))
    if X.shape[1] == X.select_dtypes("number").shape[1] == 2:
        plane, names = X.to_numpy(dtype=float), [plain(name) for name in X.columns]
    else:
        plane, names = principal_plane(standardise(X))
    shown = np.random.default_rng(0).permutation(len(X))[:_MOST_DOTS]
    colours = class_colours(y.unique().tolist())
    dots(ax, plane[shown, 0], plane[shown, 1], y.iloc[shown].tolist(), colours)
    ax.set(xlabel=names[0], ylabel=names[1])
    class_legend(ax, colours, "Class")
    return figure


def plot_copying(queries: Queries, errors: Mapping[str, pd.Series], n_planned: int) -> Figure:
    """The queries so far, beside each run's error against its queries. The last run is drawn boldest.

    Parameters
    ----------
    queries : Queries
        The queries so far.
    errors : dict of str and Series
        For each run, its error at each number of queries.
    n_planned : int
        The queries that the last run may spend.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [left, right] = panels(None, (10, 3.9), 1, 2)
    plot_queries(queries, ax=left)
    for (name, error), colour in zip(errors.items(), class_colours(range(len(errors))).values(), strict=True):
        width = 2.2 if name == list(errors)[-1] else 1.2
        right.plot(
            error,
            "o-",
            color=colour,
            linewidth=width,
            markersize=1.8 * width,
            label=plain(name),
            clip_on=False,
        )
    most = max([n_planned, *(error.index.max() for error in errors.values() if len(error))])
    right.set(xlabel="Queries", xlim=(0, 1.03 * most), ylim=(0, None))
    right.set_title("Fidelity error", loc="left")
    percent_ticks(right.yaxis)
    if errors:
        right.legend(edgecolor="none", fontsize=9)
    return figure


def plot_search(standing: CandidateScores, front: CandidateScores, favor: str, against: str) -> Figure:
    """A generation's candidates, and the `front` of all so far, by the search's own scores.

    Parameters
    ----------
    standing : CandidateScores
        The latest generation, as a step of the search reports it.
    front : CandidateScores
        The best so far.
    favor : str
        The favoured classifier's name.
    against : str
        The rivals' names.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(None, (7, 3.9))
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, label="no gap")
    ax.scatter(
        standing.bar, standing.favoured, s=14, color=BLUE, alpha=0.5, linewidths=0, label="this generation"
    )
    best = front.take(pareto_set(front))
    ax.plot(best.bar, best.favoured, "o-", color=ORANGE, markersize=4, label="front so far", clip_on=False)
    low = min(0.45, np.floor(10 * front.bar.min()) / 10)
    ax.set(xlim=(low, 1), ylim=(low, 1), ylabel=f"Accuracy of {plain(spelt(favor))}")
    ax.set_xlabel(f"Accuracy of {plain(spelt(against))}, or of guessing if higher")
    ax.set_title("Up and to the left is a wider gap", loc="left")
    percent_ticks(ax.xaxis)
    percent_ticks(ax.yaxis)
    ax.legend(loc="lower right", edgecolor="none")
    return figure
