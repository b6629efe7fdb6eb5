"""The smallest changes to a row that alter its answer: of the fewest features, and then by the least distance."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import qmc

from copykit._core.validation import Label
from copykit.auditing.criteria import same_answer
from copykit.auditing.probing import Probe
from copykit.space import Feature, Points

#: Shares of the queries: for single features at first, and for random changes of several.
_SWEEP, _RANDOM = 0.5, 0.12
#: A category is tried as early as a number's values would be at this many times its place.
_CATEGORY_PACE = 0.4
_VALUES, _POOL = 64, 1_000
#: A random change's chance of working is divided by its number of features to this power.
_SPARSITY = 0.3
#: Bisection ends when the doubt is under this share of the change, or of the feature's deviation.
_PRECISION, _FINEST, _MOST_HALVINGS = 0.02, 0.005, 10
#: Each change is asked so many times more, so that a random answer is not taken for one.
_REPEATS = 2


class Search:
    """It may change the `free` features, and seeks the answer `target`, or if that is None any but `answer`."""

    def __init__(self, probe: Probe, free: np.ndarray, answer: Label, target: Label | None) -> None:
        self.probe, self.free, self.answer, self.target = probe, free, answer, target
        self._values = {
            j: _trial_values(probe.space.features[j], probe.origin[j], probe.rng) for j in free.tolist()
        }
        self._end = 0

    def run(self, n_wanted: int, n_queries: int) -> tuple[Points, np.ndarray]:
        """Up to `n_wanted` points that change unlike sets of features, the smallest change first, and their answers."""
        probe, singles = self.probe, self._singles()
        self._end = probe.inquiry.spent + n_queries - _REPEATS * n_wanted
        n_swept = int(_SWEEP * n_queries)
        self._works(singles[:n_swept])
        found = [self._shortened(point) for point in self._best_singles()[: n_wanted + 1]]
        if len(found) < n_wanted:
            found += self._combinations(found, n_wanted - len(found), int(_RANDOM * n_queries))
        self._works(singles[n_swept:][: max(self._left - _MOST_HALVINGS, 0)])
        found += [
            self._shortened(each)
            for each in self._best_singles()[:n_wanted]
            if not self._covered(each, found)
        ]

        chosen: list[np.ndarray] = []
        for point in sorted(found, key=self.size):
            if len(chosen) < n_wanted and not self._covered(point, chosen):
                chosen.append(point)
        points = np.reshape(chosen, (-1, len(probe.space)))
        answers = np.array([probe.ask(points, again) for again in range(_REPEATS + 1)])
        steady = (answers == answers[0]).all(axis=0) & self._wanted(answers[0])
        return points[steady], answers[0, steady]

    def size(self, point: np.ndarray) -> tuple[int, float]:
        """The features that change, and the sum of their moves in deviations. Another category counts as one."""
        space, changed = self.probe.space, self.probe.changed(point)
        moves = np.where(space.numeric, np.abs(point - self.probe.origin) / space.scale, 1)
        return int(changed.sum()), float(np.nan_to_num(moves, nan=1)[changed].sum())

    @property
    def _left(self) -> int:
        return min(self._end - self.probe.inquiry.spent, self.probe.inquiry.left)

    def _wanted(self, labels: np.ndarray) -> np.ndarray:
        if self.target is None:
            return ~pd.isna(labels) & (labels != self.answer)
        self.target = next(
            (each for each in set(labels) - {None} if same_answer(each, self.target)), self.target
        )
        return labels == self.target

    def _works(self, points: Points) -> np.ndarray:
        works, n = np.zeros(len(points), dtype=bool), max(self._left, 0)
        works[:n] = self._wanted(self.probe.ask(points[:n]))
        return works

    def _promise(self, points: Points) -> np.ndarray:
        if self.target is None:
            return 1 - self.probe.chances(points, self.answer)
        return self.probe.chances(points, self.target)

    def _covered(self, point: np.ndarray, others: list[np.ndarray]) -> bool:
        """Whether it changes all the features that one of the `others` does."""
        changed = self.probe.changed
        return any((changed(point) >= changed(other)).all() for other in others)

    def _singles(self) -> Points:
        """Changes of one feature, in the order in which to try them. A copy's favourites come early."""
        probe, features = self.probe, np.repeat(list(self._values), list(map(len, self._values.values())))
        if not len(features):
            return probe.points[:0]
        points = np.tile(probe.origin, (len(features), 1))
        points[np.arange(len(features)), features] = np.concatenate(list(self._values.values()))
        places = pd.Series(features).groupby(features).cumcount().to_numpy()
        turns = places * np.where(probe.space.numeric[features], 1, _CATEGORY_PACE)
        if probe.copy is not None:
            favoured = self._promise(points) > 0.5
            turns[favoured] = pd.Series(features[favoured]).groupby(features[favoured]).cumcount() - 2
        return points[np.argsort(turns, kind="stable")]

    def _best_singles(self) -> list[np.ndarray]:
        """For each feature that was seen to work alone, its smallest change."""
        probe = self.probe
        working = probe.points[self._wanted(probe.labels) & (probe.changed(probe.points).sum(axis=1) == 1)]
        best = {
            probe.changed(point).argmax(): point for point in sorted(working, key=self.size, reverse=True)
        }
        return sorted(best.values(), key=self.size)

    def _combinations(self, found: list[np.ndarray], n_wanted: int, n_random: int) -> list[np.ndarray]:
        """Random changes that work are cut down to the features that they need. Each spares one that others use."""
        probe, more = self.probe, list[np.ndarray]()
        for _ in range(2 * n_wanted):
            spared = [probe.rng.choice(np.flatnonzero(probe.changed(each))) for each in found + more]
            usable = [j for j, values in self._values.items() if len(values) and j not in spared]
            if len(more) == n_wanted or len(usable) < 2 or self._left < n_random:
                break
            pool = np.tile(probe.origin, (_POOL, 1))
            n_changed = np.exp(probe.rng.uniform(np.log(2), np.log(len(usable)), _POOL))
            for j in usable:
                taken, values = probe.rng.random(_POOL) < n_changed / len(usable), self._values[j]
                places = (
                    len(values) * probe.rng.random(taken.sum()) ** (3 if probe.space.numeric[j] else 1)
                ).astype(int)
                pool[taken, j] = values[places]
            for points in np.array_split(pool, 3):
                unspared = ~probe.changed(probe.points)[:, spared].any(axis=1)
                if probe.copy is not None or self._wanted(probe.labels[unspared]).any():
                    worth = (
                        self._promise(points) / np.maximum(probe.changed(points).sum(axis=1), 2) ** _SPARSITY
                    )
                else:  # nothing is known to work yet, and the boldest changes are the likeliest to
                    worth = probe.changed(points).sum(axis=1) * probe.rng.random(len(points))
                tried = points[np.argsort(-worth, kind="stable")[: n_random // 3 + 1]]
                if (works := self._works(tried)).any():
                    more.append(self._shortened(self._pruned(min(tried[works], key=self.size))))
                    break
        return more

    def _pruned(self, point: np.ndarray) -> np.ndarray:
        """Changes are undone where the answer allows: in halves first, and at last one by one."""
        probe = self.probe

        def undone(features: ArrayLike) -> np.ndarray:
            return np.where(np.isin(np.arange(len(point)), features), probe.origin, point)

        changed = np.flatnonzero(probe.changed(point))
        needless_first = changed[
            np.argsort(-self._promise(np.array([undone(j) for j in changed])), kind="stable")
        ]
        waiting = np.array_split(needless_first, 2)
        while waiting and self._left > 0:
            part = waiting.pop(0)
            if len(part) and self._works(undone(part)[None])[0]:
                point = undone(part)
            elif len(part) > 1:
                waiting[:0] = np.array_split(part, 2)
        return point

    def _shortened(self, point: np.ndarray) -> np.ndarray:
        """Each number is moved back toward the row's, by bisection on round values."""
        probe, point = self.probe, point.copy()
        for j in np.flatnonzero(probe.changed(point) & probe.space.numeric & ~np.isnan(point + probe.origin)):
            feature, fails = probe.space.features[j], probe.origin[j]
            for _ in range(_MOST_HALVINGS):
                doubt, trial = abs(point[j] - fails), point.copy()
                trial[j] = _between(feature, fails, point[j])
                small = doubt <= max(_PRECISION * abs(point[j] - probe.origin[j]), _FINEST * feature.std)
                if np.isnan(trial[j]) or (small and not (feature.whole and doubt < 4)) or self._left <= 0:
                    break
                point, fails = (trial, fails) if self._works(trial[None])[0] else (point, trial[j])
        return point


def _trial_values(feature: Feature, own: float, rng: np.random.Generator) -> np.ndarray:
    """Other categories, the commonest first. Or a number's ends, and then values ever closer together."""
    if not feature.numeric:
        values = np.argsort(-np.array(feature.frequencies), kind="stable")[
            : np.count_nonzero(feature.frequencies)
        ]
        return values[values != own].astype(float)
    low, high = np.nan_to_num(
        feature.core, neginf=feature.mean - 4 * feature.std, posinf=feature.mean + 4 * feature.std
    )
    shares, typical = qmc.Halton(1, scramble=False).random(_VALUES)[1:, 0], feature.draw(1_000, rng)
    inner = np.column_stack([np.quantile(typical, shares), low + shares * (high - low)]).ravel()
    far = [
        value
        for each in feature.far
        for value in (each.high if each.low > low else each.low, np.mean(each[:2]))
    ]
    values = _valid(feature, np.r_[high, low, far[:2], inner[:4], far[2:], inner[4:]])
    return pd.unique(values[values != own])


def _valid(feature: Feature, numbers: np.ndarray) -> np.ndarray:
    """Numbers that the feature can have, rounded to about a thousandth of its deviation."""
    digits = 3 - int(np.floor(np.log10(feature.std or 1)))
    numbers = np.clip(
        np.round(numbers, min(digits, 0) if feature.whole else digits), feature.low, feature.high
    )
    numbers = feature.nearest(numbers) if feature.far or feature.values else numbers
    return np.rint(numbers) + 0.0 if feature.whole else numbers


def _between(feature: Feature, a: float, b: float) -> float:
    """A valid number near the middle of two, or NaN if there is none."""
    values = _valid(feature, a + (b - a) * np.array([0.5, 0.25, 0.75, 0.05, 0.95]))
    return next((each for each in values if min(a, b) < each < max(a, b)), np.nan)
