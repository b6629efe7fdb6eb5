"""Scoring many labellings of one table, sharing all that the labels do not change."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike

from copykit._core.threads import cores, in_threads, steady
from copykit._core.validation import Rows
from copykit.classifiers import Classifier, make_classifier
from copykit.portfolio import gaussian, linear_svm, neighbours, rbf_svm, tree
from copykit.portfolio.checking import out_of_fold
from copykit.portfolio.costs import Player, cost, is_compiled
from copykit.portfolio.folds import Folds
from copykit.portfolio.stand_ins import STAND_INS, StandIn
from copykit.portfolio.table import code_labellings, standardise


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Threads that outlive a call, since a search makes thousands. A forked process needs its own."""
    return ThreadPoolExecutor(thread_name_prefix="copykit")


class Scorer:
    """Out-of-fold predictions on a standardised matrix."""

    def __init__(self, X: np.ndarray) -> None:
        self.X, self._splits_seen = X, 0

    _linear = cached_property(lambda self: gaussian.powers(self.X, 1))
    _squared = cached_property(lambda self: gaussian.powers(self.X, 2))
    _ranked = cached_property(lambda self: tree.ranked(self.X))
    _shortlists = cached_property(lambda self: neighbours.shortlists(self.X))
    _kernel_matrix = cached_property(lambda self: rbf_svm.kernel_matrix(self.X))

    def _prepare(self, name: str, folds: Folds) -> tuple[Any, ...]:
        """A classifier's kernel, then the arguments that the whole population shares."""
        X = self.X
        match name:
            case "nb":
                widest = np.einsum("fjj->fj", gaussian.training_moments(X, folds)[1]).max(axis=1)
                smoothing = 1e-9 * np.maximum(widest, 1e-9)
                return gaussian.naive_bayes, self._squared, gaussian.fold_columns(X, folds), smoothing
            case "lda":
                return (
                    gaussian.lda,
                    self._linear,
                    gaussian.fold_columns(X, folds),
                    *gaussian.training_moments(X, folds),
                )
            case "qda":
                return gaussian.qda, self._linear, gaussian.flattened_fold_columns(X, folds)
            case "cart":
                return tree.cart, self._ranked, folds.seed
            case "knn":
                # Shortlists pay off over many splits, or at once on a large table.
                known = self._shortlists if self._splits_seen or folds.starts[-1] * X.size > 2e7 else None
                self._splits_seen += 1
                return neighbours.knn, neighbours.neighbour_lists(X, folds, known)
            case "linear_svm":
                return linear_svm.linear_svm, self._linear
        return rbf_svm.rbf_svm, self._kernel_matrix

    def _stand_in(self, name: str, folds: Folds, k: int, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = np.zeros((len(y), k))
        for f, (train, test) in enumerate(folds.splits()):
            scores[test] = STAND_INS[name](self.X[train], np.eye(k)[y[train]], self.X[test], folds.seed + f)
        return scores.argmax(axis=1).astype(np.uint8), np.diff(np.sort(scores)[:, -2:])[:, 0].astype(
            np.float32
        )

    def predict(self, classifier: Player, Y: np.ndarray, folds: Folds) -> tuple[np.ndarray, np.ndarray]:
        """For labellings `Y` of uint8 codes: each row's prediction, and the margin by which it won."""
        if isinstance(classifier, StandIn):
            job = partial(self._stand_in, classifier.name, folds, max(int(Y.max()) + 1, 2))
            answers, leads = zip(*in_threads(job, list(Y)), strict=True)
            return np.array(answers), np.array(leads)
        if not is_compiled(classifier):
            jobs = (delayed(out_of_fold)(classifier, self.X, y, folds) for y in Y)
            return np.array(Parallel(min(cores(), len(Y)))(jobs)), np.ones(Y.shape, np.float32)
        kernel, *shared = self._prepare(classifier, folds)
        Y, k = np.ascontiguousarray(Y), max(int(Y.max()) + 1, 2)
        predicted, margins = np.zeros(Y.shape, np.uint8), np.zeros(Y.shape, np.float32)

        def run(part: slice) -> None:
            kernel(*shared, folds.order, folds.starts, k, Y[part], predicted[part], margins[part])

        worth_sharing = len(Y) * k * cost(classifier, *self.X.shape) > 4_000  # waking a thread takes time too
        size = -(-len(Y) // cores()) if worth_sharing else len(Y)
        own, *others = [slice(start, start + size) for start in range(0, len(Y), size)]
        running = _helpers(os.getpid()).map(run, others)
        run(own)
        list(running)
        return predicted, margins


def score_labelings(
    X: Rows, labelings: ArrayLike, classifier: Classifier, *, folds: int | ArrayLike | None = None
) -> np.ndarray:
    """The cross-validated accuracy of one classifier under each of many labellings of a table.

    Each is what `cross_val_score(...).mean()` gives on the standardised table.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features)
        The rows.
    labelings : array-like of shape (n_labelings, n_rows)
        A class for each row, in each labelling.
    classifier : str or estimator
        "nb", "lda", "qda", "cart", "knn", "linear_svm" or "rbf_svm". "logistic", "forest", "boosting", "mlp" and
        any scikit-learn classifier take the ordinary slow route.
    folds : array-like of shape (n_rows,), optional
        Each row's fold. None puts row i in fold i % 10.

    Returns
    -------
    ndarray of shape (n_labelings,)
        The accuracies.

    Examples
    --------
    >>> X = np.r_[0:10, 100:110].reshape(-1, 1)
    >>> score_labelings(X, [X[:, 0] > 50], "lda").round(2).tolist()
    [1.0]
    """
    make_classifier(classifier)
    matrix = standardise(X)
    _, Y = code_labellings(labelings, len(matrix))
    split = Folds.from_labels(np.arange(len(matrix)) % 10 if folds is None else folds, len(matrix))
    with steady():
        return (Scorer(matrix).predict(classifier, Y, split)[0] == Y) @ split.weights()
