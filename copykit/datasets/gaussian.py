"""The tunable many-class problem of Rovira-Esteva (2021), section 3.1.2."""

from typing import Any

import numpy as np
import pandas as pd

from copykit.errors import InputError, check_count
from copykit.randomness import RandomState, resolve_seed, stream


def make_gaussian_classes(
    n_samples: int = 20_000,
    n_features: int = 5,
    n_classes: int = 20,
    *,
    center_range: tuple[float, float] = (2, 10),
    scale_range: tuple[float, float] = (1, 1),
    return_centers: bool = False,
    random_state: RandomState = None,
) -> tuple[Any, ...]:
    """Equally large classes, each a round Gaussian. Returns X and y, then the centres if asked.

    Class 0 sits at the origin. Every other lies in a random direction, at a distance drawn from
    `center_range`. Deviations come from `scale_range`. The centres do not depend on `n_samples`.

    >>> X, y, centers = make_gaussian_classes(90, 2, 3, return_centers=True, random_state=0)
    >>> X.shape, centers.shape, y.value_counts().tolist()
    ((90, 2), (3, 2), [30, 30, 30])
    """
    n_classes = check_count("n_classes", n_classes, least=2)
    n_samples = check_count("n_samples", n_samples, least=n_classes)
    n_features = check_count("n_features", n_features)
    for name, pair in [("center_range", center_range), ("scale_range", scale_range)]:
        if np.shape(pair) != (2,) or not 0 <= pair[0] <= pair[1] < np.inf:
            raise InputError(f"{name} must be (low, high) with 0 <= low <= high, not {pair!r}.")
    seed = resolve_seed(random_state)
    rng = stream(seed, "gaussian classes")

    distances, scales = rng.uniform(*center_range, n_classes), rng.uniform(*scale_range, n_classes)
    centers = rng.standard_normal((n_classes, n_features))
    centers *= (distances / np.linalg.norm(centers, axis=1))[:, None]
    centers[0] = 0

    y = rng.permutation(np.arange(n_samples) % n_classes)
    names = [f"x{j}" for j in range(n_features)]
    X = pd.DataFrame(
        centers[y] + scales[y, None] * rng.standard_normal((n_samples, n_features)), columns=names
    )
    X.attrs["seed"] = seed
    problem = X, pd.Series(y, name="class")
    return (
        (*problem, pd.DataFrame(centers, columns=names).rename_axis("class")) if return_centers else problem
    )
