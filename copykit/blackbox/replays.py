"""When each answer was given, so that a result can say which of its answers are old."""

import time
from datetime import datetime
from typing import NamedTuple

import numpy as np

#: A stamp is a time in microseconds, times this, plus a class code.
_CODES = 256


def now() -> int:
    """Microseconds since 1970."""
    return time.time_ns() // 1_000


def stamped(codes: np.ndarray, given: int | np.ndarray) -> np.ndarray:
    """Class codes and the times of their answers, as the one number for each row that a Ledger keeps."""
    return np.asarray(given, dtype=np.int64) * _CODES + codes


def unstamped(stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The class codes and the times."""
    return stamps % _CODES, stamps // _CODES


class Replayed(NamedTuple):
    """How many answers came from a journal or from a box's memory, and when the oldest was given, or 0."""

    n_rows: int = 0
    oldest: int = 0

    def joined(self, other: "Replayed") -> "Replayed":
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
