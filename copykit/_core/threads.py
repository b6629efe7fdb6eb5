"""The conditions under which copykit fits its own models."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache

from joblib import Parallel, cpu_count, delayed
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from copykit._core.muting import Shared, mutable, muted
from copykit._core.progress import Progress

#: scikit-learn's warnings about limits on iterations, about its own threads, and about labels that the box has checked.
_HARMLESS = (ConvergenceWarning, ""), (UserWarning, "`sklearn.utils.parallel|The number of unique classes")
_pools = cache(ThreadpoolController)
#: This limit is the whole process's, whereas that of OpenMP is each thread's own.
_ONE_BLAS_THREAD = Shared(lambda: _pools().select(user_api="blas").limit(limits=1))
_alone = ContextVar("alone", default=False)
_POLL_SECONDS = 0.05
_WORTH_PROCESSES, _AT_ONCE = 5e6, 4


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
    with _ONE_BLAS_THREAD, _pools().select(user_api="openmp").limit(limits=1), ExitStack() as mutes:
        for warning in _HARMLESS:
            mutes.enter_context(muted(*warning))
        yield


def in_threads[Item, T](function: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """`function` of each item, on as many threads as there are cores."""
    if len(items) < 2 or cores() < 2:
        return list(map(function, items))
    pool = ThreadPoolExecutor(cores())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def unless_cancelled[T](work: Callable[[], T], progress: Progress) -> T | None:
    """What `work` gives, or None as soon as `progress` is cancelled.

    This is how a job leaves a step that cannot be interrupted, such as a fit: the step ends unheeded on its thread.
    So it must not ask a model, or change what others hold.
    """
    if progress.cancelled:
        return None
    job = in_background(work)
    while wait([job], _POLL_SECONDS).not_done:
        if progress.cancelled:
            return None
    return job.result()


def for_a_thread[T](work: Callable[[], T]) -> Callable[[], T]:
    """`work`, to be run once by a new thread, in the caller's context.

    The filters that `steady` needs are set now. Later on, another thread's `catch_warnings` could undo them.
    """
    filters, context = ExitStack(), copy_context()
    for warning in _HARMLESS:
        filters.enter_context(mutable(*warning))

    def run() -> T:
        with filters:
            return context.run(work)

    return run


def in_background[T](work: Callable[[], T]) -> Future[T]:
    """Begin `work` on a thread of its own."""
    pool = ThreadPoolExecutor(1)
    job = pool.submit(for_a_thread(work))
    pool.shutdown(wait=False)
    return job


def on_cores[Item, T](
    function: Callable[[Item], T], items: Sequence[Item], microseconds: float
) -> Iterator[T]:
    """`side_by_side`, as the results come. Jobs that take this long in all are worth processes, which share no lock."""
    if microseconds < _WORTH_PROCESSES or cores() < 2:
        for start in range(0, len(items), _AT_ONCE * cores()):
            yield from side_by_side(function, items[start : start + _AT_ONCE * cores()])
    else:
        yield from Parallel(cores(), return_as="generator")(
            delayed(_alone_with)(function, item) for item in items
        )


def _alone_with[Item, T](function: Callable[[Item], T], item: Item) -> T:
    with one_core():
        return function(item)


def side_by_side[Item, T](function: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """`in_threads`, for jobs that fit scikit-learn estimators."""
    with steady():
        return in_threads(steady()(function), items)
