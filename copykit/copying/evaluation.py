"""Choosing the rows that a copy is scored on, and labelling them."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from copykit._core.errors import CopykitWarning, InputError, listed
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.validation import ColumnName, Labels, Rows, check_count
from copykit.blackbox import BlackBox, Model
from copykit.copying.score import Score
from copykit.samplers import Queries, Session
from copykit.space import FeatureSpace, as_frame, declared_categorical, true_labels

_SYNTHETIC_ROWS, _BATCH = 2_000, 1_000


def score_copy(
    predict: Callable[[Rows], np.ndarray],
    box: BlackBox,
    queries: Queries,
    X: Rows,
    y: Labels,
    n_rows: int | None,
    seed: int,
) -> Score:
    """The work behind `Copy.evaluate`."""
    if X is None and y is not None:
        raise InputError("True labels need their rows: pass X too.")
    if X is not None and n_rows is not None:
        raise InputError("n_rows counts synthetic rows. Pass X or n_rows, not both.")
    if X is None:
        rows = synthetic_rows(
            queries.space, _SYNTHETIC_ROWS if n_rows is None else check_count("n_rows", n_rows), seed
        )
        if n_rows is None:  # as many as are paid for or can be
            costs = np.cumsum(~box.knows(rows))
            rows = rows.head(max(int(np.sum(costs <= box.left)), 1))
        return score_rows(predict, box, queries, rows, None, True, seed)
    rows, truth = queries.space.conform(X), None if y is None else true_labels(X, y)
    usable = _played_no_part(queries, rows)
    score = score_rows(
        predict, box, queries, rows[usable], None if truth is None else truth[usable], False, seed
    )
    return replace(score, settings={"left_out": int((~usable).sum())})


def score_rows(
    predict: Callable[[Rows], np.ndarray],
    box: BlackBox,
    queries: Queries,
    rows: pd.DataFrame,
    truth: np.ndarray | None,
    synthetic: bool,
    seed: int,
) -> Score:
    """The score on rows that are known to have played no part in the copy."""
    if truth is not None:
        _check_shared_class(truth, queries.y.to_numpy())
    copied = predict(rows)  # first, so that rows which the copy cannot take cost nothing
    score = replace(Score.of(box, queries, rows, copied, synthetic=synthetic), true_labels=truth, seed=seed)
    if truth is not None:
        check_same_classes(truth, score.original_labels, queries.y.unique())
    warn_of(score, stacklevel=5)
    return score


def warn_of(score: Score, stacklevel: int = 3) -> None:
    for caution in score.cautions:
        warnings.warn(caution, CopykitWarning, stacklevel=stacklevel)


def check_same_classes(truth: np.ndarray, answers: np.ndarray, other_answers: ArrayLike = ()) -> None:
    """Refuse true labels that are coded unlike the `answers` to the same rows, such as 1 and 2 against 0 and 1.

    A model may never give some class, and a sample may lack one. Both together, in a model that does no better
    than a constant, are a difference of names.
    """
    true, given = set(truth.tolist()), {*answers.tolist(), *np.asarray(other_answers).tolist()}
    constant = pd.Series(truth).value_counts().max()
    if true - given and given - true and np.sum(answers.astype(object) == truth) <= constant:
        _check_shared_class(truth, answers)
        raise InputError(
            f"The true labels ({listed(sorted(true, key=str))}) and the black box's answers "
            f"({listed(sorted(given, key=str))}) seem to be coded differently. Give them the same names."
        )


def _check_shared_class(truth: np.ndarray, answers: np.ndarray) -> None:
    if not set(truth.tolist()) & set(answers.tolist()):
        raise InputError(
            f"The true labels ({listed(pd.unique(truth))}) and the black box's answers "
            f"({listed(pd.unique(answers))}) share no class. Give them the same names."
        )


def _played_no_part(queries: Queries, rows: pd.DataFrame) -> np.ndarray:
    """Leave out the reference, and the training queries unless they may well be real rows too.

    Among whole numbers and categories, real rows and queries coincide by chance, and dropping
    those would leave an unfair sample.
    """
    points = queries.space.encode(rows)
    asked, continuous = queries.holds(points), queries.space.continuous(points)
    if (asked & continuous).all() or rows.equals(queries.X):
        raise InputError("These rows are the copy's own training queries. Evaluate on others, or pass none.")
    if (steering := queries.steered_by(rows)).all():
        raise InputError("These rows are the copy's own reference. Evaluate on others, or pass none.")
    return ~(asked & continuous) & ~steering


def synthetic_rows(space: FeatureSpace, n: int, seed: int) -> pd.DataFrame:
    """The rows that score a copy with this seed, drawn in equal batches so that more rows begin with the same ones.

    They are drawn independently of the queries. In a small space some equal a query by chance, and stay: without
    them, only the space's rarest rows would be left to score.
    """
    rng = rng_for(seed, "evaluation")
    return space.decode(np.vstack([space.draw(_BATCH, rng) for _ in range(-(-n // _BATCH))])[:n])


def hold_out(
    box: Model,
    X: Rows,
    y: Labels | None = None,
    *,
    n_rows: int = 500,
    categorical: Iterable[ColumnName] = (),
    random_state: RandomState = None,
) -> tuple[FeatureSpace, pd.DataFrame, np.ndarray | None]:
    """Describe the columns that a model takes, and set rows aside to score its copy on.

    Parameters
    ----------
    box : BlackBox, estimator, callable, str or path
        The model, or anything that `BlackBox` takes.
    X : DataFrame or array-like of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,), optional
        The true labels of `X`.
    n_rows : int, default=500
        The most rows to set aside. They are at most half of `X`.
    categorical : list of column names, optional
        Columns whose values are all kept as categories, such as numeric codes.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one.

    Returns
    -------
    space : FeatureSpace
        The columns of `X` that the model takes.
    X_test : DataFrame
        The rows that were set aside.
    y_test : ndarray or None
        Their labels.
    """
    space = space_of(BlackBox.of(box), X, categorical)
    truth = None if y is None else true_labels(X, y)
    order = rng_for(resolve_seed(random_state), "split").permutation(
        check_count("The number of real rows", len(X), least=10)
    )
    held = order[: min(check_count("n_rows", n_rows), len(X) // 2)]
    return space, space.conform(X).take(held), None if truth is None else truth[held]


def space_of(box: BlackBox, X: Rows, categorical: Iterable[ColumnName]) -> FeatureSpace:
    """The space of `X`, without the columns that the model is known not to take.

    Every row counts: half a table would lack rare categories and far values, and make common ones look personal.
    """
    table = as_frame(X)
    declared = declared_categorical(table, categorical)
    if not hasattr(X, "columns"):
        return FeatureSpace.from_data(X, categorical=declared)
    inputs = box.inputs_among(table)
    return FeatureSpace.from_data(table[inputs], categorical=[name for name in declared if name in inputs])


class Watch:
    """Scores the sampler's surrogates on the rows that `evaluate` will use: `X`, or else `n_rows` synthetic ones.

    So watching costs no query of its own, and changes no result.
    """

    def __init__(self, box: BlackBox, space: FeatureSpace, X: Rows, n_rows: int, seed: int) -> None:
        self._box, self._space, self._seed = box, space, seed
        self._rows = synthetic_rows(space, n_rows, seed) if X is None else space.conform(X)
        self._errors: dict[int, float] = {}

    @contextmanager
    def planning(self, n_queries: int) -> Iterator[None]:
        """Around the copying and the scoring. A budget that cannot pay for both copy and score is refused first."""
        with self._box.run(self._seed, self._space):
            self._box.require(n_queries + len(self._rows))
            yield

    def errors(self, session: Session) -> pd.Series:
        """The error at each count of queries that has been seen, this one included."""
        if session.teachers:
            teacher, answers = session.teachers[-1], self._box.predict(self._rows, purpose="evaluation")
            self._errors[teacher.n_queries] = teacher.error(self._rows, answers)
        return pd.Series(self._errors, dtype=float)
