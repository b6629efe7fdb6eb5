"""Handing rows to a model in the form that it declares, one batch after another or several at once."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from copykit._core.errors import BoxError, CopykitError, InputError, listed
from copykit._core.progress import Cancelled, Progress
from copykit._core.validation import ColumnName, Label, Rows
from copykit.blackbox.answers import read_labels
from copykit.blackbox.boosters import RawBooster, categoricals, is_raw_booster, with_categoricals
from copykit.blackbox.endpoint import Endpoint
from copykit.blackbox.tensors import OnnxModel
from copykit.space import INERT, column_kinds


class Caller:
    """Besides its answers, all that is read of a model is the names, the number and the types of its inputs."""

    def __init__(self, model: Any, probabilities: bool | Sequence[Label], output: str | None = None) -> None:
        if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
            raise InputError(
                "The model must be a fitted estimator, a function of a DataFrame, or the name of a file or an "
                f"endpoint, not {type(model).__name__}."
            )
        if isinstance(probabilities, str) or not isinstance(probabilities, bool | Collection):
            raise InputError(
                f"probabilities must be True, False or a list of the classes, not {probabilities!r}."
            )
        if is_raw_booster(model):
            model = RawBooster(model)
            probabilities = model.gives_probabilities if probabilities is False else probabilities
        if isinstance(model, Endpoint) and output is None:
            output = model.output
        self.model, self.probabilities, self.output = model, probabilities, output

    @property
    def names(self) -> list[str] | None:
        names = getattr(self.model, "feature_names_in_", None)
        names = getattr(self.model, "feature_names_", None) if names is None else names  # CatBoost's
        invented = names is None or [name.removeprefix("Column_") for name in names] == list(
            map(str, range(len(names)))
        )
        return None if names is None or invented else list(names)

    @property
    def width(self) -> int | None:
        # A CatBoost model that was read from a file says 0.
        return getattr(self.model, "n_features_in_", None) or None

    def inputs_among(self, table: pd.DataFrame) -> list[ColumnName]:
        """The columns of `table` that the model takes, as far as it tells."""
        if (names := self.names) is not None:
            taken = _matched(names, table.columns)
            return [name for name in table.columns if name in taken]
        if self.width is not None and self.width < table.shape[1]:
            usable = table.columns[~column_kinds(table)["kind"].isin([*INERT, "date", "time"]).to_numpy()]
            return list(usable if len(usable) == self.width else table.columns)
        return list(table.columns)

    def ask(self, rows: pd.DataFrame, **options: object) -> object:
        if isinstance(self.model, OnnxModel):
            options["output"] = self.output
        try:
            return getattr(self.model, "predict", self.model)(self._as_input(rows), **options)
        except NotFittedError as error:
            raise BoxError("The model is not fitted. Call its fit method before copying it.") from error
        except CopykitError:
            raise
        except Exception as error:
            failure = BoxError(f"The black box failed on {len(rows):,} rows. {type(error).__name__}: {error}")
            failure.about_rows = not isinstance(error, OSError | MemoryError)
            raise failure from error

    def labels(self, answer: object, n_rows: int) -> np.ndarray:
        output = None if isinstance(self.model, OnnxModel) else self.output
        return read_labels(answer, n_rows, self.probabilities, output)

    def _as_input(self, rows: pd.DataFrame) -> Rows:
        """The model's own column order, or an array if it has no names."""
        if (names := self.names) is not None:
            taken = _matched(names, rows.columns)
            if extra := [name for name in rows.columns if name not in taken]:
                raise InputError(
                    f"The model does not take the columns {listed(extra)}. Drop them, or name the target."
                )
            rows = rows[taken].set_axis(names, axis=1)
            return with_categoricals(rows, categoricals(self.model, rows))
        if self.width not in (None, rows.shape[1]):
            raise InputError(
                f"The model takes {self.width} columns, and the rows have {listed(rows.columns)}."
            )
        if known := categoricals(self.model, rows):
            return with_categoricals(rows, known)
        return rows if self.width is None or isinstance(self.model, Endpoint) else rows.to_numpy(copy=True)


def _matched(names: list[str], columns: pd.Index) -> list[ColumnName]:
    """The column for each of a model's inputs, and never one column for two.

    LightGBM puts underscores for spaces, and ONNX exporters for any sign. The closest spelling counts.
    """
    spellings: list[Callable[[str], str]] = [
        str,
        str.strip,
        lambda name: re.sub(r"\s", "_", name),
        lambda name: re.sub(r"\W", "_", name).strip("_"),
    ]
    found: dict[str, Any] = {}
    for spelt in spellings:
        if len(found) == len(names):
            break
        taken, free = set(found.values()), defaultdict(list)
        for column in columns:
            if column not in taken:
                free[spelt(str(column))].append(column)
        wanted = {name: spelt(name) for name in names if name not in found}
        claims = Counter(wanted.values())
        for name, spelling in wanted.items():
            if free[spelling] and len(free[spelling]) + claims[spelling] > 2:
                raise InputError(
                    f"The model's input {name!r} cannot be told from another among the columns "
                    f"{listed(free[spelling])}. Give the columns the model's names: {listed(names)}."
                )
            if free[spelling]:
                found[name] = free[spelling][0]
    if absent := [name for name in names if name not in found]:
        raise InputError(f"The model needs the columns {listed(absent)}. The rows have {listed(columns)}.")
    return [found[name] for name in names]


def send(
    caller: Caller,
    rows: pd.DataFrame,
    batches: list[slice],
    receive: Callable[[slice, object], None],
    on_failure: Callable[[int, bool], None],
    threads: int,
    progress: Progress | None,
) -> None:
    """`receive` gets each batch's answer, on this thread. With no `threads`, the model is called on it too.

    `on_failure` gets the number of rows in each request that fails, and whether they may have been charged for.
    """
    progress = progress or Progress()
    halt = threading.Event()
    waiting = list(reversed(batches))

    def ask(batch: slice, **options: object) -> object:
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
