"""Opening what `save` wrote."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from copykit.errors import CopykitError, InputError
from copykit.storage import Saved


def load(path: str | Path, box: Any = None) -> Any:
    """The copy or the evolved dataset that was saved at `path`, or every trial in a study's store.

    Loading runs no code from the file. A saved copy holds nothing of its original. To evaluate or extend it,
    pass that again as `box`.
    """
    if _is_database(path):
        from copykit.studies.store import Store

        return Store(path).to_frame()
    saved = Saved.read(path)
    try:
        if saved.kind == "copy":
            from copykit.copying import Copy

            return Copy.restore(saved, box)
        from copykit.evolve.saving import restore

        return restore(saved)
    except CopykitError as error:
        raise InputError(f"Cannot load {path}: {error}") from None
    except Exception as error:
        raise InputError(f"Cannot load {path}: it is damaged ({type(error).__name__}: {error}).") from error


def _is_database(path: str | Path) -> bool:
    with suppress(OSError), Path(path).expanduser().open("rb") as file:
        return file.read(6) == b"SQLite"
    return False
