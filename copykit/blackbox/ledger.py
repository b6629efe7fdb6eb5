"""Telling rows apart, so that none is paid for twice, and knowing when each was answered."""

import hashlib
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.validation import Label
from copykit.space import FeatureSpace, as_frame

_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
#: From here on, a float cannot tell neighbouring integers apart.
_LEAST_INEXACT = 2.0**53


def row_keys(rows: pd.DataFrame) -> np.ndarray:
    """A 64-bit fingerprint of each row. A number has one, whichever type holds it.

    Journals and saved copies store these keys, so they must not change.
    """
    if (rows.dtypes == np.float64).all():
        return _mixed(map(_bits, rows.to_numpy().T), len(rows))
    return _mixed((_cell_keys(column) for _, column in rows.items()), len(rows))


def version_1_keys(rows: pd.DataFrame) -> np.ndarray:
    """The fingerprints in a journal of format version 1, which told 1 from 1.0."""
    if (rows.dtypes == np.float64).all():
        return _mixed(rows.to_numpy().T.view(np.uint64), len(rows))
    return _mixed((_hashed(column) for _, column in rows.items()), len(rows))


def _bits(numbers: np.ndarray) -> np.ndarray:
    """Numbers are mixed in straight from their bits: on wide tables pandas' hash is as slow as drawing the rows."""
    numbers = numbers + 0.0  # which has one zero
    numbers[np.isnan(numbers)] = np.nan
    return numbers.view(np.uint64)


def _hashed(column: pd.Series) -> np.ndarray:
    return pd.util.hash_pandas_object(column, index=False).to_numpy()


def _cell_keys(column: pd.Series) -> np.ndarray:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if pd.api.types.infer_dtype(values) not in ("integer", "floating", "mixed-integer-float"):
        return _hashed(column)
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    inexact = (np.abs(numbers) >= _LEAST_INEXACT) & (values.dtype.kind != "f")
    return np.where(inexact, _hashed(column), _bits(numbers)) if inexact.any() else _bits(numbers)


def _mixed(columns: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    keys = np.ones(n_rows, dtype=np.uint64)
    for column in columns:
        keys += column
        keys ^= keys >> 31
        keys *= _MULTIPLIER
        keys ^= keys >> 29
    return keys


def digest(inputs: Any) -> str:
    """A fingerprint of a space, or of the table that stands for one."""
    if not isinstance(inputs, FeatureSpace):
        inputs = as_frame(inputs)
        return hashlib.sha256(repr(inputs.columns.tolist()).encode() + row_keys(inputs).tobytes()).hexdigest()
    return hashlib.sha256(inputs.to_json().encode()).hexdigest()


def now() -> int:
    """Microseconds since 1970."""
    return time.time_ns() // 1_000


class Ledger:
    """Each row's answer, and when it was given, by the row's key.

    Sorted arrays take a tenth of a dict's memory, and less of its time.
    """

    def __init__(self) -> None:
        #: Each label's code, in order of first appearance.
        self.classes: dict[Label, int] = {}
        self._keys = np.empty(0, dtype=np.uint64)
        self._codes = np.empty(0, dtype=np.int32)
        self._given = np.empty(0, dtype=np.int64)

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, keys: np.ndarray, labels: np.ndarray, given: int | np.ndarray = 0) -> np.ndarray:
        """Record the answers to new rows, and give their class codes."""
        positions, distinct = pd.factorize(labels)
        known = [self.classes.setdefault(label, len(self.classes)) for label in distinct.tolist()]
        codes, order = np.array(known, dtype=np.intp)[positions], np.argsort(keys)
        places = np.searchsorted(self._keys, keys[order])
        self._keys = np.insert(self._keys, places, keys[order])
        self._codes = np.insert(self._codes, places, codes[order])
        self._given = np.insert(self._given, places, np.broadcast_to(given, len(keys))[order])
        return codes

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return self._keys[self._places(keys)] == keys if len(self) else np.zeros(len(keys), dtype=bool)

    def unseen(self, keys: np.ndarray) -> np.ndarray:
        """The position at which each unknown key first stands."""
        return np.flatnonzero(~self.holds(keys) & ~pd.Index(keys).duplicated())

    def codes(self, keys: np.ndarray) -> np.ndarray:
        """The class codes of rows that it holds."""
        return self._codes[self._places(keys)].astype(np.intp)

    def answers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The labels of rows that it holds, and when each was given."""
        places = self._places(keys)
        return np.array(list(self.classes))[self._codes[places]], self._given[places]

    def _places(self, keys: np.ndarray) -> np.ndarray:
        places, order = np.empty(len(keys), dtype=np.intp), np.argsort(keys)  # sorted keys are found faster
        places[order] = np.searchsorted(self._keys, keys[order])
        return np.minimum(places, len(self) - 1)


class Replayed(NamedTuple):
    """How many answers came from a journal or from a box's memory, and when the oldest was given, or 0."""

    n_rows: int = 0
    oldest: int = 0

    def joined(self, other: Replayed) -> Replayed:
        times = [each.oldest for each in (self, other) if each.n_rows]
        return Replayed(self.n_rows + other.n_rows, min(times, default=0))

    def summary(self) -> list[str]:
        if not self.n_rows:
            return []
        moment = datetime.fromtimestamp(self.oldest / 1e6).astimezone() if self.oldest else None
        since = f"from {moment:%Y-%m-%d %H:%M %z}" if moment else "of unknown age"
        return [
            f"{self.n_rows:,} of the answers were replayed, and not asked anew. The oldest is {since}, and the "
            "model may have changed since."
        ]


class ReplayCounter:
    """Counts the distinct rows whose answers were given `before` a job began."""

    def __init__(self, before: int) -> None:
        self.before, self._oldest = before, before
        self._keys = [np.empty(0, dtype=np.uint64)]

    def note(self, keys: np.ndarray, given: np.ndarray) -> None:
        if (old := given < self.before).any():
            self._keys.append(keys[old])
            self._oldest = min(self._oldest, int(given.min()))

    @property
    def total(self) -> Replayed:
        n_rows = len(np.unique(np.concatenate(self._keys)))
        return Replayed(n_rows, self._oldest) if n_rows else Replayed()
