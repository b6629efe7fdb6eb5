"""Boundary exploration (Unceta, Palacios, Nin and Pujol, 2020)."""

from dataclasses import dataclass

import numpy as np

from copykit.samplers.base import Sampler
from copykit.samplers.geometry import between, jitter, one_of_each
from copykit.samplers.plain import Uniform
from copykit.samplers.session import Session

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
