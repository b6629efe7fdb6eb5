"""How the adaptive sampler spends a round. Each strategy in turn takes a share of the queries that are left."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from copykit._core.threads import steady
from copykit.samplers import choosing
from copykit.samplers.session import Session
from copykit.samplers.surrogates.committee import Committee
from copykit.samplers.surrogates.population import Population
from copykit.space import Points, embed, owners

#: The pool has so many typical rows for each query, within these limits, and one in ten more near known rows.
_POOL_FOR_A_QUERY, _LEAST_POOL, _MOST_POOL_CELLS, _ONE_NEAR_IN = 15, 200, 10_000_000, 10
#: A candidate is in doubt if no class has this probability. For a tree, the pool may grow so many times.
_SURE, _MOST_GROWTH = 0.8, 9
#: A class is scarce under this part of an even share. A round may add so many rows, and so many for each it has.
_SCARCE, _LEAST_GAIN, _GAIN_FOR_A_ROW = 0.3, 15, 5
#: Scarce classes get at most so many classes' even shares of a round, within these shares.
_SCARCE_CLASSES, _SCARCE_SHARES = 1.5, (0.1, 0.5)
#: The share for hidden classes. It is halved at this mean doubt, or at a tenth of that once this share is spent.
_HIDDEN, _KNOWN, _LATE = 0.85, 0.005, 0.7
#: The share for junctions, the most classes that meet in one, and the numbers that it takes for each of those.
_JUNCTIONS, _MOST_TIES, _NUMBERS_FOR_A_TIE = 0.9, 7, 4
#: Flatness is so many times the linear surrogates' share. Late rounds keep this part of the junctions.
_FLATNESS, _LATE_JUNCTIONS = 1.4, 0.25
#: One junction in so many is of all classes: more, while some class has under so many rows.
_ONE_OF_ALL_IN, _ONE_OF_ALL_AT_FIRST, _FEW_ROWS = 8, 3, 10
#: Those junctions start up to so many times as far from the mean as typical rows, and the others so many.
_FAR_START, _USUAL_START = 2, 1.3


@dataclass
class Round:
    """What the strategies work from. `scores` are the committee's for the `pool`, which begins with `typical` rows."""

    session: Session
    committee: Committee
    population: Population
    rng: np.random.Generator
    n: int
    typical: Points
    pool: Points
    scores: np.ndarray
    #: The queries that are not yet spoken for.
    left: int

    def share(self, part: float) -> int:
        return int(np.ceil(part * max(self.left, 0)))

    @property
    def counts(self) -> np.ndarray:
        """The queries of each class, in the committee's order."""
        return np.unique(self.session.labels, return_counts=True)[1]


@steady()
def choose_queries(
    session: Session, committee: Committee, population: Population, n: int, rng: np.random.Generator
) -> Points:
    """Candidates in order of merit. The first `n` that are new will be asked."""
    size = max(min(_POOL_FOR_A_QUERY * n, _room(session)), 2 * n, _LEAST_POOL)
    typical = population.draw(size, rng)
    pool = _pooled(session, typical, size // _ONE_NEAR_IN, rng)
    if len(pool) <= n or not len(typical):
        return pool
    scores = committee.scores(embed(session.space, pool, np.float32))
    now, parts = Round(session, committee, population, rng, n, typical, pool, scores, n), []
    for strategy in STRATEGIES:
        parts.append(strategy(now))
        now.left -= len(parts[-1])
    return np.vstack(parts)


def _room(session: Session) -> int:
    return _MOST_POOL_CELLS // len(owners(session.space))


def _pooled(session: Session, points: Points, n_near: int, rng: np.random.Generator) -> Points:
    evenly = 1 / np.bincount(session.codes)
    near = choosing.around_classes(session.space, session.points, session.codes, evenly, n_near, rng)
    return session.unasked(np.vstack([points, near]))


def widen_for_a_tree(now: Round) -> Points:
    """Trees that nearly agree differ only in thin slabs, so it takes more candidates to fill a round with doubts."""
    n_doubts, size = np.sum(softmax(now.scores, axis=1).max(axis=1) < _SURE), len(now.typical)
    more = min(int(size * (now.n / (n_doubts + 1) - 1)), _MOST_GROWTH * size, _room(now.session) // 2)
    if now.committee.share_of("small_trees") > 0.5 and more > _LEAST_POOL / 2:
        wider = np.vstack([now.pool, now.population.draw(more, now.rng)])
        now.pool = _pooled(now.session, wider, more // 2, now.rng)
        now.scores = now.committee.scores(embed(now.session.space, now.pool, np.float32))
    return now.pool[:0]


def grow_scarce_classes(now: Round) -> Points:
    """A class with few rows cannot yet sway the committee, so it is grown without its advice."""
    session, have = now.session, np.bincount(now.session.codes)
    lacking = np.clip(_SCARCE * have.mean() - have, 0, _LEAST_GAIN + _GAIN_FOR_A_ROW * have)
    if not lacking.any():
        return now.pool[:0]
    n = now.share(min(2 * lacking.sum() / now.n, np.clip(_SCARCE_CLASSES / len(have), *_SCARCE_SHARES)))
    return choosing.around_classes(session.space, session.points, session.codes, lacking, n, now.rng)


def seek_hidden_classes(now: Round) -> Points:
    """Once the boundary is nearly known, a class not yet found is the greater risk.

    It must be found early enough to be copied.
    """
    doubt = 1 - softmax(now.scores[: len(now.typical)], axis=1).max(axis=1).mean()
    known = _KNOWN if len(now.session.codes) < _LATE * now.session.n_queries else _KNOWN / 10
    if not (n := now.share(_HIDDEN / (1 + (doubt / known) ** 2))):
        return now.pool[:0]
    return choosing.unexplored(now.session.space, now.typical, now.session.points, n, now.rng)


def ask_at_junctions(now: Round) -> Points:
    """Junctions pay when the boundary is flat, or when the queries can pin down no more than a linear model anyway.

    Once each weight of that model has had an answer, the boundaries that typical rows meet matter more.
    """
    session, space, counts, rng = now.session, now.session.space, now.counts, now.rng
    most_ties = min(_MOST_TIES, len(counts), space.numeric.sum() // _NUMBERS_FOR_A_TIE)
    if most_ties <= 2:
        return now.pool[:0]
    n_weights = len(counts) * space.numeric.sum()
    flatness = min(
        max(_FLATNESS * now.committee.share_of("linear", "radial"), 2 * n_weights / session.n_queries), 1
    )
    smoothness = (1 - now.committee.share_of("boosting", "small_trees")) ** 2
    earliness = np.clip(2 - 2 * len(session.codes) / n_weights, _LATE_JUNCTIONS, 1)
    if not (n := now.share(_JUNCTIONS * flatness * smoothness * earliness)):
        return now.pool[:0]
    n_wide = n // (_ONE_OF_ALL_AT_FIRST if counts.min() < _FEW_ROWS else _ONE_OF_ALL_IN)
    wide = choosing.stretched(space, space.draw(n_wide, rng), _FAR_START, rng)
    usual = choosing.stretched(space, now.typical[: n - len(wide)], _USUAL_START, rng)
    ties = np.r_[
        np.full(len(wide), len(counts)), rng.integers(max(most_ties // 2, 2), most_ties + 1, len(usual))
    ]
    return choosing.junctions(space, now.committee, np.vstack([wide, usual]), ties, counts, rng)


def ask_the_most_doubtful(now: Round) -> Points:
    """All that is left, and more in reserve, since some candidates may have been asked before."""
    return now.pool[choosing.most_doubtful(now.scores, now.counts, now.rng)[: 2 * now.n]]


STRATEGIES: list[Callable[[Round], Points]] = [
    widen_for_a_tree,
    grow_scarce_classes,
    seek_hidden_classes,
    ask_at_junctions,
    ask_the_most_doubtful,
]
