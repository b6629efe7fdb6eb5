"""The one counter that every query passes."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from copykit._core.errors import BoxError, BudgetError, resumable
from copykit._core.progress import Cancelled, Progress
from copykit._core.seeds import RandomState, resolve_seed
from copykit._core.validation import ColumnName, Label, Rows, check_count
from copykit.blackbox.answers import check_classes
from copykit.blackbox.calling import Caller, send
from copykit.blackbox.endpoint import Endpoint
from copykit.blackbox.journal import AGAIN, Journal, checks_due, verify
from copykit.blackbox.ledger import Ledger, ReplayCounter, digest, now, row_keys
from copykit.blackbox.loading import file_digest, load_model
from copykit.space import as_frame

#: A model that answers in the wrong form is found out at this price.
_FIRST_BATCH = 32
#: Rows asked for these purposes are invented, so a journal may hold them.
_INVENTED = ("training", "plotting")
#: The purpose under which a request counts that got no answer, but that the server may have worked on.
LOST = "requests that were lost"
_NARROW_THE_SPACE = (
    "These rows were invented from the feature space, so they may hold values, or combinations, that no real row has. "
    "Narrow the space with space.edit(name, low=..., high=...) or space.edit(name, categories=[...]). If a column "
    "holds codes, or the model takes only its known values, list it as categorical."
)


class BlackBox:
    """A classifier that can only be asked, with a counter of its queries.

    The box remembers every answer, so no row is paid for twice. Wrap a retrained model in a new box.

    Parameters
    ----------
    model : estimator, callable, Endpoint, str or path
        A fitted estimator, a function of a DataFrame, or what `load_model` takes.
    budget : int, optional
        The most rows to send. None sets no limit.
    journal : str or path, optional
        A file that keeps the answers as they arrive, so that a new process can carry on.
    batch_size : int, default=10_000
        The most rows in one call to the model.
    probabilities : bool or list, default=False
        True if the model gives probabilities, or its classes in their order.
    output : str, optional
        Which of several named outputs is the answer, if that is not plain.
    allow_pickle : bool, default=False
        Whether to load a pickle or joblib file, or a skops file that names foreign code. Doing so runs its
        code.

    Examples
    --------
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
        probabilities: bool | Sequence[Label] = False,
        output: str | None = None,
        allow_pickle: bool = False,
    ) -> None:
        named = isinstance(model, str | os.PathLike)
        loaded = load_model(model, allow_pickle=allow_pickle) if named else model
        #: The model as it was given, which may be a name.
        self.source = model
        self._caller = Caller(loaded, probabilities, output)
        self.budget = None if budget is None else check_count("budget", budget, least=0)
        self.batch_size = check_count("batch_size", batch_size)
        self.journal = None if journal is None else Journal(journal, file_digest(model) if named else None)
        #: Rows sent so far, by purpose.
        self.counts: Counter[str] = Counter()
        #: Rows whose answers came from the journal, at no charge.
        self.n_replayed = 0
        #: Rows of requests that failed. Those that the server may have worked on are in `counts` too.
        self.n_resent = 0
        self._ceiling, self._began = np.inf, 0
        self._replay_counters: list[ReplayCounter] = []
        self._answers: defaultdict[tuple[ColumnName, ...], Ledger] = defaultdict(Ledger)
        #: The seed of a run that is under way or has failed, and the rows that its earlier tries paid for.
        self._seed: int | None = None
        self._paid, self._running = 0, False
        #: Whether the journal has seen the running seed before.
        self._resumes = False

    @classmethod
    def of(cls, model: object) -> Self:
        """`model` if it is a box already, else a new box around it."""
        return model if isinstance(model, cls) else cls(model)

    @property
    def n_queries(self) -> int:
        """Rows sent so far, for any purpose."""
        return self.counts.total()

    @property
    def left(self) -> float:
        """Rows that the budget still allows."""
        return min(self._ceiling, np.inf if self.budget is None else self.budget) - self.n_queries

    @property
    def endpoint(self) -> Endpoint | None:
        return self._caller.model if isinstance(self._caller.model, Endpoint) else None

    @property
    def room(self) -> float:
        """Rows that a run may plan on. A retry has those again that its failed tries paid for."""
        return np.inf if self.budget is None else self.budget - self.n_queries + self._paid

    @property
    def unfinished(self) -> bool:
        """Whether the last run failed after it had paid for answers."""
        return self._paid > 0

    def require(self, n: int) -> None:
        """Refuse a plan for `n` rows that the budget cannot allow."""
        if self.journal is None:
            return self._afford(n, self.room)
        replayable = (len(self.journal) - self.n_replayed) * (self._resumes or not self._running)
        self._afford(n + checks_due(self.journal), self.room + replayable)

    def credit_known_answers(self) -> None:
        """Let the run that is under way plan on the rows that the box has paid for, since it may ask them again."""
        self._paid = self.n_queries

    @contextmanager
    def limited(self, n: float) -> Iterator[None]:
        """Allow at most `n` more rows, however many requests are lost."""
        ceiling, self._ceiling = self._ceiling, min(self._ceiling, self.n_queries + max(n, 0))
        try:
            yield
        finally:
            self._ceiling = ceiling

    @contextmanager
    def counting_replays(self) -> Iterator[ReplayCounter]:
        """Count the answers that are older than the job that is under way, or else than this call."""
        began = [self._began if self._running else now(), *(each.before for each in self._replay_counters)]
        self._replay_counters.append(counter := ReplayCounter(min(began)))
        try:
            yield counter
        finally:
            self._replay_counters.remove(counter)

    def inputs_among(self, table: pd.DataFrame) -> list[ColumnName]:
        """The columns of `table` that the model takes. A function or an endpoint may not tell, and gets them all."""
        return self._caller.inputs_among(table)

    @contextmanager
    def run(self, random_state: RandomState, space: object = None) -> Iterator[int]:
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
            if seed != self._seed:
                self._paid = 0
            self._began = now()
            self._seed, self._running, before = seed, True, self.n_queries
            try:
                yield seed
                self._seed, self._paid = None, 0
            except (Exception, KeyboardInterrupt) as error:
                self._paid += self.n_queries - before
                if not self._paid:
                    raise
                stop = resumable(error)
                stop.box, stop.seed = self, seed
                kept = "on this exception's `box`" if self.journal is None else f"in {self.journal.path}"
                stop.add_note(f"The answers so far are {kept}. The same call with that carries on.")
                raise stop from stop.__cause__
            finally:
                self._running = False

    def predict(self, X: Rows, *, purpose: str = "other", again: bool = False) -> np.ndarray:
        """The label of each row. Only rows that are new to the box are sent.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        purpose : str, default="other"
            The name under which `counts` has them.
        again : bool, default=False
            Whether to ask a second time, to see if the model answers alike.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels.
        """
        rows = as_frame(X)
        if not hasattr(X, "columns") and len(names := self._caller.names or []) == rows.shape[1]:
            rows = rows.set_axis(names, axis=1)
        return self._answer(rows, row_keys(rows) ^ (AGAIN * again), purpose)

    def predict_some(
        self,
        rows: pd.DataFrame,
        purpose: str,
        *,
        keys: np.ndarray | None = None,
        again: int = 0,
        private: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A mask of the rows that got an answer, and those answers.

        All do, unless `progress` is cancelled or the budget ends. `private` marks the invented rows that resemble
        real ones, which a journal must not hold. `again` counts the times that these rows were asked before.
        `keys` are their `row_keys`, if the caller has them.
        """
        keys = (row_keys(rows) if keys is None else keys) ^ np.uint64(int(AGAIN) * again % 2**64)
        private = np.zeros(len(rows), dtype=bool) if private is None else private
        with suppress(Cancelled):
            with suppress(BudgetError):
                return np.ones(len(rows), dtype=bool), self._answer(rows, keys, purpose, private, progress)
            while len(some := self._ledger(rows).unseen(keys)[: int(self.left)]):
                spent = self.n_queries
                try:
                    self._answer(rows.take(some), keys[some], purpose, private[some], progress)
                except BudgetError:
                    if self.n_queries == spent:  # or else a lost request has taken from what was left
                        raise
        known = self._ledger(rows).holds(keys)
        return known, self._answer(rows[known], keys[known], purpose)

    def predict_and_forget(self, rows: pd.DataFrame, purpose: str) -> np.ndarray:
        """`predict` in constant memory, for rows that will not come up again."""
        return self._answer(rows, row_keys(rows), purpose, ledger=Ledger())

    def knows(self, rows: pd.DataFrame) -> np.ndarray:
        """Which of `rows` have been answered."""
        return self._ledger(rows).holds(row_keys(rows))

    def _ledger(self, rows: pd.DataFrame) -> Ledger:
        return self._answers[tuple(rows.columns)]

    def _classes(self) -> set[Label]:
        return {label for ledger in self._answers.values() for label in ledger.classes}

    def _answer(
        self,
        rows: pd.DataFrame,
        keys: np.ndarray,
        purpose: str,
        private: np.ndarray | None = None,
        progress: Progress | None = None,
        ledger: Ledger | None = None,
    ) -> np.ndarray:
        """Each answer comes from the ledger, or else from the journal, or else from the model."""
        known, journal = self._ledger(rows) if ledger is None else ledger, self.journal
        storable = np.full(len(rows), purpose in _INVENTED) & (True if private is None else ~private)
        with self._journaling(), explaining_invented_rows(purpose in _INVENTED):
            new = known.unseen(keys)
            if journal is not None and len(new):
                verify(journal, rows.take(new), keys[new], self._spot_check)
                found = journal.replay(rows.take(new), keys[new], known)
                self.n_replayed += int(found.sum())
                new = new[~found]

            def keep(batch: slice, labels: np.ndarray) -> None:
                places = new[batch]
                check_classes({*self._classes(), *pd.unique(labels).tolist()})
                known.add(keys[places], labels, now())
                if journal is not None:
                    journal.add(rows.take(places), keys[places], labels, storable[places])

            self._send(rows if len(new) == len(rows) else rows.take(new), purpose, keep, progress)
        labels, given = known.answers(keys)
        for counter in self._replay_counters:
            counter.note(keys, given)
        return labels

    def _send(
        self,
        rows: pd.DataFrame,
        purpose: str,
        keep: Callable[[slice, np.ndarray], None],
        progress: Progress | None,
    ) -> None:
        self._afford(len(rows), self.left)
        if not len(rows):
            return
        remote, lock, spare = self.endpoint, threading.Lock(), self.left - len(rows)
        size = min(self.batch_size, remote.most_rows if remote else self.batch_size)

        def receive(batch: slice, answer: object) -> None:
            with lock:
                self.counts[purpose] += batch.stop - batch.start
            keep(batch, self._caller.labels(answer, batch.stop - batch.start))

        def on_failure(n_rows: int, charged: bool) -> None:
            nonlocal spare
            with lock:
                self.n_resent += n_rows
                if charged:
                    self.counts[LOST] += n_rows
                    spare -= n_rows
            if charged and spare < 0:
                raise BudgetError(
                    f"A request of {n_rows:,} rows got no answer. The server may have charged for it, and the budget "
                    "has no room to send it again. Raise the budget."
                )

        first = 0 if self._classes() else min(_FIRST_BATCH, size, len(rows))
        for start, stop in [(0, first), (first, len(rows))]:
            batches = [slice(at, min(at + size, stop)) for at in range(start, stop, size)]
            send(
                self._caller,
                rows,
                batches,
                receive,
                on_failure,
                remote.concurrency if remote else 0,
                progress,
            )

    def _spot_check(self, rows: pd.DataFrame) -> np.ndarray:
        found = np.empty(len(rows), dtype=object)
        self._send(rows, "spot checks", found.__setitem__, None)
        return found

    def _afford(self, n: int, most: float) -> None:
        if n > most:
            budget = self.left + self.n_queries
            raise BudgetError(
                f"Asked for {n:,} labels with {self.left:,} left of a budget of {budget:,}. "
                "Ask for fewer or raise the budget."
            )

    def _journaling(self) -> AbstractContextManager[None]:
        return nullcontext() if self.journal is None else self.journal.held()

    def __sklearn_clone__(self) -> Self:
        return self  # a clone would have a second counter

    def __repr__(self) -> str:
        limit = "no budget" if self.budget is None else f"a budget of {self.budget:,}"
        uses = "".join(f", {count:,} for {purpose}" for purpose, count in self.counts.items())
        replayed = f"; {self.n_replayed:,} replayed from its journal" if self.n_replayed else ""
        resent = f"; {self.n_resent:,} in requests that failed" if self.n_resent else ""
        return f"BlackBox with {limit}: {self.n_queries:,} queries{uses}{replayed}{resent}"


#: A box, or anything that one can be put around.
type Model = BlackBox | BaseEstimator | Callable[[pd.DataFrame], object] | Endpoint | str | os.PathLike[str]


@contextmanager
def explaining_invented_rows(invented: bool) -> Iterator[None]:
    """Around asking. If the model fails on `invented` rows, its error says so."""
    try:
        yield
    except BoxError as error:
        if invented and error.about_rows:
            error.args = (f"{str(error).rstrip('.')}. {_NARROW_THE_SPACE}",)
        raise
