"""Seeds. Every result records one integer, from which all of its randomness follows."""

import secrets
import zlib

import numpy as np

from copykit._core.validation import check_count

type RandomState = int | np.random.Generator | np.random.RandomState | None


def resolve_seed(random_state: RandomState) -> int:
    """The integer to record: the one given, one drawn from a generator, or a fresh one for None."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4), "little")
    return check_count("random_state", random_state, least=0)


def rng_for(seed: int, purpose: str) -> np.random.Generator:
    """A generator for one purpose, independent of the same seed's other purposes.

    Training and scoring with equal seeds therefore never draw the same rows.
    """
    return np.random.Generator(np.random.SFC64([seed, zlib.crc32(purpose.encode())]))


def draw_seed(rng: np.random.Generator) -> int:
    """An integer seed for scikit-learn, which takes no Generator."""
    return int(rng.integers(2**31))
