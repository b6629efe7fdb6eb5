"""Feeding an estimator batch by batch, keeping none of the rows."""

from collections.abc import Iterator

import numpy as np
from sklearn.pipeline import Pipeline

from copykit.blackbox import BlackBox, row_keys
from copykit.errors import BoxError, listed
from copykit.progress import Progress, Step
from copykit.samplers import Queries
from copykit.space import embed

_BATCH = 2_000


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
        labels = box.answer(rows, row_keys(rows), "training", remember=remember)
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
