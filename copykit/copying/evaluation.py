"""Choosing the rows that a copy is scored on, and labelling them."""

import warnings
from collections.abc import Callable
from dataclasses import replace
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
        rows = synthetic_rows(
            queries.space, _SYNTHETIC_ROWS if n_rows is None else check_count("n_rows", n_rows), seed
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
        _check_shared_class(truth, queries.y.to_numpy())
    copied = predict(rows)  # first, so that rows which the copy cannot take cost nothing
    score = replace(Score.of(box, queries, rows, copied, synthetic=synthetic), true_labels=truth, seed=seed)
    if truth is not None:
        check_same_classes(truth, score.original_labels, queries.y.unique())
    for caution in score.cautions:
        warnings.warn(caution, CopykitWarning, stacklevel=4)
    return score


def check_same_classes(truth: np.ndarray, answers: np.ndarray, other_answers: Any = ()) -> None:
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
    rng = stream(seed, "evaluation")
    return space.decode(np.vstack([space.draw(_BATCH, rng) for _ in range(-(-n // _BATCH))])[:n])
