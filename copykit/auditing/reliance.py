"""Which features the original relies on: permutation importance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit._core.errors import listed
from copykit._core.validation import ColumnName
from copykit.auditing.estimation import Interval, estimate
from copykit.auditing.findings import joined, share_text
from copykit.auditing.survey import LEAST_DOUBT_OF_A_CHANGE, Changes, Survey
from copykit.space import INERT

OTHERS = "(all others at once)"
PURPOSE = "reliance"
#: The working copy first ranks the features on few rows. The leaders then get more rows, and most of the queries.
_FIRST_CELLS, _FIRST_ROWS, _LEADERS = 15_000, (100, 1_000), 7
#: A leader gets the rows that leave its share about this standard error.
_ERROR = 0.004
_LEAST_QUERIES = 12
_LEAST_POOLED = 100
_NAMED = 5


@dataclass(frozen=True, repr=False, eq=False)
class Reliance(Result):
    """The share of rows whose answer changes when a feature takes another row's value.

    In `table`, `rows` and `changes` count what the original was asked. `share`, `low` and `high` are for all rows,
    and `by_copy` is the working copy's own figure. The intervals allow any rank from `best_rank` to `worst_rank`.
    """

    table: pd.DataFrame
    #: Features that no row varied.
    untested: list[ColumnName]

    def summary(self) -> list[str]:
        top = self.table.drop(index=OTHERS, errors="ignore").query("changes > 0").head(_NAMED)
        if not self.table["rows"].any():
            said = ["What the original relies on is unknown, since no queries were left for it."]
        elif top.empty:
            alone = self.table.drop(index=OTHERS, errors="ignore")
            most = percent(alone["high"].max())
            said = [
                f"In {alone['rows'].sum():,} swaps of one feature no answer changed, but up to {most} may."
            ]
        else:
            parts = [
                f"{row.Index} {share_text(Interval(row.share, row.low, row.high))}"
                for row in top.itertuples()
            ]
            said = [
                f"Swapping one feature changes these shares of the answers: {joined(parts, _NAMED)}.",
                self._order(top),
            ]
        if OTHERS in self.table.index:
            rest = share_text(Interval(*self.table.loc[OTHERS, ["share", "low", "high"]]))
            said.append(
                f"{len(self.table) - 1} features were tried alone. Swapping the rest at once changes {rest}."
            )
        if self.untested:
            said.append(f"Untested, since no row varied them: {listed(self.untested)}.")
        return said

    def _order(self, top: pd.DataFrame) -> str:
        """The ranking as far as the intervals part: each tier lies wholly above all that follow it."""
        tiers, start = [], 0
        for end in range(1, len(top) + 1):
            if top["low"].iloc[:end].min() > self.table["high"].drop(top.index[:end]).to_numpy().max(
                initial=0
            ):
                tiers.append(joined(top.index[start:end], _NAMED))
                start = end
        if not tiers:
            return "The intervals overlap, so they do not show which matters most."
        if start == len(self.table):
            return f"The intervals give the order {', then '.join(tiers)}."
        rest = " They leave the rest of the order open." if start < len(top) else ""
        return f"The intervals put {', then '.join(tiers)} ahead of the others.{rest}"

    def to_frame(self) -> pd.DataFrame:
        return self.table


def find_reliance(survey: Survey, n_queries: int, named: list[ColumnName]) -> Reliance:
    """If the queries cannot cover every feature, the copy's least used are swapped together, unless `named`.

    The copy knows nothing of a feature that was held fixed. Real rows can test it, and synthetic ones cannot.
    """
    space, table, rng = survey.inquiry.space, survey.table, survey.inquiry.rng
    held = [feature.name for feature in space if feature.kind in INERT]
    untested = [] if table.real else held
    donors = rng.integers(len(table.rows), size=max(int(0.25 / _ERROR**2), 2 * n_queries))
    n_first = int(np.clip(_FIRST_CELLS // len(space), *_FIRST_ROWS))
    tested = [j for j, name in enumerate(space.names) if name not in untested]
    guesses = pd.Series({j: survey.swap([j], donors[:n_first]).expected.mean() for j in tested})
    guesses[[j for j in tested if space.inert[j]]] = guesses.max()
    order = guesses.sort_values(ascending=False, kind="stable").index.tolist()

    most = max(n_queries // (2 * _LEAST_QUERIES), 2)
    alone = sorted(order, key=lambda j: space.names[j] not in named)[: most - (len(order) > most)]
    groups = {space.names[j]: [j] for j in order if j in alone}
    if len(order) > most:
        groups[OTHERS] = [j for j in order if j not in alone]
    leading = np.arange(len(groups)) < _LEADERS
    claims = np.array([np.sqrt(guesses[each].sum()) + 0.02 for each in groups.values()]) * np.where(
        leading, 1, 0.3
    )
    spare = max(n_queries - _LEAST_QUERIES * len(groups), 0)
    allowances = (n_queries - spare) / len(groups) + spare * claims / claims.sum()

    sampled = {}
    for (name, features), leads, allowance in zip(groups.items(), leading, allowances, strict=True):
        guess = min(guesses[features].sum(), 0.5) * leads
        n_rows = max(n_first, 8 * allowance, guess * (1 - guess) / _ERROR**2)
        swap = survey.swap(features, donors[: int(n_rows)])
        sampled[name] = survey.changes(swap, allowance, PURPOSE)
    rows, overconfidence = {}, _overconfidence(list(sampled.values()))
    for name, changes in sampled.items():
        known = not space.inert[changes.swap.features].any()
        doubts = (
            overconfidence * (changes.swap.doubts + LEAST_DOUBT_OF_A_CHANGE)
            if known and overconfidence
            else None
        )
        share = estimate(changes.sample.expected, changes.sample.observed, changes.sample.chances, doubts)
        counts = changes.asked.sum(), np.sum(changes.before != changes.after)
        rows[name] = (
            *counts,
            *share.population_interval(),
            changes.swap.expected.mean() if known else np.nan,
        )
    columns = ["rows", "changes", "share", "low", "high", "by_copy"]
    found = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("feature")
    low, high = found["low"].to_numpy(), found["high"].to_numpy()
    found["best_rank"] = 1 + np.sum(low > high[:, None], axis=1)
    found["worst_rank"] = len(found) - np.sum(high < low[:, None], axis=1)
    return Reliance(found.sort_values("share", ascending=False, kind="stable"), untested)


def _overconfidence(sampled: list[Changes]) -> float | None:
    """How many times the copy's doubts understate its mistakes, over all features. None if too few pairs tell.

    One feature's few pairs cannot rule out rare mistakes, but those of all features together can.
    """
    mistakes = np.concatenate(
        [(each.sample.observed - each.sample.expected)[each.asked] ** 2 for each in sampled]
    )
    doubts = np.concatenate([each.swap.doubts[each.asked] + LEAST_DOUBT_OF_A_CHANGE for each in sampled])
    return max(float(np.mean(mistakes / doubts)), 1) if len(doubts) >= _LEAST_POOLED else None
