"""What makes two trials the same trial."""

import contextlib
import dis
import functools
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from joblib.hashing import NumpyHasher

from copykit.blackbox import digest

#: Raise it with any change that gives a trial other figures, so that stored trials are run again.
METHODS_VERSION = 6
_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (str(_PACKAGE), *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))


def fingerprint(*parts: object) -> str:
    """A digest of data, settings and code that is the same in every process, and differs if any of them does.

    >>> fingerprint(lambda x: x + 1) == fingerprint(lambda x: x + 1) != fingerprint(lambda x: x + 2)
    True
    """
    return _Hasher("sha256").hash([_methods(), parts])


def _methods() -> list[object]:
    return [METHODS_VERSION, version("copykit"), version("scikit-learn")]


class _Hasher(NumpyHasher):
    """joblib's hash, with the user's own functions and classes known by their code and not by their names.

    cloudpickle would not do: it adds a kernel's file names, line numbers and a random number for each class.
    """

    def save(self, value: object) -> None:
        if isinstance(value, pd.DataFrame | pd.Series):  # a pickle depends on how it lies in memory
            table = pd.DataFrame(value)
            kinds = [repr(getattr(each, "categories", each)) for each in table.dtypes]
            value = (
                repr(table)
                if table.empty
                else [digest(table), digest(table.index.to_frame(index=False)), kinds]
            )
        elif isinstance(value, np.generic):
            value = value.item()
        elif isinstance(value, set | frozenset):
            value = sorted(map(fingerprint, value))
        elif id(value) not in self.memo and (code := _code(value)) is not None:
            self.memoize(value)  # code may refer to itself
            value = code
        try:
            super().save(value)
        except Exception:  # a lock or a connection, say
            super().save([type(value), getattr(value, "__dict__", None)])


def _code(value: Any) -> list[object] | None:
    """What a piece of code consists of, or None if `value` is none. A library's code is known by its name."""
    match value:
        case ModuleType():
            return [value.__name__, None if _installed(value) else _members(value)]
        case type():
            own = [kind for kind in value.__mro__ if not _installed(sys.modules.get(kind.__module__))]
            return [value.__module__, value.__qualname__, list(map(_members, own))]
        case FunctionType() if value.__code__.co_filename.startswith((*_LIBRARIES, "<frozen")):
            # A library's decorator holds the user's function, and a library's closure the user's values.
            held = _held(value) if "<locals>" in value.__code__.co_qualname else []
            return [value.__code__.co_qualname, value.__module__, value.__qualname__, held]
        case FunctionType():
            used = [value.__globals__[name] for name in _globals(value.__code__) if name in value.__globals__]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, _held(value), used]
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case functools.cached_property():
            return [value.func]
    return [value.__wrapped__] if hasattr(value, "cache_info") else None


def _installed(module: ModuleType | None) -> bool:
    """A notebook's module has no file, and neither has one that is built into Python."""
    if module is not None and module.__name__ in sys.builtin_module_names:
        return True
    return (
        module is not None
        and module.__name__ != "__main__"
        and str(getattr(module, "__file__", "")).startswith(_LIBRARIES)
    )


def _members(owner: object) -> dict[str, Any]:
    """Without what Python and scikit-learn add, which may hold addresses or line numbers."""
    return {
        name: each
        for name, each in vars(owner).items()
        if (isinstance(each, FunctionType) or not name.startswith(("__", "_abc_")))
        and name != "__annotate_func__"  # it holds the whole namespace of its class
        and not name.endswith("_request")
    }


def _held(function: FunctionType) -> list[object]:
    held = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not yet assigned
            held.append(cell.cell_contents)
    return held


def _globals(code: CodeType) -> list[str]:
    names = [
        step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    ]
    return names + [name for each in code.co_consts if isinstance(each, CodeType) for name in _globals(each)]
