"""How complex the original is: fidelity against the leaves of a tree."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier

from copykit._core.display import Result, percent, plural
from copykit._core.threads import side_by_side
from copykit.auditing.closest_copy import ClosestCopy
from copykit.copying.copy import Copy
from copykit.copying.score import Score, counted
from copykit.copying.teaching import finished_teacher
from copykit.samplers.surrogates.small_trees import smallest
from copykit.space import make_encoder, on_rows

_LEAVES = [256, 128, 64, 32, 24, 16, 12, 8, 6, 5, 4, 3, 2]
READABLE_LEAVES, _SUMMARY_LEAVES = 32, 8


@dataclass(frozen=True, repr=False, eq=False)
class Complexity(Result):
    """`tree` is the smallest readable tree `within` the tolerance of the closest copy, or else a short summary."""

    tree: Copy
    score: Score
    within: bool
    tolerance: float
    #: The closest copy's error, and that of a tree of each size, on the scoring rows.
    closest_error: float
    curve: pd.DataFrame

    def summary(self) -> list[str]:
        rules = len(self.tree.rules())
        matches = f"matches that copy on {percent(1 - self.tolerance)} of typical rows"
        agree = (
            f"which agree with the original on {percent(1 - self.score.fidelity_error)} of the rows tested"
        )
        if self.score.interval[1] >= self.score.baseline_error:
            return [
                f"A tree of {plural(rules, 'rule')} is not clearly better than no rule: it agrees with the original on "
                f"{percent(1 - self.score.fidelity_error)} of the rows tested, and always giving the commonest "
                f"answer on {percent(1 - self.score.baseline_error)}."
            ]
        agree += f", against {percent(1 - self.score.baseline_error)} for always giving the commonest answer"
        if self.within:
            return [
                f"The closest copy can be summed up in {plural(rules, 'rule')}, {agree}. "
                f"No smaller tree tried {matches}."
            ]
        return [
            f"The closest copy can only be sketched in {plural(rules, 'rule')}, {agree}. No tree of up to "
            f"{READABLE_LEAVES} {matches}."
        ]

    def to_frame(self) -> pd.DataFrame:
        return self.curve


def find_complexity(closest: ClosestCopy, tolerance: float, seed: int) -> Complexity:
    """Trees learn from the copy's labels and are chosen on them, so the scoring rows stay untouched."""
    copy, cut = closest.copy, len(closest.free_labels) * 3 // 4
    vectors, labels = closest.free_vectors, closest.free_labels

    def fit(leaves: int) -> BaseEstimator:
        return DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=seed).fit(
            vectors[:cut], labels[:cut]
        )

    trees = side_by_side(fit, _LEAVES)
    if (teacher := finished_teacher(copy.queries)) and (forest := teacher.committee.trees):
        trees.append(smallest(forest, vectors))
    encoder, copies = make_encoder(copy.space), {}
    strays: dict[int, float] = {}
    for tree in trees:
        each = replace(copy, model=on_rows(encoder, tree), family="tree", into="tree", candidates=None)
        rules = len(list(each.tree().leaves()))
        stray = np.mean(tree.predict(vectors[cut:]) != labels[cut:])
        if stray < strays.get(rules, np.inf):
            copies[rules], strays[rules] = each, stray
    # Where one answer is rare, even a constant would pass the tolerance.
    tolerance = min(tolerance, (1 - pd.Series(labels).value_counts(normalize=True).max()) / 4)
    close = [rules for rules in copies if strays[rules] <= tolerance and 1 < rules <= READABLE_LEAVES]
    chosen = copies[min(close) if close else max(rules for rules in copies if rules <= _SUMMARY_LEAVES)]
    rows = {rules: counted(closest.wrong(copies[rules].model[-1])) for rules in sorted(copies)}
    curve = pd.DataFrame.from_dict(rows, orient="index").rename_axis("leaves")
    score = replace(closest.score, copy_labels=chosen.predict(closest.score.rows))
    return Complexity(chosen, score, bool(close), tolerance, closest.score.fidelity_error, curve)
