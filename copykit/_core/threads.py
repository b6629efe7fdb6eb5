"""The conditions under which copykit fits its own models."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from copykit._core.muting import Shared, muted
from copykit._core.progress import Cancelled, Progress

T = TypeVar("T")

#: scikit-learn's warnings about its own threads, and about labels that the box has checked.
_HARMLESS = "`sklearn.utils.parallel|The number of unique classes"
_pools = cache(ThreadpoolController)
#: This limit is the whole process's, whereas that of OpenMP is each thread's own.
_ONE_BLAS_THREAD = Shared(lambda: _pools().select(user_api="blas").limit(limits=1))
_alone = ContextVar("alone", default=False)
_watched: ContextVar[Progress | None] = ContextVar("watched", default=None)


def cores() -> int:
    """Threads to use."""
    return 1 if _alone.get() else _machine_cores()


@contextmanager
def one_core() -> Iterator[None]:
    """For a job that runs beside others."""
    token = _alone.set(True)
    try:
        with steady():
            yield
    finally:
        _alone.reset(token)


@cache
def _machine_cores() -> int:
    """It honours a container's quota, and OMP_NUM_THREADS, which joblib sets in its workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(int(limit), cpu_count()), 1) if limit.isdecimal() else cpu_count()


@contextmanager
def steady() -> Iterator[None]:
    """One native thread, so that rounding and results do not depend on the machine's cores.

    Iteration limits here are chosen on purpose, so reaching one is not worth a warning.
    """
    with (
        _ONE_BLAS_THREAD,
        _pools().select(user_api="openmp").limit(limits=1),
        muted(ConvergenceWarning),
        muted(UserWarning, _HARMLESS),
    ):
        yield


def in_threads(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`function` of each item, on as many threads as there are cores."""
    if (watched := _watched.get()) is None and (len(items) < 2 or cores() < 2):
        return list(map(function, items))
    pool, progress = ThreadPoolExecutor(cores(), "copykit-fitting"), watched or Progress()
    try:
        progress.check()
        jobs = [pool.submit(function, item) for item in items]
        while wait(jobs, 0.05).not_done:
            progress.check()
        return [job.result() for job in jobs]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def or_in_haste(work: Callable[[], T], hasty: Callable[[], T], progress: Progress) -> T:
    """`work`, or `hasty` once `progress` is cancelled.

    A fit cannot be interrupted, so one that `in_threads` has begun is left to end unheeded.
    """
    token = _watched.set(progress)
    try:
        progress.check()
        return work()
    except Cancelled:
        pass
    finally:
        _watched.reset(token)
    return hasty()


def side_by_side(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`in_threads`, for jobs that fit scikit-learn estimators."""
    with steady():
        return in_threads(steady()(function), items)
