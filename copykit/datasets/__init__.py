"""Tables to work on: those that come with copykit and with scikit-learn, and the thesis's Gaussian problem."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.validation import check_count, choose

_UCI = "UCI Machine Learning Repository"

#: Each table's name, and the credit due for it.
DATASETS = {
    "haberman": f"Haberman's Survival, by S. J. Haberman (1976), donated by Tjen-Sien Lim; {_UCI}.",
    "german_credit": f"Statlog German Credit, by Hans Hofmann, Universität Hamburg (1994); {_UCI}.",
    "adult": f"Adult (Census Income), by Barry Becker and Ronny Kohavi (1996); {_UCI}, CC BY 4.0.",
    "iris": "Iris, by R. A. Fisher (1936); bundled with scikit-learn.",
    "wine": "Wine, by M. Forina and colleagues, donated by Stefan Aeberhard; bundled with scikit-learn.",
    "breast_cancer": "Wisconsin Diagnostic Breast Cancer, by W. H. Wolberg, W. N. Street and "
    "O. L. Mangasarian (1995); bundled with scikit-learn.",
    "digits": "Optical digits, by E. Alpaydin and C. Kaynak (1998); bundled with scikit-learn.",
}


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The features and labels of a bundled table.

    Parameters
    ----------
    name : {"haberman", "german_credit", "adult", "iris", "wine", "breast_cancer", "digits"}
        Which table.

    Returns
    -------
    X : DataFrame
        The features. `X.attrs["credit"]` names the table's makers.
    y : Series
        The labels.

    Examples
    --------
    >>> X, y = load_dataset("haberman")
    >>> X.shape, sorted(y.unique())
    ((306, 3), ['died', 'survived'])
    """
    credit = choose("dataset", name, DATASETS)
    if shipped := list(Path(__file__).with_name("data").glob(f"{name}.csv*")):
        X = pd.read_csv(shipped[0], keep_default_na=False, na_values="?")
        y = X.pop(X.columns[-1])
    else:
        from sklearn import datasets  # slow to import, and reading a file does not need it

        bunch = getattr(datasets, f"load_{name}")(as_frame=True)
        X, y = bunch.data, pd.Series(bunch.target_names[bunch.target], name="target")
    X.attrs["credit"] = credit
    return X, y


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
    """Equally large classes, each a round Gaussian.

    Class 0 sits at the origin, and every other in a random direction. The centres do not depend on `n_samples`.

    Parameters
    ----------
    n_samples : int, default=20_000
        The number of rows.
    n_features : int, default=5
        The number of columns.
    n_classes : int, default=20
        The number of classes.
    center_range : (float, float), default=(2, 10)
        The range of the centres' distances from the origin.
    scale_range : (float, float), default=(1, 1)
        The range of the classes' standard deviations.
    return_centers : bool, default=False
        Whether to return the centres too.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one.

    Returns
    -------
    X : DataFrame
        The rows.
    y : Series
        Their classes.
    centers : DataFrame
        Only with `return_centers`.

    Examples
    --------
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
    rng = rng_for(seed, "gaussian classes")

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
