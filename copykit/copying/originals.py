"""Black boxes to practise on."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from copykit.copying.training import encodes_itself
from copykit.errors import InputError, check_count, choose
from copykit.fitting import check_classifier, seeded, steady, takes_any_labels
from copykit.randomness import RandomState, resolve_seed, stream
from copykit.space import FeatureSpace, as_frame, declared_categorical, make_encoder, true_labels

#: For each name, the estimator with a seed.
ORIGINALS: dict[str, Callable[[int], Any]] = {
    "logistic": lambda seed: LogisticRegression(max_iter=1_000),
    "linear_svm": lambda seed: SVC(kernel="linear"),
    "tree": lambda seed: DecisionTreeClassifier(random_state=seed),
    "forest": lambda seed: RandomForestClassifier(random_state=seed),
    "boosting": lambda seed: HistGradientBoostingClassifier(random_state=seed),
    "rbf_svm": lambda seed: SVC(),
    "qda": lambda seed: QuadraticDiscriminantAnalysis(reg_param=0.05, tol=0),
    "knn": lambda seed: KNeighborsClassifier(),
    "mlp": lambda seed: MLPClassifier(max_iter=400, random_state=seed),
}
_MOST_ROWS = 5_000
_MOST_CLASSES = 100


class Original(NamedTuple):
    """A fitted model, the space of its training rows, and labelled rows that it has not seen."""

    model: Pipeline
    space: FeatureSpace
    X_test: pd.DataFrame
    y_test: pd.Series


def train_original(
    X: Any,
    y: Any,
    kind: Any = "forest",
    *,
    n_train: int | None = None,
    categorical: Iterable[Any] = (),
    random_state: RandomState = None,
) -> Original:
    """Train a model to copy on a random half of a table. Each half has at most 5,000 rows.

    `kind` is a name, or an estimator, which gets a table of plain numbers as it is. `n_train` sets the rows
    to train on. `categorical` is as for `FeatureSpace.from_data`.

    >>> model, space, X_test, y_test = train_original([[k] for k in range(20)], [0] * 10 + [1] * 10, "tree")
    >>> len(X_test), space.names
    (10, ['x0'])
    """
    seed, named = resolve_seed(random_state), isinstance(kind, str)
    make = (
        choose("original", kind, ORIGINALS)
        if named
        else partial(seeded, clone(check_classifier("An original", kind)))
    )
    table, labels = as_frame(X), pd.Series(true_labels(X, y), name=getattr(y, "name", None))
    if (
        not 2
        <= labels.nunique()
        <= min(_MOST_CLASSES, check_count("The number of rows", len(table), least=10) // 2)
    ):
        raise InputError(
            f"The labels must be 2 to {_MOST_CLASSES} classes with several rows each, but {len(labels):,} rows "
            f"have {labels.nunique():,} different labels. Is this the right column?"
        )
    order = stream(seed, "original").permutation(len(table))
    cut = (
        -(-len(table) // 2)
        if n_train is None
        else check_count("n_train", n_train, least=2, most=len(table) - 1)
    )
    train, test = order[: min(cut, n_train or _MOST_ROWS)], order[cut:][:_MOST_ROWS]
    space = FeatureSpace.from_data(table.iloc[train], categorical=categorical)
    try:
        with steady():
            estimator = takes_any_labels(make(seed % 2**32))
            numbers = all(dtype.kind in "iuf" for dtype in table.dtypes) and not space.missing.any()
            plain = numbers and not space.inert.any() and not declared_categorical(table, categorical)
            raw = not named and (encodes_itself(kind) or plain)
            model = make_pipeline(*[make_encoder(space, tails=False), estimator][raw:]).fit(
                table.iloc[train], labels.iloc[train]
            )
    except ValueError as error:
        raise InputError(f"The {kind} could not be trained on this table. {error}") from error
    return Original(
        model, space, table.iloc[test].reset_index(drop=True), labels.iloc[test].reset_index(drop=True)
    )
