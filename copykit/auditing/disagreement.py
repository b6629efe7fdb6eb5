"""Where on real rows the copy and the original differ, as rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from copykit._core.display import Result, percent
from copykit.auditing.bench import Bench
from copykit.auditing.grouping import LEAST_ROWS
from copykit.copying.rules import read_tree
from copykit.copying.score import counted
from copykit.space import make_encoder, on_rows

_LEAST_DISAGREEMENTS = 5
_REST = "all other rows"


@dataclass(frozen=True, repr=False, eq=False)
class Disagreements(Result):
    """Rules found on half of the scoring rows, with their counts on the other half."""

    table: pd.DataFrame

    def summary(self) -> list[str]:
        if self.table.empty:
            return ["Copy and original disagree on too few rows to say where."]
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


def find_disagreements(bench: Bench, seed: int) -> Disagreements:
    """The scoring rows are in random order, so their halves are too."""
    space, wrong, half = bench.copy.space, bench.score.disagrees, bench.score.n_rows // 2
    found: dict[str, dict[str, Any]] = {}
    if _LEAST_DISAGREEMENTS <= wrong[:half].sum() < half:
        tree = DecisionTreeClassifier(
            max_leaf_nodes=5,
            max_depth=3,
            min_samples_leaf=max(half // 25, 5),
            class_weight="balanced",
            random_state=seed,
        ).fit(bench.vectors[:half], wrong[:half])
        root = read_tree(on_rows(make_encoder(space), tree), space)
        passes = tree.decision_path(bench.vectors[half:]).toarray() > 0
        rest = np.ones(len(wrong) - half, bool)
        for conditions, leaf in sorted(root.leaves(), key=lambda pair: -pair[1].purity):
            if leaf.answer and conditions and passes[:, leaf.position].sum() >= LEAST_ROWS:
                found[" AND ".join(map(str, conditions))] = counted(wrong[half:][passes[:, leaf.position]])
                rest &= ~passes[:, leaf.position]
        found[_REST] = counted(wrong[half:][rest])
    columns = list(counted(wrong))
    return Disagreements(pd.DataFrame.from_dict(found, orient="index", columns=columns).rename_axis("rule"))
