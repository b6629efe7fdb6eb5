"""Equal numbers of rows from each class: by rejection, or by sampling around the scarce ones."""

from dataclasses import dataclass, field

import numpy as np

from copykit._core.errors import InputError
from copykit._core.validation import check_count
from copykit.samplers.base import Sampler, between, jitter, one_of_each
from copykit.samplers.plain import Normal, Sphere
from copykit.samplers.session import Session
from copykit.space import FeatureSpace, Points


@dataclass(frozen=True)
class Balanced(Sampler):
    """Run a sampler, and set aside each class's rows beyond a quota. They still count as queries.

    Parameters
    ----------
    sampler : Sampler, default=Sphere()
        The sampler to balance.
    n_rows : int, optional
        The quota is an equal share of this, and asking stops once every class seen has its share. None spends
        the whole budget, and the quota is the size of the median class.
    n_classes : int, default=2
        Asking goes on until so many classes are seen.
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
        if self.n_rows is not None and self.n_rows > session.left:
            raise InputError(f"{self.n_rows:,} balanced rows need more than {session.left:,} queries.")
        self._sample(session, rng)

    def _sample(self, session: Session, rng: np.random.Generator) -> None:
        def filled() -> bool:
            counts = np.bincount(session.codes)
            return len(counts) >= self.n_classes and bool((counts >= self._quotas(counts)).all())

        if self.n_rows is not None:
            session.batch_size = min(session.batch_size, max(self.n_rows // 4, 100))
            session.satisfied = filled
        self.sampler.run(session, rng)

    def _quotas(self, counts: np.ndarray) -> np.ndarray:
        k = len(counts)
        if self.n_rows is not None:
            return np.maximum((self.n_rows + np.arange(k)[::-1]) // k, 1)
        # The floor keeps one stray row of a rare class from costing nearly all the rest.
        return np.full(k, max(np.sort(counts)[(k - 1) // 2], counts.sum() // (4 * k)))

    def _preference(self, session: Session) -> np.ndarray:
        """The rows in the order in which they deserve keeping."""
        return np.arange(len(session.codes))

    def keep(self, session: Session) -> np.ndarray:
        order, kept = self._preference(session), np.zeros(len(session.codes), dtype=bool)
        codes = session.codes[order]
        for code, quota in enumerate(self._quotas(np.bincount(codes))):
            kept[order[codes == code][:quota]] = True
        return kept


@dataclass(frozen=True)
class SeededBalancer(Balanced):
    """Explore with `sampler`, then fill each scarce class by sampling around its known rows.

    Exploring takes half the budget, or three times `n_rows`. Its rows are kept first, so a common
    class gets just what rejection would give it. A scarce class gets twice its quota and keeps the
    latest, which have forgotten the few rows that they started from.

    Parameters
    ----------
    sampler : Sampler, default=Normal()
        A blind sampler to explore with.
    n_rows : int, optional
        As for `Balanced`.
    n_classes : int, default=2
        As for `Balanced`.
    """

    sampler: Sampler = field(default_factory=Normal)

    def __post_init__(self) -> None:
        super().__post_init__()
        if type(self.sampler).draw is Sampler.draw:
            raise InputError(f"It explores with a blind sampler, such as Normal(), not {self.sampler!r}.")

    def _explored(self, session: Session) -> int:
        return max(min(3 * (self.n_rows or session.n_queries), session.n_queries // 2), 1)

    def _preference(self, session: Session) -> np.ndarray:
        first, later = np.split(np.arange(len(session.codes)), [self._explored(session)])
        return np.r_[first, later[::-1]]

    def _sample(self, session: Session, rng: np.random.Generator) -> None:
        space, size = session.space, max((self.n_rows or session.n_queries // 4) // 4, 20)
        explored = session.ask(self.sampler.draw(space, self._explored(session), rng))
        session.ask(_widened(space, 2 * size, rng))
        steps = np.empty(0)
        while session.left:
            counts = np.bincount(session.codes)
            if len(counts) < self.n_classes:
                session.ask(_widened(space, size, rng))
                continue
            quotas = self._quotas(counts) if self.n_rows else counts.max() + 1
            lacking = np.maximum(2 * quotas - counts, 0) * (np.bincount(explored, None, len(counts)) < quotas)
            if not lacking.any():
                return
            steps = np.append(steps, np.full(len(counts) - len(steps), 0.7))
            wanted = rng.choice(len(counts), size, p=lacking / lacking.sum())
            hits = session.ask(_around(session, wanted, steps[wanted], rng)) == wanted
            # Each class tunes its own step, so that about a fifth of its proposals land in it.
            rate = (np.bincount(wanted, hits, len(counts)) + 1) / (np.bincount(wanted, None, len(counts)) + 5)
            steps = np.clip(steps * np.exp(1.5 * (rate - 0.2)), 0.02, 1)


def _widened(space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
    """Draws that reach further than typical rows, where classes that exploring missed may lie."""
    return jitter(space, space.draw(n, rng), rng.uniform(0, 2.5, n), rng)


def _around(session: Session, wanted: np.ndarray, steps: np.ndarray, rng: np.random.Generator) -> Points:
    """Points near known rows of the `wanted` classes, pulled toward the mean as a Crank-Nicolson step is.

    A wide step starts from the average of eight rows: what makes them their class remains, and their
    accidents cancel. A narrow one starts from a single row, since the class may not be convex.
    """
    space, points, codes, steps = session.space, session.points, session.codes, steps[:, None]
    rows = [points[one_of_each(codes, wanted, rng)] for _ in range(8)]
    single = rows[0]
    while len(rows) > 1:
        rows = [between(space, a, b, rng) for a, b in zip(rows[::2], rows[1::2], strict=True)]
    averaged, memory = steps > 0.2, np.sqrt(1 - steps**2)
    anchors = np.where(averaged, rows[0], single)
    anchors = np.where(space.numeric, space.mean + memory * (anchors - space.mean), anchors)
    return jitter(
        space, anchors, np.where(averaged, np.minimum(np.sqrt(1 - memory**2 / 8), 2 * steps), steps), rng
    )
