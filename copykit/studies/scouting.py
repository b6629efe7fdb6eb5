"""Finding which empty cells a search could reach, and with what shape of dataset."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from copykit.evolve.mixture import Mixture
from copykit.instance_space import InstanceSpace, meta_features
from copykit.portfolio import score_labelings
from copykit.studies.store import Outcome


def scout(n: int, names: list[str], seed: int) -> Outcome:
    """Random distributions of random shapes: their features, and the search that would suit each."""
    rng, sightings = np.random.default_rng(seed), []
    for _ in range(n):
        k = int(rng.choice([2, 2, 2, 2, 2, 3, 4, 6, 10, 10]))
        rows = max(int(rng.choice([40, 100, 200, 400])), 15 * k)
        d = int(rng.choice([1, 2, 3, 5, 8, 16, 32]))
        rare = float(np.exp(rng.uniform(np.log(4.5 / rows), np.log(0.4))))
        shares = [1 - rare, rare] if k == 2 and rng.random() < 0.6 else None
        mixture = Mixture(d, k, shares)
        X, y = mixture.draw(mixture.random(1, rng)[0], rows, rng)
        ranked = sorted(names, key=lambda name: score_labelings(X, y, name)[0])
        options = {"favor": ranked[-1], "against": ranked[0], "n_samples": rows, "n_features": d}
        options |= {"n_classes": k, "class_shares": shares}
        sightings.append({"features": meta_features(X, y).to_dict(), "options": options})
    return Outcome({"sightings": sightings})


def choose_aims(
    space: InstanceSpace,
    sightings: list[dict[str, Any]],
    taken: pd.DataFrame,
    tried: list[np.ndarray],
    n: int,
) -> list[tuple[np.ndarray, dict[str, Any]]]:
    """The centres of `n` cells that no evolved dataset has `taken`, each with the nearest sighting's search.

    Cells that a sighting came closest to go first. Those that hold a real table, or were `tried` in vain, go later.
    """
    seen = space.locate([each["features"] for each in sightings]).to_numpy()
    around = np.stack(np.meshgrid(*[np.arange(-2, 3)] * 2), axis=-1).reshape(-1, 2)
    cells = np.unique((space.cells(seen)[:, None] + around).reshape(-1, 2), axis=0)
    distances = cdist(space.centres(cells) / space.cell_size, seen / space.cell_size)

    def count(places: ArrayLike) -> np.ndarray:
        return (cells[:, None] == space.cells(np.reshape(places, (-1, 2)))).all(axis=2).sum(axis=1)

    order = np.argsort(
        distances.min(axis=1) + 0.3 * (count(space.points) > 0) + 0.7 * count(tried) + 100 * count(taken),
        kind="stable",
    )
    return [
        (space.centres(cells[at]), sightings[distances[at].argmin()]["options"]) for at in np.resize(order, n)
    ]
