"""The figures of the thesis's study."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copykit._core.validation import choose
from copykit.plots.canvas import BLUE, GREEN, INK, ORANGE, class_colours, dots, panels, percent_ticks, plain
from copykit.studies import Study, ThesisStudy

_AXES = {"overlap": "Greatest distance of a class", "dimensions": "Features"}
_SAMPLERS = {"normal": "Normal sampler", "balancer": "Spherical balancer"}


def _level(series: str, level: float) -> str:
    return f"distance up to {level:g}" if series == "overlap" else f"{level:g} features"


def plot_problems(study: ThesisStudy, series: str) -> Figure:
    """The first, middle and last problem of the series "overlap" or "dimensions", on two features.

    Parameters
    ----------
    study : ThesisStudy
        From `thesis_study`.
    series : {"overlap", "dimensions"}
        Which series of problems.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    choose("series", series, _AXES)
    problems = [each for each in study.problems.values() if each.series == series]
    figure, axes = panels(None, (9, 3.1), 1, 3, sharex=True, sharey=True)
    for ax, problem in zip(axes, [problems[0], problems[len(problems) // 2], problems[-1]], strict=True):
        X, y = problem.X.head(2_000), problem.y.head(2_000).tolist()
        dots(ax, X["x0"], X["x1"], y, class_colours(y))
        ax.set(xlabel="x0", title=_level(series, problem.level))
    axes[0].set_ylabel("x1")
    return figure


def plot_precision(study: ThesisStudy, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """The linear SVM's precision on each class, against that class's distance from the origin.

    Parameters
    ----------
    study : ThesisStudy
        From `thesis_study`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (7, 3.8))
    table = study.precisions()
    shown = ax.scatter(
        table["distance"], table["precision"], c=table["level"], s=22, cmap="viridis", clip_on=False
    )
    figure.colorbar(shown, label="The problem's greatest distance")
    ax.set(xlabel="The class's distance from the origin", ylabel="The original's precision", ylim=(0, 1))
    percent_ticks(ax.yaxis)
    return figure


def plot_series(study: ThesisStudy, series: str, figure_name: str = "fidelity_error") -> Figure:
    """The copies' "fidelity_error" or "copy_accuracy" along a series: samplers down, pairs of families across.

    Parameters
    ----------
    study : ThesisStudy
        From `thesis_study`.
    series : {"overlap", "dimensions"}
        Which series of problems.
    figure_name : {"fidelity_error", "copy_accuracy"}, default="fidelity_error"
        What to draw.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    label = choose("figure", figure_name, {"fidelity_error": "Fidelity error", "copy_accuracy": "Accuracy"})
    trials = study.part("thesis").query("series == @series")
    figure, axes = panels(None, (9, 5), 2, 3, sharex=True, sharey=True)
    for (sampler, name), row in zip(_SAMPLERS.items(), [axes[:3], axes[3:]], strict=True):
        for ax, (pair, some) in zip(row, trials[trials["sampler"] == sampler].groupby("pair"), strict=False):
            for (size, line), colour in zip(some.groupby("size"), [BLUE, ORANGE, GREEN], strict=False):
                ax.plot(
                    line["level"],
                    line[figure_name],
                    "o-",
                    color=colour,
                    markersize=3,
                    label=f"{size:,.0f} rows",
                )
            if figure_name == "copy_accuracy":
                ax.plot(
                    line["level"], line["original_accuracy"], "--", color=INK, linewidth=1, label="original"
                )
            ax.set_title(pair.replace("svm", "SVM"), loc="left", size=10)
        row[0].set(ylabel=f"{name}\n{label}", ylim=(0, 1))
        row[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    axes[4].set_xlabel(choose("series", series, _AXES))
    percent_ticks(axes[0].yaxis)
    return figure


def plot_samples(study: ThesisStudy, series: str) -> Figure:
    """The rows that each sampler gave a copy of the SVM, at both ends of a series.

    Parameters
    ----------
    study : ThesisStudy
        From `thesis_study`.
    series : {"overlap", "dimensions"}
        Which series of problems.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    choose("series", series, _AXES)
    trials = study.part("thesis").query("series == @series and pair == 'svm to svm'")
    trials = trials[
        (trials["size"] == trials["size"].min()) & trials["level"].isin(trials["level"].agg(["min", "max"]))
    ]
    figure, axes = panels(None, (7, 5.6), 2, 2, sharex=True, sharey=True)
    for ax, row in zip(
        axes, trials.sort_values(["sampler", "level"], ascending=[False, True]).itertuples(), strict=False
    ):
        x, y, labels = np.transpose(row.points)
        dots(ax, x, y, labels, class_colours(range(20)))
        ax.set_title(f"{_SAMPLERS[row.sampler]}, {_level(series, row.level)}", loc="left", size=10)
        ax.set(xlabel="x0", ylabel="x1")
        ax.label_outer()
    return figure


def plot_study(study: Study, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """The mean fidelity error against the budget, with a line for each sampler and family.

    Parameters
    ----------
    study : Study
        From `study_copies`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (7, 3.8))
    errors = study.means()
    for k, ((sampler, family), line) in enumerate(errors.items()):
        colour = colormaps["tab10"](k % 10)
        ax.plot(
            line, "o-", color=colour, markersize=4, label=plain(f"{sampler} into {family}"), clip_on=False
        )
    ax.set(xscale="log", xlabel="Queries", ylabel="Mean fidelity error", ylim=(0, None))
    ax.set_xticks(errors.index, [f"{budget:,}" for budget in errors.index])
    ax.minorticks_off()
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    percent_ticks(ax.yaxis)
    return figure
