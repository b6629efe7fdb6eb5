"""Black boxes to practise on."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from copykit._core.errors import InputError
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.threads import steady
from copykit._core.validation import ColumnName, Labels, Rows, check_count
from copykit.classifiers import ORIGINALS, Classifier, build, seeded, takes_any_labels
from copykit.copying.training import encodes_itself
from copykit.space import FeatureSpace, as_frame, declared_categorical, make_encoder, true_labels

_MOST_ROWS = 5_000
_MOST_CLASSES = 100


class Original(NamedTuple):
    """A fitted model, the space of its training rows, and labelled rows that it has not seen."""

    model: Pipeline
    space: FeatureSpace
    X_test: pd.DataFrame
    y_test: pd.Series


def train_original(
    X: Rows,
    y: Labels,
    kind: Classifier = "forest",
    *,
    n_train: int | None = None,
    categorical: Iterable[ColumnName] = (),
    random_state: RandomState = None,
) -> Original:
    """Train a model to copy on a random half of a table. Each half has at most 5,000 rows.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,)
        The class of each row.
    kind : str or estimator, default="forest"
        "logistic", "linear_svm", "tree", "forest", "boosting", "rbf_svm", "qda", "knn", "mlp", or a
        scikit-learn classifier. That gets a table of plain numbers as it is.
    n_train : int, optional
        The rows to train on, in place of half.
    categorical : list of column names, optional
        Columns whose values are all kept as categories, such as numeric codes.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one.

    Returns
    -------
    model : Pipeline
        The fitted model.
    space : FeatureSpace
        The space of its training rows.
    X_test : DataFrame
        Rows that it has not seen.
    y_test : Series
        Their labels.

    Examples
    --------
    >>> model, space, X_test, y_test = train_original([[k] for k in range(20)], [0] * 10 + [1] * 10, "tree")
    >>> len(X_test), space.names
    (10, ['x0'])
    """
    seed, named = resolve_seed(random_state), isinstance(kind, str)
    unfitted = build(kind, ORIGINALS, "original")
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
    order = rng_for(seed, "original").permutation(len(table))
    cut = (
        -(-len(table) // 2)
        if n_train is None
        else check_count("n_train", n_train, least=2, most=len(table) - 1)
    )
    train, test = order[: min(cut, n_train or _MOST_ROWS)], order[cut:][:_MOST_ROWS]
    space = FeatureSpace.from_data(table.iloc[train], categorical=categorical)
    try:
        with steady():
            estimator = takes_any_labels(seeded(unfitted, seed % 2**32))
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
