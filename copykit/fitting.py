"""The conditions under which copykit fits its own models."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from copykit.errors import InputError

T = TypeVar("T")

_pools = cache(ThreadpoolController)


@cache
def cores() -> int:
    """Threads to use. It honours a container's quota, and OMP_NUM_THREADS, which joblib sets in its workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(int(limit), cpu_count()), 1) if limit.isdecimal() else cpu_count()


@contextmanager
def steady() -> Iterator[None]:
    """One native thread, so that rounding and results do not depend on the machine's cores.

    Iteration limits here are chosen on purpose, so reaching one is not worth a warning.
    """
    with _pools().limit(limits=1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")  # the box has checked its labels
        yield


def in_threads(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`function` of each item, on as many threads as there are cores."""
    if len(items) < 2 or cores() < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, items))


def side_by_side(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`in_threads`, for jobs that fit scikit-learn estimators."""

    def job(item: Any) -> T:
        with _pools().limit(limits=1, user_api="openmp"):  # this limit is kept per thread
            return function(item)

    # A forest or a union of features empties the warning filters for a moment, under the other threads' feet.
    # So warnings are collected, and meet the filters afterwards.
    with steady():
        with warnings.catch_warnings(record=True) as caught:
            results = in_threads(job, items)
        for each in caught:
            if "sklearn.utils.parallel" not in str(each.message):
                warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return results


def check_classifier(what: str, estimator: T) -> T:
    if isinstance(estimator, type) or not all(
        hasattr(estimator, name) for name in ("fit", "predict", "get_params")
    ):
        raise InputError(f"{what} must be a name or a scikit-learn classifier object, not {estimator!r:.80}.")
    if getattr(getattr(estimator, "__sklearn_tags__", object)(), "estimator_type", None) == "regressor":
        raise InputError(f"{what} must give classes, and {type(estimator).__name__} is a regressor.")
    return estimator


def seeded(estimator: Any, seed: int) -> Any:
    """`estimator`, with `seed` wherever its `random_state` was left open."""
    unset = [key for key, value in estimator.get_params().items() if value is None]
    return estimator.set_params(**{key: seed for key in unset if key.split("__")[-1] == "random_state"})
