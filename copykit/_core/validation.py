"""The forms that arguments take, and the checks of them that several modules share."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, unknown


def choose[T](what: str, name: object, options: Mapping[str, T]) -> T:
    """Look `name` up among `options`, or say what would have worked."""
    if not isinstance(name, str) or name not in options:
        raise unknown(what, name, options)
    return options[name]


def check_count(name: str, value: float, least: int = 1, most: int | None = None) -> int:
    """Return `value` as an int, provided it is a whole number within the limits."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < least or (most is not None and value > most):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)


def check_share(name: str, value: object, *, ends: bool = True) -> float:
    """Return `value` as a float, provided it is from 0 to 1, or between them if the `ends` will not do."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not (0 < float(value) < 1 or (ends and value in (0, 1)))
    ):
        raise InputError(
            f"{name} must be a share {'from 0 to' if ends else 'between 0 and'} 1, not {value!r}."
        )
    return float(value)


def several(given: Any) -> list[Any]:
    """A lone value as a list of one. A text or a pipeline is a lone value, though it can be iterated."""
    lone = isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable)
    return [given] if lone else list(given)


def check_classifier[T](what: str, estimator: T) -> T:
    if isinstance(estimator, type):
        raise InputError(f"{what} must be an object, not a class. Write {estimator.__name__}().")
    if not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
        hint = (
            " Let its class inherit from ClassifierMixin and BaseEstimator."
            if hasattr(estimator, "fit")
            else ""
        )
        raise InputError(
            f"{what} must be a name or a scikit-learn classifier object, not {estimator!r:.80}.{hint}"
        )
    if getattr(getattr(estimator, "__sklearn_tags__", object)(), "estimator_type", None) == "regressor":
        raise InputError(f"{what} must give classes, and {type(estimator).__name__} is a regressor.")
    return estimator


#: An answer of a classifier, or a category.
type Label = str | int | float | bool
type Rows = pd.DataFrame | np.ndarray | Sequence[Sequence[object]]
type Labels = pd.Series | np.ndarray | Sequence[Label]
type ColumnName = str | int
