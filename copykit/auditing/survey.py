"""Asking about the table: first where the working copy is in doubt, and at last by known chances."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from copykit._core.validation import ColumnName
from copykit.auditing.estimation import Estimate, draw_chances, estimate
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.real_rows import Table
from copykit.blackbox import row_keys

#: No row is believed to be safer than this, so each has a fair chance of showing that the copy is wrong.
LEAST_DOUBT = 0.002
LEAST_DOUBT_OF_A_CHANGE = 0.004
_POOL = 8_000
#: How far chance may reorder doubtful rows, in nats.
_CHANCE = 0.3
_MOST_SWAPPED = 12_000
#: The share of doubtful rows that have a feature swapped.
_SWAPPED = 0.25


class Sample(NamedTuple):
    """For each of some items: what was expected, what was seen or NaN, and the chance that it had of being asked."""

    expected: np.ndarray
    observed: np.ndarray
    chances: np.ndarray
    #: For each, the number of items that share one random answer with it.
    twins: np.ndarray | None = None

    def estimate(self, items: np.ndarray | slice = slice(None)) -> Estimate:
        found = estimate(self.expected[items], self.observed[items], self.chances[items])
        return found if self.twins is None else found._replace(n_rows=found.n_rows / self.twins[items].mean())


class Answers(NamedTuple):
    """The table's answers: the working copy's `probabilities` of `classes`, and the original's where it was `asked`."""

    classes: np.ndarray
    probabilities: np.ndarray
    asked: np.ndarray
    labels: np.ndarray
    chances: np.ndarray
    twins: np.ndarray | None

    def of(self, answer: object) -> Sample:
        """Whether each row gets this answer."""
        expected = self.probabilities[:, self.classes.astype(object) == answer].sum(axis=1)
        return Sample(expected, np.where(self.asked, self.labels == answer, np.nan), self.chances, self.twins)


class Swap(NamedTuple):
    """Rows of the table, each with some features from a donor row."""

    features: list[int]
    rows: np.ndarray
    donors: np.ndarray
    #: Whether that alters the row, the working copy's probability that it alters the answer, and its doubt of that.
    differs: np.ndarray
    expected: np.ndarray
    doubts: np.ndarray


class Changes(NamedTuple):
    """Whether a swap changes the answers. These are None where the pair was not asked."""

    swap: Swap
    sample: Sample
    before: np.ndarray
    after: np.ndarray

    @property
    def asked(self) -> np.ndarray:
        return ~pd.isna(self.after)


def doubt(probabilities: np.ndarray) -> np.ndarray:
    """The variance of being wrong, for two classes, and the like for more."""
    return (1 - (probabilities**2).sum(axis=1)) / 2


class Survey:
    """A row's luck is its place in the table. So every sample takes in the first rows, and one query serves several.

    The first `n_scoring` score the copy, so nothing learns from them.
    """

    def __init__(self, inquiry: Inquiry, table: Table, n_scoring: int) -> None:
        self.inquiry, self.table, self.n_scoring = inquiry, table, n_scoring
        self._emphasis = table.emphasis()
        #: The rows that were asked on purpose, and their answers.
        self._studied = np.zeros(len(table.rows), dtype=bool)
        self._labels = np.full(len(table.rows), None, dtype=object)
        self._probabilities = np.empty((0, 0))

    def study(self, rows: np.ndarray, purpose: str) -> None:
        """Ask about these rows, and let the working copy learn from them."""
        answered, labels = self.inquiry.ask(self.table.rows.take(rows), purpose)
        self._studied[rows[answered]], self._labels[rows[answered]] = True, labels
        taught = rows[answered] >= self.n_scoring
        self.inquiry.study(self.table.points[rows[answered][taught]], labels[taught], judging=True)

    def settle_doubts(self, n: int, purpose: str) -> None:
        """Ask about `n` rows on which the working copy is least sure, some of them with one feature swapped."""
        inquiry, table, rng = self.inquiry, self.table, self.inquiry.rng
        if not (n := min(n, inquiry.left)):
            return

        def most_doubtful(worth: np.ndarray, count: int) -> np.ndarray:
            priorities = np.log(worth + 1e-12) + _CHANCE * rng.gumbel(size=len(worth))
            return np.argsort(-priorities, kind="stable")[:count]

        unasked = np.flatnonzero(~self._studied)
        pool = unasked[np.argsort(rng.random(len(unasked)) / self._emphasis[unasked])[: max(_POOL, 5 * n)]]
        worth = doubt(inquiry.probabilities(table.points[pool])) * self._emphasis[pool] ** 0.5
        real = pool[most_doubtful(worth, min(round(n * (1 - _SWAPPED)), len(pool) // 3))]

        size = max(_POOL // 2, 5 * n)
        points = table.points[rng.integers(self.n_scoring, len(table.rows), size=size)]
        features = rng.integers(len(inquiry.space), size=size)
        points[np.arange(size), features] = table.points[rng.integers(len(table.rows), size=size), features]
        points = inquiry.space.snap(points[~(np.isnan(points) & (inquiry.space.missing == 0)).any(axis=1)])
        points = points[most_doubtful(doubt(inquiry.probabilities(points)), n - len(real))]

        self.study(real, purpose)
        answered, labels = inquiry.ask_points(points, purpose)
        inquiry.study(points[answered], labels, judging=True)

    def freeze(self) -> None:
        """Take the working copy's last word on each row that will be needed, or the original's if it was studied."""
        n_rows = len(self.table.rows) if self.table.groupings else _MOST_SWAPPED
        probabilities = self.inquiry.probabilities(self.table.points[:n_rows])
        known = np.flatnonzero(self._studied[:n_rows])
        probabilities[known] = self._labels[known, None] == self.inquiry.classes.astype(object)
        self._probabilities = probabilities

    def items(self, n: int) -> np.ndarray:
        """`n` rows for swapping: the first of the table, over and over if it is short."""
        return np.arange(n) % len(self._probabilities)

    def swap(self, features: list[int], donors: np.ndarray) -> Swap:
        """The first `items`, with these features from `donors`."""
        rows, cells = self.items(len(donors)), self.table.rows[self._columns(features)]
        differs = row_keys(cells.take(rows)) != row_keys(cells.take(donors))
        points = self.table.points[rows[differs]]
        points[:, features] = self.table.points[donors[differs]][:, features]
        before, after = self._probabilities[rows[differs]], self.inquiry.probabilities(points)
        expected, doubts = np.zeros((2, len(rows)))
        expected[differs] = np.abs(before - after).sum(axis=1) / 2
        doubts[differs] = (expected * (1 - expected))[differs] * 0.6 + (doubt(before) + doubt(after)) * 0.3
        return Swap(features, rows, donors, differs, expected, doubts)

    def changes(
        self,
        swap: Swap,
        n_queries: float,
        purpose: str,
        emphasis: float | np.ndarray = 1,
        least_doubt: float = LEAST_DOUBT_OF_A_CHANGE,
    ) -> Changes:
        """Ask about a sample of the pairs. One whose own row has been asked costs one query, and any other two."""
        first_time = swap.rows == np.arange(len(swap.rows))
        costs = swap.differs * (1 + first_time * self.inquiry.costs(self.table.rows.take(swap.rows)))
        luck, odds = even_luck(len(swap.rows)), np.sqrt(swap.doubts + least_doubt) * emphasis
        chances = draw_chances(odds, luck, costs, min(n_queries, self.inquiry.left))
        drawn = np.flatnonzero(swap.differs & (luck < chances))
        before, after = np.full((2, len(swap.rows)), None, dtype=object)
        before[drawn], after[drawn] = self.ask_pairs(swap, drawn, purpose)
        asked = ~pd.isna(after)
        observed = np.where(asked | ~swap.differs, before != after, np.nan)
        chances = np.where(swap.differs, answered_chances(chances, asked[drawn]), 1)
        return Changes(swap, Sample(swap.expected, observed, chances), before, after)

    def ask_pairs(self, swap: Swap, items: np.ndarray, purpose: str, again: int = 0) -> np.ndarray:
        """The answers before the swap and after it, as two rows. Both are None where one is lacking."""
        both = self._pairs(swap, items)
        answers = np.full(len(both), None, dtype=object)
        answered, answers[answered] = self.inquiry.ask(both, purpose, again)
        answers[~answered.reshape(-1, 2).all(axis=1).repeat(2)] = None
        return answers.reshape(-1, 2).T

    def distinct(self, swap: Swap, items: np.ndarray) -> np.ndarray:
        """Those of `items` that share neither of their two rows with an earlier one."""
        keys, seen, kept = row_keys(self._pairs(swap, items)).reshape(-1, 2), set[int](), []
        for item, pair in zip(items, keys.tolist(), strict=True):
            if seen.isdisjoint(pair):
                kept.append(item)
                seen.update(pair)
        return np.array(kept, dtype=int)

    def _pairs(self, swap: Swap, items: np.ndarray) -> pd.DataFrame:
        """A row and its swapped form go side by side, so that queries which run out leave whole pairs."""
        columns = self._columns(swap.features)
        both = self.table.rows.take(swap.rows[items].repeat(2)).reset_index(drop=True)
        sources = np.column_stack([swap.rows[items], swap.donors[items]]).ravel()
        both[columns] = self.table.rows[columns].take(sources).reset_index(drop=True)
        return both

    def _columns(self, features: list[int]) -> list[ColumnName]:
        chosen = [self.inquiry.space.features[j] for j in features]
        return [column for feature in chosen for column in feature.columns or [feature.name]]

    def answers(self, purpose: str) -> Answers:
        """Spend what is left on the rows themselves."""
        inquiry, rows = self.inquiry, self.table.rows
        luck = even_luck(len(rows))
        odds = np.sqrt(doubt(self._probabilities) + LEAST_DOUBT * self._emphasis) * self._emphasis
        chances = np.maximum(
            draw_chances(odds, luck, inquiry.costs(rows), inquiry.left), self.n_scoring / len(rows)
        )
        drawn = np.flatnonzero((luck < chances) & ~self._studied)
        answered, given = inquiry.ask(rows.take(drawn), purpose)
        asked, labels = self._studied.copy(), self._labels.copy()
        asked[drawn[answered]], labels[drawn[answered]] = True, given
        chances = np.where(self._studied, 1, answered_chances(chances, answered))
        _, kinds, counts = np.unique(row_keys(rows), return_inverse=True, return_counts=True)
        twins = counts[kinds] if inquiry.random else None
        return Answers(inquiry.classes, self._probabilities, asked, labels, chances, twins)


def even_luck(n: int) -> np.ndarray:
    return (np.arange(n) + 0.5) / n


def answered_chances(chances: np.ndarray, answered: np.ndarray) -> np.ndarray:
    """The chances of being drawn and answered, when lost requests took some of the queries."""
    return np.maximum(chances * (answered.mean() if len(answered) else 1), 1e-9)
