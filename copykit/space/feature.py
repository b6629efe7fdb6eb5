"""One column of a space: its summary, and its values to and from numbers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.dates import ISO
from copykit._core.errors import InputError
from copykit._core.validation import ColumnName

MAX_CATEGORIES = 1_000
#: Dates are coded as whole days since 1970, and times as whole seconds.
UNITS = {"date": "D", "time": "s"}
#: Kinds that are not sampled. Every query holds their one invented value, and no copy looks at them.
INERT: tuple[str, ...] = ("identifier", "text")


class FarRange(NamedTuple):
    """A piece of a long tail, or a special value such as -9999, and the share of rows in it."""

    low: float
    high: float
    share: float


@dataclass(frozen=True)
class Feature:
    """A column's summary. Build one with `describe`, which checks it and fills in what is left out.

    Categories are coded by position, so for them `low`, `high`, `mean` and `std` speak of the codes.
    A number's `low` and `high` bound all its values. Its `mean`, `std` and `quantiles` leave out the `far` ones.
    """

    name: str | int
    kind: str
    low: float
    high: float
    mean: float
    std: float
    quantiles: tuple[float, ...] = ()  # evenly spaced in probability
    categories: tuple[Any, ...] = ()
    frequencies: tuple[float, ...] = ()
    missing: float = 0.0
    dtype: str = "float64"  # a pandas dtype, or "ordered" for an ordered categorical
    format: str = ""  # how a date or time is written, if it is text
    far: tuple[FarRange, ...] = ()
    values: tuple[float, ...] = ()  # the only numbers that occur, if they are few
    columns: tuple[str | int, ...] = ()  # the dummy columns that stand for its categories
    withheld: int = 0  # how many rare values were left out, since they may be personal

    @property
    def numeric(self) -> bool:
        return not self.categories

    @property
    def whole(self) -> bool:
        return self.kind == "integer" or self.kind in UNITS

    @property
    def source(self) -> ColumnName | list[ColumnName]:
        """What selects this feature from a table: its name, or the list of its dummy columns."""
        return list(self.columns) or self.name

    @property
    def core(self) -> tuple[float, float]:
        """The range without the far values."""
        return (self.quantiles[0], self.quantiles[-1]) if self.far else (self.low, self.high)

    @property
    def peaks(self) -> dict[float, float]:
        """Numbers that many rows equal, such as the zero of capital gains, and about the share of each."""
        each = (1 - sum(piece.share for piece in self.far)) / max(len(self.quantiles) - 1, 1)
        repeated = {
            value: (count - 1) * each for value, count in Counter(self.quantiles).items() if count > 1
        }
        return repeated | {piece.low: piece.share for piece in self.far if piece.low == piece.high}

    @cached_property
    def _ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """The starts and ends of the ranges in which values occur."""
        ranges = [(value, value) for value in self.values] or [self.core, *(each[:2] for each in self.far)]
        starts, ends = np.array(sorted(ranges)).T
        return starts, np.maximum.accumulate(ends)

    def nearest(self, numbers: np.ndarray) -> np.ndarray:
        """The nearest values that occur. Between 2,000 and a special 99,999, for one, none does."""
        starts, ends = self._ranges
        which = np.searchsorted((ends[:-1] + starts[1:]) / 2, numbers)
        return np.clip(numbers, starts[which], ends[which])

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Typical values, none of them missing or far: by frequency, by quantile, or else normal."""
        if self.categories:
            return rng.choice(len(self.categories), n, p=self.frequencies).astype(float)
        if self.whole and len(self.quantiles) == 2:
            return rng.uniform(self.quantiles[0] - 0.5, self.quantiles[1] + 0.5, n)
        if self.quantiles:
            return np.interp(rng.random(n), np.linspace(0, 1, len(self.quantiles)), self.quantiles)
        return rng.normal(self.mean, self.std, n)

    def decode_columns(self, codes: np.ndarray) -> dict[ColumnName, pd.Series]:
        """Codes to the columns that a model takes."""
        if not self.columns:
            return {self.name: self.decode(codes)}
        return {name: pd.Series(codes == code).astype(self.dtype) for code, name in enumerate(self.columns)}

    def decode(self, codes: np.ndarray) -> pd.Series:
        """Codes to values of the column's own type."""
        if self.kind in UNITS:
            moments = pd.Series(codes.astype(f"timedelta64[{UNITS[self.kind]}]") + np.datetime64(0, "us"))
            if self.format:
                pattern = "%Y-%m-%dT%H:%M:%S" if self.format == ISO else self.format.replace("%z", "+00:00")
                return moments.dt.strftime(pattern).astype(self.dtype)
            zoned = isinstance(pd.api.types.pandas_dtype(self.dtype), pd.DatetimeTZDtype)
            return (moments.dt.tz_localize("UTC") if zoned else moments).astype(self.dtype)
        if self.numeric:
            return pd.Series(codes).astype(self.dtype)
        positions = np.nan_to_num(codes, nan=-1).astype(np.intp)
        if self.dtype in ("category", "ordered"):
            return pd.Series(pd.Categorical.from_codes(positions, self.categories, self.dtype == "ordered"))
        values = pd.Series(
            [*self.categories, np.nan][: len(self.categories) + (self.missing > 0)], dtype=self.dtype
        )
        return values.take(positions).reset_index(drop=True)

    def encode(self, values: pd.Series | pd.DataFrame) -> np.ndarray:
        """The values of `source` to codes. A missing value, or a category that the feature lacks, becomes NaN."""
        if self.columns:
            return self._encode_dummies(values)
        if self.kind in INERT:
            return np.zeros(len(values))
        if self.kind in UNITS:
            try:
                return date_codes(pd.to_datetime(values, format=self.format or None, utc=True), self.kind)
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"Column {self.name!r} must hold dates. {str(error).split('. ')[0]}."
                ) from None
        if self.numeric:
            try:
                numbers = pd.to_numeric(values).to_numpy(dtype=float, na_value=np.nan)
            except (ValueError, TypeError) as error:
                raise InputError(f"Column {self.name!r} must hold numbers. {error}.") from None
            if np.isinf(numbers).any():
                raise InputError(f"Column {self.name!r} holds an infinite value.")
            return numbers
        positions = {category: float(code) for code, category in enumerate(self.categories)}
        return values.astype(object).map(positions.get).to_numpy(dtype=float, na_value=np.nan)

    def _encode_dummies(self, columns: pd.DataFrame) -> np.ndarray:
        hot = (columns == 1).to_numpy(dtype=bool, na_value=False)
        if len(self.categories) > len(self.columns):
            hot = np.column_stack([hot, ~hot.any(axis=1)])
        return np.where(hot.sum(axis=1) == 1, hot.argmax(axis=1), np.nan)

    def to_dict(self) -> dict[str, Any]:
        """The settings from which `describe` builds this feature again."""
        own = ["low", "high", "mean", "std", "quantiles"] if self.numeric else ["categories", "frequencies"]
        own += [key for key in ("format", "far", "values", "columns", "withheld") if getattr(self, key)]
        return {key: getattr(self, key) for key in ["kind", *own, "missing", "dtype"]}

    def written(self, code: float) -> str:
        """A date's or a time's code as text."""
        return str(np.array(int(code), f"datetime64[{UNITS[self.kind]}]")).replace("T", " ")


def date_codes(moments: pd.Series, kind: str) -> np.ndarray:
    moments = moments if moments.dt.tz is None else moments.dt.tz_convert(None)
    return np.where(moments.isna(), np.nan, np.asarray(moments, f"datetime64[{UNITS[kind]}]").astype(float))
