"""A feature from the settings that a user wrote or a file holds."""

import math
from collections.abc import Mapping
from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, listed, unknown
from copykit._core.validation import ColumnName, check_count, check_share, choose
from copykit.space.feature import INERT, MAX_CATEGORIES, UNITS, FarRange, Feature, date_codes

_DEFAULT_DTYPE = {"real": "float64", "integer": "int64", "boolean": "bool", "categorical": "object"}
_DEFAULT_DTYPE |= {"date": "datetime64[us]", "time": "datetime64[us]", "identifier": "str", "text": "str"}


def describe(name: ColumnName, spec: object) -> Feature:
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
            dtype = "bool" if summary["columns"] else str(pd.Series(summary["categories"]).dtype)
        dtype = _wide_enough(dtype, kind, summary, missing)
        return Feature(name, kind, **summary, missing=missing, dtype=dtype)
    except InputError as error:
        raise InputError(f"Feature {name!r}: {error}") from None


def _settings(spec: object) -> dict[str, Any]:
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
            except ValueError, TypeError:
                raise InputError(
                    f"{key} must be a date such as '2024-01-31', not {settings[key]!r}."
                ) from None
    return _numbers("integer", settings) | {"format": str(settings.pop("format", ""))}


def _numbers(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    given: dict[str, Any] = {
        key: settings.pop(key) for key in ("low", "high", "mean", "std") if key in settings
    }
    quantiles = list(settings.pop("quantiles", ()))
    values = list(settings.pop("values", ()))
    even = not (quantiles or given.keys() & {"mean", "std"})
    for key, value in [*given.items(), *(("each quantile or value", each) for each in quantiles + values)]:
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
    if even:
        quantiles = [given["low"], given["high"]]
    return {key: float(value) for key, value in given.items()} | {
        "quantiles": tuple(map(float, quantiles)),
        "values": tuple(sorted(map(float, values))),
        "far": _far(settings.pop("far", ()), low, high, quantiles),
    }


def _far(given: Any, low: float, high: float, quantiles: list[float]) -> tuple[FarRange, ...]:
    try:
        far = tuple(sorted(FarRange._make(map(float, each)) for each in given))
    except TypeError, ValueError:
        raise InputError(f"far must be a list of (low, high, share), not {given!r}.") from None
    sound = all(low <= each.low <= each.high <= high and each.share >= 0 for each in far)
    if far and not (sound and quantiles and sum(each.share for each in far) < 1):
        raise InputError("far needs quantiles, and ranges from low to high whose shares add up to under 1.")
    return far


def _categories(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    implied = (False, True) if kind == "boolean" else ("text",) if kind in INERT else ()
    given = settings.pop("categories", implied)
    if kind in INERT and len(given) != 1:
        raise InputError("it is not sampled, so its categories must be one value, which every query holds.")
    columns = tuple(settings.pop("columns", ())) if kind == "categorical" else ()
    most = max(MAX_CATEGORIES, len(columns) + 1)
    if isinstance(given, str) or not hasattr(given, "__len__") or not 0 < len(given) <= most:
        raise InputError(f"categories must be a list of 1 to {MAX_CATEGORIES:,} values.")
    if columns and len(given) - len(columns) not in (0, 1):
        raise InputError("it needs a dummy column for each category, or for each but the last.")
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
    return spread | {
        "categories": categories,
        "frequencies": tuple(shares.tolist()),
        "columns": columns,
        "withheld": check_count("withheld", settings.pop("withheld", 0), least=0),
    }


def _wide_enough(dtype: str, kind: str, summary: dict[str, Any], missing: float) -> str:
    """`dtype`, unless it cannot hold the feature's fractions, missing values or range."""
    if dtype == "ordered":
        return dtype
    try:
        actual = pd.api.types.pandas_dtype(dtype)
    except TypeError:
        raise InputError(f"{dtype!r} is not a pandas dtype.") from None
    holds_missing = not isinstance(actual, np.dtype) or actual.kind not in "iub"
    if actual.kind in "iu" and "quantiles" in summary:
        limits = np.iinfo(getattr(actual, "numpy_dtype", actual))
        if kind == "real" or not limits.min <= summary["low"] <= summary["high"] <= limits.max:
            return "float64"
    if missing and not holds_missing:
        return "object" if actual.kind == "b" else "float64"
    return dtype


def edited(feature: Feature, changes: dict[str, Any]) -> dict[str, Any]:
    """The settings of `feature` with `changes`, and without those that the changes outdate."""
    old = feature.to_dict()
    if "categories" in changes or changes.get("kind") in ("boolean", "categorical"):
        if feature.columns:
            return _with_levels(feature, changes)
        kept = ["missing"] if "categories" in changes else ["missing", "categories", "frequencies"]
        return {key: old[key] for key in kept if key in old} | changes
    if not feature.numeric or not changes.keys() & {"low", "high", "mean", "std"}:
        return old | changes
    shapeless = {key: old[key] for key in ("kind", "low", "high", "missing", "dtype", "format") if key in old}
    moments = {"mean": feature.mean, "std": feature.std}
    if changes.keys() & {"mean", "std"}:
        inside = changes.get("low", -np.inf) <= feature.mean <= changes.get("high", np.inf)
        return shapeless | (moments if inside else {}) | changes
    new = describe(feature.name, shapeless | changes)
    shape = _shape_within(feature, new.low, new.high)
    if new.low <= feature.mean <= new.high and (shape or not feature.quantiles):
        shape |= moments
    return shapeless | shape | changes


def _shape_within(feature: Feature, low: float, high: float) -> dict[str, Any]:
    """The quantiles, far ranges and values from `low` to `high`. There are none if few rows lie there."""
    quantiles = [value for value in feature.quantiles if low <= value <= high]
    if len(quantiles) < 3:
        return {}
    far = [
        FarRange(max(each.low, low), min(each.high, high), each.share)
        for each in feature.far
        if each.low <= high and each.high >= low
    ]
    first, last = feature.core
    if low < feature.low < first:
        far.append(FarRange(low, feature.low, 0))
    if high > feature.high > last:
        far.append(FarRange(feature.high, high, 0))
    if low > first or feature.low == first:
        quantiles[0] = low
    if high < last or feature.high == last:
        quantiles[-1] = high
    narrowed = feature.low <= low and high <= feature.high
    values = [value for value in feature.values if narrowed and low <= value <= high]
    return {"quantiles": quantiles, "far": far, "values": values}


def _with_levels(feature: Feature, changes: dict[str, Any]) -> dict[str, Any]:
    """A set of dummy columns keeps every column. The categories that are left out are never drawn."""
    chosen = describe(feature.name, {"categories": feature.categories} | changes)
    for category in set(chosen.categories) - set(feature.categories):
        raise unknown("category", category, feature.categories)
    shares = dict(zip(chosen.categories, chosen.frequencies, strict=True))
    return feature.to_dict() | {"frequencies": [shares.get(each, 0) for each in feature.categories]}
