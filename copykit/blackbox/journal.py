"""Answers on disk, in SQLite: one transaction for each batch.

Rows are known by their keys. Invented rows are stored too, for spot checks; real rows never are.
"""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit.blackbox.keys import Ledger, code_labels
from copykit.errors import JournalError
from copykit.storage import claim_database, frame_bytes, frame_from

FORMAT_VERSION = 1
_TABLES = [
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)",
    "CREATE TABLE batches (id INTEGER PRIMARY KEY, columns TEXT, keys BLOB, labels TEXT, rows BLOB)",
]
#: Seconds to wait for another run to let go. A killed report's kernel takes a moment to follow it.
_PATIENCE = 3


class Journal:
    """`model` is the digest of the model's file, if it has one. The length is the number of rows to replay."""

    def __init__(self, path: str | os.PathLike[str], model: str | None) -> None:
        self.path, self._model = Path(path).expanduser().absolute(), model
        #: False while there are answers from other runs that no spot check has vouched for.
        self.verified = True
        self._answers: defaultdict[str, Ledger] = defaultdict(Ledger)
        self._classes: dict[Any, int] = {}
        self._connection: sqlite3.Connection | None = None
        self._last, self._unwritten = 0, list[tuple[Any, ...]]()

    def __len__(self) -> int:
        return sum(map(len, self._answers.values()))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the file to this run. The system lets go of it if the process dies."""
        if self._connection is not None:
            yield
            return
        with self._explaining():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(
                self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
        try:
            with closing(connection):
                self._connection = connection
                self._open()
                yield
        finally:
            self._connection = None

    def bind(self, what: str, value: str) -> None:
        """Refuse a journal whose answers were given for another `what`."""
        stored = self._run("SELECT value FROM facts WHERE name = ?", what)
        if stored and stored[0][0] != value and self._last:
            raise JournalError(
                f"The journal {self.path} was kept for another {what}. Name another journal, or delete it."
            )
        self._run("REPLACE INTO facts VALUES (?, ?)", what, value)

    def seed(self, fresh: int) -> int:
        """The seed of every run that names none. The first such run's `fresh` one is kept."""
        self._run("INSERT OR IGNORE INTO facts VALUES ('seed', ?)", str(fresh))
        return int(self._run("SELECT value FROM facts WHERE name = 'seed'")[0][0])

    def note_run(self, seed: int) -> bool:
        """Whether a run with this seed has been here before, so that it will find its rows."""
        return not self._run("INSERT OR IGNORE INTO facts VALUES (?, '') RETURNING name", f"run {seed}")

    def look_up(self, columns: tuple[Any, ...], keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which keys earlier runs have answers for, and those answers."""
        codes = self._answers[_name(columns)].look_up(keys)
        return codes >= 0, np.array(list(self._classes))[codes[codes >= 0]]

    def add(
        self, columns: tuple[Any, ...], keys: np.ndarray, labels: np.ndarray, rows: pd.DataFrame | None
    ) -> None:
        """A batch that cannot be written now is written as soon as the journal is used again."""
        stored = None if rows is None else frame_bytes(rows.reset_index(drop=True))
        self._unwritten.append(
            (_name(columns), keys.astype("<u8").tobytes(), json.dumps(labels.tolist()), stored)
        )
        self._flush()

    def latest_rows(self, columns: tuple[Any, ...], n: int) -> tuple[list[pd.DataFrame], list[Any]]:
        """Batches that hold about the last `n` stored rows, the latest first, and the labels of those."""
        tables: list[pd.DataFrame] = []
        labels: list[Any] = []
        for (batch,) in self._run(
            "SELECT id FROM batches WHERE columns = ? AND length(rows) ORDER BY -id", _name(columns)
        ):
            [(rows, answers)] = self._run("SELECT rows, labels FROM batches WHERE id = ?", batch)
            tables.append(frame_from(rows).head(n))
            labels += json.loads(answers)[:n]
            if len(labels) >= n:
                break
        return tables, labels

    def _open(self) -> None:
        self._run("PRAGMA locking_mode = EXCLUSIVE")
        assert self._connection is not None
        with self._explaining():
            claim_database(self._connection, b"cpyk", FORMAT_VERSION, _TABLES)
        batches = self._run(
            "SELECT id, columns, keys, labels FROM batches WHERE id > ? ORDER BY id", self._last
        )
        for name in {batch[1] for batch in batches}:
            _, _, keys, labels = zip(*(batch for batch in batches if batch[1] == name), strict=True)
            codes = np.concatenate(
                [code_labels(np.array(json.loads(each)), self._classes) for each in labels]
            )
            new = self._answers[name].unseen(joined := np.frombuffer(b"".join(keys), "<u8"))
            self._answers[name].add(joined[new], codes[new])
            self._last, self.verified = batches[-1][0], False
        if self._model is not None:
            self.bind("model file", self._model)
        self._flush()

    def _flush(self) -> None:
        while self._unwritten:
            [(self._last,)] = self._run(
                "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?) RETURNING id", *self._unwritten[0]
            )
            del self._unwritten[0]

    def _run(self, statement: str, *values: Any) -> list[Any]:
        assert self._connection is not None
        with self._explaining():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            causes = {
                "SQLITE_BUSY": "another run is using it. Wait for that, or name another journal",
                "SQLITE_NOTADB": "it is a file of another kind. Name another",
            }
            cause = causes.get(
                getattr(error, "sqlite_errorname", ""), getattr(error, "strerror", None) or error
            )
            rest = " The disk may be full. The box keeps the last answers, and writes them on a retry."
            raise JournalError(
                f"Cannot use the journal {self.path}: {cause}.{rest * bool(self._unwritten)}"
            ) from None


def _name(columns: tuple[Any, ...]) -> str:
    return json.dumps(list(map(str, columns)))
