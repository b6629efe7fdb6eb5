"""What makes two trials the same trial."""

import dataclasses
import functools
import hashlib
import sysconfig
from importlib.metadata import version
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from copykit.blackbox import digest

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def fingerprint(*parts: Any) -> str:
    """A digest of data, settings and code that is the same in every process, and differs if any of them does.

    >>> fingerprint(lambda x: x + 1) == fingerprint(lambda x: x + 1) != fingerprint(lambda x: x + 2)
    True
    """
    return hashlib.sha256(repr([_versions(), _plain(parts, set())]).encode()).hexdigest()


@functools.cache
def _versions() -> list[str]:
    return [version(name) for name in ("copykit", "scikit-learn")]


def _plain(value: Any, seen: set[int]) -> Any:
    """`value` as nested lists of things whose repr says all.

    Pickles will not do: they name a function, but not its code.
    """
    if isinstance(value, str | bytes | int | float | np.generic | None):
        return value.item() if isinstance(value, np.generic) else value
    if id(value) in seen:
        return "again"
    inner = functools.partial(_plain, seen=seen | {id(value)})
    match value:
        case pd.DataFrame() | pd.Series():
            table = pd.DataFrame(value)
            return [
                digest(table),
                [repr(getattr(each, "categories", each)) for each in table.dtypes],
                inner(table.attrs),
            ]
        case dict():
            return [[inner(key), inner(each)] for key, each in value.items()]
        case list() | tuple():
            return list(map(inner, value))
        case set() | frozenset():
            return sorted(map(repr, map(inner, value)))
        case ModuleType():
            return value.__name__
        case CodeType():
            return [value.co_code, value.co_names, inner(value.co_consts)]
        case FunctionType() if not _installed(value):
            closed = [cell.cell_contents for cell in value.__closure__ or ()]
            used = [value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__]
            return inner([value.__code__, value.__defaults__, value.__kwdefaults__, closed, used])
        case FunctionType():
            return [value.__module__, value.__qualname__]
        case MethodType():
            return inner([value.__func__, value.__self__])
        case functools.partial():
            return inner([value.func, value.args, value.keywords])
        case type():
            members = [
                each
                for kind in value.__mro__
                for each in vars(kind).values()
                if isinstance(each, FunctionType)
            ]
            return [
                value.__module__,
                value.__qualname__,
                [inner(each) for each in members if not _installed(each)],
            ]
    if (
        hasattr(value, "get_params")
        and not any(name.endswith("_") for name in vars(value))
        and not isinstance(value, FrozenEstimator)
    ):
        return inner([type(value), value.get_params(deep=False)])
    if dataclasses.is_dataclass(value):
        return inner([type(value), [getattr(value, field.name) for field in dataclasses.fields(value)]])
    try:
        return [inner(type(value)), joblib.hash(value)]
    except Exception:
        return inner([type(value), vars(value)]) if hasattr(value, "__dict__") else repr(value)


def _installed(function: FunctionType) -> bool:
    """A library's code is known by its name. A closure of its making may still hold the user's values."""
    own = function.__module__.partition(".")[0] == "copykit"
    made = function.__code__.co_filename == "<string>"  # by dataclasses
    return made or own or function.__code__.co_filename.startswith((*_LIBRARIES, "<frozen"))


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)),
    ]
