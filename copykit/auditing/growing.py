"""From one surprising row to a confirmed rule, or to none.

Each step is a generator, so that several rows can be examined in the same batches of queries. It yields questions,
of shape (questions, candidates, features). For each question the original is asked about a candidate that the copy
thinks most unlikely to get the rule's answer. Back come those points, and whether each got that answer all the same.
"""

import math
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from copykit.auditing.shuffled import MARGIN, Shuffled
from copykit.copying.rules import Condition
from copykit.space import Points

type Asking[T] = Generator[np.ndarray, tuple[Points, np.ndarray], T]
type Conditions = dict[int, Condition]

MOST_CONDITIONS = 3
#: An override gives its answer to at least this share of the rows that it covers.
LEAST_PURITY = 0.9
_CANDIDATES = 64
_TRIES = 3
#: Up to this share of a rule's earlier queries may have got another answer by chance.
_NOISE = 0.05
_REPAIRS = 4
_MOST_CATEGORIES = 64
#: Bisection ends when this share of a range's rows is in doubt, or for a few whole numbers when none is.
_PRECISION, _FEW_VALUES = 0.012, 100
#: A value that so many rows share may be named.
_COMMON = 15
#: A sequential test of whether about half of the pairs across an edge differ in their answer, or few. A pair that
#: differs scores 1 and any other loses this much. The edge is a cliff at the upper score, and none at the lower.
_UNSPLIT, _CLIFF, _NO_CLIFF = 0.4, 2.5, -1.5
#: The corner of a box may touch a smooth boundary, so pairs keep this far from the other conditions' ends.
_FROM_CORNERS = 0.2
_FRESH_BATCH, _ROWS_FOR_A_FAILURE, _MOST_FAILURES = 15, 15, 2


class Evidence(NamedTuple):
    """Fresh rows within a rule and how many got its answer, and pairs across its edges and how many differed."""

    n_inside: int
    n_forced: int
    n_pairs: int
    n_split: int


class Growth:
    """The search from one `seed`. `conditions` is the rule so far, and `settled` whether its features are known."""

    def __init__(
        self,
        seed: np.ndarray,
        asked: Points,
        agrees: np.ndarray,
        shuffled: Shuffled,
        contexts: Points,
        risks: Iterator[float],
        rng: np.random.Generator,
    ) -> None:
        self.seed, self.shuffled, self.rng = seed, shuffled, rng
        #: Shuffled rows of which enough speak against the seed's answer. Candidates take their other cells from these.
        self.contexts = contexts
        #: The risk of a false rule that each test on fresh rows may take.
        self.risks = risks
        #: Earlier queries, and which of them got the seed's answer.
        self.asked, self.agrees = asked, agrees
        self.conditions: Conditions = {}
        self.settled = False
        #: How often each feature's category has been blamed for a failure.
        self._doubts: Counter[tuple[int, str]] = Counter()
        #: Points that were forced by the category of one feature alone, with that feature.
        self.other_rules: list[tuple[np.ndarray, int]] = []

    def run(self, suspects: Iterable[int]) -> Asking[Evidence | None]:
        """Pin the few cells that force the answer, widen each, mend what fails, and confirm the whole."""
        self.conditions = {j: self._only(j) for j in suspects}
        while (counterexample := (yield from self._counterexample())) is not None:
            if len(self.conditions) == MOST_CONDITIONS:
                return None
            if (j := (yield from self._culprit(counterexample))) in self.conditions:
                return None  # the seed's answer came from chance, or from a column that is held fixed
            self.conditions[j] = self._only(j)
        self.settled = True
        splits: dict[tuple[object, ...], np.ndarray | None] = {}

        def is_cliff(j: int) -> Asking[bool]:
            """It is tested anew whenever any condition has changed."""
            if j in self.conditions and (key := (j, *self.conditions.values())) not in splits:
                splits[key] = yield from self._cliff(j)
            return j not in self.conditions or splits[key] is not None

        for j in sorted(self.conditions, key=lambda j: not self.conditions[j].feature.numeric):
            yield from self._widen(j)
            if not (yield from is_cliff(j)):
                return None
        for _ in range(_REPAIRS):
            if not self.conditions:
                break
            if (counterexample := (yield from self._counterexample())) is None:
                for j in self.conditions:
                    if not (yield from is_cliff(j)):
                        return None
                rows, forced = yield from self._fresh_rows(risk := next(self.risks))
                if len(forced) >= rows_to_confirm(int(np.sum(~forced)), risk):
                    pairs = np.concatenate([splits[j, *self.conditions.values()] for j in self.conditions])
                    return Evidence(len(forced), int(forced.sum()), len(pairs), int(pairs.sum()))
                counterexample = rows[~forced][0]
            j = yield from self._culprit(counterexample)
            yield from self._mend(j, counterexample[j])
            if not (yield from is_cliff(j)):
                return None
        return None

    def _questions(self, n: int, conditions: Conditions, margin: float = 0) -> np.ndarray:
        """`n` questions whose candidates meet these conditions."""
        candidates, held = self.rng.choice(self.contexts, n * _CANDIDATES), list(conditions)
        candidates[:, held] = self.shuffled.draw(len(candidates), conditions, margin)[:, held]
        return candidates.reshape(n, _CANDIDATES, len(self.seed))

    def _hostile(self, j: int, values: np.ndarray) -> Asking[np.ndarray]:
        """Whether the answer stays forced at each of feature j's `values`, with the seed's for the other conditions."""
        questions = self._questions(len(values), {})
        questions[:, :, list(self.conditions)] = self.seed[list(self.conditions)]
        questions[:, :, j] = values[:, None]
        return (yield questions)[1] if len(values) else np.empty(0, dtype=bool)

    def _counterexample(self) -> Asking[np.ndarray | None]:
        """A row within the conditions that gets another answer. Earlier queries may hold one, beyond mere noise."""
        inside = np.ones(len(self.asked), dtype=bool)
        for j, condition in self.conditions.items():
            inside &= condition.holds(self.asked[:, j])
        if np.sum(against := inside & ~self.agrees) > _NOISE * inside.sum():
            return self.asked[self.rng.choice(np.flatnonzero(against))]
        for _ in range(_TRIES):
            [point], [forced] = yield self._questions(1, self.conditions, MARGIN)
            if not forced:
                return point
            if not self.settled:  # its other cells speak against the answer, so they will mislead no halving
                self.seed = point
        return None

    def _culprit(self, counterexample: np.ndarray) -> Asking[int]:
        """A feature in which the seed's value is needed, by halving those in which the two differ."""
        base = counterexample.copy()
        suspects = np.flatnonzero(~_same(base, self.seed))
        for j in np.intersect1d(suspects, list(self.conditions)).astype(int):
            base[j], suspects = self.seed[j], suspects[suspects != j]
            if (yield base[None, None])[1][0]:
                if self.settled:  # in this company the feature is sure to matter
                    self.seed = base
                return int(j)
        while len(suspects) > 1:
            halves = self.rng.permuted(np.tile(suspects, (_CANDIDATES, 1)), axis=1)[:, : len(suspects) // 2]
            hybrids = np.tile(base, (_CANDIDATES, 1))
            np.put_along_axis(hybrids, halves, self.seed[halves], axis=1)
            [hybrid], [forced] = yield hybrids[None]
            taken = _same(hybrid[suspects], self.seed[suspects])
            base, suspects = (base, suspects[taken]) if forced else (hybrid, suspects[~taken])
        return int(suspects[0]) if len(suspects) else int(self.rng.integers(len(base)))

    def _only(self, j: int) -> Condition:
        """The condition that feature j has the seed's value."""
        feature, value = self.shuffled.space.features[j], self.seed[j]
        if not feature.numeric:
            return among(Condition(feature), np.array([value]))
        if np.isnan(value):
            return Condition(feature, low=math.inf)
        return Condition(
            feature, value - 1 if feature.whole else np.nextafter(value, -np.inf), value, missing=False
        )

    def _widen(self, j: int, doubted: float | None = None) -> Asking[None]:
        """Let feature j take every value at which the answer stays forced. A `doubted` value is among those tried."""
        feature, column, value = self.shuffled.space.features[j], self.shuffled.columns[j], self.seed[j]
        present = column[~np.isnan(column)]
        if not feature.numeric:
            others = self.rng.permutation(column[~_same(column, value)])
            forced = yield from self._hostile(j, others := others[:_MOST_CATEGORIES])
            others = column if forced.all() else (yield from self._without_other_rules(j, others[forced]))
            widened = among(Condition(feature), np.r_[value, others])
        elif np.isnan(value):
            forced = yield from self._hostile(j, self.rng.choice(present, _TRIES))
            widened = Condition(feature) if forced.all() else self._only(j)
        else:
            sides = [each for each in (present[present < value], present[present > value]) if len(each)]
            values = [*(side[len(side) // 2] for side in sides), present[0], present[-1], column[-1], doubted]
            tried = np.unique([each for each in values if each is not None and each != value])
            forced = yield from self._hostile(j, tried)
            refuted = tried[~forced]
            low = yield from self._edge(j, refuted[refuted < value].max(initial=-np.inf), value)
            high = yield from self._edge(j, refuted[refuted > value].min(initial=np.inf), low)
            widened = Condition(feature, low, high, missing=not np.isnan(refuted).any())
            inside = present[widened.holds(present)]
            if len(inside) >= _COMMON and inside[0] == inside[-1] and present[0] < value < present[-1]:
                widened = replace(self._only(j), missing=widened.missing)
        self.conditions[j] = widened
        if widened.holds(column).all():
            del self.conditions[j]

    def _without_other_rules(self, j: int, codes: np.ndarray) -> Asking[np.ndarray]:
        """A category that forces the answer even outside the other conditions belongs to a rule of its own."""
        others = [k for k in self.conditions if k != j]
        alone, points = codes if others else codes[:0], self.asked[:0]
        for _ in range(_TRIES):
            if len(alone):
                questions = self._questions(len(alone), {})
                for k in others:
                    outside = self.shuffled.columns[k][~self.conditions[k].holds(self.shuffled.columns[k])]
                    if len(outside):
                        questions[:, :, k] = self.rng.choice(outside, questions.shape[:2])
                questions[:, :, j] = alone[:, None]
                points, forced = yield questions
                alone, points = alone[forced], points[forced]
        self.other_rules += [(point, j) for point in points]
        return codes[~_same(codes[:, None], alone).any(axis=1)]

    def _edge(self, j: int, outside: float, far_end: float) -> Asking[float]:
        """The threshold between the seed's value and one `outside` the rule, whose other side reaches to `far_end`."""
        if math.isinf(outside):
            return outside
        column, inside = self.shuffled.columns[j], self.seed[j]
        exact = self.shuffled.space.features[j].whole and len(np.unique(column)) <= _FEW_VALUES
        while len(doubtful := column[(column > min(inside, outside)) & (column < max(inside, outside))]):
            n_inside = np.sum((column >= min(inside, far_end)) & (column <= max(inside, far_end)))
            if not exact and len(doubtful) <= _PRECISION * n_inside:
                break
            middle = doubtful[len(doubtful) // 2]
            [forced] = yield from self._hostile(j, np.array([middle]))
            inside, outside = (middle, outside) if forced else (inside, middle)
        return _roundest(min(inside, outside), max(inside, outside))

    def _mend(self, j: int, doubted: float) -> Asking[None]:
        """Leave a value of feature j out of the rule if it fails again, unless that takes too many features."""
        if j in self.conditions and not self.conditions[j].feature.numeric:
            [forced] = yield from self._hostile(j, np.array([doubted]))
            inside = self.shuffled.inside(j, self.conditions[j])
            kept = inside[~_same(inside, doubted)]
            self._doubts[j, str(doubted)] += 1
            if (not forced or self._doubts[j, str(doubted)] > 1) and len(kept):
                self.conditions[j] = among(self.conditions[j], kept)
        elif j in self.conditions or len(self.conditions) < MOST_CONDITIONS:
            yield from self._widen(j, None if np.isnan(doubted) else doubted)

    def _cliff(self, j: int) -> Asking[np.ndarray | None]:
        """Which pairs of rows, just inside and just outside condition j, differ in their answer. None if few do.

        A smooth model gives both the same answer, even where the other features speak most against the rule's.
        """
        insides, outsides = self.shuffled.edges(j, self.conditions[j])
        splits = np.empty(0, dtype=bool)
        while (score := np.where(splits, 1, -_UNSPLIT).sum()) < _CLIFF:
            if score <= _NO_CLIFF:
                return None
            n = math.ceil(min(_CLIFF - score, (score - _NO_CLIFF) / _UNSPLIT))
            which = (len(splits) + np.arange(n)) % len(insides)
            questions = self._questions(n, self.conditions, _FROM_CORNERS)
            questions[:, :, j] = outsides[which, None]
            points, forced_outside = yield questions
            points[:, j] = insides[which] if self.conditions[j].feature.numeric else self.seed[j]
            split = ~forced_outside
            if split.any():
                split[split.copy()] = (yield points[split][:, None])[1]
            splits = np.r_[splits, split]
        return splits

    def _fresh_rows(self, risk: float) -> Asking[tuple[Points, np.ndarray]]:
        """Random rows within the conditions, until an exact test shows the rule to be pure or too many fail."""
        rows, forced = self.asked[:0], np.empty(0, dtype=bool)
        while (n_failures := int(np.sum(~forced))) <= min(len(forced) // _ROWS_FOR_A_FAILURE, _MOST_FAILURES):
            if not (n := min(rows_to_confirm(n_failures, risk) - len(forced), _FRESH_BATCH)):
                break
            more, answers = yield self.shuffled.draw(n, self.conditions)[:, None]
            rows, forced = np.vstack([rows, more]), np.r_[forced, answers]
        return rows, forced


def rows_to_confirm(n_failures: int, risk: float) -> int:
    """The fresh rows after which so few failures show a rule to be pure enough.

    The test may stop at any number of failures, and half of the risk that is left goes to each.

    >>> rows_to_confirm(0, 0.02)
    44
    """
    counts = np.arange(1, 1_000)
    return int(
        counts[np.argmax(binom.cdf(n_failures, counts, 1 - LEAST_PURITY) <= risk / 2 ** (n_failures + 1))]
    )


def _same(a: np.ndarray, b: np.ndarray | float) -> np.ndarray:
    return (a == b) | (np.isnan(a) & np.isnan(b))


def among(condition: Condition, codes: np.ndarray) -> Condition:
    """The condition that a categorical feature has one of these codes, among which NaN stands for a missing value."""
    left_out = frozenset(each for code, each in enumerate(condition.feature.categories) if code not in codes)
    return replace(condition, excluded=left_out, missing=bool(np.isnan(codes).any()))


def _roundest(least: float, beyond: float) -> float:
    """The number with the fewest digits from `least` up to, but not including, `beyond`.

    >>> _roundest(6_849, 7_298), _roundest(45, 46)
    (7000.0, 45.0)
    """
    for digits in range(-15, 16):
        if least <= (rounded := round(math.ceil(least * 10.0**digits) / 10.0**digits, digits)) < beyond:
            return rounded + 0.0
    return least
