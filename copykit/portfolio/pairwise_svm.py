"""The linear SVM as an estimator, for tables that are too long for libsvm."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from copykit._core.errors import InputError
from copykit.portfolio.linear_svm import planes

_CHUNK, _MOST_CLASSES = 10_000, 256


class PairwiseSVM(ClassifierMixin, BaseEstimator):
    """The model of `SVC(kernel="linear")`: a hinge-loss plane for each pair of classes, with C=1, and their vote.

    It solves for the planes, not for the support vectors, so its time grows only in step with the rows.
    Each row of `coef_` points toward the first class of its pair.

    >>> PairwiseSVM().fit([[0], [1], [4], [5], [9]], list("aabbc")).predict([[2], [6], [8]]).tolist()
    ['a', 'b', 'c']
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if not 2 <= len(self.classes_) <= _MOST_CLASSES:
            raise InputError(
                f"An SVM takes 2 to {_MOST_CLASSES} classes, and y has {len(self.classes_)} class labels."
            )
        mean = X.mean(axis=0)  # the bias is free, so centring changes only the rounding
        found = planes(
            np.ascontiguousarray(np.c_[np.ones(len(X)), X - mean]), codes.astype(np.uint8), len(self.classes_)
        )
        self.coef_, self.intercept_ = found[:, 1:], found[:, 0] - found[:, 1:] @ mean
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X, k = validate_data(self, X, reset=False), len(self.classes_)
        first, second = np.eye(k, dtype=np.float32)[np.array(np.triu_indices(k, 1))]
        wins = (X[at : at + _CHUNK] @ self.coef_.T + self.intercept_ > 0 for at in range(0, len(X), _CHUNK))
        votes = [each.astype(np.float32) @ (first - second) + second.sum(axis=0) for each in wins]
        return self.classes_[np.vstack(votes).argmax(axis=1)]
