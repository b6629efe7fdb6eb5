"""Ways to choose a round's queries."""

import numpy as np
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances

from copykit.samplers.base import jitter, one_of_each
from copykit.samplers.plain import Uniform
from copykit.samplers.surrogates.committee import Committee
from copykit.space import FeatureSpace, Points, embed, layout

_MOST_COMPARED = 2_000
#: Near known rows, this share of points move by a step within these logarithms. Others redraw these shares of cells.
_MOVED, _LOG_STEPS, _REDRAWN = 0.4, (-2, -0.3), (0.15, 0.6)
#: An aligned point starts from one of so many quantiles, and is moved by up to so many deviations.
_QUANTILES, _MOST_MISALIGNED = 500, 0.5
#: An unexplored point is the farthest of so few candidates, since a hidden class may lie in the middle.
_AMONG = 2
#: The share of unexplored points that come from the whole range, and not from typical rows.
_WIDE = 0.2
#: The bonus for a scarce class counts it as so many rows more. Chance may reorder doubts by about so many nats.
_ADDED_ROWS, _CHANCE = 5, 0.25


def stretched(space: FeatureSpace, points: Points, most: float, rng: np.random.Generator) -> Points:
    """Each point up to `most` times as far from the mean."""
    far = space.mean + (points - space.mean) * rng.uniform(1, most, (len(points), 1))
    return space.snap(np.where(space.numeric, far, points))


def aligned(space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
    """Points at about the same quantile in every number. Real rows often are, and independent draws never."""
    points = space.draw(n, rng)
    ranked = np.sort(space.draw(_QUANTILES, rng), axis=0)
    points = np.where(space.numeric, rng.choice(ranked, n), points)
    return jitter(space, points, rng.uniform(0, _MOST_MISALIGNED, n), rng)


def around_classes(
    space: FeatureSpace, asked: Points, codes: np.ndarray, want: np.ndarray, n: int, rng: np.random.Generator
) -> Points:
    """Points near known rows of each class, in proportion to `want`.

    Some move a little in every column. The others draw some columns afresh, which shows those that do not matter.
    """
    anchors = asked[one_of_each(codes, rng.choice(len(want), n, p=want / want.sum()), rng)]
    moved = jitter(space, anchors, np.exp(rng.uniform(*_LOG_STEPS, n)), rng)
    crossed = np.where(
        rng.random(anchors.shape) < rng.uniform(*_REDRAWN, (n, 1)), space.draw(n, rng), anchors
    )
    return np.where(rng.random((n, 1)) < _MOVED, moved, crossed)


def unexplored(
    space: FeatureSpace, typical: Points, asked: Points, n: int, rng: np.random.Generator
) -> Points:
    """`n` points far from every query: each is the farthest of a few candidates."""
    wide = int(n * _WIDE)
    pool = np.vstack(
        [
            typical[rng.integers(len(typical), size=_AMONG * (n - wide))],
            space.snap(Uniform().draw(space, _AMONG * wide, rng)),
        ]
    )
    known = embed(space, asked[rng.permutation(len(asked))[:_MOST_COMPARED]], np.float32)
    parts = np.array_split(embed(space, pool, np.float32), len(pool) // _MOST_COMPARED + 1)
    distances = np.concatenate([euclidean_distances(part, known, squared=True).min(axis=1) for part in parts])
    return pool[_AMONG * np.arange(n) + distances.reshape(n, _AMONG).argmax(axis=1)]


def most_doubtful(scores: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positions in order of doubt, with a bonus for classes that have few rows, and a little chance."""
    chances = softmax(scores.astype(float), axis=1)
    worth = (1 - chances.max(axis=1)) * (chances / np.sqrt(counts + _ADDED_ROWS)).sum(axis=1)
    return np.argsort(-np.log(worth + 1e-15) - _CHANCE * rng.gumbel(size=len(worth)), kind="stable")


def junctions(
    space: FeatureSpace, committee: Committee, points: Points, ties: np.ndarray, counts: np.ndarray,
    rng: np.random.Generator,
) -> Points:  # fmt: skip
    """Move each point to where `ties` classes meet, scarce ones above all, by the better linear surrogate.

    An answer there chooses among many classes, and so tells several times as much as one on a boundary.
    A point where all known classes tie is where an unknown one would show.
    """
    name = max(sorted({"radial", "linear"} & set(committee.surrogates)), key=committee.share_of)
    columns = np.flatnonzero(space.numeric)
    surrogate = committee.surrogates[name]
    slopes = (surrogate[-1] if name == "radial" else surrogate).coef_[
        :, np.searchsorted(layout(space).numbers.features, columns)
    ]
    inverse = np.linalg.pinv(slopes - slopes.mean(axis=0), rcond=1e-3).T * space.std[columns]
    scores = surrogate.decision_function(embed(space, points))
    ranks = np.argsort(np.argsort(np.log(counts) - rng.gumbel(size=scores.shape), axis=1), axis=1)
    level = np.sort(scores, axis=1)[:, [-2]]
    wanted = np.where(ranks < ties[:, None], level, np.minimum(scores, level))
    for _ in range(3):  # clipping and rounding undo a part of each step
        points[:, columns] += (wanted - surrogate.decision_function(embed(space, points))) @ inverse
        points = space.snap(points)
    return points
