"""The named classifiers. A name is one scikit-learn estimator, and a role changes only the settings listed here."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_X_y

from copykit._core.validation import check_classifier, choose

#: A classifier by name, or as an estimator.
type Classifier = str | BaseEstimator
#: One, a list, or a dict that names each.
type Classifiers = Classifier | Sequence[Classifier] | Mapping[str, Classifier]

QDA_RIDGE, QDA_SHRINKAGE = 1e-9, 0.1


class ShrinkingQDA(QuadraticDiscriminantAnalysis):
    """QDA that also fits when a class has fewer rows than features, or only one.

    Then, and only then, every covariance is moved a tenth of the way to the identity.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        matrix, labels = check_X_y(X, y)
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        needed = max(matrix.shape[1], 2)
        if counts.min() >= needed:
            return super().fit(X, y)
        # Repeating a class's rows changes neither its mean nor its covariance, and satisfies the solver.
        rows = np.repeat(np.arange(len(codes)), -(-needed // counts)[codes])
        given = self.get_params()
        self.set_params(
            reg_param=QDA_SHRINKAGE, priors=counts / len(codes) if self.priors is None else self.priors
        )
        try:
            return super().fit(matrix[rows], labels[rows])
        finally:
            self.set_params(**given)


ESTIMATORS: dict[str, Callable[..., BaseEstimator]] = {
    "nb": GaussianNB,
    "lda": LinearDiscriminantAnalysis,
    "qda": partial(ShrinkingQDA, tol=0),
    "cart": DecisionTreeClassifier,
    "tree": DecisionTreeClassifier,
    "knn": KNeighborsClassifier,
    "linear_svm": partial(SVC, kernel="linear"),
    "rbf_svm": SVC,
    "linear": LogisticRegression,
    "logistic": LogisticRegression,
    "forest": RandomForestClassifier,
    "boosting": HistGradientBoostingClassifier,
    "mlp": MLPClassifier,
}

#: The names in words.
SPELT = {
    "nb": "naive Bayes",
    "lda": "linear discriminant",
    "qda": "quadratic discriminant",
    "cart": "decision tree",
    "tree": "decision tree",
    "knn": "nearest neighbours",
    "linear_svm": "linear SVM",
    "rbf_svm": "RBF-kernel SVM",
    "linear": "logistic regression",
    "logistic": "logistic regression",
    "forest": "random forest",
    "boosting": "gradient boosting",
    "mlp": "neural network",
}

#: For each of its names, the settings in which a role differs from scikit-learn's defaults.
type Role = dict[str, dict[str, Any]]

#: The rivals in a search, as Dharmakeerthi's report has them.
PORTFOLIO: Role = {
    "nb": {},
    "lda": {},
    "qda": {"reg_param": QDA_RIDGE},
    "cart": {},
    "knn": {},
    "linear_svm": {},
    "rbf_svm": {"gamma": "auto"},
}
#: The classifiers that people use today. They are slow to fit, so searches screen with stand-ins.
TODAYS: Role = {"logistic": {}, "forest": {}, "boosting": {}, "mlp": {"max_iter": 1_000}}
NAMED: Role = PORTFOLIO | TODAYS
#: Black boxes to practise on.
ORIGINALS: Role = {
    "logistic": {"max_iter": 1_000},
    "linear_svm": {},
    "tree": {},
    "forest": {},
    "boosting": {},
    "rbf_svm": {},
    "qda": {"reg_param": 0.05},
    "knn": {},
    "mlp": {"max_iter": 400},
}
#: Kinds of copy. A box's labels hold no noise, so each is regularised far less than usual.
FAMILIES: Role = {
    "tree": {"criterion": "entropy"},
    "linear": {"max_iter": 500, "alpha": 1e-4},
    "rbf_svm": {"C": 100},
    "knn": {"weights": "distance"},
    "boosting": {
        "learning_rate": 0.2,
        "max_leaf_nodes": 12,
        "min_samples_leaf": 3,
        "l2_regularization": 0.3,
        "early_stopping": False,
    },
    "mlp": {"hidden_layer_sizes": (48,), "solver": "lbfgs", "alpha": 0.03, "max_iter": 300},
}
#: Copies that may beat their original by smoothing it, and so are regularised as usual.
CHALLENGERS: Role = {
    "linear": {"max_iter": 300},
    "rbf_svm": {},
    "forest": {"n_estimators": 50, "min_samples_leaf": 5},
    "tree": {"max_leaf_nodes": 16},
}


def build(classifier: Classifier, role: Role, what: str = "classifier") -> BaseEstimator:
    """An unfitted estimator: that of this name in this `role`, or a clone of the one given."""
    if isinstance(classifier, str):
        settings = choose(what, classifier, role)
        return ESTIMATORS[classifier](**settings)
    return clone(check_classifier(what, classifier))


def make_classifier(name: str) -> BaseEstimator:
    """An unfitted estimator: the one of that name, or a clone of the one given.

    Parameters
    ----------
    name : str or estimator
        "nb", "lda", "qda", "cart", "knn", "linear_svm", "rbf_svm",
        "logistic", "forest", "boosting", "mlp", or a scikit-learn classifier.

    Returns
    -------
    estimator
        It is not fitted.

    Examples
    --------
    >>> make_classifier("rbf_svm")
    SVC(gamma='auto')
    """
    return build(name, NAMED)


def as_named(classifier: Classifier) -> Classifier:
    """The name of today's classifier that an estimator is, but for its seed and its threads. Else itself."""

    def settings(estimator: BaseEstimator) -> str:
        own = estimator.get_params()
        return repr(
            [type(estimator), {key: own[key] for key in own if key not in ("random_state", "n_jobs")}]
        )

    if isinstance(classifier, str):
        return classifier
    return next(
        (name for name in TODAYS if settings(make_classifier(name)) == settings(classifier)), classifier
    )


def name_of(classifier: Classifier) -> str:
    """A short name for tables and plots."""
    if isinstance(classifier, Pipeline):
        return name_of(classifier[-1])
    text = classifier if isinstance(classifier, str) else repr(classifier).removesuffix("()")
    return text if len(text) <= 48 else type(classifier).__name__


def spelt(name: str) -> str:
    """A classifier's name in words. A name of the user's stays as it is."""
    return SPELT.get(name, name)


def introduced(name: str) -> str:
    """A classifier's name at its first mention.

    >>> introduced("knn"), introduced("Mine")
    ('nearest neighbours (knn)', 'Mine')
    """
    return f"{SPELT[name]} ({name})" if name in SPELT else name


def takes_any_labels(estimator: BaseEstimator) -> BaseEstimator:
    """XGBoost takes only the labels 0, 1, ... and CatBoost answers in a column. A vote of one mends both."""
    odd = type(estimator).__module__.startswith(("xgboost", "catboost"))
    return VotingClassifier([("model", estimator)], voting="soft") if odd else estimator


def seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """`estimator`, with `seed` wherever its `random_state` was left open."""
    unset = [key for key, value in estimator.get_params().items() if value is None]
    return estimator.set_params(**{key: seed for key in unset if key.split("__")[-1] == "random_state"})
