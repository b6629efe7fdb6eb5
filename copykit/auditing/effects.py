"""What a change of model does to a table: its moves, its rules' reach, its regions, its groups and its accuracy."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit._core.errors import listed
from copykit._core.validation import Label
from copykit.auditing.change_rules import ChangeHunt
from copykit.auditing.disagreement import crowded_regions
from copykit.auditing.estimation import RISK, Estimate, Interval, difference, ratio
from copykit.auditing.findings import FOUND, INCONCLUSIVE, NONE, Finding, share_text
from copykit.auditing.overrides import THRESHOLD, Override, Overrides
from copykit.auditing.pairing import PairedAnswers
from copykit.auditing.real_rows import Table
from copykit.copying.score import upper_bound
from copykit.space import INERT, FeatureSpace
from copykit.space.groups import LEAST_ROWS

#: A change is unequal if two groups' rates move apart by this much, and a loss of accuracy matters from this.
UNEQUAL, LOST_ACCURACY = 0.02, 0.01
_MOST_MOVES, _MOST_ANSWERS = 20, 6


def points_text(change: Interval) -> str:
    """
    >>> points_text(Interval(-0.021, -0.04, 0.002))
    '-2.1 points (-4.0 to +0.2)'
    """
    value, low, high = (f"{100 * each:+.1f}" for each in change)
    return f"{value} points" + (f" ({low} to {high})" if low != high else "")


class Net(NamedTuple):
    """The shares of rows that gained something and that lost it."""

    gained: Estimate
    lost: Estimate

    def interval(self) -> Interval:
        return difference(self.gained.interval(), self.lost.interval())

    def population_interval(self, risk: float = RISK) -> Interval:
        return difference(self.gained.population_interval(risk), self.lost.population_interval(risk))


def part_of_whole(part: Estimate, rest: Estimate) -> Interval:
    odds = ratio(part.interval(), rest.interval())
    return Interval(*(1.0 if np.isinf(each) else each / (1 + each) for each in odds))


def _named(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip([name, f"{name}_low", f"{name}_high"], interval, strict=True))


def moves(paired: PairedAnswers) -> pd.DataFrame:
    """The commonest directions of change. With two answers, both are there."""
    pairs = Counter(zip(paired.before[paired.asked], paired.after[paired.asked], strict=True))
    answers = list(dict.fromkeys(answer for pair in pairs for answer in pair))
    found = [pair for pair, _ in pairs.most_common() if pair[0] != pair[1]][:_MOST_MOVES]
    found = [tuple(answers), tuple(answers[::-1])] if len(answers) == 2 else found
    rows = [(*pair, *paired.moved(*pair).estimate().interval()) for pair in found]
    table = pd.DataFrame(rows, columns=["old", "new", "share", "low", "high"]).set_index(["old", "new"])
    return table.sort_values("share", ascending=False, kind="stable")


@dataclass(frozen=True, repr=False, eq=False)
class ChangedRules(Overrides):
    """A sequence of the `Override`s that one model has and the other lacks, those that change most first."""

    def _otherwise(self) -> tuple[str, str]:
        none = f"No {'other ' if self.rules else ''}rule of up to three conditions was found."
        bound = upper_bound(self.n_unexplained, self.n_sure, RISK)
        if bound <= THRESHOLD and not self.untested:
            return NONE, f"{none} Any that was missed changes at most {percent(bound)} of shuffled rows."
        if bound <= THRESHOLD:
            return (
                INCONCLUSIVE,
                f"{none} But {listed(self.untested)} stayed untested. List such a column as categorical.",
            )
        if self.n_unexplained < LEAST_ROWS:
            return (
                INCONCLUSIVE,
                f"{none} But {self.n_sure:,} shuffled rows are too few to be sure. Raise the budget.",
            )
        return INCONCLUSIVE, (
            f"{none} The answers to {percent(self.n_unexplained / self.n_sure)} of shuffled rows changed for no short "
            "reason, as they do after retraining, and a rule could hide among those. A larger budget would follow more."
        )


def changed_rules(hunt: ChangeHunt, table: Table, paired: PairedAnswers) -> ChangedRules:
    inquiry, rules = hunt.inquiry, []
    n_unexplained = int(np.sum(hunt.unexplained() < len(hunt.sure)))
    for rule, evidence in zip(inquiry.rules, hunt.evidence, strict=True):
        if not hunt.is_telling(rule):
            continue
        covered = np.flatnonzero(rule.holds(table.points))
        shown = table.real and not 0 < len(covered) < LEAST_ROWS
        share = paired.changed().estimate(covered).interval() if shown and len(covered) else None
        n_changed = share and Interval(*(each * len(covered) for each in share))
        reach = hunt.shuffled.share(rule.by_position), len(covered) if shown else None, n_changed
        rules.append(Override(rule.space, rule.conditions, rule.answer, evidence, *reach))
    rules.sort(key=lambda each: -(each.n_changed or [each.shuffled_share])[0])
    untested = [each.name for each in inquiry.space if each.kind in INERT or each.withheld]
    return ChangedRules(
        tuple(rules), len(table.rows) * table.real, len(hunt.sure), n_unexplained, False, untested
    )


def regions(
    space: FeatureSpace, table: Table, paired: PairedAnswers, ruled: np.ndarray, seed: int
) -> pd.DataFrame:
    """Outside the rules, where changes crowd. Every second row finds the regions, and the others confirm them."""
    finding = np.arange(len(table.rows)) % 2 == 0
    seen, changed, rows = finding & paired.asked & ~ruled, paired.changed(), {}
    events, weights = changed.observed[seen] == 1, 1 / paired.chances[seen]
    proposed = crowded_regions(space, table.points[seen], events, weights, seed)
    for region in proposed:
        covered = region.holds(table.points) & ~ruled
        inside, outside = ~finding & covered, ~finding & ~covered & ~ruled
        if min(inside.sum(), outside.sum()) < LEAST_ROWS:
            continue
        own, others = changed.estimate(inside), changed.estimate(outside)
        risk = RISK / len(proposed)
        if difference(own.population_interval(risk), others.population_interval(risk)).low > 0:
            part = part_of_whole(
                paired.changed(covered).estimate(~finding), paired.changed(~covered).estimate(~finding)
            )
            rows[region.premise] = (int(covered.sum()), *own.population_interval(), part.value)
    columns = ["rows", "changed", "low", "high", "share_of_change"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("region")


@dataclass(frozen=True, repr=False, eq=False)
class Effects(Result):
    """A table of figures with their intervals, and the verdicts on them."""

    table: pd.DataFrame
    verdicts: list[Finding]

    def summary(self) -> list[str]:
        return [each.text for each in self.verdicts]

    def to_frame(self) -> pd.DataFrame:
        return self.table


def group_effects(table: Table, paired: PairedAnswers, favorable: Label | None) -> Effects | None:
    """For each group and answer: the share of rows that `changed`, the `old_rate`, and the `net` change in it."""
    if not table.groupings:
        return None
    commonest = [
        answer
        for answer, _ in Counter([*paired.before[paired.asked], *paired.after[paired.asked]]).most_common()
    ]
    answers = commonest[1:] if len(commonest) == 2 else commonest[:_MOST_ANSWERS]
    answers = answers if favorable is None else [favorable]
    rows, verdicts, changed = {}, [], paired.changed()
    samples = {
        each: (paired.had(each), paired.moved(None, each), paired.moved(each, None)) for each in answers
    }
    for column in table.columns:
        nets: dict[tuple[str, Label | None], Net | Estimate] = {}
        for group, members in column.members().items():
            nets[group, None] = changed.estimate(members)
            for answer, (had, gained, lost) in samples.items():
                net = nets[group, answer] = Net(gained.estimate(members), lost.estimate(members))
                rows[column.name, group, answer] = (
                    {"rows": len(members), "old_rate": had.estimate(members).share}
                    | _named("net", net.interval())
                    | _named("changed", nets[group, None].interval())
                )
        verdict = _unequal_change(column.name, nets, RISK / len(table.columns))
        verdicts.append(
            verdict.but(f"some groups have fewer than {LEAST_ROWS} rows.") if column.n_withheld else verdict
        )
    found = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["column", "group", "answer"]))
    return Effects(found if len(table.columns) > 1 else found.droplevel("column"), verdicts)


def _unequal_change(name: str, nets: dict[tuple[str, Label | None], Net | Estimate], risk: float) -> Finding:
    """Groups are compared on the net change in each answer, and under None on the share that changed at all."""
    pairs = [(a, b) for a, b in combinations(nets, 2) if a[1] == b[1]]
    if not pairs:
        return Finding("unequal_change", name, INCONCLUSIVE, f"Too few groups of {name} have enough rows.")

    def gaps(level: float) -> list[Interval]:
        each = {key: net.population_interval(level) for key, net in nets.items()}
        return [difference(each[a], each[b]) for a, b in pairs]

    surely = [
        max(gap.low, -gap.high) if abs(gap.value) >= UNEQUAL else -np.inf for gap in gaps(risk / len(pairs))
    ]
    possibly = [max(gap.high, -gap.low) for gap in gaps(RISK)]
    verdict = FOUND if max(surely) > 0 else NONE if max(possibly) <= UNEQUAL else INCONCLUSIVE
    clearest = [max(gap.low, -gap.high) for gap in gaps(RISK)]
    a, b = pairs[int(np.argmax(surely if verdict == FOUND else clearest))]
    endings = {
        FOUND: "",
        INCONCLUSIVE: f" Some groups may be {100 * UNEQUAL:g} points apart. More rows or queries would settle it.",
        NONE: f" No two groups can be over {100 * UNEQUAL:g} points apart.",
    }
    first, second = nets[a].interval(), nets[b].interval()
    if a[1] is None:
        said = f"The answer changed for {share_text(first)} of “{a[0]}”, and for {share_text(second)} of “{b[0]}”."
    else:
        said = f"The rate of “{a[1]}” moves by {points_text(first)} for “{a[0]}”"
        said += f", and by {points_text(second)} for “{b[0]}”."
    return Finding("unequal_change", name, verdict, said + endings[verdict])


def accuracy_effect(table: Table, paired: PairedAnswers) -> Effects | None:
    """The shares of rows on which only the new model is right, and only the old."""
    if table.truth is None:
        return None
    net = Net(paired.moved(None, table.truth).estimate(), paired.moved(table.truth, None).estimate())
    _, low, high = net.population_interval()
    verdict = FOUND if high < 0 else NONE if low >= -LOST_ACCURACY else INCONCLUSIVE
    endings = {
        FOUND: "",
        INCONCLUSIVE: f" A loss of {100 * LOST_ACCURACY:g} point is not ruled out. More rows or queries may settle it.",
        NONE: f" Any loss is under {100 * LOST_ACCURACY:g} point.",
    }
    said = (
        f"Only the new model is right on {share_text(net.gained.interval())} of rows, and only the old on "
        f"{share_text(net.lost.interval())}. So accuracy moves by {points_text(net.interval())}."
    )
    names = pd.Index(["only the new is right", "only the old is right", "change in accuracy"], name="rows")
    found = pd.DataFrame(
        [net.gained.interval(), net.lost.interval(), net.interval()], names, ["share", "low", "high"]
    )
    return Effects(found, [Finding("accuracy", "any", verdict, said + endings[verdict])])
