"""Objects of the caller's, made available to a template that runs in another process.

Tables and spaces are sent over. A model stays where it is and is asked from there, so it need not be
picklable, its budget and memory still apply, and its credentials go nowhere.
"""

import json
import os
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from typing import Any

import pandas as pd

from copykit.blackbox import BlackBox
from copykit.errors import BoxError

#: Stands for the object among a template's parameters.
HANDED = "(given from Python)"
_VARIABLE = "COPYKIT_HANDOVER"


@contextmanager
def handing_over(objects: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    """Serve `objects` on a local socket that needs a key. Yields the environment that tells a child of it."""
    box, key = BlackBox.of(objects["model"]) if "model" in objects else None, secrets.token_hex(32)

    def reply(name: str, rows: pd.DataFrame | None) -> Any:
        try:
            return box.predict(rows, purpose="report") if box and name == "model" else objects[name]
        except Exception as error:
            return BoxError(str(error))

    def serve() -> None:
        while True:
            with suppress(OSError, EOFError, AuthenticationError), listener.accept() as connection:
                if (request := connection.recv()) is None:
                    return
                connection.send(reply(*request))

    with Listener(authkey=key.encode()) as listener:
        server = threading.Thread(target=serve, daemon=True)
        server.start()
        try:
            yield {_VARIABLE: json.dumps([listener.address, key])}
        finally:
            with Client(listener.address, authkey=key.encode()) as connection:
                connection.send(None)
            server.join()


def received(name: str) -> Any:
    """In a template, the object that the caller gave as `name`."""
    return partial(_request, name) if name == "model" else _request(name, None)


def _request(name: str, rows: pd.DataFrame | None) -> Any:
    if _VARIABLE not in os.environ:
        raise BoxError(
            f"The parameter {name} was an object of the program that ran this report. Name it anew."
        )
    address, key = json.loads(os.environ[_VARIABLE])
    with Client(address, authkey=key.encode()) as connection:
        connection.send((name, rows))
        if isinstance(reply := connection.recv(), BoxError):
            raise reply
        return reply
