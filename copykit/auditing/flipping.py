"""Whether the original's answer changes when nothing but a row's group does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit.auditing.groups import pooled
from copykit.blackbox import BlackBox
from copykit.copying.score import Score, counted
from copykit.space import Feature


@dataclass(frozen=True, repr=False, eq=False)
class Flips(Result):
    """Real rows' groups, and their answers `before` and `after` `column` took a value from another group."""

    column: Any
    groups: np.ndarray
    before: np.ndarray
    after: np.ndarray

    def summary(self) -> list[str]:
        changed = self.before != self.after
        row = counted(changed)
        said = f"Changing only {self.column} changed the original's answer on {changed.sum():,} of {row['rows']:,} rows"
        if not changed.any():
            return [
                f"{said}, so it does that on at most {percent(row['high'])}. Other features may still stand in for it."
            ]
        moves = pd.DataFrame({"group": self.groups, "before": self.before, "after": self.after})[
            changed
        ].value_counts()
        group, before, after = moves.index[0]
        return [
            f"{said} ({percent(row['low'])} to {percent(row['high'])}). In {moves.iloc[0]:,} of those, a row in "
            f"“{group}” went from “{before}” to “{after}”."
        ]

    def to_frame(self) -> pd.DataFrame:
        groups = pd.Series(self.before != self.after).groupby(self.groups)
        table = {name: counted(each, "changes", "share") for name, each in groups}
        return pd.DataFrame.from_dict(table, orient="index").rename_axis("group")


def flip_groups(
    box: BlackBox, score: Score, groups: pd.Series, feature: Feature, n: int, rng: np.random.Generator
) -> Flips | None:
    """On the first `n` scoring rows. None if all rows are of one group."""
    codes, rows = groups.cat.codes.to_numpy(), score.rows.head(n).reset_index(drop=True)
    if len(np.unique(codes)) < 2:
        return None
    donors = np.zeros(len(rows), dtype=int)
    for code in np.unique(codes[:n]):
        own = codes[:n] == code
        donors[own] = rng.choice(np.flatnonzero(codes != code), own.sum())
    rows[feature.source] = score.rows[feature.source].iloc[donors].reset_index(drop=True)
    shown = pooled(groups.head(n))
    asked = np.flatnonzero(shown.notna())
    answered, after = box.predict_some(rows.take(asked), "groups")
    if not answered.any():
        return None
    asked = asked[answered]
    return Flips(feature.name, shown.to_numpy()[asked], score.original_labels[asked], after)
