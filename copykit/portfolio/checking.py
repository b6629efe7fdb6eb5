"""Cross-validation by scikit-learn itself: the route for any estimator, and for every figure that is reported."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from copykit._core.display import Result, percent
from copykit._core.errors import InputError
from copykit._core.muting import muted
from copykit._core.progress import Progress, Step, following
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.threads import on_cores
from copykit._core.validation import Labels, Rows, check_count, several
from copykit.classifiers import PORTFOLIO, Classifier, make_classifier, name_of, seeded, takes_any_labels
from copykit.portfolio.costs import fit_cost, is_compiled
from copykit.portfolio.folds import N_FOLDS, Folds, twin_groups
from copykit.portfolio.table import code_labellings, coded_columns, standardise
from copykit.space import as_frame, true_labels

_LEAST_ROWS_IN_A_CELL = 2


def out_of_fold(classifier: Classifier, X: np.ndarray, y: np.ndarray, folds: Folds) -> np.ndarray:
    """Each row's prediction by the fit that left it out. A failure is an error, never a low score."""
    with muted(
        ConvergenceWarning
    ):  # a search tries thousands of labellings, and the check of its winner tells
        return _out_of_fold(classifier, X, y, folds)


def _out_of_fold(classifier: Classifier, X: np.ndarray, y: np.ndarray, folds: Folds) -> np.ndarray:
    predicted = np.zeros_like(y)
    for f, (train, test) in enumerate(folds.splits()):
        if (y[train] == y[train[0]]).all():
            predicted[test] = y[train[0]]
            continue
        model = takes_any_labels(seeded(make_classifier(classifier), folds.seed + f))
        try:
            with config_context(assume_finite=True):
                predicted[test] = model.fit(X[train], y[train].astype(np.intp)).predict(X[test])
        except Exception as error:
            raise InputError(
                f"{name_of(classifier)} failed on a fold. {type(error).__name__}: {error}"
            ) from error
    return predicted


def cross_validate(
    classifiers: Sequence[Classifier],
    trials: Sequence[tuple[np.ndarray, np.ndarray, Folds]],
    progress: Progress | bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The accuracy of each classifier (down) in each trial (across) of a matrix, its class codes and folds.

    Beside it are the positions of the classifiers that did not converge in some fit.
    """
    jobs, results = [(classifier, trial) for classifier in classifiers for trial in trials], []
    work = sum(fit_cost(each, *X.shape) * (len(folds.starts) - 1) for each, (X, _, folds) in jobs)
    with following(progress) as follower:
        for result in on_cores(_accuracy, jobs, 0 if all(map(is_compiled, classifiers)) else work):
            results.append(result)
            follower.report(Step("Checking", len(results), len(jobs)))
    table = np.reshape(results, (len(classifiers), len(trials), 2))
    return table[:, :, 0], np.flatnonzero(table[:, :, 1].any(axis=1))


def _accuracy(job: tuple[Classifier, tuple[np.ndarray, np.ndarray, Folds]]) -> tuple[float, int]:
    """Beside it is the number of fits that did not converge."""
    classifier, (X, y, folds) = job
    with muted(ConvergenceWarning) as complaints:
        score = float((_out_of_fold(classifier, X, y, folds) == y) @ folds.weights())
    return score, len(complaints)


def convergence_cautions(names: Sequence[str]) -> list[str]:
    """A caution for each of these classifiers."""
    return [
        f"{name} did not converge, so its accuracy may show its limit on iterations and not what it can learn. "
        "Raise its max_iter."
        for name in names
    ]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """Cross-validated accuracies on one table.

    Attributes
    ----------
    accuracies : DataFrame
        A row for each classifier, and a column for each shuffled split.
    largest_class : float
        The accuracy of always guessing it.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    accuracies: pd.DataFrame
    largest_class: float
    settings: dict[str, Any]
    seed: int
    #: The classifiers that stopped at their limit on iterations.
    unconverged: list[str]

    @property
    def cautions(self) -> list[str]:
        return convergence_cautions(self.unconverged)

    def to_frame(self) -> pd.DataFrame:
        return self.accuracies.agg(["mean", "min", "max"], axis=1).set_axis(
            ["accuracy", "lowest", "highest"], axis=1
        )

    def summary(self) -> list[str]:
        means = self.accuracies.mean(axis=1)
        return [
            f"Over {self.settings['n_splits']} shuffled {N_FOLDS}-fold splits, "
            f"accuracy runs from {percent(means.min())} "
            f"({means.idxmin()}) to {percent(means.max())} ({means.idxmax()}). "
            f"Always guessing the largest class gives {percent(self.largest_class)}."
        ]


def _repeats_by_nature(table: pd.DataFrame, twins: np.ndarray) -> bool:
    """Whether this is a contingency table. Holding out its twins would hold out whole cells, which no user meets."""
    n_cells = prod(len(np.unique(column)) for column, _ in coded_columns(table))
    return n_cells <= len(table) / _LEAST_ROWS_IN_A_CELL or twins.max() + 1 < N_FOLDS


def compare_classifiers(
    X: Rows,
    y: Labels,
    classifiers: Sequence[Classifier] = tuple(PORTFOLIO),
    *,
    n_splits: int = 5,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Comparison:
    """The cross-validated accuracy of the portfolio, or of other classifiers, on any table.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,)
        The class of each row.
    classifiers : list of str or estimator, default=all seven
        Names from "nb", "lda", "qda", "cart", "knn", "linear_svm", "rbf_svm",
        "logistic", "forest", "boosting", "mlp", or scikit-learn classifiers.
    n_splits : int, default=5
        The number of shuffled 10-fold splits. Identical rows share a fold, unless the columns have so few values
        that new rows would repeat these too.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Comparison
        Each classifier's accuracy on each split.
    """
    matrix, seed = standardise(X), resolve_seed(random_state)
    classes, [codes] = code_labellings(true_labels(X, y), len(matrix))
    if len(classes) < 2:
        raise InputError("y holds one class, so there is nothing to compare.")
    classifiers, n_splits = several(classifiers), check_count("n_splits", n_splits)
    rng, twins = rng_for(seed, "comparison"), twin_groups(matrix)
    if twins is not None and _repeats_by_nature(as_frame(X), twins):
        twins = None
    trials = [(matrix, codes, Folds.shuffled(len(codes), rng, twins)) for _ in range(n_splits)]
    names = pd.Index([name_of(each) for each in classifiers], name="classifier")
    accuracies, unconverged = cross_validate(classifiers, trials, progress)
    largest = np.bincount(codes).max() / len(codes)
    return Comparison(
        pd.DataFrame(accuracies, names), largest, {"n_splits": n_splits}, seed, list(names[unconverged])
    )
