"""Training on more rows than the queries: those that the sampler's surrogates label for free, or a stream of paid ones.

The adaptive sampler's queries crowd the boundary, which misleads a tree or a neighbour vote. So a copy is one of the
surrogates, or else learns also from typical rows that the surrogates label.
"""

from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from copykit._core.errors import BoxError, listed
from copykit._core.progress import Progress, Step
from copykit._core.seeds import draw_seed, rng_for
from copykit._core.threads import in_threads
from copykit._core.validation import ColumnName
from copykit.blackbox import BlackBox
from copykit.samplers import Queries
from copykit.samplers.surrogates.models import Task
from copykit.samplers.surrogates.population import Teacher, studied
from copykit.samplers.surrogates.small_trees import smallest
from copykit.space import FeatureSpace, Points, embed, owners

_CHUNK = 10_000
#: A tree gets so many free rows for each query, and at most so many. Other kinds get so many, up to one chunk.
_FOR_A_TREE, _MOST_FOR_A_TREE, _FOR_OTHERS = 150, 500_000, 10
#: The most cells in all of them.
_MOST_CELLS = 5_000_000
#: Priors are corrected if a linear model would have more weights than this for each answer.
_SHORT_OF_ANSWERS = 0.1
#: A tree loses the free rows nearest to the boundary: this part of its own error, and at most this share.
_DROPPED_FOR_ERROR, _MOST_DROPPED = 0.7, 0.6
#: A tree's free rows have so many levels in each number, over its error. Each of the two has a floor.
_LEVELS_FOR_ERROR, _LEAST_LEVELS, _LEAST_ERROR = 20, 100, 0.004
#: Rows in a batch of a stream.
_BATCH = 2_000
_TEACHERS: WeakKeyDictionary[Queries, Teacher] = WeakKeyDictionary()


def finished_teacher(queries: Queries) -> Teacher | None:
    """The adaptive sampler's leading surrogates, fitted thoroughly on all the queries. Copies of them share it."""
    if not queries.teachers:
        return None
    if queries not in _TEACHERS:
        space, rng = queries.space, rng_for(queries.seed, "teacher")
        committee, population, _ = queries.teachers[-1]
        rows = studied(labels := queries.y.to_numpy())
        vectors = embed(space, queries.points[rows], np.float32)
        committee = committee.finished(
            Task(vectors, labels[rows], draw_seed(rng), private=queries.private[rows])
        )
        weights_per_answer = len(committee.classes) * len(space) / queries.n_queries  # of a linear model
        if queries.reference is None and weights_per_answer > _SHORT_OF_ANSWERS:
            typical = embed(space, space.draw(2_000, rng), np.float32)
            committee = committee.evened(typical, min(weights_per_answer, 1))
        _TEACHERS[queries] = Teacher(committee, population, queries.n_queries)
    return _TEACHERS[queries]


def hiding(queries: Queries, features: list[ColumnName]) -> Queries:
    """The same queries, with the same teacher, for copies that do without the `features`."""
    settings = {key: value for key, value in queries.settings.items() if key != "without"}
    marked = replace(queries, settings=settings | ({"without": features} if features else {}))
    if queries in _TEACHERS:
        _TEACHERS[marked] = _TEACHERS[queries]
    return marked


def standing_teacher(queries: Queries) -> Teacher | None:
    """The leading surrogates as the sampler left them, if they know every class."""
    if not queries.teachers or not (last := queries.teachers[-1]).committee.surrogates:
        return None
    knows_all = len(last.committee.classes) == queries.y.nunique()
    return last._replace(committee=last.committee.leading()) if knows_all else None


def taught_model(
    queries: Queries, teacher: Teacher, into: str, rng: np.random.Generator
) -> tuple[str, BaseEstimator] | None:
    """The name and model of the surrogates, for "auto", or the smallest of their trees, if they give one for "tree"."""
    committee, population, _ = teacher
    if into == "auto":
        best = max(committee.shares, key=committee.shares.__getitem__)
        model = committee.as_model(embed(queries.space, queries.one_of_each_class()[0]))
        return best if len(committee.surrogates) == 1 else "blend", model
    if into == "tree" and committee.trees:
        return into, smallest(committee.trees, embed(queries.space, population.draw(_CHUNK, rng)))
    return None


def free_rows(
    teacher: Teacher, student: BaseEstimator, rng: np.random.Generator
) -> tuple[Points, np.ndarray]:
    """Typical rows with the teacher's labels, as many as `student` can use in some seconds."""
    while isinstance(student, Pipeline):
        student = student[-1]
    if isinstance(student, DecisionTreeClassifier):
        points, codes = _rows_for_a_tree(teacher, student, rng)
    else:
        points = _typical(teacher, min(_FOR_OTHERS * teacher.n_queries, _CHUNK), rng)
        codes = _scores(teacher, points).argmax(axis=1)
    return points, teacher.committee.classes[codes]


def _typical(teacher: Teacher, n: int, rng: np.random.Generator) -> Points:
    n = min(n, _MOST_CELLS // len(owners(teacher.population.space)))
    population = teacher.population.steered(teacher.committee, min(n, _CHUNK), rng)
    return np.vstack([population.draw(min(n, _CHUNK), rng) for _ in range(0, n, _CHUNK)])


def _scores(teacher: Teacher, points: Points) -> np.ndarray:
    def score(chunk: Points) -> np.ndarray:
        return teacher.committee.scores(embed(teacher.population.space, chunk, np.float32))

    return np.vstack(in_threads(score, np.split(points, range(_CHUNK, len(points), _CHUNK))))


def _rows_for_a_tree(
    teacher: Teacher, tree: DecisionTreeClassifier, rng: np.random.Generator
) -> tuple[Points, np.ndarray]:
    """Many rows and the positions of their classes, with no more detail than a tree can follow."""
    points = _typical(teacher, min(_FOR_A_TREE * teacher.n_queries, _MOST_FOR_A_TREE), rng)
    error = _tree_error(teacher, points[:_CHUNK])
    n_levels = max(int(_LEVELS_FOR_ERROR / max(error, _LEAST_ERROR)), _LEAST_LEVELS)
    points = _coarsened(teacher.population.space, points, n_levels)
    scores = _scores(teacher, points)
    codes = scores.argmax(axis=1)
    if tree.max_depth is not None or tree.max_leaf_nodes is not None:
        return points, codes
    # A tree that cannot follow the boundary spends its leaves on the rows nearest to it, to no gain.
    margins = np.diff(np.sort(scores, axis=1)[:, -2:], axis=1)[:, 0]
    share = min(_DROPPED_FOR_ERROR * error, _MOST_DROPPED)
    clear = pd.Series(margins).groupby(codes).rank(pct=True).to_numpy() >= share
    return points[clear], codes[clear]


def _tree_error(teacher: Teacher, points: Points) -> float:
    """How often a tree that learnt four fifths of `points` differs from the teacher on the others."""
    if not (cut := len(points) // 5):
        return 0
    vectors = embed(teacher.population.space, points, np.float32)
    codes = teacher.committee.scores(vectors).argmax(axis=1)
    tree = DecisionTreeClassifier(random_state=0).fit(vectors[cut:], codes[cut:])
    return 1 - tree.score(vectors[:cut], codes[:cut])


def _coarsened(space: FeatureSpace, points: Points, n_levels: int) -> Points:
    """`points`, in place, with each number at the nearest of its column's quantiles.

    A tree's fit weighs a cut between every two values that differ, so fewer values save about half its time.
    """
    for j in np.flatnonzero(space.numeric):
        present = ~np.isnan(points[:, j])
        if len(values := points[present, j]):
            levels = np.quantile(values[:_CHUNK], np.linspace(0, 1, n_levels), method="nearest")
            points[present, j] = levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)]
    return points


def stream_into(
    model: Pipeline, box: BlackBox, queries: Queries, n: int, rng: np.random.Generator, progress: Progress
) -> Iterator[int]:
    """Train `model` in place on `n` typical rows. Yields each batch's rows once it is learnt."""
    space, population, estimator = queries.space, queries.population, model[-1]
    # Only rows of whole numbers and categories come up twice, so only they are worth remembering.
    remember = bool((space.discrete | (space.low == space.high)).all())
    for start in range(0, n, _BATCH):
        if progress.cancelled:
            return
        points = population.draw(min(_BATCH, n - start), rng)
        rows = space.decode(points)
        labels = (
            box.predict(rows, purpose="training") if remember else box.predict_and_forget(rows, "training")
        )
        known = np.isin(labels, estimator.classes_)
        if known.any():
            estimator.partial_fit(embed(space, points[known]), labels[known])
        yield len(points)
        if not known.all():
            raise BoxError(
                f"The black box answered {listed(np.unique(labels[~known]))}, which the copy has never seen, and "
                "partial_fit cannot add a class. Make the first copy with more queries."
            )
        progress.report(Step("Streaming", start + len(points), n))
