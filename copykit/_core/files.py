"""Finding the templates and lessons, and writing a file whole or not at all."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from copykit._core.errors import InputError


def shipped(name: str) -> Path:
    """A wheel holds these folders inside the package, and a checkout beside it."""
    inside = Path(__file__).parents[1] / name
    return inside if inside.is_dir() else inside.parents[1] / name


def write_whole(path: str | Path, content: bytes) -> Path:
    """Write a file beside `path` and rename it, so that a failure leaves what was there."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".copykit-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
    return Path(path)
