"""The one counter that every query passes."""

from collections import Counter, defaultdict
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from copykit.blackbox.answers import check_answer, check_classes
from copykit.blackbox.keys import Ledger, code_labels, row_keys
from copykit.errors import BoxError, BudgetError, CopykitError, InputError, check_count, listed
from copykit.space import as_frame

#: A model that answers in the wrong form is found out at this price.
_FIRST_BATCH = 32


class BlackBox:
    """A classifier that can only be asked: a fitted estimator, or a function of a DataFrame.

    The box remembers every answer, so no row is paid for twice. Wrap a retrained model in a new box.

    >>> box = BlackBox(lambda rows: rows["x0"] > 0, budget=10)
    >>> box.predict([[1.0], [-1.0], [1.0]]).tolist(), box.n_queries, box.left
    ([True, False, True], 2, 8)
    """

    def __init__(self, model: Any, budget: int | None = None, *, batch_size: int = 10_000) -> None:
        if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
            raise InputError(
                f"The model must be a fitted estimator or a function of a DataFrame, not {model!r:.80}."
            )
        self._model = model
        self.budget = None if budget is None else check_count("budget", budget, least=0)
        self.batch_size = check_count("batch_size", batch_size)
        #: Rows sent so far, by purpose.
        self.counts: Counter[str] = Counter()
        self._answers: defaultdict[tuple[Any, ...], Ledger] = defaultdict(Ledger)
        self._classes: dict[Any, int] = {}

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

    def require(self, n: int) -> None:
        """Refuse unless `n` more rows fit in the budget."""
        if n > self.left:
            raise BudgetError(
                f"Asked for {n:,} labels with {self.left:,} left of a budget of {self.budget:,}. "
                "Ask for fewer or raise the budget."
            )

    def predict(self, X: Any, *, purpose: str = "other") -> np.ndarray:
        """The label of each row of `X`. Rows that are new to the box are counted under `purpose`."""
        rows = as_frame(X)
        if not hasattr(X, "columns") and len(names := self._input_names() or []) == rows.shape[1]:
            rows = rows.set_axis(names, axis=1)
        return self.answer(rows, row_keys(rows), purpose)

    def answer(
        self, rows: pd.DataFrame, keys: np.ndarray, purpose: str, *, remember: bool = True
    ) -> np.ndarray:
        """`predict`, for a caller that has the `row_keys` already."""
        known = self._answers[tuple(rows.columns)] if remember else Ledger()
        new = known.unseen(keys)
        self.require(len(new))
        fresh, waiting = rows if len(new) == len(rows) else rows.take(new), keys[new]
        while len(waiting):
            size = self.batch_size if self._classes else min(_FIRST_BATCH, self.batch_size)
            answer = self._call(fresh.iloc[:size].reset_index(drop=True))
            batch, waiting, fresh = waiting[:size], waiting[size:], fresh.iloc[size:]
            self.counts[purpose] += len(batch)
            classes = dict(self._classes)
            codes = code_labels(check_answer(answer, len(batch)), classes)
            check_classes(classes)
            self._classes = classes
            known.add(batch, codes)
        return np.array(list(self._classes))[known.look_up(keys)]

    def _input_names(self) -> list[str] | None:
        names = getattr(self._model, "feature_names_in_", None)
        return None if names is None else list(names)

    def _as_input(self, rows: pd.DataFrame) -> Any:
        """Rows in the form that an estimator declares: its column order, or an array if it has no names."""
        if (names := self._input_names()) is not None:
            if absent := [name for name in names if name not in rows.columns]:
                raise InputError(
                    f"The model needs the columns {listed(absent)}. The rows have {listed(rows.columns)}."
                )
            if extra := [name for name in rows.columns if name not in names]:
                raise InputError(
                    f"The model does not take the columns {listed(extra)}. Drop them, or name the target."
                )
            return rows[names]
        return rows.to_numpy(copy=True) if hasattr(self._model, "n_features_in_") else rows

    def _call(self, rows: pd.DataFrame) -> Any:
        try:
            return getattr(self._model, "predict", self._model)(self._as_input(rows))
        except NotFittedError as error:
            raise BoxError("The model is not fitted. Call its fit method before copying it.") from error
        except CopykitError:
            raise
        except Exception as error:
            raise BoxError(
                f"The black box failed on {len(rows):,} rows. {type(error).__name__}: {error}"
            ) from error

    def __sklearn_clone__(self) -> Self:
        return self  # a clone would have a second counter

    def __repr__(self) -> str:
        limit = "no budget" if self.budget is None else f"a budget of {self.budget:,}"
        uses = "".join(f", {count:,} for {purpose}" for purpose, count in self.counts.items())
        return f"BlackBox with {limit}: {self.n_queries:,} queries{uses}"
