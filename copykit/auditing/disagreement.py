"""Where on real rows the copy and the original differ, as rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from copykit._core.display import Result, percent
from copykit.copying.rules import Rule, read_tree
from copykit.copying.score import Score, counted
from copykit.space import FeatureSpace, Points, embed, make_encoder, on_rows
from copykit.space.groups import LEAST_ROWS

_LEAST_DISAGREEMENTS = 5
_REST = "all other rows"


@dataclass(frozen=True, repr=False, eq=False)
class Disagreements(Result):
    """Rules found on half of the scoring rows, with their counts on the other half."""

    table: pd.DataFrame

    def summary(self) -> list[str]:
        if self.table.empty:
            return ["Copy and original disagree too rarely, or too evenly, to say where."]
        rules, rest = self.table.drop(index=_REST), self.table.loc[_REST]
        clear = rules[rules["low"] > rest["high"]]
        if clear.empty:
            return [
                "No rule was found under which copy and original clearly disagree more often than elsewhere."
            ]
        rule = clear["low"].idxmax()
        return [
            f"Copy and original disagree most where {rule}: on {clear.loc[rule, 'disagreements']:,} of "
            f"{clear.loc[rule, 'rows']:,} rows, against {percent(rest['fidelity_error'])} elsewhere."
        ]

    def to_frame(self) -> pd.DataFrame:
        return self.table

    def _shown_table(self) -> pd.DataFrame | None:
        return None if self.table.empty else self.table


def find_disagreements(space: FeatureSpace, score: Score, seed: int) -> Disagreements:
    """The scoring rows are in random order, so their halves are too."""
    wrong, half = score.disagrees, score.n_rows // 2
    points, rest = space.encode(score.rows), np.ones(len(wrong) - half, dtype=bool)
    found: dict[str, dict[str, Any]] = {}
    for region in crowded_regions(space, points[:half], wrong[:half], np.ones(half), seed):
        if (inside := region.holds(points[half:])).sum() >= LEAST_ROWS:
            found[" AND ".join(map(str, region.conditions))] = counted(wrong[half:][inside])
            rest &= ~inside
    found |= {_REST: counted(wrong[half:][rest])} if found else {}
    columns = list(counted(wrong))
    return Disagreements(pd.DataFrame.from_dict(found, orient="index", columns=columns).rename_axis("rule"))


def crowded_regions(
    space: FeatureSpace, points: Points, events: np.ndarray, weights: np.ndarray, seed: int
) -> list[Rule]:
    """The leaves of a shallow tree in which `events` are commoner than in all `points`, the densest first."""
    if not _LEAST_DISAGREEMENTS <= events.sum() < len(events):
        return []
    balanced = weights / np.where(events, weights[events].sum(), weights[~events].sum())
    tree = DecisionTreeClassifier(
        max_leaf_nodes=6, max_depth=3, min_samples_leaf=max(len(points) // 40, LEAST_ROWS), random_state=seed
    ).fit(embed(space, points), events, balanced)
    leaves = sorted(
        read_tree(on_rows(make_encoder(space), tree), space).leaves(), key=lambda pair: -pair[1].purity
    )
    return [Rule(space, tuple(conditions), True) for conditions, leaf in leaves if leaf.answer and conditions]
