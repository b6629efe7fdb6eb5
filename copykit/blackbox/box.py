"""The one counter that every query passes."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Self

import numpy as np
import pandas as pd

from copykit.blackbox.answers import check_classes
from copykit.blackbox.calling import Caller
from copykit.blackbox.endpoint import Endpoint
from copykit.blackbox.journal import Journal
from copykit.blackbox.keys import Ledger, code_labels, digest, row_keys
from copykit.blackbox.loading import file_digest, load_model
from copykit.blackbox.sending import send
from copykit.blackbox.spot_checks import checks_due, verify
from copykit.errors import BudgetError, check_count
from copykit.progress import Progress
from copykit.randomness import RandomState, resolve_seed
from copykit.space import as_frame

#: A model that answers in the wrong form is found out at this price.
_FIRST_BATCH = 32
#: Rows asked for these purposes are invented, so a journal may hold them.
_INVENTED = ("training", "plotting")
#: Turns a row's key into that of its second asking.
_AGAIN = np.uint64(0x9E3779B97F4A7C15)


class BlackBox:
    """A classifier that can only be asked: a fitted estimator, a function of a DataFrame, or what `load_model` takes.

    The box remembers every answer, so no row is paid for twice, and a `journal` keeps them on disk as they arrive.
    Wrap a retrained model in a new box. If the model gives probabilities, set `probabilities` to True, or to
    the classes in their order.

    >>> box = BlackBox(lambda rows: rows["x0"] > 0, budget=10)
    >>> box.predict([[1.0], [-1.0], [1.0]]).tolist(), box.n_queries, box.left
    ([True, False, True], 2, 8)
    """

    def __init__(
        self,
        model: Any,
        budget: int | None = None,
        journal: str | os.PathLike[str] | None = None,
        *,
        batch_size: int = 10_000,
        probabilities: bool | Sequence[Any] = False,
        allow_pickle: bool = False,
    ) -> None:
        named = isinstance(model, str | os.PathLike)
        self._caller = Caller(load_model(model, allow_pickle=allow_pickle) if named else model, probabilities)
        self.budget = None if budget is None else check_count("budget", budget, least=0)
        self.batch_size = check_count("batch_size", batch_size)
        self.journal = None if journal is None else Journal(journal, file_digest(model) if named else None)
        #: Rows sent so far, by purpose.
        self.counts: Counter[str] = Counter()
        #: Rows whose answers came from the journal, at no charge.
        self.n_replayed = 0
        self._answers: defaultdict[tuple[Any, ...], Ledger] = defaultdict(Ledger)
        self._classes: dict[Any, int] = {}
        #: The seed of a run that is under way or has failed, and the rows that its earlier tries paid for.
        self._seed: int | None = None
        self._paid, self._running = 0, False
        #: Whether the journal has seen the running seed before.
        self._resumes = False

    @classmethod
    def of(cls, model: Any) -> Self:
        """`model` if it is a box already, else a new box around it."""
        return model if isinstance(model, cls) else cls(model)

    @property
    def n_queries(self) -> int:
        """Rows sent so far, for any purpose."""
        return self.counts.total()

    @property
    def left(self) -> float:
        """Rows that the budget still allows."""
        return np.inf if self.budget is None else self.budget - self.n_queries

    @property
    def endpoint(self) -> Endpoint | None:
        return self._caller.model if isinstance(self._caller.model, Endpoint) else None

    @property
    def room(self) -> float:
        """Rows that a run may plan on. A retry has those again that its failed tries paid for."""
        return self.left + self._paid

    def require(self, n: int) -> None:
        """Refuse a plan for `n` rows that the budget cannot allow."""
        if self.journal is None:
            return self._afford(n, self.room)
        replayable = (len(self.journal) - self.n_replayed) * (self._resumes or not self._running)
        self._afford(n + checks_due(self.journal), self.room + replayable)

    def inputs_among(self, table: pd.DataFrame) -> list[Any]:
        """The columns of `table` that the model takes. A function or an endpoint may not tell, and gets them all."""
        return self._caller.inputs_among(table)

    @contextmanager
    def run(self, random_state: RandomState, space: Any = None) -> Iterator[int]:
        """Hold the journal for one job over `space`, and give the job's seed. A retry gets the same one."""
        if self._running:
            yield resolve_seed(random_state)
            return
        with self._journaling():
            seed = resolve_seed(self._seed if random_state is None else random_state)
            if self.journal is not None:
                if space is not None:
                    self.journal.bind("space", digest(space))
                seed = self.journal.seed(seed) if random_state is None else seed
                self._resumes = self.journal.note_run(seed)
            self._paid *= seed == self._seed
            self._seed, self._running, before = seed, True, self.n_queries
            try:
                yield seed
                self._seed, self._paid = None, 0
            except BaseException as error:
                self._paid += self.n_queries - before
                if self._paid:
                    vars(error).update(box=self, seed=seed)
                    kept = "on this exception's `box`" if self.journal is None else f"in {self.journal.path}"
                    error.add_note(f"The answers so far are {kept}. The same call with that carries on.")
                raise
            finally:
                self._running = False

    def predict(self, X: Any, *, purpose: str = "other", again: bool = False) -> np.ndarray:
        """The label of each row of `X`. Rows that are new to the box are counted under `purpose`.

        With `again`, the rows are put to the model a second time, to see whether it answers alike.
        """
        rows = as_frame(X)
        if not hasattr(X, "columns") and len(names := self._caller.names or []) == rows.shape[1]:
            rows = rows.set_axis(names, axis=1)
        return self.answer(rows, row_keys(rows) ^ (_AGAIN * again), purpose)

    def answer(
        self,
        rows: pd.DataFrame,
        keys: np.ndarray,
        purpose: str,
        *,
        remember: bool = True,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """`predict`, for a caller that has the `row_keys` already. A cancelled `progress` raises Cancelled."""
        columns, journal = tuple(rows.columns), self.journal
        known = self._answers[columns] if remember else Ledger()
        with self._journaling():
            new = known.unseen(keys)
            if journal is not None and len(new):
                verify(journal, rows, keys, self._spot_check)
                found, labels = journal.look_up(columns, keys[new])
                known.add(keys[new[found]], self._code(labels))
                self.n_replayed, new = self.n_replayed + len(labels), new[~found]
            fresh, fresh_keys = rows if len(new) == len(rows) else rows.take(new), keys[new]

            def keep(batch: slice, labels: np.ndarray) -> None:
                known.add(fresh_keys[batch], self._code(labels))
                if journal is not None:
                    journal.add(
                        columns,
                        fresh_keys[batch],
                        labels,
                        fresh.iloc[batch] if purpose in _INVENTED else None,
                    )

            self._send(fresh, purpose, keep, progress)
        return np.array(list(self._classes))[known.look_up(keys)]

    def knows(self, rows: pd.DataFrame, keys: np.ndarray) -> np.ndarray:
        """Which of `rows` have been answered."""
        return self._answers[tuple(rows.columns)].look_up(keys) >= 0

    def _send(
        self,
        rows: pd.DataFrame,
        purpose: str,
        keep: Callable[[slice, np.ndarray], None],
        progress: Progress | None,
    ) -> None:
        self._afford(len(rows), self.left)
        remote = self.endpoint
        size = min(self.batch_size, remote.batch_size if remote else self.batch_size)

        def receive(batch: slice, answer: Any) -> None:
            self.counts[purpose] += batch.stop - batch.start
            keep(batch, self._caller.labels(answer, batch.stop - batch.start))

        first = 0 if self._classes else min(_FIRST_BATCH, size, len(rows))
        for start, stop in [(0, first), (first, len(rows))]:
            batches = [slice(at, min(at + size, stop)) for at in range(start, stop, size)]
            send(self._caller, rows, batches, receive, remote.concurrency if remote else 0, progress)

    def _spot_check(self, rows: pd.DataFrame) -> np.ndarray:
        found = np.empty(len(rows), dtype=object)
        self._send(rows, "spot checks", found.__setitem__, None)
        return found

    def _code(self, labels: np.ndarray) -> np.ndarray:
        classes = dict(self._classes)
        codes = code_labels(labels, classes)
        check_classes(classes)
        self._classes = classes
        return codes

    def _afford(self, n: int, most: float) -> None:
        if n > most:
            raise BudgetError(
                f"Asked for {n:,} labels with {self.left:,} left of a budget of {self.budget:,}. "
                "Ask for fewer or raise the budget."
            )

    def _journaling(self) -> AbstractContextManager[None]:
        return nullcontext() if self.journal is None else self.journal.held()

    def __sklearn_clone__(self) -> Self:
        return self  # a clone would have a second counter

    def __repr__(self) -> str:
        limit = "no budget" if self.budget is None else f"a budget of {self.budget:,}"
        uses = "".join(f", {count:,} for {purpose}" for purpose, count in self.counts.items())
        replayed = f"; {self.n_replayed:,} replayed from its journal" * (self.n_replayed > 0)
        return f"BlackBox with {limit}: {self.n_queries:,} queries{uses}{replayed}"
