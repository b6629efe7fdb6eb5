"""Opening what `save` wrote."""

from pathlib import Path
from typing import Any

from copykit.errors import CopykitError, InputError
from copykit.storage import Saved


def load(path: str | Path, box: Any = None) -> Any:
    """The copy or the evolved dataset that was saved at `path`. Loading runs no code from the file.

    A saved copy holds nothing of its original. To evaluate or extend it, pass that again as `box`.
    """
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
