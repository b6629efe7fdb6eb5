"""The rounds of the adaptive sampler."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from copykit._core.seeds import draw_seed
from copykit._core.threads import steady
from copykit.samplers import choosing
from copykit.samplers.base import Sampler
from copykit.samplers.plain import Uniform
from copykit.samplers.session import Session
from copykit.samplers.surrogates.committee import Committee
from copykit.samplers.surrogates.models import Task
from copykit.samplers.surrogates.population import Population, Teacher, studied
from copykit.space import Points, embed, owners

_MOST_POOL_CELLS = 10_000_000


@dataclass(frozen=True)
class Adaptive(Sampler):
    """Explore; then each round fit several surrogates, and ask where those that have predicted best are least sure.

    Parameters
    ----------
    n_rounds : int, default=16
        The most rounds. Fewer take less time, and give a worse copy.
    """

    n_rounds: int = field(default=16, compare=False, repr=False)

    def run(self, session: Session, rng: np.random.Generator) -> None:
        space, total = session.space, session.n_queries
        size = max(-(-total // self.n_rounds), min(total // 3, 25), 1)
        committee, population = Committee(), Population(space, session.reference)
        if session.teachers:
            committee, population = session.teachers[-1].committee, session.teachers[-1].population
        while session.left:
            n, before = min(size, session.left), len(session.codes)
            if len(session.classes) < 2:
                session.ask(_exploring(population, n, before > 0, rng))
                continue
            rows = studied(session.codes)
            vectors = embed(space, session.points[rows], np.float32)
            task = Task(vectors, session.labels[rows], draw_seed(rng), private=session.private[rows])
            committee = committee.refitted(task)
            population = population.steered(committee, 1_500, rng)
            session.teachers.append(Teacher(committee, population, before))
            points = population.allowed(_round(session, committee, population, n, rng))
            session.ask(session.unasked(points)[:n])
            if len(session.codes) - before < n / 2:  # a small space is running out of rows
                session.ask(_exploring(population, n, True, rng))
            new = slice(before, None)
            committee = committee.judged(embed(space, session.points[new], np.float32), session.labels[new])
            session.teachers[-1] = Teacher(committee, population, before)


def _exploring(population: Population, n: int, widely: bool, rng: np.random.Generator) -> Points:
    space = population.space
    wide = choosing.stretched(space, space.draw(n // 2, rng), 2, rng)
    if widely:
        wide[::2] = space.snap(Uniform().draw(space, len(wide[::2]), rng))
    return np.vstack([population.draw(n - n // 2, rng), population.allowed(wide)])


@steady()
def _round(
    session: Session, committee: Committee, population: Population, n: int, rng: np.random.Generator
) -> Points:
    """Candidates in order of merit. The first `n` that are new will be asked."""
    space, asked, codes = session.space, session.points, session.codes
    counts = np.unique(session.labels, return_counts=True)[1]  # in the committee's order of classes
    room = _MOST_POOL_CELLS // len(owners(space))
    typical = population.draw(size := max(min(15 * n, room), 2 * n, 200), rng)

    def pooled(points: Points, n_near: int) -> Points:
        near = choosing.around_classes(space, asked, codes, 1 / np.bincount(codes), n_near, rng)
        return session.unasked(np.vstack([points, near]))

    if len(pool := pooled(typical, size // 10)) <= n or not len(typical):
        return pool
    scores = committee.scores(embed(space, pool, np.float32))
    # Trees that nearly agree differ only in thin slabs, so it takes more candidates to fill a round with doubts.
    doubts = np.sum(softmax(scores, axis=1).max(axis=1) < 0.8)
    more = min(int(size * (n / (doubts + 1) - 1)), 9 * size, room // 2)
    if committee.shares["small_trees"] > 0.5 and more > 100:
        pool = pooled(np.vstack([pool, population.draw(more, rng)]), more // 2)
        scores = committee.scores(embed(space, pool, np.float32))
    order = choosing.most_doubtful(scores, counts, rng)
    smooth = (1 - committee.shares["boosting"] - committee.shares["small_trees"]) ** 2
    most_ties = min(7, len(counts), space.numeric.sum() // 4)
    parts: list[Points] = []

    def share(part: float) -> int:
        """That part of the queries which are not yet spoken for."""
        return int(np.ceil(part * max(n - sum(map(len, parts)), 0)))

    # A class with few rows cannot yet sway the committee, so it is grown without its advice.
    # The cap keeps a class that does not grow from taking every round.
    have = np.bincount(codes)
    lacking = np.clip(0.3 * len(codes) / len(have) - have, 0, 15 + 5 * have)
    if lacking.any():
        growing = share(min(2 * lacking.sum() / n, max(1.5 / len(have), 0.1), 0.5))
        parts.append(choosing.around_classes(space, asked, codes, lacking, growing, rng))

    if outlying := share(0.1):
        parts.append(choosing.unexplored(space, typical, asked, outlying, 8, rng))

    # Once the boundary is nearly known, a class not yet found is the greater risk. It must be found early
    # enough to be copied, and may lie in the middle, where the farthest of many candidates seldom does.
    doubt = 1 - softmax(scores[: len(typical)], axis=1).max(axis=1).mean()
    known = 0.005 if len(codes) < 0.7 * session.n_queries else 0.0005
    if hunting := share(0.85 / (1 + (doubt / known) ** 2)):
        parts.append(choosing.unexplored(space, typical, asked, hunting, 2, rng))

    # Junctions pay when the boundary is flat, or when the queries can pin down no more than a linear model anyway.
    # Once each weight of that model has had an answer, the boundaries that typical rows meet matter more.
    weights = len(counts) * space.numeric.sum()
    flat = min(
        max(1.4 * (committee.shares["linear"] + committee.shares["radial"]), 2 * weights / session.n_queries),
        1,
    )
    if most_ties > 2 and (
        tied := share(0.9 * flat * smooth * np.clip(2 - 2 * len(codes) / weights, 0.25, 1))
    ):
        wide = choosing.stretched(space, space.draw(tied // (3 if have.min() < 10 else 8), rng), 2, rng)
        usual = choosing.stretched(space, typical[: tied - len(wide)], 1.3, rng)
        some = rng.integers(max(most_ties // 2, 2), most_ties + 1, len(usual))
        ties = np.r_[np.full(len(wide), len(counts)), some]
        parts.append(choosing.junctions(space, committee, np.vstack([wide, usual]), ties, counts, rng))

    if bisected := min(share(0.85 * smooth), 5_000):
        parts.append(choosing.onto_boundary(space, committee, pool, scores, order[:bisected], rng))
    return np.vstack([*parts, pool[order[bisected : bisected + 2 * n]]])
