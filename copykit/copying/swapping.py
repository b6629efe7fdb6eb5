"""How much a classifier that is free to ask leans on each feature."""

from collections.abc import Callable

import numpy as np

from copykit.space import Points


def changed_by_swapping(labels: Callable[[Points], np.ndarray], points: Points) -> np.ndarray:
    """For each feature, the share of `points` whose label changes when it takes the previous point's value."""
    n, width = points.shape
    answers, donors, shares = labels(points), np.roll(points, 1, axis=0), np.empty(width)
    for group in np.array_split(np.arange(width), width // 25 + 1):
        swapped = np.tile(points, (len(group), 1, 1))
        swapped[np.arange(len(group)), :, group] = donors[:, group].T
        shares[group] = (labels(swapped.reshape(-1, width)).reshape(len(group), n) != answers).mean(axis=1)
    return shares
