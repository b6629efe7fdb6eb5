"""MAP-Elites (Mouret and Clune, 2015): the best distribution for each pattern of which classifiers succeed on it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from copykit._core.seeds import draw_seed
from copykit.classifiers import PORTFOLIO, TODAYS, Classifier
from copykit.evolve.draws import Draws
from copykit.portfolio import Player, for_screening, is_compiled

#: A classifier fails, half succeeds or succeeds, by how much of the way it gets from guessing to perfection.
_GRADES = (0.25, 0.7)
#: So many of the candidates are random, and the others are bred from elites.
_RANDOM_AT_FIRST, _RANDOM_LATER, _CROSSED = 0.25, 0.1, 0.3
#: What each trait costs a distribution, so that none is there by accident.
_PARSIMONY = 0.008
#: Slow classifiers are tried only if a compiled one gets this far, and stand-ins only if the gap is then this wide.
_PROMISING, _LEAST_GAP = 0.3, 0.03


class Elite(NamedTuple):
    quality: float
    genes: np.ndarray


#: From genes and a seed, to accuracies, their quality or None for a hopeless candidate, and the microseconds it took.
Judge = Callable[[np.ndarray, int], tuple[np.ndarray, float | None, float]]


def illuminate(
    draws: Draws, judge: Judge, work: float, banned: Iterable[str], rng: np.random.Generator
) -> list[Elite]:
    """The elites, the best first, after so many microseconds of `work`. None has a `banned` trait."""
    mixture, cells, spent, banned = draws.mixture, dict[bytes, Elite](), 0.0, list(banned)
    chance = mixture.shares.max()
    while spent < work:
        elites = sorted(cells.values(), key=lambda each: -each.quality)
        if not elites or spent < _RANDOM_AT_FIRST * work or rng.random() < _RANDOM_LATER:
            genes = mixture.random(1, rng)
        else:
            first, second = (elites[int(len(elites) * rng.random() ** 2)].genes for _ in range(2))
            from_second = (rng.random(mixture.group.max() + 1) < 0.5)[mixture.group] & (
                rng.random() < _CROSSED
            )
            genes = mixture.mutate(np.where(from_second, second, first)[None], rng)
        candidate = mixture.without(genes[0], banned)
        accuracies, quality, cost = judge(candidate, draw_seed(rng))
        spent += cost
        if quality is not None:
            elite = Elite(quality - _PARSIMONY * len(mixture.present(candidate)), candidate)
            cell = np.digitize((accuracies - chance) / (1 - chance), _GRADES).tobytes()
            cells[cell] = max(cells.get(cell, elite), elite, key=lambda each: each.quality)
    return sorted(cells.values(), key=lambda each: -each.quality)


def varied_starts(draws: Draws, favoured: Player, work: float, rng: np.random.Generator) -> np.ndarray:
    """Distributions that divide the compiled classifiers in many ways, and on which the `favoured` one does well."""
    players: list[Player] = [favoured, *PORTFOLIO] if is_compiled(favoured) else [*PORTFOLIO]
    n_own = len(players) - len(PORTFOLIO)

    def judge(genes: np.ndarray, seed: int) -> tuple[np.ndarray, float, float]:
        accuracies = draws.accuracies(players, seed, genes)
        return (
            accuracies,
            (accuracies[0] if n_own else accuracies.max()) - accuracies.mean() / 2,
            draws.cost(players),
        )

    return np.array([each.genes for each in illuminate(draws, judge, work, (), rng)])


def judge_against(draws: Draws, loser: Classifier) -> Judge:
    """The quality is how far the best named classifier is ahead of the `loser`. The cheapest are tried first."""
    own, chance = for_screening(loser), draws.mixture.shares.max()
    others = [for_screening(name) for name in TODAYS]

    def judge(genes: np.ndarray, seed: int) -> tuple[np.ndarray, float | None, float]:
        compiled, cost = draws.accuracies(list(PORTFOLIO), seed, genes), draws.cost(list(PORTFOLIO))
        if compiled.max() < chance + _PROMISING * (1 - chance):
            return compiled, None, cost
        bar, cost = max(draws.accuracies([own], seed, genes)[0], chance), cost + draws.cost([own])
        if compiled.max() - bar < _LEAST_GAP:
            return compiled, None, cost
        accuracies = np.r_[compiled, draws.accuracies(others, seed, genes)]
        return accuracies, accuracies.max() - bar, cost + draws.cost(others)

    return judge
