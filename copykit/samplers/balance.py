"""Equal numbers of rows from each class: by rejection, or by sampling around the scarce ones."""

from dataclasses import dataclass, field

import numpy as np

from copykit.errors import InputError, check_count
from copykit.samplers.base import Sampler
from copykit.samplers.geometry import between, jitter, one_of_each
from copykit.samplers.plain import Normal, Sphere
from copykit.samplers.session import Session


@dataclass(frozen=True)
class Balanced(Sampler):
    """Run `sampler`, and set aside each class's rows beyond a quota. They still count as queries.

    With `n_rows`, the quota is an equal share of it, and asking stops once every class seen has its
    share. Give `n_classes`, if you know it, to go on until that many are seen. Without `n_rows`, the
    whole budget is spent and the quota is the size of the median class.
    """

    sampler: Sampler = field(default_factory=Sphere)
    n_rows: int | None = None
    n_classes: int = 2

    def __post_init__(self) -> None:
        if not isinstance(self.sampler, Sampler):
            raise InputError(f"Balancing takes a sampler object, such as Normal(), not {self.sampler!r}.")
        check_count("n_classes", self.n_classes, least=2)
        if self.n_rows is not None:
            check_count("n_rows", self.n_rows, least=self.n_classes)

    def run(self, session: Session, rng: np.random.Generator) -> None:
        if self.n_rows is not None:
            if self.n_rows > session.left:
                raise InputError(f"{self.n_rows:,} balanced rows need more than {session.left:,} queries.")
            session.batch_size = min(session.batch_size, max(self.n_rows // 4, 100))
            session.satisfied = lambda: self._filled(session.codes)
        self._sample(session, rng)

    def _sample(self, session: Session, rng: np.random.Generator) -> None:
        self.sampler.run(session, rng)

    def _filled(self, codes: np.ndarray) -> bool:
        counts = np.bincount(codes)
        return len(counts) >= self.n_classes and bool((counts >= self._quotas(counts)).all())

    def _quotas(self, counts: np.ndarray) -> np.ndarray:
        k = len(counts)
        if self.n_rows is not None:
            return np.maximum((self.n_rows + np.arange(k)[::-1]) // k, 1)
        # The floor keeps one stray row of a rare class from costing nearly all the rest.
        return np.full(k, max(np.sort(counts)[(k - 1) // 2], counts.sum() // (4 * k)))

    def keep(self, codes: np.ndarray) -> np.ndarray:
        kept = np.zeros(len(codes), dtype=bool)
        for code, quota in enumerate(self._quotas(np.bincount(codes))):
            kept[np.flatnonzero(codes == code)[:quota]] = True
        return kept


@dataclass(frozen=True)
class SeededBalancer(Balanced):
    """Explore with `sampler`, then fill each scarce class by sampling around its known rows.

    Each class has its own step, tuned so that about half of its proposals land in it.
    """

    sampler: Sampler = field(default_factory=Normal)

    def _sample(self, session: Session, rng: np.random.Generator) -> None:
        space, goal = session.space, self.n_rows or session.n_queries
        size = max(goal // 8, 20)
        session.ask(self.sampler.draw(space, 3 * size, rng))
        steps = np.empty(0)
        while session.left:
            points, codes = session.points, session.codes
            counts = np.bincount(codes)
            steps = np.append(steps, np.ones(len(counts) - len(steps)))
            lacking = np.maximum(goal / len(counts) - counts, 0)
            if len(counts) < self.n_classes or not lacking.any():
                session.ask(self.sampler.draw(space, size, rng))
                continue
            wanted = rng.choice(len(counts), size, p=lacking / lacking.sum())
            # Two rows of a class share what makes them that class; the rest of them averages out.
            a, b = (points[one_of_each(codes, wanted, rng)] for _ in range(2))
            hits = session.ask(jitter(space, between(space, a, b, rng), 0.7 * steps[wanted], rng)) == wanted
            rate = (np.bincount(wanted, hits, len(counts)) + 1) / (np.bincount(wanted, None, len(counts)) + 2)
            steps = np.clip(steps * np.exp(rate - 0.5), 0.02, 1.25)
