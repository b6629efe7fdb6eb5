"""The short rules that force the original's answer, and what they do to real rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent, plural
from copykit._core.errors import listed
from copykit._core.validation import ColumnName
from copykit.auditing.estimation import Interval, draw_chances
from copykit.auditing.findings import FOUND, INCONCLUSIVE, NONE, Finding
from copykit.auditing.growing import Evidence
from copykit.auditing.hunting import PURPOSE, Hunt
from copykit.auditing.real_rows import Table
from copykit.auditing.survey import Sample
from copykit.copying.rules import Rule
from copykit.copying.score import upper_bound
from copykit.space import INERT
from copykit.space.groups import LEAST_ROWS

#: An override matters if it changes this share of shuffled rows' answers.
THRESHOLD = 0.01
_QUERIES_FOR_CHANGES = 30
#: Changing a category counts as moving a number past this share of its column.
_CATEGORY_MOVE = 0.2
_MOST_MOVED = 2_000


@dataclass(frozen=True, repr=False)
class Override(Rule):
    """At most three conditions under which the original gives one answer, whatever the other features are.

    Attributes
    ----------
    answer : label
        The answer that it forces.
    evidence : Evidence
        Counts of fresh queries within it, and just outside it.
    shuffled_share : float
        The share of shuffled rows that it covers.
    n_covered : int or None
        The real rows that it covers. None if there are no real rows, or if it covers from one to four.
    n_changed : (float, float, float) or None
        How many of those get another answer just outside it: an estimate, and its 95% interval.
    """

    evidence: Evidence
    shuffled_share: float
    n_covered: int | None
    n_changed: Interval | None


@dataclass(frozen=True, repr=False, eq=False)
class Overrides(Result):
    """A sequence of `Override`, those on a group column first, and how hard they were looked for."""

    rules: tuple[Override, ...]
    n_real_rows: int
    #: The shuffled rows that the search is as good as for any answer, and its surprises that no rule covers.
    n_sure: int
    n_unexplained: int
    cut_short: bool
    #: The features that shuffled rows did not vary in full.
    untested: list[ColumnName]

    def __iter__(self) -> Iterator[Override]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, k: int) -> Override:
        return self.rules[k]

    def findings(self) -> list[Finding]:
        found = [Finding("override", each.premise, FOUND, f"{each} {self._reach(each)}") for each in self]
        return found or [Finding("override", "any", *self._otherwise())]

    def _reach(self, rule: Override) -> str:
        if not self.n_real_rows:
            return f"It covers {percent(rule.shuffled_share)} of shuffled rows."
        if not rule.n_covered:
            return (
                f"It covers {'none' if rule.n_covered == 0 else f'fewer than {LEAST_ROWS}'} of the real rows."
            )
        said = f"It covers {rule.n_covered:,} of {self.n_real_rows:,} real rows"
        if rule.n_changed is None:
            return f"{said}."
        value, low, high = (f"{each:,.0f}" for each in rule.n_changed)
        return f"{said}, and changes the answer of {value if low == high else f'about {value} ({low} to {high})'}."

    def _otherwise(self) -> tuple[str, str]:
        """The verdict on rules that were not found, and its reason."""
        none = f"No {'other ' if self.rules else ''}rule of up to three conditions was found to force the answer."
        if not self.n_sure:
            return INCONCLUSIVE, "Rules that force an answer were not looked for. That takes more queries."
        met = percent(upper_bound(0, self.n_sure, 0.05))
        said = f"{none} The search would have met one that changes {met} of shuffled rows, 19 times in 20."
        if self.untested:
            return (
                INCONCLUSIVE,
                f"{said} But {listed(self.untested)} stayed untested. List such a column as categorical.",
            )
        if self.cut_short:
            return (
                INCONCLUSIVE,
                f"{said} But its queries ran out before its leads did. A larger budget would follow them.",
            )
        if (bound := upper_bound(self.n_unexplained, self.n_sure, 0.05)) <= THRESHOLD:
            return NONE, said
        if not self.n_unexplained:
            return INCONCLUSIVE, f"{said} A larger budget would rule out smaller ones."
        return INCONCLUSIVE, (
            f"{said} But {plural(self.n_unexplained, 'answer')} surprised the copy for no reason that was "
            f"found, which leaves room for one that changes {percent(bound)}. A larger budget would narrow that."
        )

    def summary(self) -> list[str]:
        return [each.text for each in self.findings()] + ([self._otherwise()[1]] if self.rules else [])

    def to_frame(self) -> pd.DataFrame:
        """A row for each rule, with its evidence and its reach."""
        rows = [
            (
                each.premise,
                each.answer,
                *each.evidence,
                each.shuffled_share,
                each.n_covered,
                *(each.n_changed or [None] * 3),
            )
            for each in self
        ]
        counts = ["fresh_rows", "forced", "edge_pairs", "split"]
        reach = ["real_rows", "changed", "changed_low", "changed_high"]
        table = pd.DataFrame(rows, columns=["rule", "answer", *counts, "shuffled_share", *reach]).set_index(
            "rule"
        )
        return table.assign(**{name: table[name].astype(float).round().astype("Int64") for name in reach})

    def _shown_table(self) -> pd.DataFrame | None:
        return self.to_frame() if self.rules else None


def describe_overrides(hunt: Hunt, table: Table) -> Overrides:
    inquiry, rules = hunt.inquiry, []
    left_out = table.points[:0] if table.left_out is None else table.left_out
    for rule, evidence in zip(inquiry.rules, hunt.evidence, strict=True):
        covered = np.flatnonzero(rule.holds(table.points))
        n_covered = len(covered) + int(rule.holds(left_out).sum())
        shown = table.real and not 0 < n_covered < LEAST_ROWS
        n_changed = (
            _count_changes(hunt, table, rule, covered) if shown and len(covered) >= LEAST_ROWS else None
        )
        share = hunt.shuffled.share(rule.by_position)
        rules.append(
            Override(
                rule.space,
                rule.conditions,
                rule.answer,
                evidence,
                share,
                n_covered if shown else None,
                n_changed,
            )
        )
    grouped = {j for each in table.groupings for j in each.features or []}
    rules.sort(key=lambda each: (grouped.isdisjoint(each.by_position), -(each.n_changed or [0])[0]))
    untested = [each.name for each in inquiry.space if each.kind in INERT or each.withheld]
    n_real_rows = len(table.rows) + len(left_out) if table.real else 0
    return Overrides(tuple(rules), n_real_rows, int(hunt.reach), hunt.n_unexplained, hunt.cut_short, untested)


def _count_changes(hunt: Hunt, table: Table, rule: Rule, covered: np.ndarray) -> Interval | None:
    """How many of the `covered` rows get another answer after the least move that takes each out of the rule."""
    inquiry, shuffled, some = hunt.inquiry, hunt.shuffled, covered[:_MOST_MOVED]
    points, rows = table.points[some], table.rows.take(some).reset_index(drop=True)
    moves, values = [], []
    for j, condition in rule.by_position.items():
        exits, real = shuffled.edges(j, condition)[1], table.points[:_MOST_MOVED, j]
        if condition.feature.numeric and not np.isnan(exits).any() and not np.isnan(points[:, j]).any():
            column = shuffled.columns[j]
            distances = np.abs(column.searchsorted(points[:, [j]]) - column.searchsorted(exits)) / len(column)
            moves.append(distances.min(axis=1))
            values.append(exits[distances.argmin(axis=1)])
        else:
            usual = real[np.isin(real, exits)]
            moves.append(np.full(len(some), _CATEGORY_MOVE))
            values.append(inquiry.rng.choice(usual if len(usual) else exits, len(some)))
    for k, j in enumerate(rule.by_position):
        moved = np.argmin(moves, axis=0) == k
        points[moved, j] = values[k][moved]
        for name, column in inquiry.space.features[j].decode_columns(points[:, j]).items():
            rows[name] = column.where(moved, rows[name])
    expected = inquiry.probabilities(points)[:, inquiry.classes.astype(object) != rule.answer].sum(axis=1)
    luck, n_queries = (np.arange(len(some)) + 0.5) / len(some), min(_QUERIES_FOR_CHANGES, inquiry.left)
    chances = draw_chances(np.sqrt(expected * (1 - expected) + 0.05), luck, np.ones(len(some)), n_queries)
    answered, labels = inquiry.ask(rows[luck < chances], PURPOSE)
    if not len(answered) or not answered.all():
        return None
    observed = np.full(len(some), np.nan)
    observed[luck < chances] = labels != rule.answer
    share = Sample(expected, observed, chances).estimate()
    interval = share.interval() if len(some) == len(covered) else share.population_interval()
    return Interval(*(each * len(covered) for each in interval))
