"""Objects of the caller's, sent to a template that runs in another process without touching the disk."""

import json
import os
import pickle
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from copykit._core.errors import InputError
from copykit.reports.templates import HANDED

if TYPE_CHECKING:  # the command line can do without it
    import pandas as pd

_VARIABLE = "COPYKIT_HANDOVER"


class Work(NamedTuple):
    """What a template shows: a result, sentences on what it was made from, and each column's kind and use."""

    result: Any
    description: list[str]
    columns: pd.DataFrame | None = None
    #: The default journals. They are there to resume an unfinished run, so they go once the report is written.
    journals: tuple[Path, ...] = ()
    #: What else this one template shows.
    more: Mapping[str, Any] | None = None


@contextmanager
def handing_over(objects: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    """Serve `objects` on a local socket that needs a key. Yields the environment that tells a child of it."""
    if not objects:
        yield {}
        return
    key = secrets.token_hex(32)

    def serve() -> None:
        while True:
            with suppress(OSError, EOFError, AuthenticationError), listener.accept() as connection:
                if (name := connection.recv()) is None:
                    return
                connection.send_bytes(pickled[name])

    pickled = {name: pickle.dumps(each) for name, each in objects.items()}
    with Listener(authkey=key.encode()) as listener:
        server = threading.Thread(target=serve, daemon=True)
        server.start()
        try:
            yield {_VARIABLE: json.dumps([listener.address, key, list(objects)])}
        finally:
            with Client(listener.address, authkey=key.encode()) as connection:
                connection.send(None)
            server.join()


def is_handed(value: object) -> bool:
    return isinstance(value, str) and value == HANDED


def handed_work() -> Work | None:
    """In a template, the work that the caller has done already, if any."""
    is_done = _VARIABLE in os.environ and "work" in json.loads(os.environ[_VARIABLE])[2]
    return received("work", HANDED) if is_done else None


def received(name: str, value: Any) -> Any:
    """In a template, the parameter's `value`, or the object of the caller's that it stands for."""
    if not is_handed(value):
        return value
    if _VARIABLE not in os.environ:
        raise InputError(
            f"The parameter {name} was an object of the program that ran this report. Name it anew."
        )
    address, key, _ = json.loads(os.environ[_VARIABLE])
    with Client(address, authkey=key.encode()) as connection:
        connection.send(name)
        return pickle.loads(connection.recv_bytes())
