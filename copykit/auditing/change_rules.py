"""Overrides that one of two models has and the other lacks."""

import numpy as np

from copykit.auditing.hunting import PURPOSE, Hunt
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.leads import MOST_WEIGHT, Lead, in_turn, pure_boxes, surprises
from copykit.auditing.shuffled import Shuffled
from copykit.copying.rules import Rule
from copykit.space import Points

#: Retraining changes many answers for no short reason, so only the least expected changes are followed one by one.
_MOST_FOLLOWED = 30
_LEAST_WEIGHT = 1.5
#: A rule of the other model ends the search within it, if this share of the rows there changed.
_DENSE = 0.3
#: The other model lacks a rule if it gives another answer to so many of so many rows within it.
_LEAST_CHANGED, _CHECKS = 4, 30


class ChangeHunt(Hunt):
    """The inquiry's first points were asked of the `other` model too, and those that are `changed` are the leads."""

    def __init__(self, inquiry: Inquiry, other: Inquiry, shuffled: Shuffled, changed: np.ndarray) -> None:
        super().__init__(inquiry, shuffled)
        self.other, self.changed = other, changed

    def covered(self, rule: Rule) -> np.ndarray:
        """Which of the points that both were asked about lie within a rule."""
        return rule.holds(self.inquiry.points[: len(self.changed)])

    def density(self, rule: Rule) -> float:
        """The share of changes among those points."""
        return float(self.changed[self.covered(rule)].sum() / max(self.covered(rule).sum(), 1))

    def unexplained(self, least_density: float = 0) -> np.ndarray:
        """The positions of the changes that no rule covers: none of its own, and none as dense of the other's."""
        rules = self.inquiry.rules + [
            each for each in self.other.rules if self.density(each) >= least_density
        ]
        return np.flatnonzero(self.changed & ~np.any([~self.changed, *map(self.covered, rules)], axis=0))

    def is_telling(self, rule: Rule) -> bool:
        """Whether changes crowd within it, beyond those that denser rules of either model cover."""
        denser = [
            each for each in self.inquiry.rules + self.other.rules if self.density(each) > self.density(rule)
        ]
        rest = self.covered(rule) & ~np.any([np.zeros_like(self.changed), *map(self.covered, denser)], axis=0)
        return self.changed[rest].sum() > rest.sum() * len(self.unexplained()) / len(self.changed)

    def leads(self) -> list[Lead]:
        if not len(changes := self.unexplained(_DENSE)):
            return []
        weights = np.zeros(len(self.inquiry.labels))
        weights[changes] = np.clip(self.inquiry.surprises[changes], _LEAST_WEIGHT, MOST_WEIGHT)
        return in_turn(surprises(self.inquiry, changes)[:_MOST_FOLLOWED], pure_boxes(self.inquiry, weights))

    def mild_leads(self) -> list[Lead]:
        return surprises(self.inquiry, self.unexplained(_DENSE))[: 2 * _MOST_FOLLOWED]

    def is_new(self, rule: Rule, inside: Points) -> bool:
        """The other model is asked where it seems least likely to agree."""
        if not super().is_new(rule, inside):
            return False
        odds = self.other.odds_of(np.full(len(inside), rule.answer), inside)
        points = inside[np.argsort(odds, kind="stable")[: 5 * _CHECKS : 5]]
        answered, theirs = self.other.ask_points(points, PURPOSE)
        _, own = self.inquiry.ask_points(points[answered][theirs != rule.answer], PURPOSE)
        return np.sum(own == rule.answer) >= _LEAST_CHANGED
