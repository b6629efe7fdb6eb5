"""The trials of a suite: searching an island, checking a candidate, and finding its reason."""

from dataclasses import asdict
from typing import Any

import numpy as np

from copykit._core.seeds import draw_seed, rng_for
from copykit.classifiers import NAMED, Classifier, as_named, name_of
from copykit.evolve.archive import illuminate, judge_against
from copykit.evolve.dataset import draws_of
from copykit.evolve.draws import CHECK_ROWS
from copykit.evolve.mixture import TRAITS
from copykit.evolve.reasons import find_reason
from copykit.portfolio import cross_validate, for_screening
from copykit.studies.store import Outcome

#: Each island may use one of these sets of traits, so that the islands find different weaknesses.
ISLANDS = [
    ("shifted classes", "thin directions", "a slant"),
    ("parity", "tight clusters"),
    ("stripes", "tight clusters"),
    ("unequal spreads", "thin directions", "a slant"),
    ("scattered clusters", "tight clusters"),
    ("correlations that differ by class", "tight clusters", "thin directions", "a slant"),
    ("far outliers", "shifted classes", "unequal spreads", "thin directions"),
    ("parity", "tight clusters", "thin directions", "a slant"),
    ("stripes", "tight clusters", "thin directions", "a slant"),
    ("scattered clusters", "tight clusters", "thin directions", "a slant", "unequal spreads"),
    tuple(trait for trait in TRAITS if trait != "far outliers"),
    tuple(TRAITS),
]
#: Microseconds of an island's search for an effort of 1, of which this share goes to judging its elites again.
_WORK, _JUDGING = 14e6, 0.2
_JUDGING_DRAWS, _CHECK_DRAWS = 3, 6


def players_of(classifier: Classifier) -> dict[str, Classifier]:
    """The classifier under test, and then the named ones that it is not."""
    own = name_of(classifier)
    return {own: classifier} | {name: name for name in NAMED if name not in (own, as_named(classifier))}


def search_island(classifier: Classifier, settings: dict[str, Any], island: int, seed: int) -> Outcome:
    """Its elites' genes, with each classifier's accuracy by the stand-ins."""
    draws, rng, work = draws_of(settings), np.random.default_rng(seed), _WORK * settings["effort"]
    banned = [trait for trait in TRAITS if trait not in ISLANDS[island % len(ISLANDS)]]
    elites = illuminate(draws, judge_against(draws, classifier), (1 - _JUDGING) * work, banned, rng)
    players = [for_screening(each) for each in players_of(classifier).values()]
    count = max(int(_JUDGING * work / _JUDGING_DRAWS / draws.cost(players)), 4)
    genes = np.array([draws.mixture.tidied(each.genes) for each in elites[:count]])
    if not len(genes):
        return Outcome({"elites": []})
    accuracies = draws.each(players, [draw_seed(rng) for _ in range(_JUDGING_DRAWS)], genes).mean(axis=0).T
    return Outcome(
        {"elites": [{"genes": a, "accuracies": b} for a, b in zip(genes, accuracies, strict=True)]}
    )


def check(players: list[Classifier], settings: dict[str, Any], genes: np.ndarray, seed: int) -> Outcome:
    """Each real classifier's accuracy on each of some fresh draws."""
    draws, rng = draws_of(settings), rng_for(seed, "check")
    trials = [draws.trial(genes, CHECK_ROWS, draw_seed(rng)) for _ in range(_CHECK_DRAWS)]
    accuracies, unconverged = cross_validate(players, trials)
    return Outcome({"checks": accuracies, "unconverged": unconverged})


def explain_loss(
    winner: str, loser: Classifier, settings: dict[str, Any], genes: np.ndarray, seed: int
) -> Outcome:
    reason = find_reason(draws_of(settings), genes, winner, loser, seed)
    remedies = {name: None if np.isnan(gap) else round(gap, 4) for name, gap in reason.remedies.items()}
    rounded = {"gap": round(reason.gap, 4), "reduced_gap": round(reason.reduced_gap, 4), "remedies": remedies}
    return Outcome({"reason": asdict(reason) | rounded})
