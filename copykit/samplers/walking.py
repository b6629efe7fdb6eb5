"""Two published samplers that walk toward the boundary.

Boundary exploration is by Unceta, Palacios, Nin and Pujol (2020), and
Jacobian augmentation by Papernot and colleagues (2017).
"""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
from sklearn.neural_network import MLPClassifier

from copykit._core.seeds import draw_seed
from copykit._core.threads import steady
from copykit.samplers.base import Sampler, between, jitter, one_of_each
from copykit.samplers.plain import Normal, Uniform
from copykit.samplers.session import Session
from copykit.space import FeatureSpace, Points, embed, layout, owners

_MOST_FITTED = 5_000


@dataclass(frozen=True)
class Jacobian(Sampler):
    """Start from an eighth of the budget. Each round, fit a small network and step every known row.

    A row moves along the sign of the gradient of its own class's log-odds: down it in one
    round, which crosses boundaries, and up it in the next.
    """

    def run(self, session: Session, rng: np.random.Generator) -> None:
        space, size = session.space, max(session.left // 8, 10)
        for direction in cycle([1, -1]):
            if not (left := session.left):
                return
            if len(session.classes) > 1:
                rows = rng.permutation(len(session.points))
                points, codes = session.points[rows], session.codes[rows]
                slopes = direction * _gradient(embed(space, points), codes, rng)
                session.ask(_step(space, points, slopes, rng))
            if left - session.left < size / 2:
                session.ask(Normal().draw(space, size, rng))


@steady()
def _gradient(vectors: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, the gradient of a substitute's log-odds of its class against the likeliest other."""
    network = MLPClassifier(
        (32,), activation="tanh", solver="lbfgs", max_iter=60, random_state=draw_seed(rng)
    )
    fitted = np.union1d(np.arange(min(len(codes), _MOST_FITTED)), np.unique(codes, return_index=True)[1])
    network.fit(vectors[fitted], codes[fitted])
    first, second = network.coefs_
    own = np.eye(len(network.classes_))
    residuals = own[codes] - own[(network.predict_proba(vectors) - 2 * own[codes]).argmax(axis=1)]
    hidden = np.tanh(vectors @ first + network.intercepts_[0])
    # Two classes share one output unit.
    return (residuals[:, -second.shape[1] :] @ second.T * (1 - hidden**2)) @ first.T


def _step(space: FeatureSpace, points: Points, slopes: np.ndarray, rng: np.random.Generator) -> Points:
    """Numbers move a fixed share of a deviation. That share of categories switch to the steepest one."""
    share = min(0.5, 1.5 / np.sqrt(len(space)))
    owner = owners(space)
    moved = points.copy()
    strides = np.maximum(share * space.std, space.discrete * (rng.random(points.shape) < share))
    one_hot = layout(space).one_hot
    for j, feature in enumerate(space):
        own = slopes[:, owner == j]
        if feature.kind == "categorical":
            codes = one_hot[j]
            steepest = codes[np.where(np.array(feature.frequencies)[codes] > 0, own, -np.inf).argmax(axis=1)]
            moved[:, j] = np.where(rng.random(len(points)) < share, steepest, points[:, j])
        elif not space.inert[j]:
            moved[:, j] += strides[:, j] * np.sign(own[:, 0])
    return np.where(np.isnan(points), np.nan, moved)


_BISECTIONS = 4
_STEP = 0.5


@dataclass(frozen=True)
class Boundary(Sampler):
    """Half the budget is uniform. The rest goes to threads that bisect to a boundary and walk along it."""

    def run(self, session: Session, rng: np.random.Generator) -> None:
        space, half = session.space, max(session.left // 2, 1)
        session.ask(Uniform().draw(space, half, rng))
        while len(session.classes) < 2:
            session.ask(Uniform().draw(space, half // 4 + 1, rng))
        threads = max(half // 40, 8)
        start = one_of_each(session.codes, rng.integers(len(session.classes), size=threads), rng)
        a, side = session.points[start], session.codes[start]
        b, lost = a.copy(), np.ones(threads, dtype=bool)
        while session.left:
            # A thread whose two ends are of one class takes a known row of another as its far end.
            other = (side + rng.integers(1, len(session.classes), threads)) % len(session.classes)
            b[lost] = session.points[one_of_each(session.codes, other[lost], rng)]
            for _ in range(_BISECTIONS):
                middle = between(space, a, b, rng)
                same = (session.ask(middle) == side)[:, None]
                a, b = np.where(same, middle, a), np.where(same, b, middle)
            a, b = jitter(space, a, _STEP, rng), jitter(space, b, _STEP, rng)
            side, far_side = np.split(session.ask(np.vstack([a, b])), 2)
            lost = side == far_side
