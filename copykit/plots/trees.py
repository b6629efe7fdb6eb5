"""A tree copy as a picture."""

from collections.abc import Sequence
from itertools import count

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copykit._core.validation import check_count
from copykit.copying import Copy
from copykit.copying.rules import Node
from copykit.plots.canvas import GREY, INK, class_colours, panels, plain, tint


def _grown(root: Node, most: int) -> list[tuple[Node, int]]:
    """The nodes at which to stop, with their depths: the largest are opened first."""
    tips = [(root, 0)]
    while len(tips) < most and (closed := [k for k, (node, _) in enumerate(tips) if node.branches]):
        node, depth = tips.pop(max(closed, key=lambda k: tips[k][0].share))
        tips += [(child, depth + 1) for _, child in node.branches]
    return tips


def plot_tree(copy: Copy, *, max_leaves: int = 12, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """A tree copy as an outline: follow the conditions that hold, from the top down, to an answer.

    Parameters
    ----------
    copy : Copy
        A copy of the kind tree.
    max_leaves : int, default=12
        The most leaves to draw.
    ax : Axes, or array of Axes for several panels, optional
        Where to draw. None makes a new figure.

    Returns
    -------
    Figure
        It shows itself in a notebook.
    """
    root = copy.tree()
    tips = _grown(root, check_count("max_leaves", max_leaves, least=2, most=100))
    stops, lines = {id(node) for node, _ in tips}, count(1)
    figure, [ax] = panels(ax, (9, 0.3 + 0.29 * (2 * len(tips) - 1)))
    colours = class_colours(copy.queries.y.unique().tolist())
    indent = min(0.035, 0.25 / max(1, *(depth for _, depth in tips)))

    def answer(node: Node, line: int) -> None:
        box = {"boxstyle": "round,pad=0.25", "facecolor": tint(colours[node.answer]), "edgecolor": "none"}
        ax.text(
            0.66, line, ("mostly " if node.branches else "") + plain(node.answer, 16), bbox=box, va="center"
        )
        ax.text(0.91, line, f"{node.share:.0%}", va="center", ha="right", color=INK)
        ax.text(1, line, f"{node.purity:.0%}", va="center", ha="right", color=INK)

    def draw(node: Node, depth: int, top: int) -> None:
        if id(node) in stops:
            ax.plot([depth * indent, 0.65], [top, top], ":", color=GREY, linewidth=0.8)
            return answer(node, top)
        for condition, child in node.branches:
            line, x = next(lines), depth * indent + 0.008
            ax.plot([x, x, x + indent - 0.012], [top + 0.35, line, line], color=GREY, linewidth=1)
            blank = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
            ax.text((depth + 1) * indent, line, plain(condition, 64 - 3 * depth), va="center", bbox=blank)
            draw(child, depth + 1, line)

    draw(root, 0, 0 if root.branches else 1)
    for x, title, side in [
        (0, "If", "left"),
        (0.66, "Answer", "left"),
        (0.91, "Share", "right"),
        (1, "Purity", "right"),
    ]:
        ax.text(x, 0, title, va="center", ha=side, fontweight="bold")
    ax.set(xlim=(0, 1), ylim=(max(2 * len(tips) - 2, 1) + 0.6, -0.6))
    ax.set_axis_off()
    return figure
