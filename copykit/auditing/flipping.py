"""Whether the original's answer changes when nothing but a row's group does."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom

from copykit._core.display import Result, percent
from copykit.auditing.estimation import RISK, Interval
from copykit.auditing.findings import FOUND, INCONCLUSIVE, NONE, Finding, share_text
from copykit.auditing.grouping import Grouping
from copykit.auditing.survey import Changes, Sample, Survey
from copykit.samplers.base import one_of_each
from copykit.space.groups import LEAST_ROWS

PURPOSE = "groups"
#: Direct use matters if it changes this share of rows' answers.
THRESHOLD = 0.03
_ROWS = 4_000
#: Pairs that changed are asked again until there are so many trials.
_TRIALS = 8
#: No row is believed to be safer than this. It is high, since a verdict of none must rest on all kinds of row.
_LEAST_DOUBT = 0.03


class Flip(NamedTuple):
    """One column's share of rows that change, and how often a change came again, or came the other way round."""

    #: A dummy column is changed with the others of its feature.
    feature: str
    share: Interval
    n_asked: int
    n_changed: int
    n_repeated: int
    n_reversed: int


@dataclass(frozen=True, repr=False, eq=False)
class Flips(Result):
    """Real rows were given another group, and the original was asked again.

    Attributes
    ----------
    table : DataFrame
        By the group that rows were in: the `rows` asked and their `changes`, and the `share` of all its rows that
        would change, from `low` to `high`. A group of which under five rows were asked is left out.
    moves : DataFrame
        The changes that were seen: which `group` `became` which, and the answer `before` and `after`.
    """

    columns: dict[str, Flip]
    table: pd.DataFrame
    moves: pd.DataFrame

    def findings(self) -> list[Finding]:
        return [
            Finding("direct_use", name, *self._verdict(name, flip)) for name, flip in self.columns.items()
        ]

    def _verdict(self, name: str, flip: Flip) -> tuple[str, str]:
        """If the group plays no part, a change that is asked again comes back no oftener than its reverse."""
        p_value = binom.sf(flip.n_repeated - 1, flip.n_repeated + flip.n_reversed, 0.5)
        moves = self.moves[self.moves["column"] == name]
        if p_value * len(self.columns) < RISK:
            said = f"Changing only {flip.feature} changes the answer for {share_text(flip.share)} of rows."
            for move in moves.head(1).itertuples():
                said += (
                    f" Most often, on {move.changes} of the {flip.n_asked} tried, “{move.group}” became "
                    f"“{move.became}” and “{move.before}” became “{move.after}”."
                )
            return FOUND, said
        if not flip.n_asked:
            return INCONCLUSIVE, f"No queries were left to change {name}. A larger budget would settle it."
        said = f"In {flip.n_asked} tries, changing only {flip.feature} changed no answer"
        if flip.n_changed:
            said += " more than the model's own randomness may"
        if flip.share.high < THRESHOLD and flip.n_repeated <= flip.n_reversed + 2:
            return (
                NONE,
                f"{said}, so it does so on under {THRESHOLD:.0%} of all rows. Other features may stand in for it.",
            )
        return (
            INCONCLUSIVE,
            f"{said}, but might on up to {percent(flip.share.high)} of all. A larger budget would settle it.",
        )

    def summary(self) -> list[str]:
        return [each.text for each in self.findings()]

    def to_frame(self) -> pd.DataFrame:
        return self.table if len(self.columns) > 1 else self.table.droplevel("column")


def flip_groups(survey: Survey, columns: list[Grouping], n_queries: int) -> Flips | None:
    """`n_queries` are for each column. None if there is none that is an input and has two groups."""
    flips, rows, moves = {}, {}, []
    for column in columns:
        if not column.features or column.groups.nunique() < 2:
            continue
        items, codes = survey.items(max(_ROWS, 4 * n_queries)), column.groups.cat.codes.to_numpy()
        names, rng = column.groups.cat.categories, survey.inquiry.rng
        others = (codes[items] + rng.integers(1, len(names), len(items))) % len(names)
        swap = survey.swap(column.features, one_of_each(codes, others, rng))
        emphasis = np.bincount(codes)[codes[items]] ** -0.25
        changes = survey.changes(
            swap, max(n_queries - 2 * _TRIALS, n_queries // 2), PURPOSE, emphasis, _LEAST_DOUBT
        )
        sample, n_repeated, n_reversed = _ask_again(survey, changes)
        counts = int(changes.asked.sum()), int(np.sum(changes.before != changes.after))
        flips[column.name] = Flip(
            str(survey.inquiry.space.names[column.features[0]]),
            sample.estimate().interval(),
            *counts,
            n_repeated,
            n_reversed,
        )
        for code in np.unique(codes[items]):
            own = np.flatnonzero(codes[items] == code)
            if len(np.unique(items[own[changes.asked[own]]])) < LEAST_ROWS:
                continue
            changed = own[sample.observed[own] == 1]
            rows[column.name, names[code]] = (
                changes.asked[own].sum(),
                len(changed),
                *sample.estimate(own).interval(),
            )
            moves += [
                (column.name, names[code], names[others[k]], changes.before[k], changes.after[k])
                for k in changed
            ]
    if not flips:
        return None
    table = pd.DataFrame(
        rows.values(),
        pd.MultiIndex.from_tuples(rows, names=["column", "group"]),
        ["rows", "changes", "share", "low", "high"],
    )
    counts = pd.DataFrame(moves, columns=["column", "group", "became", "before", "after"]).value_counts()
    return Flips(flips, table, counts.rename("changes").reset_index())


def _ask_again(survey: Survey, changes: Changes) -> tuple[Sample, int, int]:
    """The sample without the changes that did not come again, and how many trials repeated or reversed a change."""
    changed = survey.distinct(changes.swap, np.flatnonzero(changes.before != changes.after))[:_TRIALS]
    observed, n_repeated, n_reversed = changes.sample.observed.copy(), 0, 0
    for again in range(1, _TRIALS + 1):
        if not len(changed) or n_repeated + n_reversed >= _TRIALS:
            break
        before, after = survey.ask_pairs(changes.swap, changed, PURPOSE, again)
        repeated = (before == changes.before[changed]) & (after == changes.after[changed])
        n_repeated += int(repeated.sum())
        n_reversed += int(np.sum((before == changes.after[changed]) & (after == changes.before[changed])))
        observed[changed[~repeated & ~pd.isna(after)]] = 0
        changed = changed[repeated]
    return changes.sample._replace(observed=observed), n_repeated, n_reversed
