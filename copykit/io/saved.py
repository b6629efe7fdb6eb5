"""The stored formats' containers: a zip file for a result, and SQLite for a journal or a study."""

import io
import json
import sqlite3
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from copykit._core.errors import InputError
from copykit._core.files import write_whole

FORMAT_VERSION = 2
MANIFEST = "copykit.json"
_MOST_BYTES = 4_000_000_000


class Saved(NamedTuple):
    """`facts` are JSON's values. `parts` are arrays, tables, and estimators as bytes."""

    kind: str
    facts: dict[str, Any]
    parts: dict[str, Any]
    version: int = FORMAT_VERSION

    def to_bytes(self) -> bytes:
        libraries = {name: version(name) for name in ("copykit", "scikit-learn")}
        manifest = {
            "version": FORMAT_VERSION,
            "kind": self.kind,
            "facts": self.facts | {"libraries": libraries},
        }
        with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest, indent=1, default=lambda value: value.tolist()))
            for name, part in self.parts.items():
                if isinstance(part, np.ndarray):
                    np.save(content := io.BytesIO(), part, allow_pickle=False)
                    archive.writestr(f"{name}.npy", content.getvalue())
                elif isinstance(part, pd.DataFrame):
                    archive.writestr(f"{name}.arrow", frame_bytes(part))
                elif part is not None:
                    archive.writestr(f"{name}.skops", part)
        return buffer.getvalue()

    def write(self, path: str | Path) -> Path:
        return write_whole(path, self.to_bytes())

    @classmethod
    def read(cls, source: str | Path | bytes) -> Saved:
        path = "a stored result" if isinstance(source, bytes) else source
        readers: dict[str, Any] = {
            ".npy": lambda content: np.load(io.BytesIO(content)),
            ".arrow": frame_from,
            ".skops": bytes,
        }
        try:
            with ZipFile(
                io.BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser()
            ) as archive:
                if sum(each.file_size for each in archive.infolist()) > _MOST_BYTES:
                    raise InputError(f"it unpacks to more than {_MOST_BYTES:,} bytes, which is the limit.")
                manifest = json.loads(archive.read(MANIFEST))
                if manifest["version"] not in range(1, FORMAT_VERSION + 1):
                    raise InputError(f"its format version is {manifest['version']!r}. Upgrade copykit.")
                names = [Path(name) for name in archive.namelist() if name != MANIFEST]
                parts = {name.stem: readers[name.suffix](archive.read(name.name)) for name in names}
                return cls(manifest["kind"], manifest["facts"], parts, manifest["version"])
        except InputError as error:
            raise InputError(f"Cannot load {path}: {error}") from None
        except OSError as error:
            raise InputError(f"Cannot load {path}: {error.strerror or error}.") from None
        except Exception as error:
            cause = "" if isinstance(error, BadZipFile | KeyError) else f" ({error})"
            raise InputError(
                f"Cannot load {path}: it is damaged, or was not saved by copykit{cause}."
            ) from None


def frame_bytes(table: pd.DataFrame) -> bytes:
    """A table in Arrow's file format, with what that would forget: names that are no text, and object columns."""
    arrow = pa.Table.from_pandas(table.set_axis(list(map(str, range(table.shape[1]))), axis=1))
    own = {"columns": table.columns.tolist(), "objects": [dtype == np.object_ for dtype in table.dtypes]}
    arrow = arrow.replace_schema_metadata(arrow.schema.metadata | {b"copykit": json.dumps(own)})
    with pa.ipc.new_file(sink := pa.BufferOutputStream(), arrow.schema) as writer:
        writer.write_table(arrow)
    return sink.getvalue().to_pybytes()


def frame_from(content: bytes) -> pd.DataFrame:
    arrow = pa.ipc.open_file(content).read_all()
    arrow.validate(full=True)
    table, own = arrow.to_pandas(), json.loads(arrow.schema.metadata[b"copykit"])
    for name in table.columns[own["objects"]]:
        table[name] = table[name].astype(object).where(table[name].notna(), np.nan)
    return table.set_axis(own["columns"], axis=1)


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
