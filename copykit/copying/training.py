"""From labelled queries to a fitted scikit-learn pipeline."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from copykit.copying.families import check_family, compare_families, make_estimator
from copykit.copying.teaching import free_rows, taught_model
from copykit.errors import BoxError, InputError
from copykit.fitting import in_threads, side_by_side
from copykit.randomness import draw_seed, stream
from copykit.samplers import Queries
from copykit.space import embed, make_encoder, model_input, on_rows


class Trained(NamedTuple):
    model: Pipeline
    family: str
    candidates: pd.Series | None


def train(queries: Queries, into: Any) -> Trained:
    """Fit `into` on the kept queries, and on free rows if their sampler left a teacher. Their seed is its seed."""
    if queries.y.nunique() < 2:
        raise BoxError(f"There is no boundary to copy. {queries.cautions[0]}")
    check_family(into, queries.n_kept)
    space, rng = queries.space, stream(queries.seed, "training")
    seed, candidates = draw_seed(rng), None
    points, y = space.encode(queries.X[queries.kept]), queries.y.to_numpy()[queries.kept]
    if queries.teacher is not None:
        if (
            into == "auto"
            and queries.holds(queries.population.draw(1_000, stream(seed, "cover"))).mean() > 0.5
        ):
            into = "tree"  # most rows have been asked, and a tree gives back every answer
        elif isinstance(into, str) and (taught := taught_model(queries, into, rng)):
            family, estimator = taught
            trust = pd.Series(queries.teacher.committee.trust, name="trust").rename_axis("guide")
            model = on_rows(make_encoder(space), estimator)
            return Trained(model, family, trust.sort_values(ascending=False) if into == "auto" else None)
        more_points, more_y = free_rows(
            queries.teacher, make_estimator(into, len(y), seed), queries.cancelled, rng
        )
        new = ~queries.holds(more_points)  # a guess must not outvote a paid answer
        points, y = np.vstack([points, more_points[new]]), np.r_[y, more_y[new]]
    if into == "auto":
        candidates = compare_families(embed(space, points), y, rng, seed)
        into = candidates.index[0]
    family = into if isinstance(into, str) else type(into).__name__
    estimator, raw = make_estimator(into, len(y), seed), encodes_itself(into)
    try:
        rows = model_input(space, space.decode(points)) if raw else embed(space, points)
        (side_by_side if isinstance(into, str) else in_threads)(lambda each: each.fit(rows, y), [estimator])
    except Exception as error:
        raise InputError(
            f"{family} could not be fitted on the queries. {type(error).__name__}: {error} The labels stay "
            "on the BlackBox, so another try with the same box and random_state is free."
        ) from error
    return Trained(
        Pipeline([("classify", estimator)]) if raw else on_rows(make_encoder(space), estimator),
        family,
        candidates,
    )


def encodes_itself(estimator: Any) -> bool:
    """Whether a user's estimator picks its own columns, and so needs the rows as they are."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[0]
    return isinstance(estimator, ColumnTransformer)
