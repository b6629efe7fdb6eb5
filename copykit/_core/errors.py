"""The errors that copykit raises on purpose."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any


class Resumable(BaseException):
    """What a job that stopped early leaves for going on. An attribute is None if it does not apply.

    Attributes
    ----------
    box : BlackBox or None
        It holds every answer so far. The same call with this box carries on.
    seed : int or None
        The seed of the run that stopped.
    copy : Copy or None
        What `Copy.stream` had learnt.
    check : callable or None
        Checks the winner of a search that had ended, and returns its result.
    """

    box: Any = None
    seed: int | None = None
    copy: Any = None
    check: Callable[[], object] | None = None


class CopykitError(Resumable, Exception):
    """Base of every error raised on purpose. It has the attributes of `Resumable`."""


class Interrupted(Resumable, KeyboardInterrupt):
    """Ctrl-C stopped a job that has something to go on from."""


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


def resumable(error: Exception | KeyboardInterrupt) -> Resumable:
    """`error` if it can carry what a job leaves, and else one that can, with `error` as its cause."""
    if isinstance(error, Resumable):
        return error
    made = (
        Interrupted()
        if isinstance(error, KeyboardInterrupt)
        else CopykitError(f"{type(error).__name__}: {error}")
    )
    made.__cause__ = error
    return made


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports of an optional extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'This needs {error.name}, from the extra {extra}. In copykit\'s clone, run: pip install ".[{extra}]"'
        ) from None


def listed(values: Iterable[object], most: int = 12) -> str:
    """Quote the first few values for a message.

    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    texts = [repr(value.item() if hasattr(value, "item") else value) for value in values]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    known = list(known)
    by_lowercase = {str(each).lower(): each for each in known}
    nearest = get_close_matches(str(name).lower(), by_lowercase, n=1)
    hint = f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r}.{hint} The choices are {listed(known, most=25)}.")
