"""Shared clockwork."""

from time import perf_counter


def seconds(job, repeats=1):
    """The shortest of `repeats` runs."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        job()
        times.append(perf_counter() - start)
    return min(times)
