"""Who plays whom, and what counts as a gap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit._core.validation import check_count, several
from copykit.classifiers import Classifier, make_classifier, name_of
from copykit.portfolio import Folds, cross_validate, twin_groups

CHECK_SPLITS = 5
MAX_CLASSES = 10


class CandidateScores(NamedTuple):
    """Accuracies of candidates, the favoured classifier's in the first row, and each one's largest class.

    `penalty` is the user's extra objective. Searches rank by `merit`, which is the gap less that.
    """

    accuracies: np.ndarray
    largest: np.ndarray
    penalty: np.ndarray

    @classmethod
    def of(
        cls, accuracies: np.ndarray, largest: np.ndarray, penalty: float | np.ndarray = 0.0
    ) -> "CandidateScores":
        return cls(accuracies, largest, np.zeros(len(largest)) + penalty)

    @property
    def favoured(self) -> np.ndarray:
        return self.accuracies[0]

    @property
    def rival(self) -> np.ndarray:
        return self.accuracies[1:].max(axis=0)

    @property
    def bar(self) -> np.ndarray:
        """What there is to beat. A rival below chance earns nothing."""
        return np.maximum(self.rival, self.largest)

    @property
    def gap(self) -> np.ndarray:
        return self.favoured - self.bar

    @property
    def merit(self) -> np.ndarray:
        return self.gap - self.penalty

    def take(self, which: np.ndarray | list[int]) -> "CandidateScores":
        return CandidateScores(self.accuracies[:, which], self.largest[which], self.penalty[which])

    @classmethod
    def join(cls, standings: Sequence["CandidateScores"]) -> "CandidateScores":
        return cls(*(np.hstack(each) for each in zip(*standings, strict=True)))

    @classmethod
    def mean(cls, standings: Sequence["CandidateScores"]) -> "CandidateScores":
        return cls(*(np.mean(each, axis=0) for each in zip(*standings, strict=True)))


@dataclass(frozen=True)
class Contest:
    """The favoured classifier, then its rivals."""

    classifiers: tuple[Classifier, ...]
    n_classes: int
    #: A function of rows and labels, to be made small.
    objective: Callable[[pd.DataFrame, pd.Series], float] | None = None

    @classmethod
    def of(
        cls,
        favor: Classifier,
        against: Classifier | Sequence[Classifier],
        n_classes: int,
        objective: Any = None,
    ) -> Self:
        if objective is not None and not callable(objective):
            raise InputError(
                f"objective must be a function of X and y that gives a number, not {objective!r:.60}."
            )
        given = [favor, *several(against)]
        estimators = [make_classifier(each) for each in given]
        if len(given) < 2:
            raise InputError("against must name at least one rival.")
        if repr(estimators[0]) in map(repr, estimators[1:]):
            raise InputError(f"{name_of(favor)} cannot be favoured against itself.")
        own = tuple(
            each if isinstance(each, str) else clone for each, clone in zip(given, estimators, strict=True)
        )
        return cls(own, check_count("n_classes", n_classes, least=2, most=MAX_CLASSES), objective)

    @property
    def names(self) -> list[str]:
        names = [name_of(each) for each in self.classifiers]
        return [f"{name} ({k + 1})" if names.count(name) > 1 else name for k, name in enumerate(names)]

    def penalty(self, X: pd.DataFrame, y: pd.Series) -> float:
        if self.objective is None:
            return 0.0
        if not isinstance(value := self.objective(X.copy(deep=False), y), Real) or not np.isfinite(value):
            raise InputError(f"The objective must give a finite number, not {value!r:.60}.")
        return float(value)

    def penalty_cost(self, n: int) -> float:
        """Microseconds that the objective is reckoned to take on `n` rows."""
        return 0 if self.objective is None else 4_000 + 20 * n

    def require_rows(self, n: int) -> None:
        if n < 15 * self.n_classes:
            raise InputError(
                f"{self.n_classes} classes need at least {15 * self.n_classes} rows to cross-validate, not {n}."
            )

    def shares(self, Y: np.ndarray) -> np.ndarray:
        """Each class's share (down) in each labelling (across)."""
        return np.array([np.count_nonzero(c == Y, axis=-1) for c in range(self.n_classes)]) / Y.shape[-1]

    def check(
        self,
        tables: Sequence[tuple[np.ndarray, np.ndarray]],
        rng: np.random.Generator,
        progress: Progress | bool,
    ) -> tuple[CandidateScores, list[str]]:
        """scikit-learn's own verdict on each standardised table and its labels, with the rows in a new order.

        Beside it are the names of the classifiers that did not converge.
        """
        trials = []
        for X, y in tables:
            order = rng.permutation(len(y))
            trials.append((X[order], y[order], Folds.shuffled(len(y), rng, twin_groups(X[order]))))
        largest = np.array([np.bincount(y).max() / len(y) for _, y in tables])
        accuracies, unconverged = cross_validate(self.classifiers, trials, progress)
        return CandidateScores.of(accuracies, largest), [self.names[k] for k in unconverged]
