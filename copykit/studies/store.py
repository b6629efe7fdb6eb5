"""Finished trials on disk, in SQLite. Each is a row of JSON, and perhaps a saved result."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from copykit.errors import InputError
from copykit.storage import Saved, claim_database

FORMAT_VERSION = 1
_TABLE = "CREATE TABLE trials (key TEXT PRIMARY KEY, row TEXT, result BLOB)"


class Outcome(NamedTuple):
    """A trial's figures, or its `error`, and the object that it made."""

    row: dict[str, Any]
    result: Any = None


class Store:
    """Several studies may share one, also at the same time. Without a path it keeps nothing."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.path = None if path is None else Path(path).expanduser()

    def get(self, keys: list[str]) -> dict[str, Outcome]:
        """The trials that have succeeded, with any result as it was saved. One that failed is tried again."""
        if self.path is None:
            return {}
        with self._open() as database:
            found = {
                key: database.execute("SELECT row, result FROM trials WHERE key = ?", [key]).fetchone()
                for key in keys
            }
        return {
            key: Outcome(row, each[1] and Saved.read(each[1]))
            for key, each in found.items()
            if each and not (row := json.loads(each[0])).get("error")
        }

    def put(self, outcomes: dict[str, Outcome]) -> None:
        if self.path is not None:
            values = [
                (key, json.dumps(row), result and result.saved().to_bytes())
                for key, (row, result) in outcomes.items()
            ]
            with self._open() as database:
                database.execute("BEGIN")
                database.executemany("REPLACE INTO trials VALUES (?, ?, ?)", values)
                database.execute("COMMIT")

    def to_frame(self) -> pd.DataFrame:
        with self._open() as database:
            return pd.DataFrame(json.loads(row) for (row,) in database.execute("SELECT row FROM trials"))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        assert self.path is not None
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                claim_database(database, b"cpys", FORMAT_VERSION, [_TABLE])
                yield database
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"Cannot use {self.path} as a study's store: {error}.") from None
