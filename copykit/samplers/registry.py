"""Samplers by name."""

from collections.abc import Callable

import numpy as np

from copykit._core.errors import InputError
from copykit._core.validation import Rows, choose
from copykit.samplers.adaptive import Adaptive
from copykit.samplers.balance import Balanced, SeededBalancer
from copykit.samplers.base import FromFunction, Sampler
from copykit.samplers.bayesian import Bayesian
from copykit.samplers.plain import Grid, Marginal, Normal, Sphere, Uniform
from copykit.samplers.walking import Boundary, Jacobian
from copykit.space import FeatureSpace

SAMPLERS: dict[str, Sampler] = {
    "adaptive": Adaptive(),
    "grid": Grid(),
    "uniform": Uniform(),
    "normal": Normal(),
    "marginal": Marginal(),
    "spherical": Balanced(Sphere()),
    "seeded": SeededBalancer(),
    "boundary": Boundary(),
    "bayesian": Bayesian(),
    "bayesian_reoptimised": Bayesian(reoptimised=True),
    "jacobian": Jacobian(),
}
DEFAULT = "adaptive"
#: A sampler by name, as an object, or as a function that returns rows.
type SamplerLike = str | Sampler | Callable[[FeatureSpace, int, np.random.Generator], Rows]


def name_of_sampler(sampler: Sampler) -> str | None:
    return next((name for name, each in SAMPLERS.items() if each == sampler), None)


def as_sampler(sampler: SamplerLike) -> Sampler:
    """A sampler from a name, a `function(space, n, rng)` that returns rows, or a sampler.

    Parameters
    ----------
    sampler : str, Sampler or callable
        How the queries are chosen: "adaptive", "grid", "uniform", "normal", "marginal", "spherical", "seeded",
        "boundary", "bayesian", "bayesian_reoptimised", "jacobian", a `Sampler`, or a `function(space, n, rng)`
        that returns rows.

    Returns
    -------
    Sampler
        The sampler as an object.
    """
    if isinstance(sampler, Sampler):
        return sampler
    if isinstance(sampler, type):
        raise InputError(f"sampler must be an object, not a class. Write {sampler.__name__}().")
    return FromFunction(sampler) if callable(sampler) else choose("sampler", sampler, SAMPLERS)
