"""Rows of any width on a page."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from sklearn.decomposition import PCA

from copykit.plots.canvas import plain
from copykit.space import UNITS, Feature


def principal_plane(vectors: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The first two principal components, and a label for each."""
    pca = PCA(2, random_state=0)
    plane = pca.fit_transform(np.pad(vectors, ((0, 0), (0, max(2 - vectors.shape[1], 0)))))
    shares = pca.explained_variance_ratio_
    return plane, [f"component {k + 1} ({share:.0%} of variance)" for k, share in enumerate(shares)]


def dots(
    ax: Axes, x: np.ndarray, y: np.ndarray, labels: Any, colours: dict[Any, Any], scale: float = 1
) -> float:
    """Draw the rows, smaller the more there are. Returns their size."""
    size = scale * np.clip(12_000 / len(x), 4, 22)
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
