"""The errors that copykit raises on purpose, and the checks that several modules share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


class CopykitError(Exception):
    """Base of every error raised on purpose."""


class InputError(CopykitError, ValueError):
    """An argument, a table or a file cannot be used."""


class BudgetError(CopykitError):
    """More queries were asked for than the budget allows."""


class BoxError(CopykitError):
    """The black box failed, or its answers cannot be used."""

    #: Whether the rows may be at fault, and not the connection or the form of the answers.
    about_rows = False


class RefusedError(BoxError):
    """An endpoint's reply has a `text`, and a `status` which says that asking again will not help."""

    status, text = 0, ""


class JournalError(CopykitError):
    """A journal cannot be written, or belongs to another run."""


class ReportError(CopykitError):
    """A template stopped before its end."""


class CopykitWarning(UserWarning):
    """A result stands, but does not mean what it seems to."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports of an optional extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'This needs {error.name}, from the extra {extra}. In copykit\'s clone, run: pip install ".[{extra}]"'
        ) from None


def listed(values: Iterable[Any], most: int = 12) -> str:
    """Quote the first few values for a message.

    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    texts = [repr(value.item() if hasattr(value, "item") else value) for value in values]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(what: str, name: Any, known: Iterable[Any]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    known = list(known)
    by_lowercase = {str(each).lower(): each for each in known}
    nearest = get_close_matches(str(name).lower(), by_lowercase, n=1)
    hint = f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r}.{hint} The choices are {listed(known, most=25)}.")


def choose(what: str, name: Any, options: Mapping[str, T]) -> T:
    """Look `name` up among `options`, or say what would have worked."""
    if not isinstance(name, str) or name not in options:
        raise unknown(what, name, options)
    return options[name]


def check_count(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    """Return `value` as an int, provided it is a whole number within the limits."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < least or (most is not None and value > most):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)


def check_share(name: str, value: Any, *, ends: bool = True) -> float:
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
