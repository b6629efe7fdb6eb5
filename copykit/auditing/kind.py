"""Which kind of boundary the original has: the kind of model that best predicts held-out queries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from copykit._core.display import Result, percent
from copykit._core.seeds import draw_seed
from copykit._core.threads import side_by_side, steady
from copykit.auditing.closest_copy import ClosestCopy
from copykit.copying.families import hold_back
from copykit.copying.score import counted, fewer_mistakes
from copykit.samplers.surrogates.models import SURROGATES, Task, distance_kernel, smooth_kernel
from copykit.samplers.surrogates.softmax import fit_softmax
from copykit.space import Points, embed

MEANINGS = {
    "linear": "flat, as a logistic regression's or a linear SVM's is",
    "axis-aligned": "made of thresholds on single features, as a tree's, a forest's or a boosted model's is",
    "smooth": "curved, as a kernel SVM's, a QDA's or a neural network's is",
    "local": "ragged, following nearby examples as a nearest-neighbour model's does",
}
_MOST_ROWS = 4_000
_LEAST_HELD_OUT = 60
#: A lead counts as clear below the first p-value, and as none above the second.
_CLEAR, _NONE = 0.01, 0.25


def _tree(leaves: int, task: Task) -> BaseEstimator:
    return DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=task.seed).fit(
        task.vectors, task.labels
    )


def _neighbours(k: int, task: Task) -> BaseEstimator:
    return KNeighborsClassifier(min(k, len(task.labels))).fit(task.vectors, task.labels)


#: Within each kind, capacity rises.
_LADDER: dict[tuple[str, str], Callable[[Task], BaseEstimator]] = {
    ("linear", "linear model"): SURROGATES["linear"],
    ("axis-aligned", "tree, 8 leaves"): partial(_tree, 8),
    ("axis-aligned", "tree, 64 leaves"): partial(_tree, 64),
    ("axis-aligned", "annealed trees"): SURROGATES["small_trees"],
    ("axis-aligned", "boosting"): SURROGATES["boosting"],
    ("smooth", "wide kernel"): partial(smooth_kernel, sharpness=0.15, penalty=1e-6),
    ("smooth", "medium kernel"): partial(smooth_kernel, sharpness=0.6, penalty=3e-5),
    ("smooth", "neural network"): lambda task: SURROGATES["mlp"](
        task._replace(earlier=SURROGATES["mlp"](task))
    ),
    ("local", "15 neighbours"): partial(_neighbours, 15),
    ("local", "1 neighbour"): partial(_neighbours, 1),
    ("local", "distance kernel"): distance_kernel,
}


@dataclass(frozen=True, repr=False, eq=False)
class Kind(Result):
    """`name` is "linear", "axis-aligned", "smooth" or "local", or None when the evidence does not say."""

    name: str | None
    reason: str
    #: Each model's error on held-out queries. These crowd the boundary, so the errors are high.
    ladder: pd.DataFrame

    def summary(self) -> list[str]:
        if self.name is None:
            return ["The evidence does not say which kind of boundary the original has.", self.reason]
        return [
            f"The boundary between the original's answers looks {self.name}: {MEANINGS[self.name]}.",
            self.reason,
        ]

    def to_frame(self) -> pd.DataFrame:
        return self.ladder


def find_kind(closest: ClosestCopy, points: Points, labels: np.ndarray, rng: np.random.Generator) -> Kind:
    """From queries that crowd the boundary, and their `labels`."""
    taught, held = hold_back(labels, 0.3, _MOST_ROWS, rng)
    vectors = embed(closest.copy.space, points[np.r_[taught, held]], np.float32)
    task = Task(vectors[: len(taught)], labels[taught], draw_seed(rng), thorough=True, final=True)

    def mistakes(fit: Callable[[Task], BaseEstimator]) -> np.ndarray:
        return fit(task).predict(vectors[len(taught) :]) != labels[held] if len(held) else np.zeros(0, bool)

    wrong = dict(zip(_LADDER, side_by_side(mistakes, list(_LADDER.values())), strict=True))
    index = pd.MultiIndex.from_tuples(wrong, names=["kind", "model"])
    ladder = pd.DataFrame([counted(each, share="error") for each in wrong.values()], index)
    if len(held) < _LEAST_HELD_OUT:
        return Kind(
            None, f"Only {len(held)} queries could be held out, and it takes {_LEAST_HELD_OUT}.", ladder
        )
    best = {kind: wrong[ladder.loc[[kind], "error"].idxmin()] for kind in MEANINGS}
    name, reason = _verdict(best, labels[held], closest)
    errors = ", ".join(f"{kind} {percent(each.mean())}" for kind, each in best.items())
    return Kind(name, f"{reason} Least errors on {len(held):,} held-out queries: {errors}.", ladder)


def _verdict(best: dict[str, np.ndarray], labels: np.ndarray, closest: ClosestCopy) -> tuple[str | None, str]:
    """From each kind's mistakes on the held-out `labels`. The thresholds come from the development originals."""
    linear, axes, smooth, local = best.values()
    curved, score = min(smooth, local, key=np.sum), closest.score
    richer = min(axes, curved, key=np.sum)
    minority = len(labels) - pd.Series(labels).value_counts().max()
    if minority < 20 or min(linear.sum(), richer.sum()) > 0.8 * minority:
        return None, "No model predicts the rarer answers well enough for its kind to count."
    if score.fidelity_error > 0.7 * score.baseline_error:
        return None, "No copy comes close enough to the original for its kind to count."
    if axes.sum() <= linear.sum() and axes.mean() < 0.02 and curved.sum() >= axes.sum():
        return "axis-aligned", "Thresholds on single features predict nearly every answer."
    close = fewer_mistakes(richer, linear) > _CLEAR and linear.mean() - richer.mean() < 0.03
    if linear.sum() < 0.08 * minority or (close and linear.sum() < 0.3 * minority):
        return "linear", "Linear models predict the answers about as well as any richer model does."
    if not close and fewer_mistakes(axes, curved) < _NONE and fewer_mistakes(axes, linear) < _CLEAR:
        return "axis-aligned", "Models of thresholds predict the answers best."
    # Planes that vote pair by pair leave thin ties between classes, and the queries gather just there.
    if close or len(np.unique(closest.free_labels)) > 2:
        error, stray = _planes_errors(closest)
        if error < min(score.fidelity_error + 0.025, 0.06) and stray < 0.035 and len(labels) >= 300:
            return (
                "linear",
                f"A linear model for each pair of classes differs on only {percent(error)} of the scoring rows.",
            )
    if fewer_mistakes(richer, linear) > _CLEAR:
        return None, "No richer model clearly beats linear ones, and yet those are not shown to fit."
    if fewer_mistakes(curved, axes) > _NONE:
        return None, "Thresholds and curves predict the answers about equally well."
    if smooth.sum() > 1.25 * local.sum() or (smooth.sum() > 0.9 * local.sum() and smooth.mean() > 0.24):
        return "local", "Smooth models stall, and do no better than those that follow the nearest queries."
    return "smooth", "Smooth models predict the answers well, and clearly better than linear ones do."


@steady()
def _planes_errors(closest: ClosestCopy) -> tuple[float, float]:
    """How often a plane for each pair of classes contradicts the original, and the copy that it was fitted to.

    Tied votes go to the first class, as in libsvm. So that class's rows on the wrong side are dropped and the
    plane is fitted again.
    """
    classes, codes = np.unique(closest.free_labels, return_inverse=True)
    tested = np.vstack([closest.vectors, closest.free_vectors])
    votes = np.zeros((len(tested), len(classes)))
    for first, second in combinations(range(len(classes)), 2):
        rows = np.isin(codes, [first, second])
        vectors, labels = closest.free_vectors[rows].astype(np.float32), codes[rows]
        for _ in range(6 if 2 < len(classes) <= 12 else 1):
            plane = fit_softmax(vectors, labels, 1e-3)
            kept = (labels == second) | (plane.predict(vectors) == first)
            if kept.all() or first not in labels[kept]:
                break
            vectors, labels = vectors[kept], labels[kept]
        votes[np.arange(len(votes)), plane.predict(tested)] += 1
    scored, free = np.split(classes[votes.argmax(axis=1)], [len(closest.vectors)])
    return float(np.mean(scored != closest.score.original_labels)), float(
        np.mean(free != closest.free_labels)
    )
