"""Objects of the caller's, made available to a template that runs in another process.

Tables and spaces are sent over. A model stays where it is and is asked from there, so it need not be
picklable, its budget and memory still apply, and its credentials go nowhere.
"""

import json
import os
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

import pandas as pd

from copykit.blackbox import BlackBox
from copykit.errors import BoxError
from copykit.reports.boxes import make_box

_VARIABLE = "COPYKIT_HANDOVER"


@contextmanager
def handing_over(
    objects: Mapping[str, Any], parameters: dict[str, Any], folder: Path
) -> Iterator[dict[str, str]]:
    """Serve `objects` on a local socket that needs a key. Yields the environment that tells a child of it."""
    box, key = None, secrets.token_hex(32)
    if "model" in objects:
        box = make_box(objects["model"], folder, parameters.get("journal"), parameters.get("probabilities"))

    def reply(name: str, rows: Any, purpose: str) -> Any:
        try:
            if box and name == "model":
                return box.predict(rows, purpose=purpose, again=purpose == "repeats")
            if box and name == "room":  # what the box has been told already may serve this report too
                return box.require(rows - box.n_queries)
            return box.inputs_among(rows) if box and name == "columns" else objects[name]
        except Exception as error:
            return BoxError(str(error))

    def serve() -> None:
        while True:
            with suppress(OSError, EOFError, AuthenticationError), listener.accept() as connection:
                if (request := connection.recv()) is None:
                    return
                connection.send(reply(*request))

    running = (
        box.run(parameters.get("seed", 0), objects.get("space", objects.get("data")))
        if box
        else nullcontext()
    )
    with Listener(authkey=key.encode()) as listener, running as seed:
        parameters |= {"seed": seed} if box else {}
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
    return _HandedBox() if name == "model" else _request(name, None)


class _HandedBox(BlackBox):
    def __init__(self) -> None:
        super().__init__(lambda rows: _request("model", rows, self._purpose))

    def answer(self, rows: pd.DataFrame, keys: Any, purpose: str, **options: Any) -> Any:
        self._purpose: str = purpose
        return super().answer(rows, keys, purpose, **options)

    def require(self, n: int) -> None:
        _request("room", n)

    def inputs_among(self, table: pd.DataFrame) -> list[Any]:
        return _request("columns", table.head(1_000))


def _request(name: str, rows: Any, purpose: str = "") -> Any:
    if _VARIABLE not in os.environ:
        raise BoxError(
            f"The parameter {name} was an object of the program that ran this report. Name it anew."
        )
    address, key = json.loads(os.environ[_VARIABLE])
    with Client(address, authkey=key.encode()) as connection:
        connection.send((name, rows, purpose))
        if isinstance(reply := connection.recv(), BoxError):
            raise reply
        return reply
