"""One column of a space: its summary, and its values to and from numbers."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from copykit.dates import ISO
from copykit.errors import InputError, check_share, choose, listed, unknown

MAX_CATEGORIES = 1_000
_DEFAULT_DTYPE = {"real": "float64", "integer": "int64", "boolean": "bool", "categorical": "object"}
_DEFAULT_DTYPE |= {"date": "datetime64[us]", "time": "datetime64[us]", "identifier": "str", "text": "str"}
#: Dates are coded as whole days since 1970, and times as whole seconds.
UNITS = {"date": "D", "time": "s"}
#: Kinds that are not sampled. Every query holds their one invented value, and no copy looks at them.
INERT = ("identifier", "text")


@dataclass(frozen=True)
class Feature:
    """A column's summary. Build one with `describe`, which checks it and fills in what is left out.

    Categories are coded by position, so for them `low`, `high`, `mean` and `std` speak of the codes.
    """

    name: str | int
    kind: str
    low: float
    high: float
    mean: float
    std: float
    quantiles: tuple[float, ...] = ()  # evenly spaced in probability, from `low` to `high`
    categories: tuple[Any, ...] = ()
    frequencies: tuple[float, ...] = ()
    missing: float = 0.0
    dtype: str = "float64"  # a pandas dtype, or "ordered" for an ordered categorical
    format: str = ""  # how a date or time is written, if it is text

    @property
    def numeric(self) -> bool:
        return not self.categories

    @property
    def whole(self) -> bool:
        return self.kind == "integer" or self.kind in UNITS

    @property
    def peaks(self) -> dict[float, float]:
        """Numbers that many rows equal, such as the zero of capital gains, and about the share of each."""
        counts = Counter(self.quantiles)
        return {
            value: (count - 1) / (len(self.quantiles) - 1) for value, count in counts.items() if count > 1
        }

    def quantiles_within(self, low: float, high: float) -> tuple[float, ...]:
        """Those of the rows from `low` to `high`, with the ends moved there. There are none if few rows are."""
        kept = [value for value in self.quantiles if low <= value <= high]
        if len(kept) < 3:
            return ()
        return (low, *kept[kept[0] == self.low :][: -1 if kept[-1] == self.high else None], high)

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Typical values, none of them missing: by frequency, by quantile, or else normal."""
        if self.categories:
            return rng.choice(len(self.categories), n, p=self.frequencies).astype(float)
        if self.quantiles:
            return np.interp(rng.random(n), np.linspace(0, 1, len(self.quantiles)), self.quantiles)
        return rng.normal(self.mean, self.std, n)

    def decode(self, codes: np.ndarray) -> Any:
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

    def encode(self, values: pd.Series) -> np.ndarray:
        """Values to codes. A gap, or a category that the feature lacks, becomes NaN."""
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

    def to_dict(self) -> dict[str, Any]:
        """The settings from which `describe` builds this feature again."""
        own = ["low", "high", "mean", "std", "quantiles"] if self.numeric else ["categories", "frequencies"]
        own += ["format"] * bool(self.format)
        return {key: getattr(self, key) for key in ["kind", *own, "missing", "dtype"]}

    def written(self, code: float) -> str:
        """A date's or a time's code as text."""
        return str(np.array(int(code), f"datetime64[{UNITS[self.kind]}]")).replace("T", " ")


def date_codes(moments: pd.Series, kind: str) -> np.ndarray:
    moments = moments if moments.dt.tz is None else moments.dt.tz_convert(None)
    return np.where(moments.isna(), np.nan, np.asarray(moments, f"datetime64[{UNITS[kind]}]").astype(float))


def describe(name: Any, spec: Any) -> Feature:
    """A feature from a (low, high) pair, a `range`, `bool`, a list of categories, or a dict of settings."""
    try:
        if not isinstance(name, str | int):
            raise InputError(f"its name must be text or an integer, not {type(name).__name__}.")
        settings = _settings(spec)
        for key in settings.keys() - {field.name for field in fields(Feature)[1:]}:
            raise unknown("setting", key, [field.name for field in fields(Feature)[1:]])
        kind = settings.pop("kind", "categorical" if "categories" in settings else "real")
        default_dtype = choose("kind", kind, _DEFAULT_DTYPE)
        dtype, missing = settings.pop("dtype", default_dtype), settings.pop("missing", 0.0)
        missing = check_share("missing", missing)
        if kind in UNITS:
            summary = _dates(kind, settings)
            dtype = "str" if summary["format"] and dtype == default_dtype else dtype
        else:
            summary = (_numbers if kind in ("real", "integer") else _categories)(kind, settings)
        if settings:
            raise InputError(f"a {kind} feature takes no {listed(settings)}.")
        if kind == "categorical" and "dtype" not in _settings(spec):
            dtype = str(pd.Series(summary["categories"]).dtype)
        dtype = _wide_enough(dtype, kind, summary, missing)
        return Feature(name, kind, **summary, missing=missing, dtype=dtype)
    except InputError as error:
        raise InputError(f"Feature {name!r}: {error}") from None


def _settings(spec: Any) -> dict[str, Any]:
    if isinstance(spec, Mapping):
        return dict(spec)
    if spec is bool:
        return {"kind": "boolean"}
    if isinstance(spec, range) and spec.step == 1:
        return {"kind": "integer", "low": spec.start, "high": spec.stop - 1}
    if isinstance(spec, tuple | list):
        two_numbers = len(spec) == 2 and all(isinstance(v, Real) and not isinstance(v, bool) for v in spec)
        if two_numbers and isinstance(spec, list):
            raise InputError(
                f"{spec} may be a range or two categories. "
                f'Write {{"low": {spec[0]}, "high": {spec[1]}}} or {{"categories": {spec}}}.'
            )
        return {"low": spec[0], "high": spec[1]} if two_numbers else {"categories": spec}
    raise InputError(f"expected (low, high), a range, bool, a list of categories or a dict, not {spec!r}.")


def _dates(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    for key in {"low", "high"} & settings.keys():
        if not isinstance(settings[key], Real):
            try:
                [settings[key]] = date_codes(
                    pd.to_datetime(pd.Series([settings[key]]), format="ISO8601"), kind
                )
            except (ValueError, TypeError):
                raise InputError(
                    f"{key} must be a date such as '2024-01-31', not {settings[key]!r}."
                ) from None
    return _numbers("integer", settings) | {"format": str(settings.pop("format", ""))}


def _numbers(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    given: dict[str, Any] = {
        key: settings.pop(key) for key in ("low", "high", "mean", "std") if key in settings
    }
    quantiles = list(settings.pop("quantiles", ()))
    for key, value in [*given.items(), *(("each quantile", value) for value in quantiles)]:
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"{key} must be a finite number, not {value!r}.")
    if {"mean", "std"} <= given.keys():
        given = {"low": given["mean"] - 3 * given["std"], "high": given["mean"] + 3 * given["std"]} | given
    if not {"low", "high"} <= given.keys():
        raise InputError("give low and high, or mean and std.")
    low, high = given["low"], given["high"]
    given = {"mean": (low + high) / 2, "std": (high - low) / 4} | given
    if kind == "integer":
        given |= {"low": math.ceil(low), "high": math.floor(high)}
    if given["low"] > given["high"] or given["std"] < 0 or not low <= given["mean"] <= high:
        raise InputError(f"needs low <= mean <= high and std >= 0, but has {given}.")
    if quantiles != sorted(quantiles):
        raise InputError("its quantiles must rise.")
    return {key: float(value) for key, value in given.items()} | {"quantiles": tuple(map(float, quantiles))}


def _categories(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    given = settings.pop("categories", (False, True) if kind == "boolean" else ("text",) * (kind in INERT))
    if kind in INERT and len(given) != 1:
        raise InputError("it is not sampled, so its categories must be one value, which every query holds.")
    if isinstance(given, str) or not hasattr(given, "__len__") or not 0 < len(given) <= MAX_CATEGORIES:
        raise InputError(f"categories must be a list of 1 to {MAX_CATEGORIES:,} values.")
    categories = tuple(value.item() if isinstance(value, np.generic) else value for value in given)
    if not any(all(isinstance(v, types) and v == v for v in categories) for types in (str, (int, float))):
        raise InputError(f"its categories must be all text or all numbers, not {listed(categories)}.")
    if len(set(categories)) < len(categories):
        raise InputError(f"its categories repeat: {listed(categories)}.")
    default = list(given.values()) if isinstance(given, Mapping) else [1] * len(categories)
    weights = list(settings.pop("frequencies", default))
    sound = all(isinstance(weight, Real) and 0 <= float(weight) < math.inf for weight in weights)
    if len(weights) != len(categories) or not sound or not any(weights):
        raise InputError(f"needs one frequency of 0 or more for each of its {len(categories)} categories.")
    # Shares that already sum to one are left alone, so that saving and loading changes no digit.
    shares = np.array(weights, dtype=float) / (1 if abs(sum(weights) - 1) < 1e-12 else sum(weights))
    codes = np.arange(len(categories))
    mean = float(shares @ codes)
    spread = {
        "low": 0.0,
        "high": float(codes[-1]),
        "mean": mean,
        "std": math.sqrt(shares @ (codes - mean) ** 2),
    }
    return spread | {"categories": categories, "frequencies": tuple(shares.tolist())}


def _wide_enough(dtype: str, kind: str, summary: dict[str, Any], missing: float) -> str:
    """`dtype`, unless it cannot hold the feature's fractions, gaps or range."""
    if dtype == "ordered":
        return dtype
    try:
        actual = pd.api.types.pandas_dtype(dtype)
    except TypeError:
        raise InputError(f"{dtype!r} is not a pandas dtype.") from None
    holds_gaps = not isinstance(actual, np.dtype) or actual.kind not in "iub"
    if actual.kind in "iu" and "quantiles" in summary:
        limits = np.iinfo(getattr(actual, "numpy_dtype", actual))
        if kind == "real" or not limits.min <= summary["low"] <= summary["high"] <= limits.max:
            return "float64"
    if missing and not holds_gaps:
        return "object" if actual.kind == "b" else "float64"
    return dtype
