"""What the journal and the study store share: opening an SQLite file of a known kind and version."""

import sqlite3
from itertools import chain
from pathlib import Path
from typing import Any

DAMAGED = (
    "it is damaged, perhaps cut short by a copy that did not finish. Restore it, or delete it to start afresh"
)


def claim_database(database: sqlite3.Connection, kind: bytes, versions: list[list[str]]) -> None:
    """Make sure that a database is whole and of the right kind, and bring it to the latest format version.

    `versions` holds the statements that lead to each version, from an empty database on.
    """
    application = int.from_bytes(kind)

    def pragma(name: str) -> Any:
        return database.execute(f"PRAGMA {name}").fetchone()

    database.execute("BEGIN EXCLUSIVE")
    empty = not database.execute("SELECT name FROM sqlite_master").fetchall()
    found_version = 0 if empty else pragma("user_version")[0]
    if not empty and pragma("application_id")[0] != application:
        raise sqlite3.DatabaseError("it is a database of another kind. Name another file")
    if found_version > len(versions):
        raise sqlite3.DatabaseError(f"its format version is {found_version}. Upgrade copykit")
    # SQLite reads a missing part of its last page as zeros.
    size = Path(pragma("database_list")[2]).stat().st_size
    if not empty and size < pragma("page_count")[0] * pragma("page_size")[0]:
        raise sqlite3.DatabaseError(DAMAGED)
    if found_version < len(versions):
        marks = [f"PRAGMA application_id = {application}", f"PRAGMA user_version = {len(versions)}"]
        for statement in [*chain(*versions[found_version:]), *marks]:
            database.execute(statement)
    database.execute("COMMIT")
