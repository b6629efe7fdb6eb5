"""Pictures of a diagnosis, and of error against queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from copykit._core.errors import InputError
from copykit.auditing import Audit, Diagnosis
from copykit.copying import Curve
from copykit.plots.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    class_colours,
    class_legend,
    interval_bars,
    panels,
    percent_ticks,
    plain,
    tint,
)

_MOST_FEATURES = 20
_MOST_ANSWERS, _MOST_GROUPS, _MOST_RATIO = 6, 50, 2.5


def _parts(found: Diagnosis | Audit) -> Diagnosis:
    return found.diagnosis if isinstance(found, Audit) else found


def _finished[T](part: T | None) -> T:
    if part is None:
        raise InputError("This diagnosis was stopped before that part. Run it again.")
    return part


def _falling(ax: Axes, table: pd.DataFrame, label: str) -> None:
    """Fidelity error against a count that doubles."""
    ax.fill_between(table.index, table["low"], table["high"], color=tint(BLUE, 0.2), label="95% interval")
    ax.plot(table["fidelity_error"], "o-", color=BLUE, markersize=4, label=label)
    ax.set(xscale="log", ylabel="Fidelity error")
    ax.xaxis.set_minor_locator(NullLocator())
    ticks = [table.index[0]]
    for count in table.index[1:]:
        if count > 1.24 * ticks[-1]:  # or else the labels would overlap
            ticks.append(count)
    ax.set_xticks(ticks, [f"{count:,}" for count in ticks])
    percent_ticks(ax.yaxis)


def plot_curve(curve: Curve, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """Error against queries, with the point where more stops helping, or the target and its bound.

    Parameters
    ----------
    curve : Curve
        From `Copy.learning_curve` or `copy_until`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (7, 3.6))
    table = curve.to_frame()
    _falling(ax, table, f"on {'synthetic' if curve.last.synthetic else 'real'} rows")
    if "max_error" in curve.settings:
        ax.plot(
            table["bound"],
            "v:",
            color=INK,
            markersize=4,
            linewidth=1,
            label="bound, allowing for every check",
        )
        ax.axhline(curve.settings["max_error"], color=RED, linestyle="--", linewidth=1, label="target")
    elif curve.enough:
        ax.axvline(curve.enough, color=RED, linestyle="--", linewidth=1, label="no clear gain beyond here")
    ax.set(xlabel="Training queries", ylim=(0, None))
    ax.legend(edgecolor="none")
    return figure


def plot_complexity(diagnosis: Diagnosis | Audit, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """The error of trees of rising size, beside that of the closest copy.

    Parameters
    ----------
    diagnosis : Diagnosis or Audit
        From `diagnose` or `audit`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    figure, [ax] = panels(ax, (7, 3.6))
    found = _finished(_parts(diagnosis).complexity)
    _falling(ax, found.curve, "trees")
    ax.axhline(found.closest_error, color=GREY, linestyle="--", linewidth=1, label="closest copy")
    label = "smallest within the tolerance" if found.within else "short summary"
    ring: dict[str, Any] = {"markersize": 11, "markerfacecolor": "none", "markeredgewidth": 1.5}
    ax.plot(
        len(found.tree.rules()),
        found.score.fidelity_error,
        "o",
        color=RED,
        label=label,
        clip_on=False,
        **ring,
    )
    ax.set(xlabel="Rules (leaves of the tree)", ylim=(-0.02 * found.curve["high"].max(), None))
    ax.legend(edgecolor="none")
    return figure


def plot_kinds(diagnosis: Diagnosis | Audit, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """Each model's error on held-out queries, by kind and rising capacity.

    Parameters
    ----------
    diagnosis : Diagnosis or Audit
        From `diagnose` or `audit`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    ladder = _finished(_parts(diagnosis).boundary).ladder
    figure, [ax] = panels(ax, (7.5, 1.1 + 0.26 * len(ladder)))
    kinds = ladder.index.get_level_values("kind")
    palette = class_colours(range(kinds.nunique())).values()
    colours = {kind: tint(colour, 0.7) for kind, colour in zip(kinds.unique(), palette, strict=True)}
    interval_bars(
        ax,
        ladder,
        "error",
        ladder.index.get_level_values("model"),
        np.array([colours[kind] for kind in kinds]),
    )
    ax.set_xlabel("Error on held-out queries (95% interval)")
    class_legend(ax, colours, "Kind")
    return figure


def plot_reliance(diagnosis: Diagnosis | Audit, *, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """How often the answer changes when a feature is swapped, with the copy's own estimate.

    Parameters
    ----------
    diagnosis : Diagnosis or Audit
        From `diagnose` or `audit`.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    table = _parts(diagnosis).reliance.table
    shown = table.head(_MOST_FEATURES)
    figure, [ax] = panels(ax, (7.5, 1.4 + 0.26 * len(shown)))
    interval_bars(ax, shown, "share", [plain(name, 28) for name in shown.index])
    [dots] = ax.plot(
        shown["by_copy"], np.arange(len(shown)), "D", color=RED, markersize=4, clip_on=False, zorder=3
    )
    labels = ["corrected by the original (95% interval)", "the copy alone"]
    ax.legend(
        [ax.containers[0], dots],
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        frameon=False,
    )
    part = f" (first {len(shown)} of {len(table)})" if len(shown) < len(table) else ""
    ax.set_xlabel(f"Answers that change when the feature is swapped{part}")
    return figure


def plot_groups(
    diagnosis: Diagnosis | Audit, *, column: str | None = None, ax: Axes | Sequence[Axes] | None = None
) -> Figure:
    """For each group, how often the original gives each answer, and its ratio to the reference group's rate.

    Parameters
    ----------
    diagnosis : Diagnosis or Audit
        From `diagnose` or `audit`.
    column : str, optional
        Which of several group columns, or a pair such as "race & sex". None takes the first.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    if (groups := _parts(diagnosis).groups) is None:
        raise InputError("This diagnosis compares no groups. Pass real rows as X, and a column as group.")
    column = groups.columns[0] if column is None else column
    outcomes, ratios = groups.of_column(column)
    sizes = outcomes["rows"].groupby("group", sort=False).first()
    sizes = sizes[sizes.index.isin(sizes.nlargest(_MOST_GROUPS).index)]
    totals = (outcomes["rate"] * outcomes["rows"]).groupby("answer").sum().nlargest(_MOST_ANSWERS)
    answers = totals.index[-1:] if len(totals) == 2 else totals.index.sort_values()  # of two, one says it all
    answers = answers if groups.criteria.favorable is None else [groups.criteria.favorable]
    figure, axes = panels(
        ax, (min(4 + 2.2 * len(answers), 11) + 2, 1.3 + 0.3 * len(sizes)), 1, len(answers) + 1, sharey=True
    )
    names = [f"{plain(name, 32)} ({rows:,} rows)" for name, rows in sizes.items()]
    colours = class_colours(outcomes.index.unique("answer").tolist())
    for each, answer in zip(axes, answers, strict=False):
        rates = outcomes.xs(answer, level="answer").loc[sizes.index]
        interval_bars(each, rates, "rate", names, tint(colours[answer], 0.6))
        each.set_title(f"Rate of “{plain(answer, 14)}”", loc="left", size=11)
    if len(ratios):
        answer = min(answers, key=lambda each: ratios.xs(each, level="answer")["ratio_high"].min())
        _ratios(axes[-1], ratios.xs(answer, level="answer"), sizes.index, groups.criteria.min_ratio)
        axes[-1].set_title(f"Ratio of “{plain(answer, 14)}” to the reference's", loc="left", size=11)
    axes[0].set_ylabel(plain(column, 24))
    return figure


def _ratios(ax: Axes, ratios: pd.DataFrame, groups: pd.Index, line: float) -> None:
    for place, group in enumerate(groups):
        if group not in ratios.index:
            ax.text(1, place, " reference", va="center", color=GREY, size=9)
            continue
        row = ratios.loc[group]
        colour = RED if row["verdict"] == "found" else INK
        ax.hlines(place, row["ratio_low"], min(row["ratio_high"], _MOST_RATIO), color=colour, linewidth=1)
        ax.plot(min(row["ratio"], _MOST_RATIO), place, "o", color=colour, markersize=5, clip_on=False)
    ax.axvline(line, color=RED, linestyle="--", linewidth=1)
    ax.axvline(1, color=GREY, linewidth=0.8)
    ax.set_xlim(0, np.clip(ratios["ratio_high"].max() * 1.05, 1.5, _MOST_RATIO))
    ax.set_xlabel(f"Dashed: {line:g}. Red dots: a disparity is found.", size=9)
