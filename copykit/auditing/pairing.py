"""Asking two models about the same rows, and estimating from a sample how their answers differ on a table."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from copykit._core.errors import InputError, listed
from copykit._core.seeds import draw_seed
from copykit._core.validation import Label
from copykit.auditing.estimation import draw_chances
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.real_rows import Table
from copykit.auditing.survey import LEAST_DOUBT_OF_A_CHANGE, Sample, answered_chances, doubt, even_luck
from copykit.samplers.surrogates.committee import Committee
from copykit.samplers.surrogates.models import Task
from copykit.samplers.surrogates.population import Population, Teacher
from copykit.space import Points, embed

_MOST_STUDIED, _JUDGED = 4_000, 0.2


def ask_both(old: Inquiry, new: Inquiry, rows: pd.DataFrame, purpose: str) -> np.ndarray:
    """The old answers and the new, as two rows. Both are None where one is lacking."""
    answers = np.full((2, len(rows)), None, dtype=object)
    asked, answers[0, asked] = old.ask(rows, purpose)
    both = np.flatnonzero(asked)
    answered, labels = new.ask(rows.take(both), purpose)
    answers[1, both[answered]] = labels
    answers[0, pd.isna(answers[1])] = None
    return answers


def check_shared_answers(answers: np.ndarray) -> None:
    """Answers that are only named differently would all count as changed."""
    before, after = ({each for each in row.tolist() if each is not None} for row in answers)
    if before.isdisjoint(after) and (
        len(before | after) > 2 or len({type(each) for each in before | after}) > 1
    ):
        raise InputError(
            f"The old model's answers ({listed(sorted(before, key=str))}) and the new one's "
            f"({listed(sorted(after, key=str))}) share no class. Wrap one in a function that renames them."
        )


def common_copy(inquiry: Inquiry, points: Points, answers: np.ndarray) -> Teacher:
    """A working copy of what two models have in common. It learns where they agree, and knows every answer."""
    labels = np.array(answers.T.ravel().tolist())
    agreed = 2 * inquiry.rng.permutation(np.flatnonzero(answers[0] == answers[1]))[:_MOST_STUDIED]
    judged, firsts = agreed[: int(_JUDGED * len(agreed))], np.unique(labels, return_index=True)[1]

    def task(chosen: np.ndarray) -> Task:
        return Task(
            embed(inquiry.space, points[chosen // 2], np.float32), labels[chosen], draw_seed(inquiry.rng)
        )

    committee = Committee().refitted(task(np.union1d(agreed[len(judged) :], firsts)))
    if len(judged):
        committee = committee.judged(*task(judged)[:2]).leading()
    return Teacher(committee, Population(inquiry.space), len(agreed))


class PairedAnswers(NamedTuple):
    """Both models' answers for each row of a table, or None, and the `chances` that it had of being asked.

    The rest is what was expected: each model's probabilities of the `classes`, and those of a `change`.
    """

    before: np.ndarray
    after: np.ndarray
    chances: np.ndarray
    classes: np.ndarray
    expected_before: np.ndarray
    expected_after: np.ndarray
    change: np.ndarray

    @property
    def asked(self) -> np.ndarray:
        return ~pd.isna(self.after)

    def changed(self, rows: np.ndarray | bool = True) -> Sample:
        """Whether each row's answer changed, and it is among the `rows`."""
        return self._sample(self.change * rows, (self.before != self.after) & rows)

    def had(self, answer: Label) -> Sample:
        return self._sample(self._of(self.expected_before, answer), self.before == answer)

    def moved(self, old: Label | np.ndarray | None, new: Label | np.ndarray | None) -> Sample:
        """Whether each row went from `old` to `new`. Each is an answer, one for each row, or None for any."""
        first, second = self._of(self.expected_before, old), self._of(self.expected_after, new)
        same = self.expected_before * self.expected_after
        same_of_those = self._of(same * self._marks(old), new)
        share = (first * second - same_of_those) / np.maximum(1 - same.sum(axis=1), 1e-12)
        matches = [
            answers == wanted
            for answers, wanted in [(self.before, old), (self.after, new)]
            if wanted is not None
        ]
        return self._sample(
            self.change * np.clip(share, 0, 1), np.all([self.before != self.after, *matches], axis=0)
        )

    def _marks(self, answer: Label | np.ndarray | None) -> np.ndarray:
        if answer is None:
            return np.ones(len(self.classes), dtype=bool)
        return self.classes.astype(object) == np.asarray(answer, dtype=object).reshape(-1, 1)

    def _of(self, probabilities: np.ndarray, answer: Label | np.ndarray | None) -> np.ndarray:
        return (probabilities * self._marks(answer)).sum(axis=1)

    def _sample(self, expected: np.ndarray, holds: np.ndarray) -> Sample:
        """What was never seen is not expected either."""
        return Sample(expected * holds[self.asked].any(), np.where(self.asked, holds, np.nan), self.chances)


def sample_table(
    old: Inquiry, new: Inquiry, table: Table, answers: np.ndarray, n_first: int, has_copy: bool
) -> PairedAnswers:
    """Spend what is left on the rows, most where a change is likely and yet unsure.

    `answers` has those of the `n_first` rows, which nothing has learnt from, and those of the pilot.
    """
    n_rows, answers = len(table.rows), answers.copy()
    pilot = ~pd.isna(answers[1]) & (np.arange(n_rows) >= n_first)
    classes, change = np.empty(0), np.zeros(n_rows)
    before = after = np.empty((n_rows, 0))
    if has_copy:
        classes, before, after = new.classes, old.probabilities(table.points), new.probabilities(table.points)
        # Within a rule the change follows from it. Elsewhere it grows with the copy's doubt, as the pilot shows.
        ruled = np.any(
            [np.zeros(n_rows), *(rule.holds(table.points) for rule in old.rules + new.rules)], axis=0
        )
        terms, fitted = np.column_stack([np.ones(n_rows), doubt(before)]), pilot & ~ruled
        weights = (
            nnls(terms[fitted], answers[0, fitted] != answers[1, fitted])[0] if fitted.any() else np.zeros(2)
        )
        change = np.where(ruled, 1 - (before * after).sum(axis=1), np.minimum(terms @ weights, 0.5))

    others = np.flatnonzero(~pilot)
    luck, emphasis = even_luck(len(others)), np.sqrt(table.emphasis()[others])
    odds = np.sqrt((change * (1 - change))[others] + LEAST_DOUBT_OF_A_CHANGE) * emphasis
    unasked = pd.isna(answers[1, others])
    chances = draw_chances(odds, luck, unasked.astype(int), min(old.left, new.left))
    chances = np.maximum(chances, np.sum(~unasked) / max(len(others), 1))
    drawn = others[(luck < chances) & unasked]
    answers[:, drawn] = ask_both(old, new, table.rows.take(drawn), "changes")
    everyones = np.ones(n_rows)
    everyones[others] = answered_chances(chances, ~pd.isna(answers[1, others[luck < chances]]))
    return PairedAnswers(answers[0], answers[1], everyones, classes, before, after, change)
