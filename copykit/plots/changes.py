"""A picture of what changed from one model to the next."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copykit._core.errors import InputError
from copykit.auditing import Change
from copykit.plots.canvas import BLUE, GREY, INK, RED, interval_bars, panels, plain, tint

_MOST_GROUPS = 40


def plot_change(change: Change, *, ax: Sequence[Axes] | None = None) -> Figure:
    """For each group, the share of answers that changed, and the net change in the rate of one answer.

    Parameters
    ----------
    change : Change
        From `compare_models`, with groups.
    ax : array of two Axes, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    if change.groups is None:
        raise InputError("This comparison has no groups. Pass real rows as X, and a column as group.")
    answer = change.groups.table["net"].abs().groupby("answer").max().idxmax()
    table = change.groups.table.xs(answer, level="answer")
    table = table[table["rows"].rank(method="first", ascending=False) <= _MOST_GROUPS]
    names = [": ".join(np.atleast_1d(key)) for key in table.index]
    names = [f"{plain(name, 36)} ({rows:,} rows)" for name, rows in zip(names, table["rows"], strict=True)]
    figure, (left, right) = panels(ax, (9, 1.3 + 0.3 * len(table)), 1, 2, sharey=True)
    interval_bars(
        left, table.rename(columns={"changed_low": "low", "changed_high": "high"}), "changed", names
    )
    left.set_title("Answers that changed", loc="left", size=11)
    places = np.arange(len(table))
    right.barh(
        places, 100 * table["net"], 0.6, color=[tint(RED if net < 0 else BLUE, 0.6) for net in table["net"]]
    )
    right.hlines(places, 100 * table["net_low"], 100 * table["net_high"], color=INK, linewidth=1)
    right.axvline(0, color=GREY, linewidth=0.8)
    right.set_title(f"Change in the rate of “{plain(answer, 14)}”", loc="left", size=11)
    right.set_xlabel("Percentage points")
    left.set_xlabel("Lines are 95% intervals.")
    return figure
