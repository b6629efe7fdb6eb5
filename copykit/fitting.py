"""The conditions under which copykit fits its own models."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_pools = cache(ThreadpoolController)


@contextmanager
def steady() -> Iterator[None]:
    """One native thread, so that rounding and results do not depend on the machine's cores.

    Iteration limits here are chosen on purpose, so reaching one is not worth a warning.
    """
    with _pools().limit(limits=1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def side_by_side(function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """`function` of each item, on as many threads as there are cores."""

    def job(item: Any) -> T:
        with _pools().limit(limits=1, user_api="openmp"):  # this limit is kept per thread
            return function(item)

    with steady():
        return Parallel(-1, require="sharedmem")(delayed(job)(item) for item in items)
