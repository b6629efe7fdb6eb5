"""The estimator of a copy, and the choice among the named families."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from copykit._core.errors import InputError
from copykit._core.threads import side_by_side
from copykit._core.validation import check_classifier, choose
from copykit.classifiers import FAMILIES, Classifier, build, seeded, takes_any_labels

#: Kernel machines take quadratic time.
MOST_RBF_ROWS = 50_000
_MOST_COMPARED_ROWS = 5_000
#: On more rows, a network learns in mini-batches.
_MOST_LBFGS_ROWS = 20_000
_LARGE_MLP = {"hidden_layer_sizes": (64, 32), "solver": "adam", "alpha": 1e-5, "batch_size": 512}
_LARGE_MLP |= {"learning_rate_init": 3e-3, "max_iter": 60}


def check_family(into: Classifier, n_rows: int) -> None:
    """Refuse a bad `into` before any query is paid for."""
    if isinstance(into, str):
        choose("family", into, {"auto": None, **FAMILIES})
        if into == "rbf_svm" and n_rows > MOST_RBF_ROWS:
            raise InputError(
                f"An RBF SVM copy is limited to {MOST_RBF_ROWS:,} queries. Try 'mlp' or 'boosting'."
            )
    else:
        check_classifier("into", into)


def make_estimator(into: Classifier, n_rows: int, seed: int) -> BaseEstimator:
    estimator = build(into, FAMILIES, "into")
    if into == "knn":
        estimator.set_params(n_neighbors=min(n_rows, estimator.n_neighbors))
    if into == "mlp" and n_rows > _MOST_LBFGS_ROWS:
        estimator.set_params(**_LARGE_MLP)
    return takes_any_labels(seeded(estimator, seed))


def hold_back(
    y: np.ndarray, share: float, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Of about `most` random queries, those to fit on, with every class among them, and a `share` to test on."""
    order, firsts = rng.permutation(len(y))[:most], np.unique(y, return_index=True)[1]
    held = np.setdiff1d(order[: int(share * len(order))], firsts)
    return np.union1d(np.setdiff1d(order, held), firsts), held


def compare_families(
    vectors: np.ndarray, y: np.ndarray, rng: np.random.Generator, seed: int, among: Iterable[str] = FAMILIES
) -> pd.Series:
    """Each family's error on a fifth of the queries, when fitted on the rest. The best comes first."""
    train, held = hold_back(y, 0.2, _MOST_COMPARED_ROWS, rng)
    names = [name for name in among if name != "rbf_svm" or len(y) <= MOST_RBF_ROWS]

    def error(name: str) -> float:
        model = make_estimator(name, len(train), seed).fit(vectors[train], y[train])
        return float(np.mean(model.predict(vectors[held]) != y[held])) if len(held) else np.nan

    errors = pd.Series(side_by_side(error, names), pd.Index(names, name="family"), name="held_out_error")
    return errors.sort_values(kind="stable")
