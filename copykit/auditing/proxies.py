"""The features that stand in for a group."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2

from copykit._core.display import Result
from copykit._core.errors import listed
from copykit._core.validation import ColumnName
from copykit.auditing.estimation import RISK
from copykit.auditing.findings import FOUND, INCONCLUSIVE, NONE, Finding, joined
from copykit.auditing.real_rows import Table
from copykit.auditing.reliance import Reliance
from copykit.space import FeatureSpace

#: A feature stands in for a group from this Cramér's V on, which is by custom a medium effect.
THRESHOLD = 0.3
#: Numbers fall into tenths, with finer tails so that a small group can show.
_EDGES = [0.005, 0.02, *np.arange(1, 10) / 10, 0.98, 0.995]
_MOST_ROWS = 50_000


@dataclass(frozen=True, repr=False, eq=False)
class Proxies(Result):
    """By column and feature: their `association` in the table, from `low` to `high`, and whether it is `used`.

    The association is Cramér's V, corrected for bias. A feature is used if swapping it was seen to change answers.
    """

    table: pd.DataFrame
    #: Identifiers and text, whose association was not measured.
    untested: list[ColumnName]

    def findings(self) -> list[Finding]:
        columns = self.table.groupby(level=0, sort=False)
        found = [Finding("proxy", name, *_verdict(name, each.droplevel(0))) for name, each in columns]
        untested = f"{listed(self.untested)} stayed untested. List such a column as categorical."
        return [each.but(untested) for each in found] if self.untested else found

    def summary(self) -> list[str]:
        return [each.text for each in self.findings()]

    def to_frame(self) -> pd.DataFrame:
        return self.table


def _verdict(name: str, table: pd.DataFrame) -> tuple[str, str]:
    def named(some: pd.DataFrame) -> str:
        return joined(f"{feature} ({value:.2f})" for feature, value in some["association"].items())

    strong = table[(table["association"] >= THRESHOLD) & (table["low"] > 0)]
    if len(used := strong[strong["used"]]):
        return FOUND, f"The model uses features that go with {name}, on a scale from 0 to 1: {named(used)}."
    if len(strong):
        return INCONCLUSIVE, (
            f"The model was not seen to use the features that go with {name}: {named(strong)}. A larger budget would "
            "settle it."
        )
    if len(doubtful := table[table["high"] >= THRESHOLD]):
        return (
            INCONCLUSIVE,
            f"It takes more rows to tell whether these features go with {name}: {named(doubtful)}.",
        )
    return (
        NONE,
        f"No one feature goes with {name} by {THRESHOLD} or more on a scale from 0 to 1. Several together may.",
    )


def find_proxies(space: FeatureSpace, table: Table, reliance: Reliance, noise: float) -> Proxies | None:
    """`noise` is the share of changes that the model's own randomness may explain."""
    points, rows = table.points[:_MOST_ROWS], {}
    ranks = pd.DataFrame(points).rank(method="min", pct=True).to_numpy()
    bins = np.nan_to_num(
        np.where(space.numeric, np.where(np.isnan(ranks), np.nan, np.digitize(ranks, _EDGES)), points), nan=-1
    )
    used = reliance.table.query("changes > 1 and low > @noise").index
    for column in (each for each in table.columns if each.groups.nunique() > 1):
        groups = column.groups.cat.codes.to_numpy()[:_MOST_ROWS]
        others = [j for j in np.flatnonzero(~space.inert) if j not in (column.features or [])]
        for j in others:
            figures = _association(groups, bins[:, j], RISK / len(others) / len(table.columns))
            rows[column.name, space.names[j]] = (*figures, space.names[j] in used)
    if not rows:
        return None
    index = pd.MultiIndex.from_tuples(rows, names=["column", "feature"])
    found = pd.DataFrame(rows.values(), index, ["association", "low", "high", "used"])
    ranked = found.sort_values("association", ascending=False, kind="stable").loc[index.unique("column")]
    return Proxies(ranked, [space.names[j] for j in np.flatnonzero(space.inert)])


def _association(a: np.ndarray, b: np.ndarray, risk: float) -> tuple[float, float, float]:
    """Cramér's V less its bias. Its interval follows from the root of a chi-square having a deviation under 1."""
    a, b = pd.factorize(a)[0], pd.factorize(b)[0]
    counts = np.bincount(a * (b.max() + 1) + b, minlength=(a.max() + 1) * (b.max() + 1)).reshape(
        a.max() + 1, -1
    )
    if min(counts.shape) < 2:
        return 0.0, 0.0, 0.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(a)
    statistic, freedom = np.sum((counts - expected) ** 2 / expected), np.prod(np.subtract(counts.shape, 1))
    roots = np.sqrt(statistic) + np.array([0, -np.sqrt(chi2.isf(risk, 1)), np.sqrt(chi2.isf(RISK, 1))])
    value, low, high = np.sqrt(
        np.clip((np.maximum(roots, 0) ** 2 - freedom) / (len(a) * (min(counts.shape) - 1)), 0, 1)
    )
    return float(value), float(low), float(high)
