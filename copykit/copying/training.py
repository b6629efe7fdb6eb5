"""From labelled queries to a fitted scikit-learn pipeline."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline

from copykit.copying.encoding import encodes_itself, make_encoder, model_input
from copykit.copying.families import check_family, compare_families, make_estimator
from copykit.errors import BoxError, InputError
from copykit.fitting import steady
from copykit.randomness import draw_seed, stream
from copykit.samplers import Queries


class Trained(NamedTuple):
    model: Pipeline
    family: str
    candidates: pd.Series | None


def train(queries: Queries, into: Any) -> Trained:
    """Fit `into` on the kept queries. Their seed is its seed."""
    if queries.y.nunique() < 2:
        raise BoxError(f"There is no boundary to copy. {queries.cautions[0]}")
    check_family(into, queries.n_kept)
    rng = stream(queries.seed, "training")
    seed, candidates = draw_seed(rng), None
    rows, y = model_input(queries.space, queries.X[queries.kept]), queries.y.to_numpy()[queries.kept]
    encoder = None if encodes_itself(into) else make_encoder(queries.space)
    vectors = rows if encoder is None else encoder.fit_transform(rows)
    if into == "auto":
        candidates = compare_families(vectors, y, rng, seed)
        into = candidates.index[0]
    family = into if isinstance(into, str) else type(into).__name__
    estimator = make_estimator(into, len(y), seed)
    try:
        with steady() if isinstance(into, str) else nullcontext():
            estimator.fit(vectors, y)
    except Exception as error:
        raise InputError(
            f"{family} could not be fitted on the queries. {type(error).__name__}: {error} The labels stay "
            "on the BlackBox, so another try with the same box and random_state is free."
        ) from error
    steps = [("encode", encoder), ("classify", estimator)]
    return Trained(Pipeline([step for step in steps if step[1] is not None]), family, candidates)
