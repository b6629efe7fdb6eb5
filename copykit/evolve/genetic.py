"""NSGA-II and MOEA/D from pymoo, one generation at a time. They know nothing of what the genes mean."""

from collections.abc import Callable, Iterator

import numpy as np
from pymoo.algorithms.moo.moead import ParallelMOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.algorithm import Algorithm
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.pm import PM
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from copykit._core.seeds import draw_seed
from copykit.evolve.contest import CandidateScores

#: Mixing the objectives narrows dominance to a cone, so effort goes where the gap is widest.
_FOCUS = np.array([[1, 0.8], [0.8, 1]])


def _nsga2(size: int, **operators: object) -> Algorithm:
    return NSGA2(size, eliminate_duplicates=False, **operators)


def _moead(size: int, **operators: object) -> Algorithm:
    shares = np.linspace(0, 1, size)
    return ParallelMOEAD(np.column_stack([shares, 1 - shares]), n_neighbors=min(15, size), **operators)


ALGORITHMS: dict[str, Callable[..., Algorithm]] = {"nsga2": _nsga2, "moead": _moead}


class _Mutation(Mutation):
    def __init__(self, mutate: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__()
        self.mutate = mutate

    def _do(self, problem: Problem, X: np.ndarray, **_: object) -> np.ndarray:
        return self.mutate(X)


def real_operators() -> tuple[Crossover, Mutation]:
    """Simulated binary crossover and polynomial mutation, as pymoo's NSGA-II has them. The report gives no settings."""
    return SBX(prob=0.9, eta=15), PM(eta=20)


def own_operators(
    mutate: Callable[[np.ndarray], np.ndarray], crossing: float = 0.9
) -> tuple[Crossover, Mutation]:
    return UniformCrossover(prob=crossing), _Mutation(mutate)


def objectives(standing: CandidateScores, raw: bool) -> np.ndarray:
    """What pymoo minimises. The `raw` form is the report's, which rewards a rival below chance."""
    return np.column_stack([standing.penalty - standing.favoured, standing.rival if raw else standing.bar])


def pareto_set(standing: CandidateScores, raw: bool = False) -> np.ndarray:
    """One candidate for each point of the front, by rising accuracy of the favoured classifier."""
    points, firsts = np.unique(objectives(standing, raw), axis=0, return_index=True)
    return firsts[np.sort(NonDominatedSorting().do(points, only_non_dominated_front=True))][::-1]


def generations(
    algorithm: str,
    start: np.ndarray,
    operators: tuple[Crossover, Mutation],
    judge: Callable[[np.ndarray], CandidateScores],
    rng: np.random.Generator,
    *,
    raw: bool = False,
) -> Iterator[tuple[np.ndarray, CandidateScores]]:
    """Each generation's genes and standing, without end.

    Unless `raw`, parents are judged again beside their children, so that none lives on one lucky score.
    """
    search = ALGORITHMS[algorithm](len(start), sampling=start, crossover=operators[0], mutation=operators[1])
    search.setup(
        Problem(start.shape[1], n_obj=2, xl=0, xu=1), termination=NoTermination(), seed=draw_seed(rng)
    )
    while True:
        children = search.ask()
        judged = (
            children
            if raw or search.pop is None or not len(search.pop)
            else search.pop.merge(search.pop, children)
        )
        standing = judge(judged.get("X"))
        points = objectives(standing, raw) @ (np.eye(2) if raw else _FOCUS)
        for member, point, *own in zip(judged, points, *map(np.transpose, standing), strict=True):
            member.F, member.data["standing"] = point, own
        search.tell(infills=children)
        fields = zip(*(member.data["standing"] for member in search.pop), strict=True)
        yield search.pop.get("X"), CandidateScores(*map(np.transpose, fields))
