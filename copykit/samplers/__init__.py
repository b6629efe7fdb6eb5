"""Which rows to ask."""

from copykit.samplers.adaptive import Adaptive
from copykit.samplers.balance import Balanced, SeededBalancer
from copykit.samplers.base import Sampler
from copykit.samplers.bayesian import Bayesian
from copykit.samplers.plain import Grid, Marginal, Normal, Sphere, Uniform
from copykit.samplers.queries import Queries, query
from copykit.samplers.registry import DEFAULT, SAMPLERS, as_sampler
from copykit.samplers.session import Session
from copykit.samplers.walking import Boundary, Jacobian

__all__ = [
    "DEFAULT",
    "SAMPLERS",
    "Adaptive",
    "Balanced",
    "Bayesian",
    "Boundary",
    "Grid",
    "Jacobian",
    "Marginal",
    "Normal",
    "Queries",
    "Sampler",
    "SeededBalancer",
    "Session",
    "Sphere",
    "Uniform",
    "as_sampler",
    "query",
]
