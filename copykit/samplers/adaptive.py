"""The rounds of the adaptive sampler."""

from dataclasses import dataclass, field

import numpy as np

from copykit._core.seeds import draw_seed
from copykit.samplers import choosing
from copykit.samplers.base import Sampler
from copykit.samplers.plain import Uniform
from copykit.samplers.session import Session
from copykit.samplers.strategies import choose_queries
from copykit.samplers.surrogates.committee import Committee
from copykit.samplers.surrogates.models import Task
from copykit.samplers.surrogates.population import Population, Teacher, studied
from copykit.space import Points, embed

#: A round has at least so many queries, or a third of them all.
_LEAST_ROUND = 25
#: The population learns where each class lies from so many draws.
_STEERING_DRAWS = 800
#: Exploring queries lie up to this many times as far from the mean as typical rows.
_STRETCH = 2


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
        size = max(-(-total // self.n_rounds), min(total // 3, _LEAST_ROUND), 1)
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
            population = population.steered(committee, _STEERING_DRAWS, rng)
            session.teachers.append(Teacher(committee, population, before))
            points = population.allowed(choose_queries(session, committee, population, n, rng))
            session.ask(session.unasked(points)[:n])
            if len(session.codes) - before < n / 2:  # a small space is running out of rows
                session.ask(_exploring(population, n, True, rng))
            new = slice(before, None)
            committee = committee.judged(embed(space, session.points[new], np.float32), session.labels[new])
            session.teachers[-1] = Teacher(committee, population, before)


def _exploring(population: Population, n: int, widely: bool, rng: np.random.Generator) -> Points:
    space = population.space
    wide = choosing.stretched(space, space.draw(n // 2, rng), _STRETCH, rng)
    if widely:
        wide[::3] = space.snap(Uniform().draw(space, len(wide[::3]), rng))
        wide[1::3] = choosing.aligned(space, len(wide[1::3]), rng)
    return np.vstack([population.draw(n - n // 2, rng), population.allowed(wide)])
