"""The surrogates together, each weighted as far as it predicted answers that it had not yet seen."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from copykit._core.threads import side_by_side, steady
from copykit.samplers.surrogates.models import SURROGATES, Task
from copykit.samplers.surrogates.softmax import softmax_layer

#: Below this share of the weight a surrogate is left out of the vote, and refitted only now and then.
_LEAST_SHARE = 0.03
#: Above this share a surrogate chooses most of the queries, and is worth a thorough fit in every round.
_LEADING = 0.45
#: All are refitted in the first rounds and then in one of so many. Those under this share skip every other round.
_FIRST_ROUNDS, _ALL_EVERY, _MINOR = 3, 4, 0.2
#: These take next to no time, so they are refitted in every round.
_QUICK = "linear", "radial"
#: The weights rest on so many rounds, each of which counts for this much of the next.
_REMEMBERED, _MEMORY = 8, 0.75
#: A finished committee keeps those with this much of the leader's share.
_KEPT = 0.2
#: Over this share for the annealed trees, the original seems to be a tree.
_A_TREE = 0.7
_MOST_JUDGED = 1_000
#: The correction for shifted priors begins at this mean doubt, and has its full strength this much higher.
_LEAST_DOUBT, _DOUBT_RANGE = 0.15, 0.3


def _floor(name: str) -> float:
    """No surrogate is believed to give a class less than this."""
    return 0.02 if name == "small_trees" else 1e-7


class Forecast(NamedTuple):
    """Every surrogate's log probabilities for one round's rows, and the position of each true class."""

    scores: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class Committee:
    """Fitted surrogates. Their log probabilities are added up, with `weights`."""

    surrogates: dict[str, Any] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=lambda: dict.fromkeys(SURROGATES, 1 / len(SURROGATES)))
    #: Each surrogate's share in the spread of the summed scores.
    shares: dict[str, float] = field(default_factory=lambda: dict.fromkeys(SURROGATES, 1 / len(SURROGATES)))
    record: tuple[Forecast, ...] = ()
    #: Added to each class's score.
    offsets: np.ndarray | None = None

    @property
    def classes(self) -> np.ndarray:
        return next(iter(self.surrogates.values())).classes_

    @property
    def voters(self) -> list[str]:
        return [name for name in self.surrogates if self.shares[name] >= _LEAST_SHARE]

    def share_of(self, *names: str) -> float:
        return sum(self.shares.get(name, 0) for name in names)

    @property
    def trees(self) -> Any:
        """The annealed trees, if the original seems to be a tree itself."""
        return self.surrogates["small_trees"] if self.share_of("small_trees") > _A_TREE else None

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """For each row and class, a log probability up to a constant."""
        each = side_by_side(lambda name: self.weights[name] * self._scores(name, vectors), self.voters)
        return np.sum(each, axis=0) + (0 if self.offsets is None else self.offsets)

    def _scores(self, name: str, vectors: np.ndarray) -> np.ndarray:
        from copykit.samplers.surrogates import boosting  # numba is slow to import

        model = self.surrogates[name]
        chances = boosting.chances(model, vectors) if name == "boosting" else model.predict_proba(vectors)
        return np.log(np.maximum(chances, _floor(name)))

    def refitted(self, task: Task) -> Self:
        age = len(self.record)
        everyone = (
            age < _FIRST_ROUNDS or age % _ALL_EVERY == 0 or len(np.unique(task.labels)) > len(self.classes)
        )
        least = _MINOR if age % 2 else _LEAST_SHARE
        names = [name for name in SURROGATES if everyone or self.shares[name] >= least or name in _QUICK]
        return replace(self, surrogates=self.surrogates | self._fit(names, task))

    def _fit(self, names: list[str], task: Task) -> dict[str, Any]:
        def fit(name: str) -> BaseEstimator:
            thorough = task.thorough or self.shares[name] > _LEADING
            return SURROGATES[name](task._replace(earlier=self.surrogates.get(name), thorough=thorough))

        return dict(zip(names, side_by_side(fit, names), strict=True))

    def judged(self, vectors: np.ndarray, labels: np.ndarray) -> Self:
        """The committee with the weights that would best have predicted these answers and earlier ones."""
        known = np.flatnonzero(np.isin(labels, self.classes))
        known = known[:: len(known) // _MOST_JUDGED + 1]
        if not len(known):
            return self
        scores = np.array(side_by_side(lambda name: self._scores(name, vectors[known]), list(SURROGATES)))
        record = (*self.record, Forecast(scores, np.searchsorted(self.classes, labels[known])))
        found = _stack(record[-_REMEMBERED:])
        spread = found * (np.sqrt(scores.var(axis=2).mean(axis=1)) + 1e-9)
        weights, shares = (
            dict(zip(SURROGATES, each.tolist(), strict=True)) for each in (found, spread / spread.sum())
        )
        return replace(self, weights=weights, shares=shares, record=record)

    def leading(self) -> Self:
        """The leading surrogates alone."""
        names = [name for name in SURROGATES if self.shares[name] >= _KEPT * max(self.shares.values())]
        total = sum(self.shares[name] for name in names)
        shares = {name: self.shares[name] / total for name in names}
        return replace(
            self,
            surrogates={name: self.surrogates[name] for name in names if name in self.surrogates},
            shares=shares,
        )

    def finished(self, task: Task) -> Self:
        """The leading surrogates, fitted thoroughly."""
        few = self.leading()
        return replace(few, surrogates=self._fit(list(few.shares), task._replace(thorough=True, final=True)))

    def evened(self, typical: np.ndarray, most: float) -> Self:
        """The committee that favours large classes less, the more it is in doubt on `typical` synthetic rows.

        Those rows fall between the classes, where one often takes most of the room. Real rows do not, but surrogates
        that are short of answers give that class the benefit of every doubt. This is the usual correction for
        shifted priors, at up to `most` of its strength. With two classes, or little doubt, it did more harm than good.
        """
        chances = softmax(self.scores(typical), axis=1)
        strength = most * min((1 - chances.max(axis=1).mean() - _LEAST_DOUBT) / _DOUBT_RANGE, 1)
        if strength <= 0 or len(self.classes) == 2 or self.trees:
            return self
        return replace(self, offsets=-strength * np.log(chances.mean(axis=0) + 1e-3))

    def as_model(self, vectors: np.ndarray) -> BaseEstimator:
        """A finished committee as one scikit-learn classifier. `vectors` has a row for each class."""
        if len(self.surrogates) == 1 and self.offsets is None:
            return next(iter(self.surrogates.values()))
        classes = self.classes
        members = [(name, FrozenEstimator(surrogate)) for name, surrogate in self.surrogates.items()]
        floors = np.repeat([_floor(name) for name in self.surrogates], len(classes))
        weights = np.hstack([self.weights[name] * np.eye(len(classes)) for name in self.surrogates])
        return make_pipeline(
            VotingClassifier(members, voting="soft").fit(vectors, classes),
            FunctionTransformer(np.clip, kw_args={"min": floors}),
            FunctionTransformer(np.log),
            softmax_layer(weights, np.zeros(len(classes)) if self.offsets is None else self.offsets, classes),
        )


@steady()
def _stack(record: tuple[Forecast, ...]) -> np.ndarray:
    """Positive weights of least log loss, with recent rounds counting most."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = weights @ weights, 2 * weights
        for age, (scores, truth) in enumerate(reversed(record)):
            logs = log_softmax(np.tensordot(weights, scores, 1), axis=1)
            right = (np.arange(len(truth)), truth)
            errors = np.exp(logs)
            errors[right] -= 1
            value -= _MEMORY**age * logs[right].sum()
            slope += _MEMORY**age * np.tensordot(scores, errors, 2)
        return value, slope

    start = np.full(len(SURROGATES), 0.1)
    return minimize(loss, start, jac=True, bounds=[(1e-4, None)] * len(SURROGATES), method="L-BFGS-B").x
