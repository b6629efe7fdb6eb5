"""Who plays whom, and what counts as a gap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.validation import check_count, several
from copykit.classifiers import Classifier, make_classifier, name_of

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
    ) -> CandidateScores:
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

    def take(self, which: np.ndarray | list[int]) -> CandidateScores:
        return CandidateScores(self.accuracies[:, which], self.largest[which], self.penalty[which])

    @classmethod
    def join(cls, standings: Sequence[CandidateScores]) -> CandidateScores:
        return cls(*(np.hstack(each) for each in zip(*standings, strict=True)))

    @classmethod
    def mean(cls, standings: Sequence[CandidateScores]) -> CandidateScores:
        return cls(*(np.mean(each, axis=0) for each in zip(*standings, strict=True)))


@dataclass(frozen=True)
class Contest:
    """The favoured classifier, then its rivals."""

    classifiers: tuple[Classifier, ...]
    n_classes: int
    #: A function of rows and labels, to be made small.
    objective: Callable[[pd.DataFrame, pd.Series], float] | None = None
    #: Other favoured classifiers. Whichever does best in the check is the favoured one of the result.
    allies: tuple[Classifier, ...] = ()

    @classmethod
    def of(
        cls,
        favor: Classifier | Sequence[Classifier],
        against: Classifier | Sequence[Classifier],
        n_classes: int,
        objective: Any = None,
    ) -> Self:
        if objective is not None and not callable(objective):
            raise InputError(
                f"objective must be a function of X and y that gives a number, not {objective!r:.60}."
            )
        favoured, rivals = (
            [each if isinstance(each, str) else make_classifier(each) for each in several(side)]
            for side in (favor, against)
        )
        if not favoured or not rivals:
            raise InputError(f"{'against' if favoured else 'favor'} must name at least one classifier.")
        for each in favoured:
            if repr(make_classifier(each)) in [repr(make_classifier(rival)) for rival in rivals]:
                raise InputError(f"{name_of(each)} cannot be favoured against itself.")
        k = check_count("n_classes", n_classes, least=2, most=MAX_CLASSES)
        return cls((favoured[0], *rivals), k, objective, tuple(favoured[1:]))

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

    def champions(self) -> list[Contest]:
        """A contest for each favoured classifier, in which the others are its `allies`."""
        favoured, rivals = (self.classifiers[0], *self.allies), self.classifiers[1:]
        return [
            replace(self, classifiers=(each, *rivals), allies=favoured[:k] + favoured[k + 1 :])
            for k, each in enumerate(favoured)
        ]
