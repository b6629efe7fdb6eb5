"""Original and copy on a plane through the space, as numbers that a plot can draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit._core.errors import InputError
from copykit._core.seeds import rng_for
from copykit._core.validation import ColumnName, Rows, check_count
from copykit.blackbox import BlackBox
from copykit.io.writing import with_columns
from copykit.space import Feature, FeatureSpace, Points


@dataclass(frozen=True, repr=False, eq=False)
class BoundarySlice(Result):
    """The labels of original and copy on a grid over two features.

    Attributes
    ----------
    ticks : list of ndarray
        Each axis's values, with categories by position.
    original_labels, copy_labels : ndarray
        A row for each value of the second feature.
    held : Series
        The values of the other features.
    """

    features: list[Feature]
    ticks: list[np.ndarray]
    rows: pd.DataFrame
    original_labels: np.ndarray
    copy_labels: np.ndarray

    @property
    def held(self) -> pd.Series:
        """The values at which the other features are held."""
        varied = [name for feature in self.features for name in feature.columns or [feature.name]]
        return self.rows.drop(columns=varied).astype(object).iloc[0]

    def summary(self) -> list[str]:
        names = " and ".join(str(feature.name) for feature in self.features)
        held = ", with the other features held at one synthetic row" if len(self.held) else ""
        share = percent(np.mean(self.original_labels != self.copy_labels))
        return [f"Over {names}{held}, copy and original disagree on {share} of the grid."]

    def to_frame(self) -> pd.DataFrame:
        return with_columns(
            self.rows, {"original": self.original_labels.ravel(), "copy": self.copy_labels.ravel()}
        )

    def _shown_table(self) -> None:
        return None


def slice_boundaries(
    predict: Callable[[Rows], np.ndarray],
    box: BlackBox,
    space: FeatureSpace,
    names: Sequence[ColumnName] | None,
    resolution: int,
    seed: int,
) -> BoundarySlice:
    """The copy, which is free to ask, picks the features and a plane that a boundary crosses."""
    resolution = check_count("resolution", resolution, least=2, most=500)
    rng = rng_for(seed, "slice")

    def labels(points: Points) -> np.ndarray:
        return predict(space.decode(points))

    points = space.draw(200, rng)
    if names is None:
        columns = _weightiest(labels, space, points)
    elif isinstance(names, str) or len({space[name] for name in names}) != 2 or len(names) != 2:
        raise InputError(f"features must name two different features, not {names!r}.")
    else:
        columns = [space.features.index(space[name]) for name in names]
    features = [space.features[j] for j in columns]

    def plane(anchor: Points, size: int) -> Points:
        mesh = np.meshgrid(*(_ticks(feature, size) for feature in features))
        grid = np.tile(anchor, (mesh[0].size, 1))
        grid[:, columns] = np.column_stack([axis.ravel() for axis in mesh])
        return grid

    anchors = np.vstack([space.snap(_typical(space)[None]), points[:24]])
    answers = labels(np.vstack([plane(anchor, 6) for anchor in anchors])).reshape(len(anchors), -1)
    mixed = np.array([1 - pd.Series(each).value_counts(normalize=True).max() for each in answers])
    rows = space.decode(plane(anchors[np.argmax(mixed >= mixed.max() / 2)], resolution))
    ticks = [_ticks(feature, resolution) for feature in features]
    original, copied = box.predict(rows, purpose="plotting"), predict(rows)
    return BoundarySlice(
        features, ticks, rows, original.reshape(-1, len(ticks[0])), copied.reshape(-1, len(ticks[0]))
    )


def _typical(space: FeatureSpace) -> np.ndarray:
    centres = [each.mean if each.numeric else np.argmax(each.frequencies) for each in space]
    return np.where(space.missing == 1, np.nan, np.array(centres, dtype=float))


def _ticks(feature: Feature, size: int) -> np.ndarray:
    if not feature.numeric:
        return np.sort(np.argsort(-np.array(feature.frequencies), kind="stable")[: min(size, 12)])
    ticks = feature.nearest(np.linspace(*feature.core, size))
    return np.unique(ticks.round() if feature.whole else ticks)


def _weightiest(labels: Callable[[Points], np.ndarray], space: FeatureSpace, points: Points) -> list[int]:
    """The two features whose shuffling changes most answers. Numbers, which draw better, count double."""
    weight = (changed_by_swapping(labels, points) + 1e-9) * (1 + space.numeric) * (space.low < space.high)
    return np.argsort(-weight, kind="stable")[:2].tolist()


def changed_by_swapping(labels: Callable[[Points], np.ndarray], points: Points) -> np.ndarray:
    """For each feature, the share of `points` whose label changes when it takes the previous point's value."""
    n, width = points.shape
    answers = labels(points)
    donors = np.roll(points, 1, axis=0)
    shares = np.empty(width)
    for group in np.array_split(np.arange(width), width // 25 + 1):
        swapped = np.tile(points, (len(group), 1, 1))
        swapped[np.arange(len(group)), :, group] = donors[:, group].T
        shares[group] = (labels(swapped.reshape(-1, width)).reshape(len(group), n) != answers).mean(axis=1)
    return shares
