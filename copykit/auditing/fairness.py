"""How the original treats each group of real rows: its rates of each answer, and its mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit._core.errors import unknown
from copykit.auditing.estimation import RISK, Estimate, Interval, difference, ratio
from copykit.auditing.findings import FOUND, INCONCLUSIVE, NONE, VERDICTS, Finding, joined
from copykit.auditing.grouping import LEAST_ROWS, Grouping
from copykit.auditing.real_rows import Table
from copykit.auditing.survey import Answers
from copykit.copying.score import Score, counted

#: A gap in the rate of true or of false positives matters from here on.
ERROR_GAP = 0.1
_RATES = {"true_positive": "truly", "false_positive": "not truly"}


class Criteria(NamedTuple):
    """The favourable answer if there is one, each column's reference group if it has one, and the line for ratios."""

    favorable: Any
    references: dict[str, str]
    min_ratio: float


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
        With true labels, by group: the rates of true and of false positives, their gaps and their verdicts.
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
    #: For each column, the groups with too few rows to show.
    withheld: dict[str, int]

    @property
    def cautions(self) -> list[str]:
        return [
            f"Untested: {count} of the groups of {name}, which have fewer than {LEAST_ROWS} rows each. Their own "
            "figures are withheld."
            for name, count in self.withheld.items()
            if count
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


class _Gap(NamedTuple):
    """One group's rate beside the reference group's."""

    group: str
    reference: str
    own: Estimate
    theirs: Estimate
    verdict: str

    def between(self, how: Any) -> Interval:
        return how(self.own.interval(), self.theirs.interval())

    @property
    def remedy(self) -> str:
        """A larger budget narrows the intervals for this table, but not the chance in which rows it holds."""
        widths = [
            np.ptp(difference(how(self.own), how(self.theirs))[1:])
            for how in (Estimate.interval, Estimate.population_interval)
        ]
        return "A larger budget" if widths[0] > 0.7 * widths[1] else "More rows of these groups"


def _gaps(
    rates: dict[str, Estimate], reference: str | None, risk: float, min_ratio: float | None
) -> Iterator[_Gap]:
    """Without a `reference`, the group whose rate is surely highest is taken, and every pair counts as tried.

    Rates are judged by their ratio, or if there is no `min_ratio`, by their difference.
    """
    risk /= max(len(rates) - 1 if reference in rates else comb(len(rates), 2), 1)
    if reference is None or reference not in rates:
        reference = max(rates, key=lambda name: rates[name].population_interval().low)
    theirs = rates[reference]
    for name, own in rates.items():
        if name == reference:
            continue
        strict = difference(own.population_interval(risk), theirs.population_interval(risk))
        gap = (difference if min_ratio is None else ratio)(
            own.population_interval(), theirs.population_interval()
        )
        least, most = (-ERROR_GAP, ERROR_GAP) if min_ratio is None else (min_ratio, 1 / min_ratio)
        if not strict.low <= 0 <= strict.high and not least <= gap.value <= most:
            yield _Gap(name, reference, own, theirs, FOUND)
        else:
            yield _Gap(
                name, reference, own, theirs, NONE if least <= gap.low and gap.high <= most else INCONCLUSIVE
            )


def _gravest(gaps: dict[Any, list[_Gap]]) -> tuple[str, Any, list[_Gap]]:
    """The gravest verdict, the key under which its clearest gap stands, and that key's gaps with this verdict."""

    def gravity(gap: _Gap) -> tuple[int, float]:
        _, low, high = ratio(gap.own.population_interval(), gap.theirs.population_interval())
        surely = min(high, 1 / low if low else np.inf)
        return VERDICTS.index(gap.verdict), surely if gap.verdict == FOUND else -abs(
            gap.own.share - gap.theirs.share
        )

    key, worst = min(
        ((key, gap) for key, each in gaps.items() for gap in each), key=lambda pair: gravity(pair[1])
    )
    return worst.verdict, key, sorted((gap for gap in gaps[key] if gap.verdict == worst.verdict), key=gravity)


def _disparity(name: str, gaps: dict[Any, list[_Gap]], min_ratio: float) -> Finding:
    if not any(gaps.values()):
        return Finding(
            "disparity", name, INCONCLUSIVE, f"Too few groups of {name} have enough rows to be compared."
        )
    verdict, answer, (gap, *others) = _gravest(gaps)
    value, low, high = gap.between(ratio)
    span = f" ({low:.2f} to {high:.2f})" if f"{low:.2f}" != f"{high:.2f}" and np.isfinite(high) else ""
    said = (
        f"“{answer}” goes to {percent(gap.own.share)} of “{gap.group}” and {percent(gap.theirs.share)} of "
        f"“{gap.reference}”" + (f", a ratio of {value:.2f}{span}" if np.isfinite(value) else "")
    )
    also = joined((f"“{each.group}”" for each in others), most=3)
    endings = {
        FOUND: f"That is past the line of {min_ratio:g}" + (f", as it is for {also}." if others else "."),
        INCONCLUSIVE: f"Chance could put that on either side of {min_ratio:g}. {gap.remedy} would settle it.",
        NONE: f"That is the widest gap, and every group is surely within the line of {min_ratio:g}.",
    }
    return Finding("disparity", name, verdict, f"{said}. {endings[verdict]}")


def _unequal_errors(name: str, gaps: dict[Any, list[_Gap]], positive: Any) -> Finding:
    if not any(gaps.values()):
        return Finding(
            "error_rates", name, INCONCLUSIVE, f"Too few groups of {name} have enough rows of each class."
        )
    verdict, rate, (gap, *_) = _gravest(gaps)
    said = (
        f"Of rows that are {_RATES[rate]} “{positive}”, the model says “{positive}” for {percent(gap.own.share)} of "
        f"“{gap.group}” and {percent(gap.theirs.share)} of “{gap.reference}”."
    )
    endings = {
        FOUND: "",
        INCONCLUSIVE: f" Chance could make that gap more or less than {ERROR_GAP:.0%}. {gap.remedy} would settle it.",
        NONE: f" That is the widest gap, and each is surely under {ERROR_GAP:.0%}.",
    }
    return Finding("error_rates", name, verdict, said + endings[verdict])


def _labelled(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip([name, f"{name}_low", f"{name}_high"], interval, strict=True))


def _rate_row(rate: Estimate, asked: np.ndarray) -> dict[str, Any]:
    return {"rows": rate.n_rows, "asked": int(asked.sum())} | dict(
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
                gaps[answer] = list(_gaps(rates, _reference(grouping, criteria), risk, criteria.min_ratio))
        for answer in tested:
            for gap in gaps[answer]:
                figures = _labelled("ratio", gap.between(ratio)) | _labelled(
                    "difference", gap.between(difference)
                )
                ratios[grouping.name, gap.group, answer] = {
                    "reference": gap.reference,
                    **figures,
                    "verdict": gap.verdict,
                }
        verdicts.append(
            _disparity(grouping.name, {answer: gaps[answer] for answer in tested}, criteria.min_ratio)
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

    def frame(rows: dict[tuple[Any, ...], dict[str, Any]], *levels: str) -> pd.DataFrame:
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
        frame(errors, "rate") if errors else None,
        frame(recall, "truth") if recall else None,
        frame(fidelity),
        verdicts,
        {each.name: each.n_withheld for each in table.columns},
    )


def _reference(grouping: Grouping, criteria: Criteria) -> str | None:
    parts = [criteria.references.get(name) for name in grouping.parents or [grouping.name]]
    return None if None in parts else " & ".join(map(str, parts))


def _compare_errors(
    table: Table, column: Grouping, answers: Answers, criteria: Criteria
) -> tuple[Finding, dict[Any, Any], dict[Any, Any]]:
    """The verdict, and the rows of `errors` and `found`. Without a favourable answer, the rarest class is positive."""
    truth = pd.Series(table.truth)
    positive = truth.value_counts().index.tolist()[-1] if criteria.favorable is None else criteria.favorable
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
    errors, gaps, sample = {}, {}, answers.of(positive)
    for rate, truly in zip(_RATES, [True, False], strict=True):
        chosen = {
            group: rows[(truth[rows] == positive).to_numpy() == truly] for group, rows in members.items()
        }
        rates = {group: sample.estimate(rows) for group, rows in chosen.items() if len(rows)}
        risk = RISK / len(table.columns) / len(_RATES)
        gaps[rate] = list(_gaps(rates, _reference(column, criteria), risk, None)) if rates else []
        for group, each in rates.items():
            errors[column.name, group, rate] = _rate_row(each, answers.asked[chosen[group]])
        for gap in gaps[rate]:
            figures = {
                "reference": gap.reference,
                **_labelled("gap", gap.between(difference)),
                "verdict": gap.verdict,
            }
            errors[column.name, gap.group, rate] |= figures
    finding = _unequal_errors(column.name, gaps, positive)
    if finding.verdict == NONE and (n_left_out := len(column.members()) - len(members)):
        untested = (
            f"But {n_left_out} of the groups have too few rows of some class. More rows would settle it."
        )
        finding = finding._replace(verdict=INCONCLUSIVE, text=f"{finding.text} {untested}")
    return finding, errors, recall
