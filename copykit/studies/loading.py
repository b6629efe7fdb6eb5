"""`load`, which opens a study's store or anything that `save` wrote."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from copykit._core.errors import CopykitError, InputError
from copykit.blackbox import Model
from copykit.io.saved import Saved
from copykit.studies.store import Store


def load(path: str | Path, box: Model | None = None) -> Any:
    """Open a saved copy, a saved dataset, a suite or a study's store. No code from the file is run.

    Parameters
    ----------
    path : str or path
        The file, or a suite's folder or manifest.
    box : BlackBox, estimator, callable, str or path, optional
        A saved copy's original, which it needs only to be evaluated or extended.

    Returns
    -------
    Copy, Evolved, Suite or DataFrame
        For a store, a row for each trial.
    """
    if (place := Path(path).expanduser()).is_dir() or place.name.endswith("manifest.json"):
        from copykit.studies.suite_result import load_suite

        return load_suite(place)
    if _is_database(path):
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
