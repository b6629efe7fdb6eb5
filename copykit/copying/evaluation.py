"""Choosing the rows that a copy is scored on, and labelling them."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from copykit.blackbox import BlackBox, row_keys
from copykit.copying.score import Score
from copykit.errors import CopykitWarning, InputError, check_count, listed
from copykit.randomness import stream
from copykit.samplers import Queries
from copykit.space import FeatureSpace, true_labels

_SYNTHETIC_ROWS, _BATCH = 2_000, 1_000


def score_copy(
    predict: Callable[[Any], np.ndarray],
    box: BlackBox,
    queries: Queries,
    X: Any,
    y: Any,
    n_rows: int | None,
    seed: int,
) -> Score:
    """The work behind `Copy.evaluate`."""
    if X is None and y is not None:
        raise InputError("True labels need their rows: pass X too.")
    if X is not None and n_rows is not None:
        raise InputError("n_rows counts synthetic rows. Pass X or n_rows, not both.")
    if X is None:
        rows = _fresh_rows(
            queries, _SYNTHETIC_ROWS if n_rows is None else check_count("n_rows", n_rows), seed
        )
        if n_rows is None:  # as many as are paid for or can be
            costs = np.cumsum(~box.knows(rows, row_keys(rows)))
            rows = rows.head(max(int(np.sum(costs <= box.left)), 1))
        return score_rows(predict, box, queries, rows, None, True, seed)
    rows, truth = queries.space.conform(X), None if y is None else true_labels(X, y)
    usable = _played_no_part(queries, rows)
    score = score_rows(
        predict, box, queries, rows[usable], None if truth is None else truth[usable], False, seed
    )
    return replace(score, settings={"left_out": int((~usable).sum())})


def score_rows(
    predict: Callable[[Any], np.ndarray],
    box: BlackBox,
    queries: Queries,
    rows: pd.DataFrame,
    truth: Any,
    synthetic: bool,
    seed: int,
) -> Score:
    """The score on rows that are known to have played no part in the copy."""
    if truth is not None:
        check_same_classes(truth, queries.y.to_numpy())
    copied = predict(rows)  # first, so that rows which the copy cannot take cost nothing
    score = replace(Score.of(box, queries, rows, copied, synthetic=synthetic), true_labels=truth, seed=seed)
    for caution in score.cautions:
        warnings.warn(caution, CopykitWarning, stacklevel=4)
    return score


def check_same_classes(truth: np.ndarray, answers: np.ndarray) -> None:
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
    """The rows that score a copy with this seed, unless they turn out to be among its queries."""
    return pd.concat(islice(_draws(space, n, seed), -(-n // _BATCH)), ignore_index=True).head(n)


def _draws(space: FeatureSpace, n: int, seed: int) -> Iterator[pd.DataFrame]:
    """In equal batches, so that more rows begin with the same ones."""
    rng = stream(seed, "evaluation")
    return (space.decode(space.draw(_BATCH, rng)) for _ in range(20 * -(-n // _BATCH)))


def _fresh_rows(queries: Queries, n: int, seed: int) -> pd.DataFrame:
    found = []
    for rows in _draws(queries.space, n, seed):
        found.append(rows[~queries.holds(queries.space.encode(rows))])
        if sum(map(len, found)) >= n:
            break
    fresh = pd.concat(found, ignore_index=True).head(n)
    if fresh.empty:
        raise InputError(
            "The queries cover the whole space, so no fresh synthetic row is left. Pass real rows."
        )
    return fresh
