"""Bayesian sampling: a Gaussian process on the labels says where to ask next."""

from dataclasses import dataclass

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from copykit._core.errors import InputError
from copykit._core.threads import steady
from copykit.samplers.base import Sampler
from copykit.samplers.plain import Marginal, Uniform
from copykit.samplers.session import Session
from copykit.space import embed

_ROUNDS = 16
_SUBSET = 500
_MOST_REOPTIMISED = 5_000


@dataclass(frozen=True)
class Bayesian(Sampler):
    """Each round, ask the candidates whose variance is high and whose mean is near a class change.

    A Gaussian process regresses one-hot labels.

    Parameters
    ----------
    reoptimised : bool, default=False
        Whether to fit every row, and move the length scale up the marginal likelihood. Otherwise a random 500
        rows are fitted, with a fixed length scale.
    """

    reoptimised: bool = False

    def run(self, session: Session, rng: np.random.Generator) -> None:
        if self.reoptimised and session.left > _MOST_REOPTIMISED:
            raise InputError(
                f"The reoptimised Bayesian sampler takes cubic time and is limited to {_MOST_REOPTIMISED:,} "
                f"queries, not {session.left:,}. Use sampler='bayesian'."
            )
        space, size = session.space, int(np.clip(session.left // _ROUNDS, 10, 2_000))
        session.ask(Marginal().draw(space, 2 * size, rng))
        scale = np.sqrt(embed(space, session.points).var(axis=0).sum()) / 2 + 1e-9
        while session.left:
            pool = space.snap(
                np.vstack([each.draw(space, 4 * size, rng) for each in (Marginal(), Uniform())])
            )
            if len(session.classes) < 2:
                session.ask(rng.permutation(pool)[:size])
                continue
            rows = rng.permutation(len(session.points))[: None if self.reoptimised else _SUBSET]
            process = self._fit(embed(space, session.points[rows]), session.codes[rows], scale)
            scale = process.kernel.length_scale
            best = np.argsort(-_worth(process, embed(space, pool)), kind="stable")
            left = session.left
            session.ask(pool[best[:size]])
            if left - session.left < size / 2:  # in a small space the best rows may all be known
                session.ask(rng.permutation(pool)[:size])

    @steady()
    def _fit(self, vectors: np.ndarray, codes: np.ndarray, scale: float) -> GaussianProcessRegressor:
        targets = np.eye(max(codes.max() + 1, 2))[codes]
        processes = (
            GaussianProcessRegressor(RBF(scale * factor), alpha=0.1, optimizer=None, normalize_y=True)
            for factor in ((0.75, 1, 1.33) if self.reoptimised else (1,))
        )
        fitted = (process.fit(vectors, targets) for process in processes)
        return max(fitted, key=lambda process: process.log_marginal_likelihood_value_)


@steady()
def _worth(process: GaussianProcessRegressor, vectors: np.ndarray) -> np.ndarray:
    """Deviation minus the gap between the two likeliest classes: the straddle rule of Bryan et al. (2005)."""
    mean, deviation = process.predict(vectors, return_std=True)
    second, first = np.sort(mean, axis=1)[:, -2:].T
    return deviation.max(axis=1) - (first - second)
