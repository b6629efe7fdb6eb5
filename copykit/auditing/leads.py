"""Answers that an override may have forced: those that surprised the copy, and those that fill a box."""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from copykit._core.validation import Label
from copykit.auditing.growing import MOST_CONDITIONS
from copykit.auditing.inquiry import Inquiry
from copykit.space import FeatureSpace, Points

#: Weights and gains are in nats. An answer is a surprise if the copy gave it a probability under e to the minus this.
SURPRISE = 3
MOST_WEIGHT, _LEAST_GAIN = 5, 10
#: A row that was asked because the copy was sure of it counts for this much of another.
_SURE_WEIGHT = 0.3
#: What a query with another answer costs a box. It rises, so that a box can begin wide and impure.
_PENALTIES = (1, 1.5, 2.5, 3, 3, 3)
#: The conditions of the boxes that are sought in turn. The best of each longest kind is set aside for the next.
_SIZES = (1, 2, *[MOST_CONDITIONS] * 3)
_BINS, _MOST_STARTS, _MOST_BOXES, _MOST_ANSWERS, _MOST_CELLS = 48, 24, 30, 8, 150_000


class Lead(NamedTuple):
    """A query, its answer, and the positions of the features that are suspected of forcing that."""

    point: np.ndarray
    answer: Label
    suspects: tuple[int, ...] = ()


def find_leads(inquiry: Inquiry, sure: np.ndarray) -> list[Lead]:
    """`sure` are the positions of the rows that were asked as such.

    A rule that the copy has learnt is no surprise to it. But the queries that went into learning it all got one
    answer, whereas elsewhere queries that settle doubts get either.
    """
    labels = pd.Series(inquiry.labels)
    weights = -np.log(labels.map(labels.drop(sure).value_counts(normalize=True)).fillna(1).to_numpy())
    weights[sure] *= _SURE_WEIGHT
    weights = np.fmax(weights, np.minimum(inquiry.surprises, MOST_WEIGHT))
    return in_turn(
        surprises(inquiry, np.flatnonzero(inquiry.surprises > SURPRISE)), pure_boxes(inquiry, weights)
    )


def surprises(inquiry: Inquiry, positions: np.ndarray) -> list[Lead]:
    """These queries as leads, the most surprising first."""
    order = positions[np.argsort(-inquiry.surprises[positions], kind="stable")]
    return list(map(Lead, inquiry.points[order], inquiry.labels[order].tolist(), strict=True))


def in_turn(first: list[Lead], second: list[Lead]) -> list[Lead]:
    return [each for pair in zip_longest(first, second) for each in pair if each]


def pure_boxes(inquiry: Inquiry, weights: np.ndarray) -> list[Lead]:
    """Boxes whose queries got one answer, those that hold most of the `weights` first."""
    labels = pd.Series(inquiry.labels)
    rows = np.argsort(-weights, kind="stable")[: max(_MOST_CELLS // len(inquiry.space), 1_000)]
    if not len(rows := rows[~inquiry.explained()[rows]]):
        return []
    bins, boxes = _Bins(inquiry.space, inquiry.points[rows]), []
    for answer in labels[rows].value_counts().index[:_MOST_ANSWERS].tolist():
        unused = weights[rows]
        for size in _SIZES:
            found = bins.boxes(inquiry.labels[rows] == answer, unused, size)
            boxes += [(box, answer) for box in found if _is_telling(box, inquiry.space)]
            if size == MOST_CONDITIONS:
                unused[max(found, key=lambda box: box.gain).members] = 0
    leads, seen = list[Lead](), dict[tuple[tuple[int, ...], Label], np.ndarray]()
    for box, answer in sorted(boxes, key=lambda pair: -pair[0].gain / 2 ** len(pair[0].features)):
        taken = seen.setdefault((box.features, answer), np.zeros(len(rows), dtype=bool))
        if taken[box.members].mean() < 0.5 and len(leads) < _MOST_BOXES:
            points = inquiry.points[rows[box.members]]
            ranks = pd.DataFrame(points[:, box.features]).rank(pct=True).fillna(0.5)
            leads.append(Lead(points[(ranks - 0.5).abs().sum(axis=1).argmin()], answer, box.features))
        taken[box.members] = True
    return leads


class _Box(NamedTuple):
    gain: float
    features: tuple[int, ...]
    #: The positions of the queries in it that got its answer.
    members: np.ndarray


def _is_telling(box: _Box, space: FeatureSpace) -> bool:
    """Whether a box is worth a search.

    The copy may learn a rare category's rule from a few queries, and then nearly all of the box's rows are sure ones.
    Categories are few, so one whose queries all agree is followed as if those rows counted in full.
    """
    one_categorical = len(box.features) == 1 and not space.numeric[box.features[0]]
    least = _LEAST_GAIN * _SURE_WEIGHT if one_categorical else _LEAST_GAIN
    return bool(box.features) and box.gain > least


class _Bins:
    """Queries with each feature cut into bins: a category, or a range of numbers, with missing values last."""

    def __init__(self, space: FeatureSpace, points: Points) -> None:
        ranks = pd.DataFrame(points).rank(method="min", pct=True).to_numpy()
        codes = np.where(space.numeric, np.ceil(ranks * _BINS), points)
        self._numeric, self._width = space.numeric, int(np.nanmax(codes, initial=_BINS)) + 2
        self._codes = np.nan_to_num(codes, nan=self._width - 1).astype(np.intp)
        self._cells = self._codes + self._width * np.arange(len(space))

    def boxes(self, agrees: np.ndarray, weights: np.ndarray, size: int) -> list[_Box]:
        """By coordinate ascent, boxes that hold much of the `weights` of the queries that agree, and few others."""
        even = np.where(agrees, weights, -weights[agrees].sum() / max(np.sum(~agrees), 1))
        steps = [even, *(np.where(agrees, weights, -penalty) for penalty in _PENALTIES)]
        totals, allowed = self._best_conditions(steps[-1] if size == 1 else even, {})
        found = []
        for first in np.argsort(-totals)[:_MOST_STARTS].tolist():
            conditions = {first: allowed[first, self._codes[:, first]]}
            for gains in steps if 1 < size <= len(totals) else []:
                if len(conditions) == size:
                    del conditions[next(iter(conditions))]
                self._add_condition(conditions, gains)
            found.append(self._pruned(conditions, steps[-1], agrees))
        return found

    def _add_condition(self, conditions: dict[int, np.ndarray], gains: np.ndarray) -> None:
        totals, allowed = self._best_conditions(gains, conditions)
        totals[list(conditions)] = -np.inf
        j = int(totals.argmax())
        conditions[j] = allowed[j, self._codes[:, j]]

    def _pruned(self, conditions: dict[int, np.ndarray], gains: np.ndarray, agrees: np.ndarray) -> _Box:
        """Without the conditions that keep out no more than two queries of another answer."""
        members = self._members(conditions)
        for j in list(conditions):
            wider = self._members({k: each for k, each in conditions.items() if k != j})
            if gains[wider].sum() > gains[members].sum() - 2 * _PENALTIES[-1]:
                members = wider
                del conditions[j]
        return _Box(gains[members].sum(), tuple(sorted(conditions)), members[agrees[members]])

    def _best_conditions(
        self, gains: np.ndarray, given: dict[int, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each feature, the most gain that one more condition can keep, and the bins that it allows."""
        rows, n_features = self._members(given), len(self._numeric)
        sums = np.bincount(
            self._cells[rows].ravel(), gains[rows].repeat(n_features), n_features * self._width
        )
        sums = sums.reshape(n_features, self._width).astype(float)
        running = np.column_stack([np.zeros(n_features), sums.cumsum(axis=1)])
        ends = (running - np.minimum.accumulate(running, axis=1)).argmax(axis=1)[:, None]
        places = np.arange(self._width + 1)
        starts = np.where(places <= ends, running, np.inf).argmin(axis=1)[:, None]
        allowed = np.where(self._numeric[:, None], (starts <= places[:-1]) & (places[:-1] < ends), sums > 0)
        return (sums * allowed).sum(axis=1), allowed

    def _members(self, conditions: dict[int, np.ndarray]) -> np.ndarray:
        return np.flatnonzero(np.all([np.ones(len(self._codes), dtype=bool), *conditions.values()], axis=0))
