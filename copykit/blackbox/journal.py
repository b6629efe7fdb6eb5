"""Answers on disk, in SQLite, and the spot checks that show whether they are still the model's.

Each batch is one transaction. Rows are known by their keys. Invented rows are stored too, for spot
checks, and real rows never are.
"""

import json
import os
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import CopykitWarning, JournalError
from copykit._core.validation import ColumnName, Label
from copykit.blackbox.ledger import Ledger, now, row_keys, version_1_keys
from copykit.io.saved import DAMAGED, claim_database, frame_bytes, frame_from
from copykit.space import FeatureSpace, embed

#: The statements that lead to each format version.
_VERSIONS = [
    [
        "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)",
        "CREATE TABLE batches (id INTEGER PRIMARY KEY, columns TEXT, keys BLOB, labels TEXT, rows BLOB)",
    ],
    # A batch of version 1 has no time, and keeps its old keys. The same space now has another digest.
    ["ALTER TABLE batches ADD COLUMN given INTEGER", "DELETE FROM facts WHERE name = 'space'"],
]
#: Turns a row's key into that of its second asking.
AGAIN = np.uint64(0x9E3779B97F4A7C15)
#: Seconds to wait for another run to let go. A killed report's kernel takes a moment to follow it.
_PATIENCE = 3


class Journal:
    """`model` is the digest of the model's file, if it has one. The length is the number of rows to replay."""

    def __init__(self, path: str | os.PathLike[str], model: str | None) -> None:
        self.path, self._model = Path(path).expanduser().absolute(), model
        #: False while there are answers from other runs that no spot check has vouched for.
        self.verified = True
        #: For each set of columns, and whether its keys are of version 1.
        self._answers: defaultdict[tuple[str, bool], Ledger] = defaultdict(Ledger)
        self._connection: sqlite3.Connection | None = None
        self._last, self._unwritten = 0, list[tuple[object, ...]]()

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
        known = self._run("SELECT name FROM facts WHERE name = ?", f"run {seed}")
        self._run("INSERT OR IGNORE INTO facts VALUES (?, '')", f"run {seed}")
        return bool(known)

    def replay(self, rows: pd.DataFrame, keys: np.ndarray, into: Ledger) -> np.ndarray:
        """Put what earlier runs have for the distinct `rows` into a ledger. Gives a mask of those rows."""
        name, found = _name(tuple(rows.columns)), np.zeros(len(keys), dtype=bool)
        for old in (False, True):
            if len(ledger := self._answers[name, old]):
                stored = version_1_keys(rows) ^ keys ^ row_keys(rows) if old else keys
                there = ledger.holds(stored) & ~found
                into.add(keys[there], *ledger.answers(stored[there]))
                found |= there
        return found

    def add(self, rows: pd.DataFrame, keys: np.ndarray, labels: np.ndarray, storable: np.ndarray) -> None:
        """Of rows that are not `storable`, only keys and answers are kept.

        A batch that cannot be written now is written as soon as the journal is used again.
        """
        for part in filter(np.any, [storable, ~storable]):
            stored = frame_bytes(rows[part].reset_index(drop=True)) if part is storable else None
            content = keys[part].astype("<u8").tobytes(), json.dumps(labels[part].tolist()), stored
            self._unwritten.append((_name(tuple(rows.columns)), *content, now()))
        self._flush()

    def latest_rows(self, columns: tuple[ColumnName, ...], n: int) -> tuple[list[pd.DataFrame], list[Label]]:
        """Batches that hold about the last `n` stored rows, the latest first, and the labels of those."""
        tables: list[pd.DataFrame] = []
        labels: list[Label] = []
        for (batch,) in self._run(
            "SELECT id FROM batches WHERE columns = ? AND length(rows) ORDER BY -id", _name(columns)
        ):
            [(rows, answers)] = self._run("SELECT rows, labels FROM batches WHERE id = ?", batch)
            with self._explaining():
                tables.append(frame_from(rows).head(n))
            labels += json.loads(answers)[:n]
            if len(labels) >= n:
                break
        return tables, labels

    def _open(self) -> None:
        self._run("PRAGMA locking_mode = EXCLUSIVE")
        assert self._connection is not None
        with self._explaining():
            claim_database(self._connection, b"cpyk", _VERSIONS)
            self._read_new_batches()
        if self._model is not None:
            self.bind("model file", self._model)
        self._flush()

    def _read_new_batches(self) -> None:
        found = defaultdict(list)
        batches = self._run(
            "SELECT id, columns, keys, labels, given FROM batches WHERE id > ? ORDER BY id", self._last
        )
        for _, name, keys, labels, given in batches:
            answers = json.loads(labels)
            found[name, given is None].append(
                (np.frombuffer(keys, "<u8"), answers, [given or 0] * len(answers))
            )
        for place, parts in found.items():
            keys, labels, given = map(np.concatenate, zip(*parts, strict=True))
            if len(keys) != len(labels):
                raise ValueError("A batch has not one answer for each key.")
            new = self._answers[place].unseen(keys)
            self._answers[place].add(keys[new], labels[new], given[new])
        if batches:
            self._last, self.verified = batches[-1][0], False

    def _flush(self) -> None:
        while self._unwritten:
            self._run("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?)", *self._unwritten[0])
            [(self._last,)] = self._run("SELECT last_insert_rowid()")
            del self._unwritten[0]

    def _run(self, statement: str, *values: object) -> list[Any]:
        assert self._connection is not None
        with self._explaining():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except ValueError, TypeError:  # a batch that cannot be decoded
            raise JournalError(f"Cannot use the journal {self.path}: {DAMAGED}.") from None
        except (sqlite3.Error, OSError) as error:
            causes = {
                "SQLITE_CORRUPT": DAMAGED,
                "SQLITE_BUSY": "another run is using it. Wait for that, or name another journal",
                "SQLITE_NOTADB": "it is a file of another kind. Name another",
            }
            cause = causes.get(
                getattr(error, "sqlite_errorname", ""), getattr(error, "strerror", None) or error
            )
            rest = " The disk may be full. The box keeps the last answers, and writes them on a retry."
            raise JournalError(
                f"Cannot use the journal {self.path}: {cause}.{rest if self._unwritten else ''}"
            ) from None


def _name(columns: tuple[ColumnName, ...]) -> str:
    return json.dumps(list(map(str, columns)))


_POOL, _MOST_CHECKS, _MOST_REPEATS = 1_500, 32, 3


def checks_due(journal: Journal) -> int:
    return 0 if journal.verified else min(max(len(journal) // 8, 8), _MOST_CHECKS, len(journal))


def verify(
    journal: Journal, rows: pd.DataFrame, keys: np.ndarray, ask: Callable[[pd.DataFrame], np.ndarray]
) -> None:
    """Ask again for a few answers that a retrained model would be first to change: those nearest the boundary.

    They come from the journal's own rows, or else from those of `rows` that it knows.
    """
    if journal.verified:
        return
    tables, stored = journal.latest_rows(tuple(rows.columns), _POOL)
    if not tables:
        found = np.flatnonzero(journal.replay(rows, keys, known := Ledger()))[:_POOL]
        tables, stored = [rows.take(found)], known.answers(keys[found])[0].tolist()
    if not stored:
        return
    pool, labels = pd.concat(tables, ignore_index=True), np.array(stored, dtype=object)
    chosen = _closest_calls(pool, labels)[: checks_due(journal)]
    pool, labels = pool.iloc[chosen], labels[chosen]
    answers = ask(pool)
    if changed := np.sum(answers != labels):
        # A random model will also differ from itself, and about as often.
        for repeats in range(1, _MOST_REPEATS + 1):
            if self_changes := np.sum(ask(pool) != answers) / repeats:
                break
        said = f"On a spot check, the model answered {changed} of {len(pool)} rows unlike the journal {journal.path}."
        if not self_changes or changed > self_changes + 3 * np.sqrt(changed + self_changes):
            raise JournalError(
                f"{said} It is another model, or was retrained. Name another journal, or delete it."
            )
        warnings.warn(
            f"{said} It differs from itself too, so the journal is used.", CopykitWarning, stacklevel=2
        )
    journal.verified = True


def _closest_calls(rows: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Positions in turn from the latest rows and from those that have most of their neighbours in other classes."""
    from sklearn.metrics.pairwise import euclidean_distances

    space, codes = FeatureSpace.from_data(rows), pd.factorize(labels)[0]
    nearest = np.argsort(euclidean_distances(embed(space, space.encode(rows))), axis=1)[:, 1:9]
    strangers = (codes[nearest] != codes[:, None]).sum(axis=1)
    latest = np.random.default_rng(0).permutation(min(len(rows), 100))
    return pd.unique(np.column_stack([np.argsort(-strangers, kind="stable")[: len(latest)], latest]).ravel())
