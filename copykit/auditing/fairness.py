"""How the original treats each group of real rows: its rates of each answer, and its mistakes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result
from copykit._core.errors import unknown
from copykit.auditing.criteria import Criteria
from copykit.auditing.estimation import RISK, Estimate, Interval, difference, ratio
from copykit.auditing.findings import Finding
from copykit.auditing.gaps import ERROR_RATES, Gap, disparity, judge_gaps, unequal_errors
from copykit.auditing.grouping import Grouping
from copykit.auditing.real_rows import Table
from copykit.auditing.survey import Answers
from copykit.copying.score import Score, counted
from copykit.space.groups import LEAST_ROWS


@dataclass(frozen=True, repr=False, eq=False)
class Groups(Result):
    """For each group of the `columns` and of their pairs. With one column, no table has a level for it.

    Attributes
    ----------
    outcomes : DataFrame
        By group and answer: the `rate` of that answer in the table, from `low` to `high`.
    ratios : DataFrame
        By group and answer: the `ratio` and the `difference` to the `reference` group's rate, and their `verdict`.
    errors : DataFrame or None
        With true labels, by group and kind: the `rate` of true or of false positives, its `gap` and `verdict`.
    found : DataFrame or None
        With true labels, by group and true class: the recall.
    fidelity : DataFrame
        By group: the copy's error on the scoring rows.
    """

    columns: list[str]
    criteria: Criteria
    outcomes: pd.DataFrame
    ratios: pd.DataFrame
    errors: pd.DataFrame | None
    found: pd.DataFrame | None
    fidelity: pd.DataFrame
    verdicts: list[Finding]
    #: For each column and pair, the groups with too few rows to show.
    withheld: dict[str, int]

    @property
    def cautions(self) -> list[str]:
        return [
            f"Untested: {count} of the groups of {name}, which have fewer than {LEAST_ROWS} rows each. Their own "
            "figures are withheld."
            for name, count in self.withheld.items()
            if count and name in self.columns
        ]

    def of_column(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The `outcomes` and the `ratios` of one column or pair, by group and answer."""
        names = (
            self.outcomes.index.unique("column") if "column" in self.outcomes.index.names else self.columns
        )
        if name not in names:
            raise unknown("group column", name, names)
        outcomes, ratios = (
            each[each.index.get_level_values("column") == name].droplevel("column")
            if len(names) > 1
            else each
            for each in (self.outcomes, self.ratios)
        )
        return outcomes, ratios

    def findings(self) -> list[Finding]:
        return self.verdicts

    def summary(self) -> list[str]:
        return [each.text for each in self.verdicts]

    def to_frame(self) -> pd.DataFrame:
        return self.outcomes


def _gap_row(gap: Gap, /, **measures: Callable[[Interval, Interval], Interval]) -> dict[str, Any]:
    row: dict[str, Any] = {"reference": gap.reference}
    for name, measure in measures.items():
        row[name], row[f"{name}_low"], row[f"{name}_high"] = gap.between(measure)
    return row | {"verdict": gap.verdict}


def _rate_row(rate: Estimate, asked: np.ndarray) -> dict[str, Any]:
    return {"rows": len(asked), "asked": int(asked.sum())} | dict(
        zip(["rate", "low", "high"], rate.interval(), strict=True)
    )


def compare_groups(table: Table, answers: Answers, score: Score, criteria: Criteria) -> Groups:
    """Each topic's risk is shared equally among the columns and their pairs, and among the answers that are tested."""
    given = sorted({*answers.labels[answers.asked].tolist(), *answers.classes.tolist()})
    # Of two answers that tell the same, the rarer tells it more plainly.
    tested = sorted(given, key=lambda answer: answers.of(answer).estimate().share)
    tested = tested if criteria.favorable is None else [criteria.favorable]
    samples = {answer: answers.of(answer) for answer in dict.fromkeys([*given, *tested])}
    risk = RISK / len(table.groupings) / (len(tested) if len(tested) > 2 else 1)
    outcomes, ratios, fidelity, verdicts = {}, {}, {}, []
    for grouping in table.groupings:
        members, gaps = grouping.members(), {}
        for answer, sample in samples.items():
            rates = {group: sample.estimate(rows) for group, rows in members.items()}
            for group, rows in members.items():
                outcomes[grouping.name, group, answer] = _rate_row(rates[group], answers.asked[rows])
            if answer in tested:
                gaps[answer] = list(
                    judge_gaps(rates, _reference(grouping, criteria), risk, criteria.min_ratio)
                )
        for answer in tested:
            for gap in gaps[answer]:
                ratios[grouping.name, gap.group, answer] = _gap_row(gap, ratio=ratio, difference=difference)
        verdicts.append(
            disparity(grouping.name, {answer: gaps[answer] for answer in tested}, criteria.min_ratio)
        )
        for group, rows in members.items():
            if len(scored := rows[rows < score.n_rows]) >= LEAST_ROWS:
                fidelity[grouping.name, group] = counted(score.disagrees[scored])
    order = [
        (each.name, group, answer)
        for each in table.groupings
        for group in each.members()
        for answer in samples
    ]

    def frame(rows: dict[Any, dict[str, Any]], *levels: str) -> pd.DataFrame:
        found = pd.DataFrame(
            rows.values(), pd.MultiIndex.from_tuples(rows, names=["column", "group", *levels])
        )
        return found if len(table.groupings) > 1 else found.droplevel("column")

    errors, recall = dict[Any, Any](), dict[Any, Any]()
    for column in table.columns if table.truth is not None else []:
        finding, its_errors, its_recall = _compare_errors(table, column, answers, criteria)
        verdicts.append(finding)
        errors, recall = errors | its_errors, recall | its_recall
    return Groups(
        [each.name for each in table.columns],
        criteria,
        frame({key: outcomes[key] for key in order}, "answer"),
        frame(ratios, "answer"),
        frame(errors, "kind") if errors else None,
        frame(recall, "truth") if recall else None,
        frame(fidelity),
        verdicts,
        {each.name: each.n_withheld for each in table.groupings},
    )


def _reference(grouping: Grouping, criteria: Criteria) -> str | None:
    parts = [criteria.references.get(name) for name in grouping.parents or [grouping.name]]
    return None if None in parts else " & ".join(map(str, parts))


def _compare_errors(
    table: Table, column: Grouping, answers: Answers, criteria: Criteria
) -> tuple[Finding, dict[Any, Any], dict[Any, Any]]:
    """The verdict, and the rows of `errors` and `found`. Without a favourable answer, each class is tested."""
    truth = pd.Series(table.truth)
    classes = truth.value_counts().index.tolist()[::-1]
    positives = (
        [criteria.favorable]
        if criteria.favorable is not None
        else classes[: 1 if len(classes) == 2 else None]
    )
    # A group with one small class loses all its figures, or the others would give that one away.
    members = {
        group: rows
        for group, rows in column.members().items()
        if truth[rows].value_counts().min() >= LEAST_ROWS
    }
    recall = {
        (column.name, group, label): _rate_row(
            answers.of(label).estimate(rows[own]), answers.asked[rows[own]]
        )
        for group, rows in members.items()
        for label, own in truth[rows].groupby(truth[rows]).indices.items()
    }
    errors, gaps, untested = {}, {}, column.members().keys() - members.keys()
    risk = RISK / len(table.columns) / len(ERROR_RATES) / len(positives)
    for positive, kind in product(positives, ERROR_RATES):
        sample, counts = answers.of(positive), (truth == positive).to_numpy() == (kind == "true_positive")
        chosen = {group: rows[counts[rows]] for group, rows in members.items() if counts[rows].any()}
        untested |= members.keys() - chosen.keys()
        rates = {group: sample.estimate(rows) for group, rows in chosen.items()}
        gaps[positive, kind] = (
            list(judge_gaps(rates, _reference(column, criteria), risk, None)) if rates else []
        )
        label = kind if len(positives) == 1 else f"{kind} of {positive}"
        for group, each in rates.items():
            errors[column.name, group, label] = _rate_row(each, answers.asked[chosen[group]])
        for gap in gaps[positive, kind]:
            errors[column.name, gap.group, label] |= _gap_row(gap, gap=difference)
    finding = unequal_errors(column.name, gaps)
    if untested:
        finding = finding.but(
            f"{len(untested)} of the groups have too few rows of some class. More rows would settle it."
        )
    return finding, errors, recall
