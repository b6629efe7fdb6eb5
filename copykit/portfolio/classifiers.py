"""The portfolio, as scikit-learn defines it."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from copykit.errors import choose
from copykit.fitting import check_classifier

QDA_RIDGE, QDA_SHRINKAGE = 1e-9, 0.1


class ShrinkingQDA(QuadraticDiscriminantAnalysis):
    """QDA that also fits when a class has fewer rows than features, or only one.

    Then, and only then, every covariance is moved a tenth of the way to the identity.
    """

    def fit(self, X: Any, y: Any) -> Self:
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        needed = max(np.shape(X)[1], 2)
        if counts.min() >= needed:
            return super().fit(X, y)
        # Repeating a class's rows changes neither its mean nor its covariance, and satisfies the solver.
        rows = np.repeat(np.arange(len(codes)), -(-needed // counts)[codes])
        given = self.get_params()
        self.set_params(
            reg_param=QDA_SHRINKAGE, priors=counts / len(codes) if self.priors is None else self.priors
        )
        try:
            return super().fit(np.asarray(X)[rows], np.asarray(y)[rows])
        finally:
            self.set_params(**given)


PORTFOLIO: dict[str, Callable[[], Any]] = {
    "nb": GaussianNB,
    "lda": LinearDiscriminantAnalysis,
    "qda": lambda: ShrinkingQDA(reg_param=QDA_RIDGE, tol=0),
    "cart": DecisionTreeClassifier,
    "knn": KNeighborsClassifier,
    "linear_svm": lambda: SVC(kernel="linear"),
    "rbf_svm": lambda: SVC(gamma="auto"),
}


def make_classifier(name: Any) -> Any:
    """An unfitted estimator: the portfolio's of that name, or a clone of the one given.

    >>> make_classifier("rbf_svm")
    SVC(gamma='auto')
    """
    if isinstance(name, str):
        return choose("classifier", name, PORTFOLIO)()
    return clone(check_classifier("A classifier", name))


def name_of(classifier: Any) -> str:
    """A short name for tables and plots."""
    if isinstance(classifier, Pipeline):
        return name_of(classifier[-1])
    text = classifier if isinstance(classifier, str) else repr(classifier).removesuffix("()")
    return text if len(text) <= 48 else type(classifier).__name__
