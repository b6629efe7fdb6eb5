"""Sending batches, one after another or several at once, so that every answer that arrives is kept."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import pandas as pd

from copykit._core.errors import CopykitError
from copykit._core.progress import Cancelled, Progress
from copykit.blackbox.calling import Caller


def send(
    caller: Caller,
    rows: pd.DataFrame,
    batches: list[slice],
    receive: Callable[[slice, Any], None],
    on_failure: Callable[[int, bool], None],
    threads: int,
    progress: Progress | None,
) -> None:
    """`receive` gets each batch's answer, on this thread. With no `threads`, the model is called on it too.

    `on_failure` gets the number of rows in each request that fails, and whether they may have been charged for.
    """
    progress, halt, waiting = progress or Progress(), threading.Event(), list(reversed(batches))

    def ask(batch: slice, **options: Any) -> Any:
        return caller.ask(rows.iloc[batch].reset_index(drop=True), **options)

    if not threads:
        for batch in batches:
            progress.check()
            receive(batch, ask(batch))
        return
    under_way: dict[Any, slice] = {}
    with ThreadPoolExecutor(threads) as pool:
        try:
            while waiting or under_way:
                progress.check()
                while waiting and len(under_way) < threads:
                    under_way[pool.submit(ask, waiting[-1], halt=halt, on_failure=on_failure)] = waiting[-1]
                    waiting.pop()
                for done in wait(under_way, 0.1, FIRST_COMPLETED).done:
                    receive(under_way.pop(done), done.result())
        finally:
            halt.set()  # ends waits and retries; requests that are out already will be charged for
            for request, batch in under_way.items():
                with suppress(CopykitError, Cancelled):
                    receive(batch, request.result())
