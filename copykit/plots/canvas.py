"""What every plot shares: figures that need no pyplot, colours, and text that stays text."""

import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.container import BarContainer
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.typing import ColorType
from sklearn.decomposition import PCA

from copykit._core.errors import InputError
from copykit._core.validation import Label, Labels
from copykit.space import UNITS, Feature

#: Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
)
INK, GREY = "#222222", "#888888"
_MOST_IN_LEGEND = 24
_DPI = 144


class Picture(Figure):
    """A figure that shows itself in a notebook, whether or not pyplot has been used."""

    def to_png(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=_DPI, facecolor="white")
        return buffer.getvalue()

    def fractions(self, points: np.ndarray) -> np.ndarray:
        """Where `points` of the first axes were last drawn, as shares of the picture from its left and its top."""
        return np.abs([0, 1] - (self.axes[0].transData - self.transFigure).transform(points))

    def _repr_mimebundle_(
        self, include: object = None, exclude: object = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        image = self.to_png()  # first, since drawing settles the ticks
        return {"image/png": image}, {
            "image/png": {"width": round(self.get_figwidth() * 96), "alt": self.in_words()}
        }

    def in_words(self) -> str:
        """What the picture shows, for a reader who cannot see it."""
        legends = [*self.legends, *filter(None, (ax.get_legend() for ax in self.axes))]
        keys = dict.fromkeys(text.get_text() for legend in legends for text in legend.get_texts())
        said = [
            self.get_suptitle(),
            *(part for ax in self.axes if ax.get_visible() for part in _in_words(ax)),
        ]
        said += [f"Legend: {', '.join(keys)}"] if keys else []
        return " ".join(". ".join(dict.fromkeys(filter(None, said))).split()).replace(r"\$", "$") + "."


def _in_words(ax: Axes) -> list[str]:
    said = [
        ax.get_title("left") or ax.get_title(),
        " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()])),
    ]
    for bars in ax.containers[:1]:
        if isinstance(bars, BarContainer) and bars.orientation == "horizontal":
            names = (label.get_text() for label in ax.get_yticklabels())
            lengths = (f"{name} {bar.get_width():.1%}" for name, bar in zip(names, bars, strict=False))
            return [*said, f"Bars: {', '.join(lengths)}"]
    return [*said, ", ".join(text.get_text() for text in ax.texts)]


def panels(
    ax: Axes | Sequence[Axes] | None,
    size: tuple[float, float],
    rows: int = 1,
    columns: int = 1,
    **shared: Any,
) -> tuple[Any, list[Axes]]:
    """The figure and its axes: the user's, or new ones."""
    if ax is None:
        ax = Picture(figsize=size, layout="constrained").subplots(rows, columns, **shared)
        for each in np.ravel(np.array(ax)):
            each.spines[["top", "right"]].set_visible(False)
    axes = list(np.ravel(np.array(ax)))
    if len(axes) != rows * columns:
        raise InputError(f"This plot needs {rows * columns} axes, and ax holds {len(axes)}.")
    return axes[0].figure, axes


def plain(value: object, width: int = 40, lines: int = 1) -> str:
    """A user's text, cut to fit, with nothing that matplotlib would read as mathematics."""
    wrapped = textwrap.wrap(str(value), width) if lines > 1 else [" ".join(str(value).split())]
    if len(wrapped) > lines or (wrapped and len(wrapped[-1]) > width):
        wrapped = [*wrapped[: lines - 1], wrapped[lines - 1][: width - 1] + "…"]
    return "\n".join(wrapped).replace("$", r"\$")


def class_colours(labels: Iterable[Label]) -> dict[Label, tuple[float, float, float]]:
    """A colour for each class, in sorted order, so that plots of one problem agree."""
    classes = sorted(set(labels))
    palette: list[Any] = [BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW]
    if len(classes) > len(palette):
        many = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
        palette = list(many if len(classes) <= 20 else colormaps["turbo"](np.linspace(0, 1, len(classes))))
    return {label: to_rgb(colour) for label, colour in zip(classes, palette, strict=False)}


def tint(colour: ColorType, strength: float = 0.45) -> np.ndarray:
    return 1 - strength * (1 - np.array(to_rgb(colour)))


def class_legend(
    owner: Axes | Figure,
    colours: Mapping[Label, Any],
    title: str,
    extra: Iterable[Artist] = (),
) -> None:
    """A legend beside an axes or a figure. Past two dozen classes it would be of no use."""
    shown = colours if len(colours) <= _MOST_IN_LEGEND else {}
    if handles := [*(Patch(color=colour, label=plain(label, 22)) for label, colour in shown.items()), *extra]:
        place = (
            {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            if isinstance(owner, Axes)
            else {"loc": "outside right upper"}
        )
        owner.legend(
            handles=handles,
            title=title,
            frameon=False,
            ncols=1 + len(handles) // 14,
            alignment="left",
            **place,
        )


def percent_ticks(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")


def interval_bars(
    ax: Axes,
    table: pd.DataFrame,
    column: str,
    names: Iterable[str],
    colour: ColorType | Sequence[ColorType] | np.ndarray | None = None,
) -> None:
    """A bar for each row's share in `column`, with a whisker from its `low` to its `high`."""
    shares, places = table[column], np.arange(len(table))
    ax.barh(places, shares, height=0.6, color=tint(BLUE, 0.6) if colour is None else colour)
    whiskers = [shares - table["low"], table["high"] - shares]
    ax.errorbar(shares, places, xerr=whiskers, fmt="none", color=INK, capsize=3, linewidth=1)
    ax.set_yticks(places, list(names))
    ax.set(xlim=(0, None), ylim=(len(table) - 0.4, -0.6))
    percent_ticks(ax.xaxis)


def principal_plane(vectors: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The first two principal components, and a label for each with its share of the variance."""
    pca = PCA(2, random_state=0)
    plane = pca.fit_transform(np.pad(vectors, ((0, 0), (0, max(2 - vectors.shape[1], 0)))))
    shares = pca.explained_variance_ratio_
    return plane, [f"standardised component {k + 1} ({share:.0%})" for k, share in enumerate(shares)]


def dots(
    ax: Axes,
    x: np.ndarray,
    y: np.ndarray,
    labels: Labels,
    colours: Mapping[Label, Any],
    scale: float = 1,
) -> float:
    """Draw the rows, smaller the more there are. Returns their size."""
    size = scale * np.clip(12_000 / max(len(x), 1), 4, 22)
    ax.scatter(
        x, y, s=size, c=[colours[label] for label in labels], alpha=0.75, linewidths=0, rasterized=True
    )
    return size


def name_axis(axis: Any, feature: Feature, codes: Any = None) -> None:
    """Label an axis. A categorical's `codes` stand at 0, 1, 2 and so on."""
    axis.set_label_text(plain(feature.name, 28))
    if feature.kind == "date":  # matplotlib counts days from 1970 too
        axis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axis.set_major_formatter(ConciseDateFormatter(locator))
    elif feature.kind in UNITS:
        axis.get_major_locator().set_params(nbins=3)
        axis.set_major_formatter(lambda code, _: feature.written(code).replace(" ", "\n"))
    elif feature.numeric:
        axis.get_major_locator().set_params(nbins=5)
    else:
        codes = range(min(len(feature.categories), 12)) if codes is None else codes
        names = [plain(feature.categories[int(code)], 18) for code in codes]
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(
            range(len(names)), names, **(slant if axis.axis_name == "x" and len("".join(names)) > 20 else {})
        )
