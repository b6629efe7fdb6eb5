"""Settings of the whole process, changed safely while several jobs run at once.

`warnings.catch_warnings` puts back what it found. Two threads that overlap put back each other's changes, for good.
"""

import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

#: The categories and messages that this thread mutes, each with its list of what was muted. The innermost is first.
_listeners: ContextVar[tuple[tuple[type[Warning], str, list[Warning]], ...]] = ContextVar(
    "listeners", default=()
)


class Shared:
    """A change that the first thread to enter makes, and the last to leave undoes."""

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change, self._undo = change, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


@contextmanager
def muted(category: type[Warning], pattern: str = "") -> Iterator[list[Warning]]:
    """Collect this thread's warnings of `category` that begin with `pattern`. Those of other threads still show."""
    heard: list[Warning] = []
    with mutable(category, pattern):
        token = _listeners.set(((category, pattern, heard), *_listeners.get()))
        try:
            yield heard
        finally:
            _listeners.reset(token)


@contextmanager
def mutable(category: type[Warning], pattern: str = "") -> Iterator[None]:
    """Change the process's filters as `muted` needs them, and mute nothing yet."""
    with _ROUTED, _unfiltered(category, pattern):  # type: ignore[arg-type]
        yield


@contextmanager
def _routing() -> Iterator[None]:
    show, filters = warnings.showwarning, warnings.filters

    def route(message: Any, category: type[Warning], *place: Any) -> None:
        for wanted, pattern, heard in _listeners.get():
            if issubclass(category, wanted) and re.match(pattern, str(message)):
                return heard.append(message)
        show(message, category, *place)

    warnings.showwarning = route  # type: ignore[assignment]
    try:
        yield
    finally:
        # Libraries use catch_warnings in our threads, and may leave a stray list of filters in place.
        warnings.showwarning, warnings.filters = show, filters
        warnings._filters_mutated()  # type: ignore[attr-defined]


@contextmanager
def _always(category: type[Warning], pattern: str) -> Iterator[None]:
    """Let every such warning reach `route`. Filters that a user adds meanwhile are kept."""
    filters: Any = warnings.filters
    filters.insert(0, entry := ("always", re.compile(pattern), category, None, 0))
    warnings._filters_mutated()  # type: ignore[attr-defined]
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(entry)


@cache
def _unfiltered(category: type[Warning], pattern: str) -> Shared:
    return Shared(partial(_always, category, pattern))


#: The last to leave it puts back the filters as they were before the first came.
_ROUTED = Shared(_routing)
