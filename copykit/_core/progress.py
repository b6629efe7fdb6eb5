"""One way to report progress and to cancel."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TextIO

from tqdm import tqdm


@dataclass(frozen=True)
class Step:
    """Where a job stands. `state` is the job's own view of its work so far."""

    task: str
    done: int
    total: int
    message: str = ""
    state: Any = None


class Cancelled(BaseException):
    """Unwinds a job whose Progress was cancelled, to where it can return what it has."""


class Progress:
    """Pass one as `progress=` to follow a job, or to cancel it from any thread.

    A cancelled job returns what it has found so far.

    Parameters
    ----------
    on_step : callable, optional
        Gets each step, with its `task`, `done`, `total` and `message`.
    """

    def __init__(self, on_step: Callable[[Step], object] | None = None) -> None:
        self._on_step = on_step
        self._cancelled = threading.Event()

    def report(self, step: Step) -> None:
        if self._on_step is not None:
            self._on_step(step)

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled


def notices() -> TextIO:
    """Where passing messages go. A notebook paints stderr red, and nbgrader fails a test that writes there."""
    return sys.stdout if type(sys.stdout).__module__.startswith("ipykernel") else sys.stderr


@contextmanager
def following(progress: Progress | bool) -> Iterator[Progress]:
    """Turn a `progress=` argument into a Progress. True draws a bar, if someone may be watching."""
    if isinstance(progress, Progress):
        yield progress
    elif progress and ((out := notices()) is sys.stdout or out.isatty()):
        layout = "{desc} {percentage:3.0f}%|{bar:24}| {elapsed}{postfix}"
        with tqdm(total=1, delay=0.5, leave=False, miniters=0, bar_format=layout, file=out) as bar:

            def draw(step: Step) -> None:
                bar.total, bar.desc = max(step.total, 1), step.task
                bar.set_postfix_str(step.message, refresh=False)
                bar.update(step.done - bar.n)

            yield Progress(draw)
    else:
        yield Progress()
