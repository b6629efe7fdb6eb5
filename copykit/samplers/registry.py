"""Samplers by name."""

from typing import Any

from copykit._core.errors import InputError
from copykit._core.validation import choose
from copykit.samplers.adaptive import Adaptive
from copykit.samplers.balance import Balanced, SeededBalancer
from copykit.samplers.base import FromFunction, Sampler
from copykit.samplers.bayesian import Bayesian
from copykit.samplers.plain import Grid, Marginal, Normal, Sphere, Uniform
from copykit.samplers.walking import Boundary, Jacobian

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


def as_sampler(sampler: Any) -> Sampler:
    """A sampler from a name, a `function(space, n, rng)` that returns rows, or a sampler."""
    if isinstance(sampler, Sampler):
        return sampler
    if isinstance(sampler, type):
        raise InputError(f"sampler must be an object, not a class. Write {sampler.__name__}().")
    return FromFunction(sampler) if callable(sampler) else choose("sampler", sampler, SAMPLERS)
