"""Finished trials on disk, in SQLite."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from copykit._core.errors import InputError
from copykit.io.saved import DAMAGED, Saved, claim_database
from copykit.io.writing import with_columns

#: The statements that lead to each format version.
_VERSIONS = [
    ["CREATE TABLE trials (key TEXT PRIMARY KEY, row TEXT, result BLOB)"],
    [
        "ALTER TABLE trials ADD COLUMN finished TEXT",
        "ALTER TABLE trials ADD COLUMN inputs TEXT",
        "CREATE TABLE latest (name TEXT PRIMARY KEY, fingerprint TEXT)",
    ],
]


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

    def declare(self, inputs: dict[str, str]) -> None:
        """Note the fingerprint that each named input has from now on."""
        self._write("REPLACE INTO latest VALUES (?, ?)", inputs.items())

    def put(self, outcomes: dict[str, Outcome], inputs: dict[str, dict[str, str]]) -> None:
        """Keep each outcome, with the names and fingerprints of its `inputs`."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        values = (
            (key, json.dumps(row), result and result.saved().to_bytes(), now, json.dumps(inputs[key]))
            for key, (row, result) in outcomes.items()
        )
        self._write("REPLACE INTO trials VALUES (?, ?, ?, ?, ?)", values)

    def to_frame(self) -> pd.DataFrame:
        """Every trial's row, with when it `finished`, a digest of its `inputs`, and whether those are `current`.

        They are if the latest study that used their names had the same data and code under them.
        """
        with self._open() as database:
            latest = database.execute("SELECT name, fingerprint FROM latest").fetchall()
            trials = database.execute("SELECT row, finished, inputs FROM trials").fetchall()
        table, current = pd.DataFrame(json.loads(row) for row, _, _ in trials), set(latest)
        return with_columns(
            table,
            {
                "finished": [finished for _, finished, _ in trials],
                "inputs": [
                    inputs and hashlib.sha256(inputs.encode()).hexdigest()[:8] for _, _, inputs in trials
                ],
                "current": [
                    bool(inputs) and set(json.loads(inputs).items()) <= current for _, _, inputs in trials
                ],
            },
        )

    def _write(self, statement: str, values: Iterable[Sequence[object]]) -> None:
        if self.path is not None:
            values = list(values)
            with self._open() as database:
                database.execute("BEGIN")
                database.executemany(statement, values)
                database.execute("COMMIT")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        assert self.path is not None
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                claim_database(database, b"cpys", _VERSIONS)
                yield database
        except (sqlite3.Error, OSError) as error:
            cause = DAMAGED if getattr(error, "sqlite_errorname", "") == "SQLITE_CORRUPT" else error
            raise InputError(f"Cannot use {self.path} as a study's store: {cause}.") from None
