"""The named kinds of copy, and the choice among them.

A box's labels hold no noise, so each family is regularised far less than scikit-learn's default.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from copykit.errors import InputError, choose
from copykit.fitting import check_classifier, seeded, side_by_side, takes_any_labels

#: Kernel machines take quadratic time.
MOST_RBF_ROWS = 50_000
_MOST_COMPARED_ROWS = 5_000


def penalised(model: LogisticRegression, penalty: float) -> LogisticRegression:
    """scikit-learn 1.10, which Python 3.11 cannot have, replaces `C` with its inverse."""
    return model.set_params(**{"alpha": penalty} if "alpha" in model.get_params() else {"C": 1 / penalty})


def _mlp(n: int) -> MLPClassifier:
    if n > 20_000:
        return MLPClassifier((64, 32), alpha=1e-5, batch_size=512, learning_rate_init=3e-3, max_iter=60)
    return MLPClassifier((48,), solver="lbfgs", alpha=0.03, max_iter=300)


#: For each name, the estimator to fit on a number of rows.
FAMILIES: dict[str, Callable[[int], Any]] = {
    "tree": lambda n: DecisionTreeClassifier(criterion="entropy"),
    "linear": lambda n: penalised(LogisticRegression(max_iter=500), 1e-4),
    "rbf_svm": lambda n: SVC(C=100),
    "knn": lambda n: KNeighborsClassifier(min(n, 5), weights="distance"),
    "boosting": lambda n: HistGradientBoostingClassifier(
        learning_rate=0.2, max_leaf_nodes=12, min_samples_leaf=3, l2_regularization=0.3, early_stopping=False
    ),
    "mlp": _mlp,
}


def check_family(into: Any, n_rows: int) -> None:
    """Refuse a bad `into` before any query is paid for."""
    if isinstance(into, str):
        choose("family", into, {"auto": None, **FAMILIES})
        if into == "rbf_svm" and n_rows > MOST_RBF_ROWS:
            raise InputError(
                f"An RBF SVM copy is limited to {MOST_RBF_ROWS:,} queries. Try 'mlp' or 'boosting'."
            )
    else:
        check_classifier("into", into)


def make_estimator(into: Any, n_rows: int, seed: int) -> Any:
    return takes_any_labels(seeded(FAMILIES[into](n_rows) if isinstance(into, str) else clone(into), seed))


def hold_back(
    y: np.ndarray, share: float, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Of about `most` random queries, those to fit on, with every class among them, and a `share` to test on."""
    order, firsts = rng.permutation(len(y))[:most], np.unique(y, return_index=True)[1]
    held = np.setdiff1d(order[: int(share * len(order))], firsts)
    return np.union1d(np.setdiff1d(order, held), firsts), held


def compare_families(vectors: np.ndarray, y: np.ndarray, rng: np.random.Generator, seed: int) -> pd.Series:
    """Each family's error on a fifth of the queries, when fitted on the rest. The best comes first."""
    train, held = hold_back(y, 0.2, _MOST_COMPARED_ROWS, rng)
    names = [name for name in FAMILIES if name != "rbf_svm" or len(y) <= MOST_RBF_ROWS]

    def error(name: str) -> float:
        model = make_estimator(name, len(train), seed).fit(vectors[train], y[train])
        return float(np.mean(model.predict(vectors[held]) != y[held])) if len(held) else np.nan

    errors = pd.Series(side_by_side(error, names), pd.Index(names, name="family"), name="held_out_error")
    return errors.sort_values(kind="stable")
