"""From labelled queries to a fitted scikit-learn pipeline."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from copykit._core.errors import CopykitError, InputError
from copykit._core.seeds import draw_seed, rng_for
from copykit._core.threads import steady
from copykit.classifiers import Classifier
from copykit.copying.families import check_family, compare_families, make_estimator
from copykit.copying.teaching import finished_teacher, free_rows, standing_teacher, taught_model
from copykit.copying.without import voted_rows
from copykit.samplers import Queries
from copykit.samplers.surrogates.population import Teacher
from copykit.samplers.surrogates.thresholds import clear_thresholds
from copykit.space import FeatureSpace, embed, make_encoder, model_input, on_rows, owners

_MOST_CELLS, _MOST_PREDICTED = 2_000_000, 10_000
_MOST_CHECKED, _MOST_LOST = 1_000, 0.02
#: The kinds that are tried for a copy without some features, and the free rows that any other kind gets.
_STUDENTS, _MOST_FOR_SLOW_FITS = ("linear", "tree", "boosting", "mlp"), 10_000
#: The estimators of these modules keep weights or thresholds, and no rows.
_FORGETFUL = (
    "catboost", "lightgbm", "xgboost", "sklearn.compose", "sklearn.discriminant_analysis", "sklearn.ensemble",
    "sklearn.linear_model", "sklearn.model_selection", "sklearn.naive_bayes", "sklearn.neural_network",
    "sklearn.pipeline", "sklearn.preprocessing", "sklearn.tree",
)  # fmt: skip


class Trained(NamedTuple):
    model: Pipeline
    family: str
    candidates: pd.Series | None


def train(queries: Queries, into: Classifier) -> Trained:
    """Fit `into` on the kept queries, and on free rows if their sampler left a teacher. Their seed is its seed."""
    queries.require_two_classes()
    if queries.settings.get("without"):
        return _train_without(queries, into, _train(queries, "auto", finished_teacher(queries)))
    return _train(queries, into, finished_teacher(queries))


def train_quickly(queries: Queries, into: Classifier) -> Trained:
    """What a cancelled run has found: the surrogates as they stand, or else a fit on the queries alone."""
    queries.require_two_classes()
    hides, teacher = bool(queries.settings.get("without")), standing_teacher(queries)
    if teacher and (into == "auto" or hides):
        trained = _train(queries, "auto", teacher)
    else:
        trained = _train(queries, "tree" if into == "auto" or hides else into, None)
    return _train_without(queries, "tree" if into == "auto" else into, trained) if hides else trained


def _train_without(queries: Queries, into: Classifier, full: Trained) -> Trained:
    """A copy of the `full` copy's votes, in the space of the other features."""
    space, rng = queries.space.without(queries.settings["without"]), rng_for(queries.seed, "without")
    public = into != "auto" and _keeps_rows(make_estimator(into, queries.n_kept, 0))
    points, labels = voted_rows(full.model, queries, public, rng)
    rows = np.arange(len(labels))
    if into not in ("auto", *_STUDENTS):
        rows = np.union1d(rows[:_MOST_FOR_SLOW_FITS], np.unique(labels, return_index=True)[1])
    free = Queries.free(space, points[rows], labels[rows], queries.seed)
    if len(np.unique(labels)) < 2:
        return _train(free, "tree", None)
    if into != "auto":
        return _train(free, into, None)
    candidates = compare_families(embed(space, points), labels, rng, draw_seed(rng), _STUDENTS)
    return _train(free, candidates.index[0], None)._replace(candidates=candidates)


def _train(queries: Queries, into: Classifier, teacher: Teacher | None) -> Trained:
    check_family(into, queries.n_kept)
    space, rng = queries.space, rng_for(queries.seed, "training")
    seed, candidates = draw_seed(rng), None
    points, y = queries.points[queries.kept], queries.y.to_numpy()[queries.kept]
    if teacher is not None:
        if (
            into == "auto"
            and queries.holds(queries.population.draw(1_000, rng_for(seed, "cover"))).mean() > 0.5
        ):
            into = "tree"  # most rows have been asked, and a tree gives back every answer
        elif isinstance(into, str) and (taught := taught_model(queries, teacher, into, rng)):
            family, estimator = taught
            shares = pd.Series(teacher.committee.shares, name="weight").rename_axis("surrogate")
            model = _checked(estimator, queries, np.float32)
            return Trained(model, family, shares.sort_values(ascending=False) if into == "auto" else None)
        more_points, more_y = free_rows(teacher, make_estimator(into, len(y), seed), rng)
        new = ~queries.holds(more_points)  # a guess must not outvote a paid answer
        points, y = np.vstack([points, more_points[new]]), np.r_[y, more_y[new]]
    if queries.reference and into != "auto" and _keeps_rows(make_estimator(into, len(y), seed)):
        public = ~queries.reference.resembles(points)
        public[: queries.kept.sum()] &= ~queries.private[queries.kept]
        points, y = points[public], y[public]
    if into == "auto":
        candidates = compare_families(embed(space, points), y, rng, seed)
        into = candidates.index[0]
    family = into if isinstance(into, str) else type(into).__name__
    estimator, raw = make_estimator(into, len(y), seed), encodes_itself(into)
    try:
        rows = model_input(space, space.decode(points)) if raw else embed(space, points)
        with steady() if isinstance(into, str) else nullcontext():
            estimator.fit(rows, y)
        clear_thresholds(estimator, rows)
    except Exception as error:
        raise InputError(
            f"{family} could not be fitted on the queries. {type(error).__name__}: {error} The labels stay "
            "on the BlackBox, so another try with the same box and random_state is free."
        ) from error
    return Trained(
        Pipeline([("classify", estimator)]) if raw else _checked(estimator, queries, np.float64),
        family,
        candidates,
    )


def predict_rows(
    model: Pipeline, space: FeatureSpace, rows: pd.DataFrame, method: str = "predict"
) -> np.ndarray:
    """What a `method` of a copy's `model` gives, a batch at a time, so that the encoded rows take bounded memory."""
    size = int(np.clip(_MOST_CELLS // len(owners(space)), 100, _MOST_PREDICTED))
    batches = (rows.iloc[start : start + size] for start in range(0, len(rows), size))
    with steady():  # on a busy machine, boosting's threads wait on each other many times over
        return np.concatenate([getattr(model, method)(model_input(space, batch)) for batch in batches])


@steady()
def _checked(estimator: BaseEstimator, queries: Queries, dtype: DTypeLike) -> Pipeline:
    """`estimator` as a model of rows, once that answers the queries as well as it did on the vectors of its fit."""
    space, step = queries.space, len(queries.y) // _MOST_CHECKED + 1
    points, labels = queries.points[::step], queries.y.to_numpy()[::step]
    model, rows = on_rows(make_encoder(space), estimator), space.decode(points)
    learnt = np.sum(estimator.predict(embed(space, points, dtype)) == labels)
    kept = np.sum(predict_rows(model, space, rows) == labels)
    if learnt - kept > 2 + _MOST_LOST * len(labels):
        raise CopykitError(
            f"The copy does not answer as it was trained to. Of {len(labels):,} of its own queries, it got "
            f"{learnt:,} right in training and {kept:,} as rows. Choose another kind of copy: the labels stay on the "
            "BlackBox, so another try with the same box and random_state is free."
        )
    return model


def _keeps_rows(estimator: BaseEstimator) -> bool:
    """Whether a fitted estimator may hold its training rows, as neighbours and kernel machines do."""
    parts = [estimator, *estimator.get_params().values()]
    modules = {type(part).__module__ for part in parts if hasattr(part, "fit")}
    return not all(module.startswith(_FORGETFUL) for module in modules)


def encodes_itself(estimator: BaseEstimator) -> bool:
    """Whether a user's estimator picks its own columns, and so needs the rows as they are."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[0]
    return isinstance(estimator, ColumnTransformer)
